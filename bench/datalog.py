"""Datalog, from facts in host memory to the count. Prints as gyre_bench does.

datalog.py [queries] [largest] [orders] [edited] [strata] [cpu]

Programs and graphs are taken from `datalog/` and `data/` in GYRE_SHARED. All but `cpu` need a GPU, and are the
default. That one needs duckdb.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import gyre

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("GYRE_SHARED", ROOT.parent / "shared"))
COMMAND = Path(os.environ.get("GYRE_BIN", ROOT / "build/bin"), "gyre")
FILES = {"Luxembourg": "data/luxembourg-roads.txt", "wiki-Vote": "data/wiki-Vote.txt"}
# The tuples, and GPUlog's milliseconds on an H200.
QUERIES = {
    ("tc", "Luxembourg"): (5_022_084, 344),
    ("tc", "wiki-Vote"): (11_947_132, 139),
    ("tc", "brightkite"): (138_269_412, 317),
    ("tc", "gnutella31"): (884_179_859, 2403),
    ("tc", "usroads"): (871_365_688, 9804),
    ("sg", "Luxembourg"): (245_221, 337),
    ("sg", "wiki-Vote"): (5_376_338, 224),
    ("sg", "hepth"): (74_618_689, 1057),
    ("sg", "fe_sphere"): (205_814_096, 1744),
    ("sg", "brightkite"): (92_398_050, 2436),
}


@cache
def edges(graph: str) -> Any:
    return np.loadtxt(SHARED / FILES.get(graph, f"datalog/graphs/{graph}.facts.gz"), "i4")


@cache
def gpu() -> gyre.Device:
    return gyre.Device("cuda", tier="compile")


def timed(name: str, work: Callable[[], int], wanted: int) -> float:
    """Reports the median of three calls after the first, in milliseconds."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        assert work() == wanted, name
        times.append((time.perf_counter() - start) * 1e3)
    print(f"{name}\t{statistics.median(times[1:])}\tms", flush=True)
    return statistics.median(times[1:])


def counter(text: str, device: gyre.Device | str, facts: Any) -> Callable[[], int]:
    program = gyre.datalog(text, device=device)

    def count() -> int:
        found = program.run(edge=facts)
        return sum(len(found[name]) for name in found)

    return count


def query(name: str) -> str:
    return (SHARED / f"datalog/{name}.dl").read_text()


def queries() -> None:
    gains = [
        rival / timed(f"{name} on {graph}", counter(query(name), gpu(), edges(graph)), tuples)
        for (name, graph), (tuples, rival) in QUERIES.items()
    ]
    print(f"Datalog's mean gain on GPUlog\t{statistics.geometric_mean(gains)}\tx")
    print(f"Datalog's least gain on GPUlog\t{min(gains)}\tx")
    # Numbers that lie far apart keep the sets hash tables.
    for name, graph in ("tc", "brightkite"), ("tc", "usroads"), ("sg", "fe_sphere"):
        count = counter(query(name), gpu(), edges(graph) * 10_007)
        timed(f"{name} on {graph}, scattered", count, QUERIES[name, graph][0])


def largest() -> None:
    gpu().trim()
    timed("sg on usroads", counter(query("sg"), gpu(), edges("usroads")), 3_137_407_481)
    print(f"sg on usroads, memory\t{gpu().counters()['pooled_bytes'] / 1e9}\tGB")


def orders() -> None:
    for name, graph in ("tc", "wiki-Vote"), ("sg", "hepth"):
        start, _, body = query(name).strip().rpartition(":- ")
        times = []
        for number, atoms in enumerate(itertools.permutations(body.removesuffix(").").split("), "))):
            count = counter(f"{start}:- {'), '.join(atoms)}).", gpu(), edges(graph))
            times.append(timed(f"{name} on {graph}, order {number}", count, QUERIES[name, graph][0]))
        print(f"{name}, worst order over best\t{max(times) / min(times)}\tx")


def edited() -> None:
    """Each run has a rule that is new, and no machine code in the cache but the interpreter."""
    case = SHARED / "datalog/cases/hmmer"
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"GYRE_CACHE_DIR": f"{folder}/cache", "CUDA_CACHE_DISABLE": "1"}
        subprocess.run([COMMAND, "cache", "warm"], env=env, capture_output=True, check=True)
        edits = itertools.count(1)

        def run() -> int:
            rules = Path(folder, "hmmer.dl")
            rules.write_text(f"{(case / 'hmmer.dl').read_text()}IsPtr(v, o) :- Function(v, o), 0 = {next(edits)}.")
            subprocess.run([COMMAND, "datalog", rules, "-F", case / "facts", "-D", folder], env=env, check=True)
            return Path(folder, "CPtrLoad.csv").read_text().count("\n")

        timed("hmmer, just edited", run, (case / "expected/CPtrLoad.csv").read_text().count("\n"))


def strata() -> None:
    """A chain of small relations, each a join with the one before."""
    count = 200
    text = ".decl edge, r0(x: number, y: number)\n.input edge\nr0(x, x) :- edge(x, _).\n" + "".join(
        f".decl r{i + 1}(x: number, y: number)\nr{i + 1}(x, z) :- r{i}(x, y), edge(y, z).\n" for i in range(count)
    )
    ring = [(i, (i + 1) % 100) for i in range(100)]
    device = gyre.Device("cuda", tier="interpret")
    timed(f"{count} strata, interpreted", counter(f"{text}.printsize r{count}", device, ring), len(ring))


def by_duckdb(connection: Any) -> int:
    closure = "select * from edge union select path.a, edge.b from path join edge on path.b = edge.a"
    return int(connection.execute(f"with recursive path(a, b) as ({closure}) select count(*) from path").fetchone()[0])


def cpu() -> None:
    import duckdb

    graph, wanted = edges("Luxembourg"), QUERIES["tc", "Luxembourg"][0]
    connection = duckdb.connect()
    connection.register("given", {"a": graph[:, 0].copy(), "b": graph[:, 1].copy()})
    connection.execute("create table edge as select * from given")
    timed("DuckDB's tc on Luxembourg", partial(by_duckdb, connection), wanted)
    timed("tc on Luxembourg, on the CPU", counter(query("tc"), "cpu", graph), wanted)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (queries, largest, orders, edited, strata, cpu)}
    for chosen in sys.argv[1:] or list(parts)[:-1]:
        parts[chosen]()
