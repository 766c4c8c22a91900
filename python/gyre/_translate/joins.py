"""Where paths meet, a variable that they set differently has a home, which each path assigns before it arrives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from gyre._translate import arrays, numbers
from gyre._translate.code import words_of
from gyre._translate.context import Context, open_type
from gyre._translate.numbers import Promotion
from gyre._translate.values import BOOL, Array, Kind, Memory, Queue, Range, Scalar, Static, Value, describe, refuse


@dataclass(frozen=True)
class Maybe:
    """A variable that some paths have not assigned."""

    value: Value
    is_assigned: Scalar


@dataclass(frozen=True)
class _Arrays:
    kind: Kind
    rank: int
    has_one_shape: bool


@dataclass(frozen=True, eq=False)
class _Same:
    """A queue or a static value, which must be the same on every path."""

    identity: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Same):
            return False
        a, b = self.identity, other.identity
        return a is b or (type(a) is type(b) and isinstance(a, str | tuple) and a == b)


Layout: TypeAlias = Promotion | _Arrays | _Same | tuple["Layout", ...]


def merged(a: Layout, b: Layout) -> Layout | None:
    if isinstance(a, Promotion) and isinstance(b, Promotion):
        return a | b
    if isinstance(a, _Arrays) and isinstance(b, _Arrays) and (a.kind, a.rank) == (b.kind, b.rank):
        return _Arrays(a.kind, a.rank, a.has_one_shape and b.has_one_shape)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        members = tuple(member for member in map(merged, a, b) if member is not None)
        return members if len(members) == len(a) else None
    return a if a == b else None


class Join:
    """Make it before the statement whose paths it joins, since its homes are declared there."""

    def __init__(
        self, cx: Context, key: object, is_loop: bool = False, earlier: Mapping[str, object] = {}, age: int = 0
    ) -> None:
        """`earlier` are the variables before the statement, and `age` its own if that has been written aside."""
        self._earlier = {name: value for name, value in earlier.items() if isinstance(value, Array) and value.is_whole}
        self._cx = cx
        self._key = key
        self._is_loop = is_loop
        self._room = cx.room()
        self._age = age or cx.next_age()
        self._homes: dict[str, Value] = {}
        self._flags: dict[str, Scalar] = {}
        self.is_reached = False

    def arrive(self, values: Mapping[str, Value | Maybe | None]) -> None:
        """None stands for a variable that has not been assigned."""
        cx = self._cx
        self.is_reached = True
        moves: list[tuple[Value, Value]] = []
        for name, given in sorted(values.items()):
            if given is None or isinstance(given, Maybe):
                cx.facts.learn(True, "may be unassigned", self._key, name)
            if cx.facts.get("may be unassigned", self._key, name):
                is_assigned = given.is_assigned if isinstance(given, Maybe) else numbers.constant(given is not None)
                moves.append((self._flag(name), is_assigned))
            value = given.value if isinstance(given, Maybe) else given
            if value is not None:
                model = self._homes.get(name) or self._earlier.get(name)
                is_model = isinstance(model, Array) and isinstance(value, Array) and model.kind == value.kind
                self._learn(name, value, model)
                moves += _pairs(self._home(name, model if is_model else value), value)
        self._move([(home, value) for home, value in moves if home != value])

    def value_of(self, name: str) -> Value | Maybe | None:
        if name not in self._homes and not (self._is_loop and self._cx.facts.get("layout", self._key, name)):
            return None
        home = self._home(name, None)
        return Maybe(home, self._flags[name]) if name in self._flags else home

    def _learn(self, name: str, value: Value, model: Value | None) -> None:
        def merge(old: Layout, new: Layout) -> Layout:
            if (both := merged(old, new)) is None:
                other = describe(self._home(name, None))
                refuse(
                    f"{_subject(name)} is {describe(value)} here, and {other} on another path",
                    "keep it to numbers, to arrays of one dtype and number of axes, or to one and the same other thing",
                )
            return both

        self._cx.facts.learn(self._layout(value, model), "layout", self._key, name, merge=merge)

    def _layout(self, value: Value, home: Value | None) -> Layout:
        match value:
            case Scalar():
                return Promotion.of(value)
            case tuple():
                homes = home if isinstance(home, tuple) and len(home) == len(value) else [None] * len(value)
                return tuple(map(self._layout, value, homes))
            case Array():
                if self._cx.kernel is not None:
                    refuse(
                        "within a parallel loop, a variable cannot be one array on one path and another on another",
                        "choose between the indices or the elements, not between the arrays",
                    )
                return _Arrays(value.kind, value.rank, self._keeps_shape(value, home))
            case Range():
                refuse("a variable cannot be one of several ranges", "choose between their ends")
        return _Same(value.key if isinstance(value, Queue) else value.value)

    def _keeps_shape(self, array: Array, home: Value | None) -> bool:
        """A home of one shape starts as an earlier array, and has faster kernels. A loop's is checked as it runs."""
        if not isinstance(home, Array):
            return array.is_whole and array.memory.age < self._age
        return array.is_whole and (self._is_loop or array.memory.shape == home.memory.shape is not None)

    def _flag(self, name: str) -> Scalar:
        if name not in self._flags:
            self._flags[name] = self._variable(f"has_{name}", BOOL)
        return self._flags[name]

    def _variable(self, name: str, kind: Kind) -> Scalar:
        home = self._cx.variable(name, kind)
        with self._cx.within(self._room):
            self._cx.line(f"var {home.text}: {kind.name};")
        return home

    def _home(self, name: str, first: Value | None) -> Value:
        if name not in self._homes:
            self._homes[name] = self._declare(name, self._cx.facts.get("layout", self._key, name), first, ())
        return self._homes[name]

    def _declare(self, name: str, layout: Layout, first: Value | None, members: tuple[int, ...]) -> Value:
        cx = self._cx
        if isinstance(layout, Promotion):
            return self._variable(name, layout.kind)
        if isinstance(layout, tuple):
            firsts = first if isinstance(first, tuple) else [None] * len(layout)
            return tuple(self._declare(name, part, firsts[at], (*members, at)) for at, part in enumerate(layout))
        if isinstance(layout, _Same):
            return first or Static(layout.identity)
        memory = cx.new_memory(name, layout.kind, layout.rank, (self._key, name, members))
        memory.age = self._age
        with cx.within(self._room):
            if layout.has_one_shape and isinstance(first, Array):
                memory.shape = first.memory.shape
                cx.line(f"var {memory.name} = {self._held(memory, first)};")
            else:
                cx.line(f"var {memory.name}: {open_type(memory)};")
        return arrays.whole(memory)

    def _held(self, home: Memory, array: Array) -> str:
        if array.is_whole:
            home.holds.add(array.memory)
            array.memory.is_adopted = array.memory.is_argument
        else:
            self._cx.copied_views.append((array.memory, home, self._cx.place))
        return self._cx.text_of(array)

    def _move(self, moves: list[tuple[Value, Value]]) -> None:
        """All at once, as in `a, b = b, a`."""
        cx = self._cx
        lines: list[str] = []
        overwritten: set[object] = set()
        for home, value in moves:
            if isinstance(home, Scalar) and isinstance(value, Scalar):
                value = numbers.convert(value, home.kind)
                text, target = numbers.beside(value), home.text
            elif isinstance(home, Array) and isinstance(value, Array):
                text, target = self._held(home.memory, value), home.memory.name
                # The home's shape is written out wherever it is used, yet an array that grows may change length.
                if home.rank == 1 and home.memory.shape is not None and value.memory.shape != home.memory.shape:
                    cx.line(
                        f'assert(len({text}) == len({target}), "a variable that a loop assigns must keep one shape");'
                    )
            else:
                continue
            if not overwritten.isdisjoint(words_of(text)):
                is_array = isinstance(value, Array) and value.is_whole
                cx.line(f"{'var' if is_array else 'let'} {(saved := cx.names.claim('next_' + target))} = {text};")
                text = saved
            overwritten.add(target)
            lines.append(f"{target} = {text};")
        for line in lines:
            cx.line(line)


def _subject(name: str) -> str:
    return "the result" if name == "result" else f"`{name}`"


def _pairs(home: Value, value: Value) -> list[tuple[Value, Value]]:
    if isinstance(home, tuple) and isinstance(value, tuple):
        return [pair for members in zip(home, value, strict=True) for pair in _pairs(*members)]
    return [(home, value)]
