"""What a function takes from outside: its arguments, and the globals and closures that are constants to it."""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from gyre import _arrays, _plain
from gyre._dtypes import scalar_name
from gyre._translate import arrays, numbers, queues
from gyre._translate.context import Context
from gyre._translate.values import INT, Kind, Range, Scalar, Static, Value, kind_of, named
from gyre.buffer import Buffer
from gyre.errors import ArgumentError


class ArrayType(NamedTuple):
    kind: Kind
    rank: int
    is_flat: bool
    is_list: bool


class QueueType(NamedTuple):
    kind: Kind


@dataclasses.dataclass(frozen=True)
class NoAxes:
    """An array of no axes, which is passed as its number."""

    kind: Kind


@dataclasses.dataclass(frozen=True)
class TupleType:
    members: tuple["ArgumentType", ...]
    fields: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Known:
    """An argument such as None, a string, a dtype or a function. Each value of it is compiled anew."""

    value: Hashable


@dataclasses.dataclass(frozen=True)
class Repeated:
    """The very array that an earlier argument is."""

    position: int


ArgumentType = Kind | NoAxes | ArrayType | QueueType | TupleType | Known | Repeated


def type_of(value: Any, name: str) -> ArgumentType:
    if kind := kind_of(value):
        return kind
    if isinstance(value, _plain.Queue):
        return QueueType(_array_type(value.items, name).kind)
    if isinstance(value, tuple):
        return TupleType(tuple(type_of(member, name) for member in value), getattr(value, "_fields", ()))
    if _arrays.is_array(value) or isinstance(value, list | range | Buffer):
        found = _array_type(value, name)
        return NoAxes(found.kind) if found.rank == 0 else found
    if value is None or isinstance(value, str | np.dtype) or (callable(value) and isinstance(value, Hashable)):
        return Known(value)
    raise ArgumentError(
        f"`{name}` was given a {type(value).__name__}", "pass numbers, arrays, queues and tuples of them"
    )


def _array_type(value: Any, name: str) -> ArrayType:
    is_list = isinstance(value, list | tuple | range)
    if isinstance(value, Buffer):
        dtype, rank, is_dense = value.dtype.base, len(value._extents) + len(value.dtype.shape), True
    elif is_list:
        dtype, rank, is_dense = _arrays.own_dtype(value) if len(value) else np.dtype(np.int64), _depth(value), True
    else:
        dtype, rank, is_dense = _arrays.layout_of(value, f"`{name}`")
    if not (element := scalar_name(dtype)):
        raise ArgumentError(
            f"`{name}` was given an array of {dtype}",
            "convert it to bools, integers or floats, in this machine's byte order",
        )
    is_weak = (is_list and element in ("bool", "i64", "f64")) or isinstance(value, _arrays.BYTES_LIKE)
    return ArrayType(Kind(element, is_weak), rank, rank == 1 and is_dense, is_list)


def _depth(rows: Any) -> int:
    return 1 + (_depth(rows[0]) if len(rows) and isinstance(rows[0], list | tuple | range) else 0)


def leaves_of(value: Any, of: ArgumentType) -> list[Any]:
    """What it passes for the pipeline's parameters."""
    if isinstance(of, TupleType):
        return [leaf for pair in zip(value, of.members, strict=True) for leaf in leaves_of(*pair)]
    return [] if isinstance(of, Known | Repeated) else [value]


class Guard(NamedTuple):
    """A constant that a translation has read."""

    read: Callable[[], Any]
    value: Any
    content: Any
    can_change: bool
    """In place, as a list can."""

    def holds(self) -> bool:
        now = self.read()
        return (now is self.value and not self.can_change) or _content_of(now) == self.content


def _can_change(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, tuple) and any(map(_can_change, value)))


def _content_of(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return type(value), *map(_content_of, value)
    return (type(value), repr(value)) if kind_of(value) or isinstance(value, str | range) else id(value)


class Outside:
    """Declares the pipeline's parameters: the arguments' first, and then any arrays among the constants."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self.parameters: list[tuple[Value, str]] = []
        """Each with its Gyre type, unless it is an array."""
        self.arguments: list[Value] = []
        self.arrays_of_no_axes: list[Value] = []
        self.constant_arrays: dict[int, tuple[Any, Value]] = {}
        self.guards: dict[object, Guard] = {}

    def parameter(self, name: str, of: ArgumentType) -> Value:
        cx = self._cx
        key = "parameter", len(self.parameters)
        made: Value
        match of:
            case Known():
                return Static(of.value)
            case Repeated():
                return self.arguments[of.position]
            case TupleType():
                members = tuple(self.parameter(f"{name}_{at}", member) for at, member in enumerate(of.members))
                return named(members, of.fields) if of.fields else members
            case QueueType():
                made, gyre_type = queues.declare(cx, name, key, of.kind)
            case ArrayType():
                memory = cx.new_memory(name, of.kind, of.rank, key, is_flat=of.is_flat, is_argument=True)
                memory.shape = tuple(self._extent(memory.name, axis) for axis in range(of.rank))
                memory.is_constant = of.is_list
                made, gyre_type = arrays.whole(memory), ""
            case NoAxes():
                made, gyre_type = cx.variable(name, of.kind), of.kind.name
                self.arrays_of_no_axes.append(made)
            case _:
                made, gyre_type = cx.variable(name, of), of.name
        self.parameters.append((made, gyre_type))
        return made

    def _extent(self, array: str, axis: int) -> Scalar:
        """A constant array may first be met within a kernel, but belongs to the pipeline."""
        name = self._cx.names.claim(f"{array}_shape_{axis}")
        self._cx.capturable[name] = INT.name
        self._cx.preamble.items.append((f"let {name} = extent({array}, {axis});", self._cx.start))
        return Scalar(name, INT)

    def read(self, key: object, name: str, read: Callable[[], Any]) -> Value:
        value = read()
        self.guards.setdefault(key, Guard(read, value, _content_of(value), _can_change(value)))
        return self.constant(name, value)

    def constant(self, name: str, value: Any) -> Value:
        if kind_of(value):
            return numbers.constant(value, is_written_out=True)
        if isinstance(value, range):
            return Range(*map(numbers.constant, (value.start, value.stop, value.step)))
        if isinstance(value, tuple | list) and not isinstance(value, _plain.Queue):
            members = tuple(self.constant(name, member) for member in value)
            return named(members, value._fields) if hasattr(value, "_fields") else members
        if not (_arrays.is_array(value) or isinstance(value, Buffer)):
            return Static(value)
        if id(value) not in self.constant_arrays:
            of = type_of(value, name)
            if isinstance(of, NoAxes):
                return numbers.constant(of.kind.make(value.item()))
            self.constant_arrays[id(value)] = value, self.parameter(name, of)
            self._cx.memories[-1].is_constant = True
        return self.constant_arrays[id(value)][1]
