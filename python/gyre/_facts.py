"""Tuples, arrays, data frames and files as the cells of a Datalog relation."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gyre import _arrays, _native, _packing
from gyre._dtypes import element_of, is_masked
from gyre._options import refuse
from gyre.buffer import Buffer
from gyre.errors import ArgumentError, FileError

# In the order of gyre::ColumnType.
DTYPES: tuple[np.dtype[Any], ...] = tuple(map(np.dtype, (np.int32, np.uint32, np.float32, object)))
_TYPE_NAMES = ("number", "unsigned", "float", "symbol")
SYMBOL = 3


class Declared(NamedTuple):
    name: str
    columns: list[tuple[str, int]]
    is_input: bool
    is_output: bool
    prints_size: bool
    is_needed: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of all its columns, or else `object`."""
        kinds = {kind for _, kind in self.columns}
        return DTYPES[kinds.pop() if len(kinds) == 1 else SYMBOL]


def add_facts(facts: _native.Facts, program: _native.Datalog, relation: Declared, given: Any) -> None:
    if isinstance(given, os.PathLike):
        return facts.add_file(program, relation.name, os.fsencode(given), read_bytes(given))
    if isinstance(given, Buffer):
        return facts.add_resident(relation.name, _checked_buffer(relation, given))
    count, columns = _columns_of(relation, given)
    cells = np.zeros((count, max(len(columns), 1)), np.uint32)
    for number, column in enumerate(columns if count else []):
        cells[:, number] = _cells_of(facts, relation, number, column)
    return facts.add_host(relation.name, _native.Array.of_host(cells.ravel(), element_of(cells.dtype)))


def read_bytes(path: os.PathLike[str]) -> bytes:
    try:
        content = Path(path).read_bytes()
    except OSError as cause:
        raise FileError(f"cannot read `{os.fspath(path)}`: {cause}", "check the path and the file") from None
    return _packing.gunzip(os.fspath(path), content) if content.startswith(b"\x1f\x8b") else content


def _refuse_shape(relation: Declared, what: str) -> NoReturn:
    names = ", ".join(name for name, _ in relation.columns)
    raise ArgumentError(f"`{relation.name}` was given {what}", f"give rows of ({names})")


def _checked_buffer(relation: Declared, given: Buffer) -> _native.Buffer:
    if given.dtype.base != relation.dtype:
        remedy = "give them from the host" if relation.dtype.hasobject else f"convert it to {relation.dtype}"
        raise ArgumentError(f"`{relation.name}` was given an array of {given.dtype.base} on the device", remedy)
    shape = (*given._extents, *given.dtype.shape)
    if (shape[1:] or (1,)) != (len(relation.columns),):
        _refuse_shape(relation, f"an array of shape {shape}")
    return given._native


def _column(relation: Declared, values: Any) -> np.ndarray[Any, Any]:
    nulls = getattr(values, "null_count", 0)  # A method in Polars.
    if (nulls() if callable(nulls) else nulls) or is_masked(values):
        raise ArgumentError(f"`{relation.name}` was given a column with missing values", "drop or fill them")
    return np.asarray(values)


def _columns_of(relation: Declared, given: Any) -> tuple[int, list[Any]]:
    """A frame's columns go by name if it has all the names, and else by position."""
    wanted = [name for name, _ in relation.columns]
    if isinstance(given, np.ndarray) and given.dtype.names:
        given = {name: given[name] for name in given.dtype.names}
    is_dict = isinstance(given, Mapping) and bool(given) and all(isinstance(title, str) for title in given)
    titles = given if is_dict else getattr(given, "column_names", getattr(given, "columns", None))
    if titles is not None:
        chosen = wanted if set(wanted) <= set(titles) else list(titles)
        columns = [_column(relation, given[title]) for title in chosen]
        shapes = {column.shape for column in columns}
        if len(columns) != len(wanted) or len(shapes) != 1 or columns[0].ndim != 1:
            _refuse_shape(relation, f"the columns {reprlib.repr(chosen)}, of shapes {sorted(shapes)}")
        return len(columns[0]), columns
    if _arrays.is_column(given):
        given = _column(relation, given)
    if isinstance(given, np.ndarray) and not is_masked(given):
        if given.ndim == 0 or (len(given) and (given.shape[1:] or (1,)) != (len(wanted),)):
            _refuse_shape(relation, f"an array of shape {given.shape}")
        return len(given), list(given.reshape(len(given), len(wanted)).T)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable) or is_masked(given):
        refuse(given, f"the facts of `{relation.name}`", "give tuples, an array, a data frame or a pathlib.Path")
    rows = [row if isinstance(row, tuple | list | np.ndarray) else (row,) for row in given]
    for number, row in enumerate(rows):
        if len(row) != len(wanted):
            _refuse_shape(relation, f"{reprlib.repr(row)} as row {number}")
    return len(rows), [np.fromiter((row[k] for row in rows), object, len(rows)) for k in range(len(wanted))]


def _cells_of(facts: _native.Facts, relation: Declared, number: int, column: np.ndarray[Any, Any]) -> Any:
    name, kind = relation.columns[number]

    def require(fits: Any) -> None:
        if not np.all(fits):
            row = int(np.argmin(fits))
            raise ArgumentError(
                f"row {row} of `{relation.name}` has {reprlib.repr(column[row : row + 1].tolist()[0])} for `{name}`",
                "give a str" if kind == SYMBOL else f"give a 32-bit {_TYPE_NAMES[kind]}",
            )

    if kind == SYMBOL:
        texts = column.tolist()
        require([isinstance(text, str | bytes) for text in texts])
        return facts.symbols([text if isinstance(text, bytes) else encoded(text) for text in texts])
    dtype = DTYPES[kind]
    if column.dtype.hasobject:
        kinds = (int, np.integer, float, np.floating) if dtype.kind == "f" else (int, np.integer)
        require([isinstance(value, kinds) for value in column])
    else:
        require(column.dtype.kind in ("biuf" if dtype.kind == "f" else "biu"))
    if dtype.kind == "f":
        require(~(abs(column) > float(np.finfo(dtype).max)) | (abs(column) == np.inf))
    elif column.dtype != dtype:
        require((column >= np.iinfo(dtype).min) & (column <= np.iinfo(dtype).max))
    return column.astype(dtype, copy=False).view(np.uint32)


def encoded(text: str) -> bytes:
    """Bytes that were no UTF-8 come back as they were."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        refuse(text, "a text", "remove its lone surrogates")
