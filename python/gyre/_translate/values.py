"""The stand-ins for a function's values while it is translated."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from gyre._dtypes import dtype_of, scalar_name


class Refusal(Exception):
    """What cannot be translated. The translator adds the place."""


def refuse(problem: str, remedy: str) -> NoReturn:
    raise Refusal(problem, remedy)


class Kind(NamedTuple):
    """A number's type. Python's own are weak: they take the type of a NumPy number that they meet.

    An array is weak if it gives Python's own numbers, as a list or bytes do, however narrow its elements are.
    """

    name: str
    is_weak: bool = False

    @property
    def is_bool(self) -> bool:
        return self.name == "bool"

    @property
    def is_integer(self) -> bool:
        return self.name[0] in "iu"

    @property
    def is_float(self) -> bool:
        return not (self.is_bool or self.is_integer)

    @property
    def bits(self) -> int:
        return 8 * dtype_of(self.name).itemsize

    def holds(self, number: int) -> bool:
        low = -(1 << (self.bits - 1)) if self.name[0] == "i" else 0
        return low <= number < low + (1 << self.bits)

    def make(self, number: Any) -> Any:
        """The number as Python or NumPy would have it."""
        if self.is_weak:
            return (bool if self.is_bool else int if self.is_integer else float)(number)
        return dtype_of(self.name).type(number)

    @property
    def as_read(self) -> "Kind":
        """That of a number which is read from an array of this kind."""
        return self if not self.is_weak or self.is_bool else INT if self.is_integer else FLOAT

    def __str__(self) -> str:
        return type(self.make(1)).__name__


BOOL, INT, FLOAT = Kind("bool", True), Kind("i64", True), Kind("f64", True)


@functools.lru_cache(256)
def kind_of_type(of: type) -> Kind | None:
    if issubclass(of, np.generic):
        return Kind(name) if (name := scalar_name(np.dtype(of))) else None
    return next((kind for base, kind in ((bool, BOOL), (int, INT), (float, FLOAT)) if issubclass(of, base)), None)


def kind_of(number: object) -> Kind | None:
    return kind_of_type(type(number))  # type: ignore[arg-type]


class OwnIndex(NamedTuple):
    """Marks an integer that differs whenever the index of a parallel axis does."""

    axis: int
    formula: str


# How tightly Gyre text binds.
EITHER, BOTH, LOOSE, SUM, PRODUCT, TIGHT = range(6)


@dataclass(frozen=True)
class Scalar:
    text: str
    kind: Kind
    precedence: int = TIGHT
    constant: Any = None
    is_written_out: bool = False
    """A constant that no arithmetic made. Only such a negative index counts from the end."""
    varies: bool = False
    """It may differ between the iterations of the open kernel."""
    own: OwnIndex | None = None

    @property
    def is_settled(self) -> bool:
        """Whether its text can be repeated anywhere later, at no cost."""
        return self.constant is not None or self.text.isidentifier()


@dataclass(eq=False)
class Memory:
    """An array that Gyre text names: a parameter, a declaration, or a variable that names one of several of those."""

    name: str
    kind: Kind
    rank: int
    key: object
    """The same in every pass."""
    age: int
    """Those that are declared later have greater ones."""
    is_flat: bool
    shape: tuple[Scalar, ...] | None = None
    is_argument: bool = False
    is_constant: bool = False
    is_private: bool = False
    """Declared within a kernel."""
    is_written: bool = False
    is_adopted: bool = False
    """An argument that is worked on in a copy, since Gyre's variables can name only a pipeline's own arrays."""
    holds: set["Memory"] = dataclasses.field(default_factory=set)


@dataclass(frozen=True)
class Array:
    memory: Memory
    rank: int
    template: str = "{}"
    """Its text, given its memory's."""
    path: tuple[OwnIndex | str | None, ...] = ()
    """A note of each step from its memory to it, to tell whether iterations share elements. None: they may."""

    @property
    def kind(self) -> Kind:
        return self.memory.kind

    @property
    def is_whole(self) -> bool:
        return self.template == "{}"


@dataclass(frozen=True)
class Queue:
    name: str
    key: object
    kind: Kind | None
    """Of its items, if that does not depend on what is pushed."""


@dataclass(frozen=True)
class Range:
    start: Scalar
    stop: Scalar
    step: Scalar


@dataclass(frozen=True, eq=False)
class Static:
    """What exists only while translating, such as None, a string, a dtype, a module or a function."""

    value: Any


class Named(tuple["Value", ...]):
    """A tuple whose members are attributes too."""

    fields: tuple[str, ...]


def named(members: Any, fields: tuple[str, ...]) -> Named:
    made = Named(members)
    made.fields = fields
    return made


Value: TypeAlias = Scalar | Array | Queue | Range | Static | tuple["Value", ...]
NONE = Static(None)


def describe(value: Value) -> str:
    match value:
        case Scalar():
            return f"a number of type {value.kind}"
        case Array():
            return f"an array of {value.kind} with {value.rank} {'axis' if value.rank == 1 else 'axes'}"
        case tuple():
            return f"a tuple of {len(value)}"
        case Static():
            return "None" if value.value is None else f"a {type(value.value).__name__}"
    return "a queue" if isinstance(value, Queue) else "a range"


def as_scalar(value: Value, what: str) -> Scalar:
    if isinstance(value, Array):
        refuse(f"{what} takes numbers, not a whole array", "work on its elements in a `gyre.parallel` loop")
    if not isinstance(value, Scalar):
        refuse(f"{what} takes numbers, not {describe(value)}", "give it a number")
    return value


def as_integer(value: Value, what: str) -> Scalar:
    if not (isinstance(value, Scalar) and value.kind.is_integer):
        refuse(f"{what} must be an integer, not {describe(value)}", "convert a number with int(), or divide with //")
    return value


def as_array(value: Value, what: str) -> Array:
    if not isinstance(value, Array):
        refuse(f"{what} takes an array, not {describe(value)}", "give it an array")
    return value


def as_python(value: Value, what: str) -> Any:
    """Of what must be known while translating."""
    if isinstance(value, tuple):
        return tuple(as_python(member, what) for member in value)
    if isinstance(value, Static):
        return value.value
    if not isinstance(value, Scalar) or value.constant is None:
        refuse(f"{what} must be a constant", "write it out, or make it a global")
    return value.constant
