"""Many searches with parents on Luxembourg's roads, in one run and one by one. Prints as gyre_bench does.

The roads are taken from `data/` in GYRE_SHARED.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_matrix  # type: ignore[import-untyped]

import gyre

ROADS = Path(os.environ.get("GYRE_SHARED", Path(__file__).resolve().parents[2] / "shared"), "data/luxembourg-roads.txt")
UNREACHED = 2**32 - 1
ROUNDS = 3


def report(name: str, value: float, unit: str) -> None:
    print(f"{name}\t{value}\t{unit}", flush=True)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds after a first call, and the last results."""
    times = []
    for _ in range(ROUNDS + 1):
        results = None  # So that the next call can have their memory.
        start = time.perf_counter()
        results = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), results


def check_trees(graph: gyre.Graph, starts: list[int], depths: Any, parents: Any) -> None:
    """The depths must be SciPy's, and each parent the smallest that they allow."""
    vertices = len(graph.offsets) - 1
    matrix = csr_matrix((graph.weights, graph.targets, graph.offsets), (vertices, vertices))
    tails = np.repeat(np.arange(vertices), np.diff(graph.offsets))
    for start, depth, parent in zip(starts, depths, parents, strict=True):
        hops = np.minimum(csgraph.dijkstra(matrix, indices=start, unweighted=True), UNREACHED)
        descends = hops[tails] + 1 == hops[graph.targets]
        smallest = np.full(vertices, UNREACHED)
        smallest[start] = start
        np.minimum.at(smallest, graph.targets[descends], tails[descends])
        assert np.array_equal(depth, hops), start
        assert np.array_equal(parent, smallest), start


def many_searches(device_name: str = "cuda", searches: int = 1000) -> None:
    if not ROADS.exists():
        print("# skipped Luxembourg's roads: set GYRE_SHARED")
        return
    device = gyre.Device(device_name, tier="compile")
    graph = gyre.read_graph(ROADS, undirected=True)
    starts = np.random.default_rng(1).choice(len(graph.offsets) - 1, searches, replace=False).tolist()
    offsets, targets, all_starts = (device.upload(part, "u32") for part in (graph.offsets, graph.targets, starts))

    together, (depths, parents) = timed(lambda: gyre.std.bfs_many(offsets, targets, all_starts))
    apart, trees = timed(lambda: [gyre.std.bfs_tree(offsets, targets, start) for start in starts])

    depths, parents = depths.numpy(), parents.numpy()
    check_trees(graph, starts, depths, parents)
    for tree, depth, parent in zip(trees, depths, parents, strict=True):
        assert np.array_equal(tree.depth.numpy(), depth)
        assert np.array_equal(tree.parent.numpy(), parent)
    report(f"{searches} searches, one run", together * 1e3, "ms")
    report(f"{searches} searches, one by one", apart * 1e3, "ms")
    report(f"{searches} searches, gain of one run", apart / together, "times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--searches", type=int, default=1000)
    options = parser.parse_args()
    many_searches(options.device, options.searches)
