"""First calls from text to result, with the interpreter and with the compiler alone. Prints as gyre_bench does.

first_calls.py [small] [filter] [large] [settling]
"""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["CUDA_CACHE_DISABLE"] = "1"

# The driver reads that variable when it starts.
import numpy as np
import scipy.sparse as sparse  # type: ignore[import-untyped]
from scipy.sparse import csgraph

import gyre

ROOT = Path(__file__).parent.parent
SIZE = 1 << 20
random = np.random.default_rng(1)
# It has no program's code, and lends the interpreter to the devices that are opened after it.
gyre.Device("cuda", cache_folder="").warm()


@dataclass
class Workload:
    name: str
    program: str | Path
    entry: str
    arguments: list[Any]
    is_right: Callable[[Any, list[Any]], Any]
    generics: dict[str, str] | None = None

    def start(self, tier: str) -> tuple[Callable[[], Any], list[Any]]:
        """On a new device: a call that loads the program the first time, and its resident arguments."""
        device = gyre.Device("cuda", cache_folder="", tier=tier)
        resident = [device.upload(value) if isinstance(value, np.ndarray) else value for value in self.arguments]
        entries: list[gyre.Entry] = []

        def call() -> Any:
            if not entries:
                program = self.program
                module = (
                    gyre.load(program, device=device)
                    if isinstance(program, Path)
                    else gyre.compile(program, device=device)
                )
                entries.append(getattr(module, self.entry))
            return entries[0](*resident, **self.generics or {})

        return call, resident

    def first_call(self, tier: str) -> float:
        call, resident = self.start(tier)
        milliseconds, result = timed(call)
        assert self.is_right(result, resident), self.name
        return milliseconds


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return (time.perf_counter() - start) * 1e3, result


def report(name: str, value: float, unit: str) -> None:
    print(f"{name}\t{value}\t{unit}", flush=True)


def compare(workload: Workload) -> float:
    """Gives how many times sooner the interpreter answers."""
    auto, compiled = (statistics.median(workload.first_call(tier) for _ in range(3)) for tier in ("auto", "compile"))
    report(f"first call of {workload.name}", auto, "ms")
    report(f"first call of {workload.name}, compiled", compiled, "ms")
    return compiled / auto


def std(module: str, entry: str, arguments: list[Any], wanted: Any, **generics: str) -> Workload:
    def is_right(got: Any, _: list[Any]) -> Any:
        got = got[0] if isinstance(got, tuple) else got
        got = got.numpy() if isinstance(got, gyre.Buffer) else np.asarray(got)
        return np.allclose(got, wanted, rtol=1e-4, atol=0) if got.dtype.kind == "f" else np.array_equal(got, wanted)

    return Workload(entry, Path(f"std.{module}"), entry, arguments, is_right, generics)


def rows_of(matrix: Any) -> list[Any]:
    return [matrix.indptr.astype("u4"), matrix.indices.astype("u4")]


def search(graph: Any) -> Workload:
    depths = csgraph.dijkstra(graph, indices=0, unweighted=True)
    return std("graph", "bfs", [*rows_of(graph), 0], np.where(np.isinf(depths), 2**32 - 1, depths))


def graphs() -> Iterator[Workload]:
    degree = 8
    edges = (random.random(SIZE * degree, "f4") + 0.01, random.integers(0, SIZE, SIZE * degree))
    graph = sparse.csr_array((*edges, np.arange(SIZE + 1) * degree), shape=(SIZE, SIZE))
    graph.sum_duplicates()  # SciPy would do that in place, later.
    degrees = np.diff(graph.indptr)
    yield search(graph)
    labels = csgraph.connected_components(graph, directed=False)[1]
    yield std("graph", "components", rows_of(graph), np.unique(labels, return_index=True)[1][labels])
    rank = np.full(SIZE, 1 / SIZE)
    for _ in range(30):
        rank = 0.15 / SIZE + 0.85 * np.bincount(graph.indices, np.repeat(rank / degrees, degrees), SIZE)
    yield std("graph", "pagerank", rows_of(graph), rank)
    yield std("graph", "sssp", [*rows_of(graph), graph.data, 0], csgraph.dijkstra(graph, indices=0))


def formula(name: str, dtype: str) -> Workload:
    x = (random.random(SIZE) + 0.5).astype(dtype)
    text = f"""kernel formula(x: [{name}], y: mut [{name}]) for i in len(x) {{
      y[i] = sin(x[i]) * cos(x[i]) + exp(x[i]) + log(x[i]) + pow(x[i], 1.5);
    }}"""
    wanted = np.sin(x) * np.cos(x) + np.exp(x) + np.log(x) + x**1.5
    arguments = [x, np.zeros_like(x)]
    return Workload(
        f"a formula in {name}", text, "formula", arguments, lambda _, on: np.allclose(on[1].numpy(), wanted)
    )


def gathers() -> Workload:
    table = random.permutation(1024).astype("u4")
    wanted = np.arange(1024)
    for _ in range(500):
        wanted = table[wanted]
    text = f"kernel chase(t: [u32], y: mut [u32]) for i in len(y) {{ var v = u32(i); {'v = t[v]; ' * 500} y[i] = v; }}"
    return Workload("500 gathers", text, "chase", [table, table], lambda _, on: np.array_equal(on[1].numpy(), wanted))


def small_workloads() -> Iterator[Workload]:
    words = random.integers(0, 1 << 32, SIZE, "u4")
    counts = words % 1000
    yield std("reduce", "sum", [counts], counts.sum())
    yield std("scan", "inclusive_scan", [counts], np.cumsum(counts))
    yield std("select", "select_if", [words], words[words % 2 == 0], keep="|v| v % 2 == 0")
    yield std("sort", "sort", [words], np.sort(words))
    yield from graphs()
    yield formula("f32", "f4")
    yield formula("f64", "f8")
    yield gathers()


def small() -> None:
    report("first calls, sooner by", statistics.geometric_mean(map(compare, small_workloads())), "times")


def long_filter() -> None:
    keys = random.choice(1 << 20, 10_000, replace=False)
    rows = np.concatenate([keys[::1000], random.integers(0, 1 << 20, 10)]).astype("u4")
    tests = " || ".join(f"v == {key}" for key in keys)
    text = f"kernel keep(x: [u32], y: mut [bool]) for i in len(x) {{ let v = x[i]; y[i] = {tests}; }}"
    arguments = [rows, np.zeros(len(rows), bool)]
    wanted = np.isin(rows, keys)
    compare(
        Workload("10,000 comparisons", text, "keep", arguments, lambda _, on: np.array_equal(on[1].numpy(), wanted))
    )


def grid(side: int) -> Any:
    """The Laplacian of a square grid."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def solver() -> Workload:
    matrix, b = grid(256), np.ones(256 * 256)
    arguments = [*rows_of(matrix), matrix.data, b]
    return Workload(
        "conjugate gradient",
        ROOT / "examples/cg.gyre",
        "cg",
        arguments,
        lambda got, _: np.linalg.norm(matrix @ got.x.numpy() - b) < 1.01e-8 * np.linalg.norm(b),
    )


def heat() -> Workload:
    a = random.random((512, 512, 512), "f4")
    around = a[6, 7, 7] + a[8, 7, 7] + a[7, 6, 7] + a[7, 8, 7] + a[7, 7, 6] + a[7, 7, 8]
    wanted = a[7, 7, 7] + 0.1 * (around - 6 * a[7, 7, 7])

    def is_right(_: Any, on: list[Any]) -> Any:
        return np.isclose(on[1].reshape(-1)[: 8 << 18].numpy().reshape(8, 512, 512)[7, 7, 7], wanted)

    return Workload("3-D heat", ROOT / "bench/everyday.gyre", "heat", [a, np.zeros_like(a)], is_right)


def large() -> None:
    deep = search(abs(grid(2048)))
    deep.name = "bfs on the grid"
    keys = random.integers(0, 1 << 32, 1 << 28, "u4")
    least = np.sort(keys[keys < 1 << 20])
    sort = std("sort", "sort", [keys], None)
    sort.name, sort.is_right = "a sort of 2^28", lambda got, _: np.array_equal(got[: len(least)].numpy(), least)
    for workload in deep, solver(), sort, heat():
        compare(workload)


def settling() -> None:
    """Calls once a program has run for a second."""
    words = random.integers(0, 1 << 32, SIZE, "u4")
    for workload in std("sort", "sort", [words], np.sort(words)), formula("f32", "f4"), solver():
        calls = {suffix: workload.start(tier) for tier, suffix in (("auto", ""), ("compile", ", compiled"))}
        times: dict[str, list[float]] = {suffix: [] for suffix in calls}
        end = time.perf_counter() + 1
        while len(times[""]) < 100:
            is_settled = time.perf_counter() > end
            for suffix, (call, resident) in reversed(calls.items()):
                milliseconds, result = timed(call)
                if is_settled:
                    times[suffix].append(milliseconds)
                    assert len(times[suffix]) < 100 or workload.is_right(result, resident), workload.name
        for suffix, own in times.items():
            report(f"later calls of {workload.name}{suffix}", statistics.median(own), "ms")


if __name__ == "__main__":
    parts = {"small": small, "filter": long_filter, "large": large, "settling": settling}
    for part in sys.argv[1:] or parts:
        parts[part]()
