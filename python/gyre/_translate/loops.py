"""Loops: those that run in order, and the parallel ones, which become kernels and spreads."""

import ast
import contextlib
import dataclasses
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gyre import _plain
from gyre._translate import arrays, atomics, library, numbers, queues
from gyre._translate.code import Block
from gyre._translate.frames import Accumulator, Broken, Loop
from gyre._translate.joins import Join
from gyre._translate.numbers import Promotion, constant, convert
from gyre._translate.statements import Statements
from gyre._translate.values import (
    INT,
    Array,
    Kind,
    OwnIndex,
    Queue,
    Range,
    Scalar,
    Static,
    Value,
    as_integer,
    describe,
    refuse,
)

_COMBINED_BY = {"add": "+", "or": "|", "and": "&", "xor": "^", "min": "min", "max": "max"}


@dataclasses.dataclass(frozen=True)
class Counter:
    """A Gyre range, and how to get Python's item from its index."""

    bounds: str
    index: Scalar
    item: Callable[[Scalar], Value]


class Sequence(NamedTuple):
    length: Scalar
    item: Callable[[Scalar], Value]


class Loops(Statements):
    def loop(self, node: ast.For | ast.While) -> bool:
        if node.orelse:
            refuse("a loop's `else` cannot be compiled", "set a flag before each `break`, and test it")
        if isinstance(node, ast.While):
            return self._while(node)
        if self._callee(node.iter) is _plain.parallel:
            assert isinstance(node.iter, ast.Call)
            return self._parallel(node, self._axes(node.iter))
        source = self._iterated(node.iter)
        name = getattr(node.target, "id", "k")
        counter = self._count_range(source, name) if isinstance(source, Range) else self._count(source, name)
        return self._for(node, counter)

    def jump(self, node: ast.Break | ast.Continue) -> None:
        loop = self.frame.loops[-1]
        liveness = self.frame.source.liveness
        if isinstance(node, ast.Continue):
            if loop.join is not None:
                self.arrive(loop.join, self.joined_names(loop.node, liveness.at_head[loop.node]))
            return self.cx.line(loop.continuation)
        if loop.join is None:
            refuse("`break` cannot leave a `gyre.parallel` loop, whose iterations have no order", "use `continue`")
        loop.is_left = True
        self.arrive(loop.join, self.joined_names(loop.node, liveness.after[loop.node]))
        return self.cx.line("break;")

    # What a `for` runs over.

    def _callee(self, node: ast.expr) -> object:
        callee = self.value(node.func) if isinstance(node, ast.Call) else None
        return callee.value if isinstance(callee, Static) else None

    def _iterated(self, node: ast.expr) -> Range | Sequence:
        function = self._callee(node)
        if isinstance(node, ast.Call) and any(function is known for known in (enumerate, zip, reversed)):
            starts = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
            if function is enumerate and node.args and len(starts) == 1:
                items = self._sequence(self._iterated(node.args[0]))
                first = self.cx.settle(convert(as_integer(self.value(starts[0]), "the start of `enumerate`"), INT))
                return Sequence(items.length, lambda at: (numbers.binary("+", first, at), items.item(at)))
            if not node.args or (function is not zip and starts):
                refuse(f"`{ast.unparse(node.func)}` cannot be compiled with these arguments", "give it one sequence")
            return self._combined(function, [self._sequence(self._iterated(part)) for part in node.args], node)
        value = self.cx.settle_all(self.value(node))
        if isinstance(value, Range):
            return value
        if not isinstance(value, Array | tuple):
            refuse(f"a loop cannot run over {describe(value)}", "give it a `range`, or `gyre.parallel(...)`")
        return Sequence(library.length(self.cx, value), lambda at: self.item(value, [at]))

    def _combined(self, function: object, parts: list[Sequence], node: ast.Call) -> Sequence:
        length = self.cx.settle(parts[0].length)
        if function is enumerate:
            return Sequence(length, lambda at: (at, parts[0].item(at)))
        if function is reversed:
            last = numbers.binary("-", length, constant(1))
            return Sequence(length, lambda at: parts[0].item(numbers.binary("-", last, at)))
        is_strict = any(self.condition(keyword.value).constant for keyword in node.keywords)
        for part in parts[1:]:
            if is_strict:
                self.cx.require(numbers.compare("==", length, part.length), "the arguments of `zip` differ in length")
            length = numbers.extreme("min", length, part.length)
        return Sequence(length, lambda at: tuple(part.item(at) for part in parts))

    @staticmethod
    def _sequence(source: Range | Sequence) -> Sequence:
        if isinstance(source, Sequence):
            return source
        return Sequence(numbers.range_length(source), lambda at: numbers.range_item(source, at))

    def _count(self, source: Sequence, name: str, is_parallel: bool = False) -> Counter:
        length = self.cx.settle(source.length, "count")
        return Counter(f"i64(0)..{length.text}", self._index(f"{name}_count", INT, is_parallel), source.item)

    def _count_range(self, source: Range, name: str, is_parallel: bool = False) -> Counter:
        step = source.step.constant
        if step is None or step < 1 or (step != 1 and is_parallel) or not INT.holds(int(step)):
            return self._count(self._sequence(source), name, is_parallel)
        # Offsets into a graph's edges are often 32 bits wide, and counting in those is faster.
        kind = source.start.kind if source.start.kind == source.stop.kind and step == 1 else INT
        bounds = "..".join(numbers.tight(convert(end, kind)) for end in (source.start, source.stop))
        index = self._index(name, kind, is_parallel)
        return Counter(bounds + (f" step {step}" if step != 1 else ""), index, lambda at: convert(at, INT))

    def _index(self, name: str, kind: Kind, is_parallel: bool) -> Scalar:
        own = OwnIndex(self.cx.next_age(), "") if is_parallel else None
        text = self.cx.names.claim(name) if is_parallel else self.cx.declare(name, kind.name)
        return Scalar(text, kind, varies=is_parallel or self.cx.kernel is not None, own=own)

    # Loops in order.

    @contextlib.contextmanager
    def _rounds(self, node: ast.For | ast.While) -> Iterator[tuple[Loop, Callable[[], None]]]:
        """Within it the variables are the loop's homes. Gives the loop, and what writes its body."""
        cx, frame = self.cx, self.frame
        liveness = frame.source.liveness
        before = frame.variables
        at_head, after = (self.joined_names(node, live[node]) for live in (liveness.at_head, liveness.after))
        join = Join(cx, cx.key, is_loop=True)
        self.arrive(join, at_head)
        self.resume(node, join, before, at_head)

        def body() -> None:
            if self.block(node.body):
                cx.innermost = frame.source.place(node.body[-1])
                self.arrive(join, at_head)

        frame.loops.append(loop := Loop(node, join))
        try:
            yield loop, body
        finally:
            frame.loops.pop()
            self.resume(node, join, before, after)
        if loop.has_return:
            with cx.nested(f"if {frame.has_returned}"):
                cx.line("break;")

    def _while(self, node: ast.While) -> bool:
        cx = self.cx
        with self._rounds(node) as (loop, body):
            with cx.within(Block()) as test:
                condition = self.condition(node.test)
            with cx.nested(f"while {condition.text if test.is_empty else 'true'}"):
                if not test.is_empty:
                    cx.block.items.append(test)
                    with cx.nested(f"if {numbers.negation(condition).text}"):
                        cx.line("break;")
                body()
        return loop.is_left or not condition.constant

    def _for(self, node: ast.For, counter: Counter) -> bool:
        with self._rounds(node) as (_, body), self.cx.nested(f"for {counter.index.text} in {counter.bounds}"):
            self.assign(node.target, counter.item(counter.index))
            body()
        return True

    # Parallel loops.

    def _axes(self, call: ast.Call) -> Queue | Range | list[Range]:
        """A list if the loop's items are tuples."""
        given = [self.cx.settle_all(value, "count") for value in self.values(call.args)]
        if len(given) == 1 and isinstance(given[0], Queue):
            return given[0]
        axes = given[0] if len(given) == 1 and isinstance(given[0], tuple) else given
        if call.keywords or not axes:
            refuse("`gyre.parallel` takes its axes by position", "give it a count or a `range` for each")
        ranges = [
            axis if isinstance(axis, Range) else Range(constant(0), as_integer(axis, "an axis's count"), constant(1))
            for axis in axes
        ]
        return ranges if len(ranges) > 1 or axes is not given else ranges[0]

    def _parallel(self, node: ast.For, axes: Queue | Range | list[Range]) -> bool:
        cx, frame = self.cx, self.frame
        if isinstance(axes, Queue):
            cx.require_pipeline("taking a queue's items")
            index = Scalar(cx.names.claim(getattr(node.target, "id", "item")), INT, own=OwnIndex(cx.next_age(), ""))
            counters = [Counter(axes.name, index, lambda item: queues.item_named(cx, axes, item.text))]
        elif cx.kernel is not None and cx.facts.get("runs in order", cx.key):
            return self._for(node, self._count(self._in_order(axes), "k"))
        else:
            ranges = axes if isinstance(axes, list) else [axes]
            names = [getattr(part, "id", "i") for part in getattr(node.target, "elts", [node.target])] * len(ranges)
            counters = [self._count_range(axis, name, True) for axis, name in zip(ranges, names, strict=False)]

        before = frame.variables
        starts = self._reduced_variables(node)
        accumulators = [Accumulator(name, cx.names.claim(name), (cx.key, name)) for name in starts]
        for accumulator, start in zip(accumulators, starts.values(), strict=True):
            cx.facts.learn(Promotion.of(start), "promotion", accumulator.key, merge=operator.or_)
        assigned = frame.source.liveness.assigned[node]
        kept = {name: held for name, held in before.items() if name not in assigned or isinstance(held, Accumulator)}
        frame.variables = kept | {accumulator.variable: accumulator for accumulator in accumulators}

        def body() -> None:
            items = [counter.item(counter.index) for counter in counters]
            self.assign(node.target, tuple(items) if isinstance(axes, list) else items[0])
            self.block(node.body)

        frame.loops.append(Loop(node, None, "return;" if cx.kernel is None else "continue;"))
        try:
            totals = (self._kernel if cx.kernel is None else self._spread)(counters, accumulators, body)
        finally:
            frame.loops.pop()
            frame.variables = kept
        for accumulator, total in zip(accumulators, totals, strict=True):
            start = convert(starts[accumulator.variable], total.kind)
            combined = atomics.combine(_COMBINED_BY[self.way_of(accumulator)], start, total)
            frame.variables[accumulator.variable] = cx.settle(
                dataclasses.replace(combined, kind=total.kind), accumulator.variable
            )
        return True

    def _in_order(self, axes: Range | list[Range]) -> Sequence:
        if isinstance(axes, Range):
            return self._sequence(axes)
        parts = [self._sequence(axis) for axis in axes]
        strides = [constant(1)]
        for part in reversed(parts):
            strides.insert(0, self.cx.settle(numbers.binary("*", part.length, strides[0]), "stride"))

        def item(at: Scalar) -> Value:
            steps = (
                numbers.binary("//", numbers.binary("%", at, whole), each)
                for whole, each in itertools.pairwise(strides)
            )
            return tuple(part.item(step) for part, step in zip(parts, steps, strict=True))

        return Sequence(strides[0], item)

    def _reduced_variables(self, node: ast.For) -> dict[str, Scalar]:
        """Those from outside that it changes, with their values. Any other that it assigns is an iteration's own."""
        starts = {}
        for name in self.joined_names(node, self.frame.source.liveness.at_head[node]):
            if self.frame.variables.get(name) is None:
                continue
            if isinstance(self.frame.variables[name], Broken):
                raise Broken
            start = self.value(ast.copy_location(ast.Name(name, ast.Load()), node))
            if not isinstance(start, Scalar):
                self.cx.innermost = self.frame.source.place(_first_assignment(node, name))
                Accumulator(name, "", None).refuse("assigned")
            starts[name] = start
        return starts

    def _clause(self, accumulators: list[Accumulator]) -> tuple[str, list[Kind]]:
        kinds = [self.cx.facts.get("promotion", accumulator.key).kind for accumulator in accumulators]
        results = [
            f"{one.name}: {kind.name} by {self.way_of(one)}" for one, kind in zip(accumulators, kinds, strict=True)
        ]
        return f" -> ({', '.join(results)})" if results else "", kinds

    def _kernel(
        self, counters: list[Counter], accumulators: list[Accumulator], body: Callable[[], None]
    ) -> list[Scalar]:
        cx = self.cx
        wide_copies = atomics.widen(cx, cx.key)
        with cx.open_kernel(cx.key) as (block, kernel):
            kernel.wide_copies = wide_copies
            kernel.axes = [counter.index.own.axis for counter in counters if counter.index.own]
            body()
        clause, kinds = self._clause(accumulators)
        block.head = arrays.domain([one.index.text for one in counters], [one.bounds for one in counters]) + clause
        totals = [cx.variable(f"{one.variable}_of_loop", kind) for one, kind in zip(accumulators, kinds, strict=True)]
        cx.launch(block, kernel.written, [total.text for total in totals])
        atomics.narrow(cx, wide_copies)
        return totals

    def _spread(
        self, counters: list[Counter], accumulators: list[Accumulator], body: Callable[[], None]
    ) -> list[Scalar]:
        cx, kernel = self.cx, self.cx.kernel
        assert kernel is not None
        outer = kernel.axes, kernel.spreads
        kernel.axes = kernel.axes + [counter.index.own.axis for counter in counters if counter.index.own]
        kernel.spreads = [*kernel.spreads, (cx.key, cx.next_age())]
        with contextlib.ExitStack() as stack:
            stack.callback(lambda: vars(kernel).update(axes=outer[0], spreads=outer[1]))
            blocks = [stack.enter_context(cx.nested(f"spread {one.index.text} in {one.bounds}")) for one in counters]
            body()
        clause, kinds = self._clause(accumulators)
        blocks[0].head += clause
        return [Scalar(one.name, kind, varies=True) for one, kind in zip(accumulators, kinds, strict=True)]


def _first_assignment(loop: ast.For, name: str) -> ast.Name:
    names = (node for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return min((node for node in names if node.id == name), key=lambda node: node.lineno)
