"""The passes over a function, and the pipeline that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from gyre._translate.code import Block
from gyre._translate.context import Context, Facts, open_type
from gyre._translate.frames import Broken, Frame
from gyre._translate.loops import Loops
from gyre._translate.outside import ArgumentType, Guard
from gyre._translate.source import Source
from gyre._translate.values import Array, Kind, Memory, Queue, Refusal, Scalar, Static, Value, describe, refuse


class Result(NamedTuple):
    """One of the pipeline's results, by its position. A number has a Kind."""

    position: int
    kind: Kind | None


class Argument(NamedTuple):
    """The function gives back what was passed for this parameter of the pipeline."""

    position: int


@dataclass(frozen=True)
class Members:
    members: tuple["Recipe", ...]


Recipe: TypeAlias = Result | Argument | Static | Members


@dataclass(frozen=True)
class Translation:
    text: str
    name: str
    """Of its pipeline."""
    returned: Recipe
    constant_arrays: list[Any]
    """To pass after the arguments."""
    guards: list[Guard]


def translate(source: Source, types: Sequence[ArgumentType], is_fast: bool) -> Translation:
    """Raises CompileError."""
    facts = Facts()
    place = source.place(source.tree)
    sources: dict[Any, Source] = {}
    while True:
        facts.begin_pass()
        cx = Context(facts, place, is_fast, sources)
        try:
            translation, errors = _Pass(cx, source).run_with(types)
        except RecursionError:
            raise cx.innermost.error("this nests too deeply", "name its parts with variables") from None
        if facts.is_stale:
            continue
        if translation is None:
            errors[0].others = tuple(errors[1:20])
            raise errors[0]
        return translation


class _Pass(Loops):
    def __init__(self, cx: Context, source: Source) -> None:
        super().__init__(cx, Frame(source))
        self._results: list[str] = []

    def run_with(self, types: Sequence[ArgumentType]) -> tuple[Translation | None, list[Any]]:
        cx, frame = self.cx, self.frame
        tree = frame.source.tree
        pipeline = cx.block
        for parameter, of in zip(frame.source.signature.parameters, types, strict=True):
            frame.variables[parameter] = given = self.outside.parameter(parameter, of)
            self.outside.arguments.append(given)
        name = cx.names.claim(tree.name + "_in_python")
        try:
            result = self.run(frame)
            cx.place = frame.source.place(tree.body[-1])
            recipe = self._recipe(result)
            self._check_copied_views()
        except Refusal as refusal:
            self.errors.append(cx.place.error(*refusal.args))
        except Broken:
            pass
        if self.errors:
            return None, self.errors
        results = f" -> ({', '.join(self._results)})" if self._results else ""
        pipeline.head = f"pipeline {name}({', '.join(self._parameters())}){results}"
        pipeline.place = frame.source.place(tree)
        parts = [*cx.definitions, pipeline.render()]
        uses = "".join(f"use std.{module};\n" for module in sorted(cx.modules))
        constants = [array for array, _ in self.outside.constant_arrays.values()]
        return Translation("\n".join([uses, *parts]), name, recipe, constants, list(self.outside.guards.values())), []

    def _recipe(self, value: Value) -> Recipe:
        cx = self.cx
        parameters = [parameter for parameter, _ in self.outside.parameters]
        match value:
            case tuple():
                return Members(tuple(map(self._recipe, value)))
            case Static():
                return value
            case Scalar() if value.constant is not None:
                return Static(value.constant)
            case Array() | Queue() if value in parameters:
                return Argument(parameters.index(value))
            case Scalar():
                gyre_type, text = value.kind.name, value.text
            case Array():
                model = Memory("", value.kind, value.rank, None, 0, value.rank == 1)
                gyre_type, text = open_type(model), cx.text_of(value)
            case _:
                refuse(
                    f"{describe(value)} cannot be returned", "return numbers, arrays and tuples; or pass the queue in"
                )
        name = cx.names.claim("returned")
        self._results.append(f"{name}: {gyre_type}")
        cx.line(f"{name} = {text};")
        return Result(len(self._results) - 1, value.kind if isinstance(value, Scalar) else None)

    def _written(self) -> set[Memory]:
        """Directly, or through a variable that may name it."""
        return _with_all_held({memory for memory in self.cx.memories if memory.is_written})

    def _check_copied_views(self) -> None:
        """A variable that may be one of several arrays gets a copy of a view, which is right if nothing can tell."""
        written = self._written()
        for viewed, home, place in self.cx.copied_views:
            if home in written or not written.isdisjoint(_with_all_held({viewed})):
                self.cx.place = place
                refuse(
                    f"which array `{home.name}` is depends on the path, and here it is a view of one that is written",
                    "keep the view's bounds in variables, and take it where it is used; or take a .copy() of it",
                )

    def _parameters(self) -> list[str]:
        """Also makes and gives back the copies of arguments that are adopted."""
        cx = self.cx
        written = self._written()
        declared = []
        copies = Block()
        for value, gyre_type in self.outside.parameters:
            if not isinstance(value, Array):
                assert isinstance(value, Queue | Scalar)
                declared.append(f"{value.name if isinstance(value, Queue) else value.text}: {gyre_type}")
                continue
            memory = value.memory
            name = cx.names.claim(f"given_{memory.name}") if memory.is_adopted else memory.name
            declared.append(f"{name}: {'mut ' * (memory in written)}{open_type(memory)}")
            if not memory.is_adopted:
                continue
            extents = ", ".join(f"extent({name}, {axis})" for axis in range(memory.rank))
            with cx.within(copies):
                cx.line(f"var {memory.name}: [{memory.kind.name}; {extents}] = uninit;")
                cx.line(f"copy({memory.name}, {name});")
            if memory in written:
                cx.line(f"copy({name}, {memory.name});")
        cx.block.items.insert(0, copies)
        return declared


def _with_all_held(found: set[Memory]) -> set[Memory]:
    waiting = list(found)
    while waiting:
        news = waiting.pop().holds - found
        found |= news
        waiting += news
    return found
