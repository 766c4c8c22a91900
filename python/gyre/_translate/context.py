"""What one pass over a function has written and knows, and what earlier passes have learnt."""

import ast
import contextlib
import dataclasses
import itertools
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gyre._translate import numbers
from gyre._translate.code import Block, Names, quoted
from gyre._translate.source import Place, Source
from gyre._translate.values import TIGHT, Array, Kind, Memory, Named, Range, Scalar, Value, named, refuse


class Facts:
    """They only grow, so the passes come to an end."""

    def __init__(self) -> None:
        self._known: dict[object, Any] = {}
        self._asked: set[object] = set()
        self.is_stale = False
        """This pass has relied on something that it has since corrected."""

    def begin_pass(self) -> None:
        self._asked.clear()
        self.is_stale = False

    def get(self, *key: object) -> Any:
        self._asked.add(key)
        return self._known.get(key)

    def learn(self, value: Any, *key: object, merge: Callable[[Any, Any], Any] = lambda _, new: new) -> None:
        old = self._known.get(key)
        self._known[key] = value if old is None else merge(old, value)
        self.is_stale = self.is_stale or (key in self._asked and self._known[key] != old)


@dataclass
class Kernel:
    key: object
    age: int
    axes: list[int] = field(default_factory=list)
    """The parallel ones that are open: its own, and those of the spreads around this point."""
    spreads: list[tuple[object, int]] = field(default_factory=list)
    """The key and the age of each open spread."""
    written: set[str] = field(default_factory=set)
    wide_copies: dict[Memory, Memory] = field(default_factory=dict)
    """Atomics need 32 bits, so narrower arrays are worked on in these."""


class Context:
    def __init__(self, facts: Facts, place: Place, is_fast: bool, sources: dict[types.FunctionType, Source]) -> None:
        self.facts = facts
        self._sources = sources
        self.start = self.place = place
        """That of the lines now written."""
        self.innermost = place
        """That of the expression which a Refusal is about."""
        self.is_fast = is_fast
        self.names = Names()
        self.block = Block()
        self.preamble = self.room()
        self.modules = {"python"}
        self.definitions: list[str] = []
        """The text of the kernels, and of the entries that it calls."""
        self.entries: dict[object, str] = {}
        self.kernel: Kernel | None = None
        self.capturable: dict[str, Memory | str] = {}
        """The pipeline's names, with their types."""
        self.memories: list[Memory] = []
        self.copied_views: list[tuple[Memory, Memory, Place]] = []
        """A view's memory, and the variable that was given a copy of the view."""
        self.function_name = ""
        self.hint = ""
        """The variable that the value now being worked out is for."""
        self.node: ast.AST | None = None
        self.path: tuple[ast.AST | None, ...] = ()
        """The calls that have led here."""
        self.lines_written = 0
        self.next_age = itertools.count(1).__next__

    @property
    def key(self) -> object:
        """For facts about the expression or statement at hand."""
        return self.path, self.node

    def source_of(self, function: types.FunctionType) -> Source:
        """The same in every pass, since facts are filed under its nodes."""
        if function not in self._sources:
            self._sources[function] = Source(function)
        return self._sources[function]

    def line(self, text: str) -> None:
        self.lines_written += 1
        self.block.items.append((text, self.place))

    def room(self) -> Block:
        """For lines that turn out later to be needed here."""
        self.block.items.append(room := Block())
        return room

    @contextlib.contextmanager
    def within(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer

    def nested(self, head: str) -> contextlib.AbstractContextManager[Block]:
        self.lines_written += 1
        self.block.items.append(block := Block(head, self.place))
        return self.within(block)

    def declare(self, wanted: str, gyre_type: str) -> str:
        name = self.names.claim(wanted or "t")
        if self.kernel is None:
            self.capturable[name] = gyre_type
        return name

    def variable(self, wanted: str, kind: Kind) -> Scalar:
        """Only its name."""
        return Scalar(self.declare(wanted, kind.name), kind, varies=self.kernel is not None)

    def new_memory(self, wanted: str, kind: Kind, rank: int, key: object, **notes: Any) -> Memory:
        notes.setdefault("is_flat", rank == 1)
        memory = Memory(self.names.claim(wanted or "array"), kind, rank, key, self.next_age(), **notes)
        self.memories.append(memory)
        if not memory.is_private:
            self.capturable[memory.name] = memory
        return memory

    def settle(self, value: Scalar, wanted: str = "") -> Scalar:
        if value.is_settled:
            return value
        name = self.declare(wanted, value.kind.name)
        self.line(f"let {name} = {value.text};")
        return dataclasses.replace(value, text=name, precedence=TIGHT)

    def settle_all(self, value: Value, wanted: str = "") -> Value:
        if isinstance(value, tuple):
            members = tuple(self.settle_all(member, wanted) for member in value)
            return named(members, value.fields) if isinstance(value, Named) else members
        if isinstance(value, Range):
            return Range(self.settle(value.start), self.settle(value.stop), self.settle(value.step))
        return self.settle(value, wanted) if isinstance(value, Scalar) else value

    def require(self, condition: Scalar, message: str) -> None:
        if not numbers.truth(condition).constant:
            self.line(f"assert({numbers.truth(condition).text}, {quoted(message)});")

    def stored(self, array: Array) -> Memory:
        return self.kernel.wide_copies.get(array.memory, array.memory) if self.kernel else array.memory

    def text_of(self, array: Array) -> str:
        return array.template.format(self.stored(array).name)

    def note_write(self, array: Array) -> None:
        memory = self.stored(array)
        if memory.is_constant:
            refuse(f"`{memory.name}` is a constant or a list, and cannot be written", "pass an array as an argument")
        memory.is_written = True
        if self.kernel is None:
            return
        self.kernel.written.add(memory.name)
        for spread, age in self.kernel.spreads:
            if memory.is_private and memory.age < age:
                self.facts.learn(True, "runs in order", spread)

    def require_pipeline(self, what: str) -> None:
        if self.kernel is not None:
            refuse(f"{what} cannot be within a `gyre.parallel` loop", "move it out of the loop")

    @contextlib.contextmanager
    def open_kernel(self, key: object) -> Iterator[tuple[Block, Kernel]]:
        """Gives its body, for launch()."""
        self.kernel = Kernel(key, self.next_age())
        try:
            with self.within(Block(place=self.place)) as body:
                yield body, self.kernel
        finally:
            self.kernel = None

    def launch(self, body: Block, written: set[str], results: list[str]) -> None:
        """Defines a kernel whose head is its domain, with a parameter for each of the pipeline's names in it."""
        captured = [word for word in body.words() if word in self.capturable]
        parameters = ", ".join(f"{word}: {self._parameter_type(word, word in written)}" for word in captured)
        name = self.names.claim(f"{self.function_name}_line_{self.place.line}")
        body.head = f"{'fast ' * self.is_fast}kernel {name}({parameters}) {body.head}"
        self.definitions.append(body.render())
        self.call(name, captured, results)

    def call(self, name: str, arguments: list[str], results: list[str]) -> None:
        taken = f"let ({', '.join(results)}) = " if len(results) > 1 else "".join(f"let {one} = " for one in results)
        self.line(f"{taken}{name}({', '.join(arguments)});")

    def _parameter_type(self, name: str, is_written: bool) -> str:
        known = self.capturable[name]
        return known if isinstance(known, str) else "mut " * is_written + open_type(known)


def open_type(memory: Memory) -> str:
    return f"[{memory.kind.name}{'' if memory.is_flat else '; ' + ', '.join('_' * memory.rank)}]"
