"""Graphs from files, SciPy and NetworkX."""

import functools
import json
import os
import re
import warnings
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gyre import _arrays, _native, _packing
from gyre._options import as_path, as_text, refuse
from gyre.errors import ArgumentError, Error, FileError, FileWarning

if TYPE_CHECKING:
    from gyre._binding import Slot


@dataclass(frozen=True)
class Graph:
    """Compressed sparse rows: the edges from vertex v are offsets[v] to offsets[v + 1], in the file's order."""

    offsets: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    weights: NDArray[np.float64]
    vertex_names: list[Any] | None = None
    """What the file or NetworkX calls each vertex, if they were numbered anew."""

    def reversed(self) -> "Graph":
        """With each edge turned round."""
        sources = np.repeat(np.arange(len(self.offsets) - 1, dtype=np.uint32), np.diff(self.offsets))
        order = np.argsort(self.targets, kind="stable")
        counts = np.bincount(self.targets, minlength=len(self.offsets) - 1)
        return Graph(_offsets_of(counts), sources[order], self.weights[order], self.vertex_names)


def _offsets_of(counts: Any) -> NDArray[np.uint32]:
    ends = np.cumsum([0, *counts] if isinstance(counts, list) else np.concatenate([[0], counts]), dtype=np.uint64)
    if max(int(ends[-1]), len(counts)) >= 2**32:
        raise ArgumentError("the graph has 2^32 vertices or edges, or more", "work on it in parts")
    return ends.astype(np.uint32)


def is_graph(value: object) -> bool:
    packages = _arrays.packages_of(type(value))  # type: ignore[arg-type]
    is_library_graph = ("scipy" in packages and hasattr(value, "tocsr")) or (
        "networkx" in packages and hasattr(value, "adj")
    )
    return is_library_graph or isinstance(value, Graph)


def as_graph(source: Any, *, weight: str = "weight") -> Graph:
    """Of a square sparse matrix of SciPy's, whose stored entries are the edges, or of a graph of NetworkX's.

    There `weight` is the edges' attribute, 1 where it is missing, and an undirected edge becomes one each way.
    """
    if not is_graph(source):
        refuse(source, "the graph", "give a sparse matrix of SciPy's or a graph of NetworkX's, or use read_graph")
    if isinstance(source, Graph):
        return source
    try:
        return _of_matrix(source) if hasattr(source, "tocsr") else _of_networkx(source, weight)
    except (TypeError, ValueError) as cause:
        if isinstance(cause, Error):
            raise
        raise ArgumentError(f"the graph's weights are not real numbers: {cause}", "convert them") from None


def _of_matrix(matrix: Any) -> Graph:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ArgumentError(f"a matrix of shape {matrix.shape} is no graph", "make it square, as with .resize()")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    weights = rows.data.astype(np.float64, casting="same_kind")
    return Graph(_offsets_of(np.diff(rows.indptr)), rows.indices.astype(np.uint32), weights)


def _of_networkx(source: Any, weight: str) -> Graph:
    nodes = list(source)
    is_numbered = set(nodes) == set(range(len(nodes)))
    nodes = sorted(nodes) if is_numbered else nodes
    numbers = {node: number for number, node in enumerate(nodes)}
    is_multiple = source.is_multigraph()
    rows = [
        [
            (numbers[other], float(edge.get(weight, 1)))
            for other, edges in source.adj[node].items()
            for edge in (edges.values() if is_multiple else [edges])
        ]
        for node in nodes
    ]
    targets = np.array([target for row in rows for target, _ in row], np.uint32)
    weights = np.array([size for row in rows for _, size in row], np.float64)
    return Graph(_offsets_of([len(row) for row in rows]), targets, weights, None if is_numbered else nodes)


def is_passed(parameters: Container[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call has a graph, and its entry has parameters that a graph can stand for."""
    return "targets" in parameters and any(map(is_graph, (*args, *kwargs.values())))


def spread_over(
    parameters: Mapping[str, "Slot | None"], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Names all of a call's arguments, one of which is a graph that stands for the parameters named as its arrays.

    A decorated function's parameters have no Slot, and take those arrays as they are.
    """
    graph = as_graph(next(filter(is_graph, (*args, *kwargs.values()))))
    named = {name: value for name, value in kwargs.items() if not is_graph(value)}
    parts: dict[str, NDArray[Any]] = {"offsets": graph.offsets, "targets": graph.targets, "weights": graph.weights}
    if "in_offsets" in parameters:
        turned = graph.reversed()
        parts |= {"in_offsets": turned.offsets, "sources": turned.targets}
    filled = {
        name: _as_part(parts[name], slot) if slot else parts[name]
        for name, slot in parameters.items()
        if name in parts and not (slot and slot.is_value)
    }
    others = [name for name in parameters if name not in filled]
    rest = [value for value in args if not is_graph(value)]
    if len(rest) > len(others) or not named.keys().isdisjoint(others[: len(rest)]):
        raise ArgumentError(
            f"the graph stands for {', '.join(filled)}, and there are too many other arguments",
            f"give only {', '.join(others) or 'the graph'}",
        )
    return filled | dict(zip(others, rest, strict=False)) | named


def _as_part(values: NDArray[Any], slot: "Slot") -> NDArray[Any]:
    with np.errstate(all="ignore"):
        converted: NDArray[Any] = values.astype(slot.dtype, copy=False) if slot.is_scalar else values
    if converted.dtype.kind in "iub" and converted is not values and not np.array_equal(converted, values):
        raise ArgumentError(f"{slot.what} cannot hold the graph's {slot.name}", "round them, or declare another type")
    return converted


def read_graph(
    path: str | os.PathLike[str],
    *,
    undirected: bool = False,
    columns: Sequence[str | int] | str | None = None,
    relabel: bool = False,
) -> Graph:
    """Of an edge list, or of Matrix Market, METIS, DIMACS or SciPy's sparse .npz. What is left out is a FileWarning.

    `undirected` adds the reverse of each edge. `columns` are an edge list's from, to and perhaps weight, as titles or
    as numbers from 1. `relabel` numbers its ids in order of first appearance, as names always are.
    """
    path = as_path(path)
    chosen = _column_names(columns)
    notes: list[str] = []
    unpackers = functools.partial(_packing.gunzip, path), functools.partial(_packing.unzip, path)
    try:
        offsets, targets, weights, names = _native.read_graph(
            path, chosen, bool(undirected), bool(relabel), *unpackers, notes.append
        )
    except Error as error:
        kind = type(error) if isinstance(error, ValueError) else FileError
        raise kind(error.problem, _with_keywords(error.remedy), error.location) from None
    for note in notes:
        warnings.warn(_with_keywords(note), FileWarning, stacklevel=2)
    return Graph(offsets, targets, weights, json.loads(names) or None)


def _column_names(columns: Sequence[str | int] | str | None) -> list[str]:
    if columns is None:
        return []
    parts = columns.split(",") if isinstance(columns, str) else columns
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str | int | np.integer) for part in parts):
        refuse(columns, "the columns", 'give titles or numbers from 1, as in ("from", "to")')
    return [as_text(str(part), "a column's title") for part in parts]


def _with_keywords(message: str) -> str:
    """The library's messages name the command's flags."""
    message = re.sub(r"--columns ([A-Z0-9][^ ;]*)", r'columns="\1"', message)
    message = message.replace("write text: before the path", "rename it to .txt")
    return message.replace("--columns", "`columns`").replace("--relabel", "relabel=True")
