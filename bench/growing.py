"""Sorts of every size, group_by, and a closure that grows. Prints as gyre_bench does.

growing.py [sorts] [groups] [closures]

The closures' graphs are taken from `datalog/graphs/` in GYRE_SHARED.
"""

import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch

import gyre

ROOT = Path(__file__).resolve().parents[1]
GRAPHS = Path(os.environ.get("GYRE_SHARED", ROOT.parent / "shared"), "datalog/graphs")
# The pairs in each closure, as GPUlog counts them, and a queue that holds the most that one round finds.
CLOSURES = {"usroads": (871_365_688, 1 << 23), "gnutella31": (884_179_859, 1 << 28)}
device = gyre.Device("cuda", tier="compile")


def timed(name: str, runs: int, work: Callable[..., Any], *arguments: Any) -> Any:
    """Reports the median of some calls after the first two, each with its wait, and gives the last one's results."""
    times = []
    for _ in range(runs + 2):
        results = None  # So that the next call can have their memory.
        start = time.perf_counter()
        results = work(*arguments)
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    print(f"{name}\t{statistics.median(times[2:]) * 1e6}\tus", flush=True)
    return results


def sorts() -> None:
    sort = gyre.std.sort.using(device=device)
    for bits in 10, 11, 12, 14, 16, 18, 20, 22, 24:
        keys = cupy.array(np.random.default_rng(bits).integers(1 << 32, size=1 << bits, dtype="u4"))
        wanted = timed(f"CuPy's sort of 2^{bits}", 201, cupy.sort, keys)
        assert cupy.array_equal(timed(f"sort of 2^{bits}", 201, sort, keys), wanted)


def by_torch(keys: Any, values: Any) -> tuple[Any, Any]:
    distinct, numbers = torch.unique(keys, return_inverse=True)
    return distinct, torch.bincount(numbers, values)


def groups() -> None:
    group_by = gyre.std.group_by.using(device=device)
    for name, dtype, count in ("i32", "i4", 100_000), ("i64", "i8", 100_000), ("8 keys", "i8", 8):
        distinct = np.random.default_rng(1).integers(np.iinfo(dtype).max, size=count, dtype=dtype)
        keys = torch.tensor(distinct, device="cuda")[torch.randint(count, (1 << 26,), device="cuda")]
        values = torch.rand(1 << 26, device="cuda")
        wanted = timed(f"PyTorch's group_by of {name}", 5, by_torch, keys, values)
        got = timed(f"group_by of {name}", 5, group_by, keys, values)
        assert torch.equal(got.unique_keys, wanted[0])
        assert torch.allclose(got.totals.double(), by_torch(keys, values.double())[1], rtol=1e-4)
    del keys, values, wanted, got
    torch.cuda.empty_cache()


def closures() -> None:
    """The sized program has a half-empty set and a queue that is large enough, and no line that makes room."""
    growing = (ROOT / "examples/closure.gyre").read_text()
    for name, (pairs, capacity) in CLOSURES.items():
        if not (path := GRAPHS / f"{name}.facts.gz").exists():
            print(f"# skipped the closure of {name}: set GYRE_SHARED")
            continue
        edges = np.loadtxt(path, dtype="u4")
        rows = gyre.std.edges_to_csr.using(device=device)(edges[:, 0].copy(), edges[:, 1].copy(), int(edges.max()) + 1)
        graph = [device.upload(part) for part in rows]
        sized = re.sub(r"(let most|make_room|reserve).*;", "", growing)
        sized = sized.replace("Path>; 0]", f"Path>; {2 * pairs}]").replace("queue<Path>;", f"queue<Path>({capacity});")
        for label, text in (f"closure of {name}, sized", sized), (f"closure of {name}", growing):
            device.trim()
            device.reset_counters()
            assert timed(label, 3, gyre.compile(text, device=device).closure, *graph) == pairs
            assert device.counters()["queue_reruns"] == 0


if __name__ == "__main__":
    for benchmark in sorts, groups, closures:
        if len(sys.argv) == 1 or benchmark.__name__ in sys.argv:
            benchmark()
