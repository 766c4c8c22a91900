"""Graphs from files."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gyre import _native
from gyre._options import as_path


@dataclass(frozen=True)
class Graph:
    """Compressed sparse rows: the edges from vertex v are offsets[v] to offsets[v + 1], in the file's order."""

    offsets: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    weights: NDArray[np.float64]


def read_graph(path: str | os.PathLike[str], *, undirected: bool = False) -> Graph:
    """Of an edge list or a Matrix Market file. `undirected` adds the reverse of each edge."""
    offsets, targets, weights = _native.read_graph(as_path(path), bool(undirected))
    return Graph(
        np.frombuffer(offsets, np.uint32), np.frombuffer(targets, np.uint32), np.frombuffer(weights, np.float64)
    )
