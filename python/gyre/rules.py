"""Datalog programs, and the relations that they find."""

import functools
import importlib
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gyre import _native
from gyre._dtypes import element_of
from gyre._facts import DTYPES, SYMBOL, Declared, add_facts, encoded, read_bytes
from gyre._options import as_count, as_seconds, refuse
from gyre.buffer import Buffer
from gyre.device import Device, as_device, chosen_device, on_host_or_wrapped, portable_device
from gyre.errors import ArgumentError, NoSuchRelation


class Relation:
    """The tuples that a run found. They stay on the device until they are asked for, and then come sorted."""

    def __init__(self, found: _native.Fixpoint, declared: Declared, device: Device) -> None:
        self._found = found
        self._declared = declared
        self.name = declared.name
        self.column_names = tuple(name for name, _ in declared.columns)
        self.device = device

    def __len__(self) -> int:
        return self._found.size(self.name)

    def __repr__(self) -> str:
        return f"<gyre.Relation {self.name}({', '.join(self.column_names)}) of {len(self)} tuples>"

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        columns = [column.tolist() for column in self._columns()]
        return zip(*columns, strict=True) if columns else iter([()] * len(self))

    def tolist(self) -> list[tuple[Any, ...]]:
        return list(self)

    def numpy(self) -> np.ndarray[Any, Any]:
        """A row for each tuple: of int32, uint32 or float32 if all the columns are, and else of objects."""
        dtype = self._declared.dtype
        if not dtype.hasobject:
            return self._cells().view(dtype)
        return np.array(self.tolist(), object).reshape(len(self), len(self.column_names))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.asarray(self.numpy(), dtype)

    def to_pandas(self) -> Any:
        pandas = importlib.import_module("pandas")
        # Its own type of text cannot hold bytes that were no UTF-8.
        columns = [pandas.Series(column, dtype=column.dtype) for column in self._columns()]
        return pandas.DataFrame(dict(zip(self.column_names, columns, strict=True)))

    @property
    def buffer(self) -> Buffer:
        """The rows on the device, in no order. Unless all the columns have one type of number, it has their cells."""
        dtype = np.dtype(np.uint32) if self._declared.dtype.hasobject else self._declared.dtype
        cells = self._found.buffer(self.name).reinterpret(element_of(dtype))
        return Buffer(cells, self.device, dtype).reshape(len(self), max(len(self.column_names), 1))

    def symbol(self, cell: int) -> str:
        """The text that a cell of `buffer` stands for."""
        return self._found.symbol(as_count(cell, "a cell", 32)).decode(errors="surrogateescape")

    def _cells(self) -> np.ndarray[Any, Any]:
        return self._found.rows(self.name).reshape(len(self), max(len(self.column_names), 1))

    def _columns(self) -> list[np.ndarray[Any, Any]]:
        columns = []
        for (_, kind), cells in zip(self._declared.columns, self._cells().T, strict=False):
            if kind == SYMBOL:
                distinct, places = np.unique(cells, return_inverse=True)
                columns.append(np.array([self.symbol(cell) for cell in distinct.tolist()], object)[places])
            else:
                columns.append(cells.view(DTYPES[kind]))
        return columns


class Fixpoint:
    """The relations with an `.output` or a `.printsize`, as attributes or by name. It iterates over their names."""

    def __init__(self, relations: dict[str, Relation]) -> None:
        vars(self).update(relations)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __getitem__(self, name: str) -> Relation:
        if name not in vars(self):
            raise NoSuchRelation(f"there is no result {name!r}", f"give it an `.output`, or take one of {list(self)}")
        relation: Relation = vars(self)[name]
        return relation

    __getattr__ = __getitem__

    def keys(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return f"<gyre.Fixpoint of {', '.join(f'{name}: {len(self[name])}' for name in self)}>"


class Datalog:
    """A program from `gyre.datalog`. Threads may share it, and it pickles as its text."""

    def __init__(self, text: bytes, name: str, device: Device | str | None, timeout: float | None) -> None:
        self._parts = text, name
        self._device = device
        self._timeout = timeout
        self._native = _compiled(text, name)
        self._relations = {fields[0]: Declared(*fields) for fields in self._native.relations()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Datalog, (*self._parts, portable_device(self._device), self._timeout)

    def explain(self) -> str:
        """The strata, joins and indexes."""
        return self._native.explain()

    def text(self) -> str:
        """The Gyre program that it runs."""
        return self._native.text()

    def run(self, facts: Mapping[str, Any] | None = None, /, **named: Any) -> Fixpoint:
        """Takes each `.input` relation by name: as tuples, an array, a data frame, a Path or an earlier result."""
        if not isinstance(facts, Mapping | None):
            refuse(facts, "the facts", "name each relation, as in run(edge=...)")
        given = {**(facts or {}), **named}
        self._check_names(given)
        device, gathered = chosen_device(self._device), _native.Facts(self._native)
        # It also keeps what is wrapped alive.
        values = {name: _resident_or_listed(value, device) for name, value in given.items()}
        for name, value in values.items():
            add_facts(gathered, self._native, self._relations[name], value)
        found = self._native.run(device._session, gathered, self._timeout)
        shown = [declared for declared in self._relations.values() if declared.is_output or declared.prints_size]
        return Fixpoint({declared.name: Relation(found, declared, device) for declared in shown})

    def _check_names(self, given: Mapping[str, Any]) -> None:
        inputs = [name for name, declared in self._relations.items() if declared.is_input]
        for name in given:
            if name not in inputs:
                raise ArgumentError(f"`{name}` is no input", f"give it an `.input`, or name one of {inputs}")
        for name in inputs:
            if name not in given and self._relations[name].is_needed:
                raise ArgumentError(f"the input `{name}` is missing", f"give it, as `{name}=[]` if it is empty")


def datalog(
    text: str | os.PathLike[str], *, device: Device | str | None = None, timeout: float | None = None
) -> Datalog:
    """Compiles a program in Souffle's language, or the file that a Path names. A run may take `timeout` seconds."""
    if not isinstance(text, str | os.PathLike) or (isinstance(text, str) and re.fullmatch(r"\S+\.dl", text)):
        refuse(text, "the program", "give its text, or a pathlib.Path")
    content, name = (encoded(text), "<datalog>") if isinstance(text, str) else (read_bytes(text), os.fspath(text))
    return Datalog(content, name, as_device(device), as_seconds(timeout))


@functools.lru_cache(8)
def _compiled(text: bytes, name: str) -> _native.Datalog:
    return _native.make_datalog(text, os.fsencode(name))


def _resident_or_listed(value: Any, device: Device) -> Any:
    if not isinstance(value, Relation):
        return on_host_or_wrapped(value, device)
    return value.buffer if value.device is device and not value._declared.dtype.hasobject else value.tolist()
