"""Assignments, branches and calls of other Python functions."""

import abc
import ast
import functools
import operator
from collections.abc import Iterable
from typing import Any

from gyre._translate import arrays, atomics, library, numbers
from gyre._translate.context import Context
from gyre._translate.expressions import SIGNS, Expressions
from gyre._translate.frames import Accumulator, Broken, Frame, Held
from gyre._translate.joins import Join, Maybe
from gyre._translate.liveness import assigned_names
from gyre._translate.numbers import Promotion, constant
from gyre._translate.source import Source
from gyre._translate.updates import Term, terms_of
from gyre._translate.values import NONE, Array, Refusal, Scalar, Value, as_scalar, describe, refuse
from gyre.errors import ArgumentError, CompileError

# Each call is written out, so calls within calls multiply.
_MOST_CALLS, _DEEPEST_CALL = 20_000, 40
_WAYS = {"+": "add", "-": "add", "|": "or", "&": "and", "^": "xor", "min": "min", "max": "max"}
_WAYS_FOR_BOOLS = {"add": "or", "max": "or", "min": "and"}
_REFUSED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Raise: ("`raise`", "use `assert`"),
    ast.Try: ("`try`", "test beforehand, or catch the gyre.Fault around the call"),
    ast.FunctionDef: ("a nested function", "define it outside this one"),
    **dict.fromkeys((ast.Global, ast.Nonlocal), ("`global` or `nonlocal`", "return the new value, or write an array")),
    **dict.fromkeys((ast.Import, ast.ImportFrom), ("`import`", "import outside the function")),
}


class Statements(Expressions):
    def __init__(self, cx: Context, frame: Frame) -> None:
        super().__init__(cx, frame)
        self.errors: list[CompileError] = []
        """A pass goes on after one, since a later pass may know enough to do without it."""
        self._callers: list[Source] = []
        self._calls = 0

    @abc.abstractmethod
    def loop(self, node: ast.For | ast.While) -> bool: ...

    @abc.abstractmethod
    def jump(self, node: ast.Break | ast.Continue) -> None: ...

    def block(self, body: Iterable[ast.stmt]) -> bool:
        """Says whether its end can be reached, as do the methods for statements that may jump."""
        return all(self._guarded(statement, functools.partial(self._statement, statement)) for statement in body)

    def _guarded(self, node: ast.stmt, translate: Any) -> bool:
        cx = self.cx
        outer = cx.node, cx.place
        cx.node = node
        cx.place = cx.innermost = self.frame.source.place(node)
        try:
            return bool(translate())
        except (Refusal, ArgumentError, CompileError) as refusal:
            self.errors.append(cx.innermost.error(*refusal.args[:2]))
        except Broken:
            pass
        finally:
            cx.node, cx.place = outer
        for name in assigned_names([node]):
            if not isinstance(self.frame.variables.get(name), Accumulator):
                self.frame.variables[name] = Broken()
        return not isinstance(node, ast.Return)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign():
                self._assignment(node.targets, node.value)
            case ast.AnnAssign():
                if node.value is not None:
                    self._assignment([node.target], node.value)
            case ast.AugAssign() if type(node.op) in SIGNS:
                self._change(node.target, Term(SIGNS[type(node.op)], node.value))
            case ast.Expr():
                self.cx.settle_all(self.value(node.value))
            case ast.Assert():
                message = node.msg.value if isinstance(node.msg, ast.Constant) else ast.unparse(node.test)
                self.cx.require(self.condition(node.test), str(message))
            case ast.If():
                return self._branch(node)
            case ast.For() | ast.While():
                return self.loop(node)
            case ast.Break() | ast.Continue():
                self.jump(node)
                return False
            case ast.Return():
                self._return(NONE if node.value is None else self.value(node.value))
                return False
            case ast.Pass():
                pass
            case _:
                what, remedy = _REFUSED.get(type(node), ("this statement", "see what docs/jit.md lists"))
                refuse(f"{what} cannot be compiled", remedy)
        return True

    # Assignments.

    def _assignment(self, targets: list[ast.expr], given: ast.expr) -> None:
        first = targets[0]
        if len(targets) == 1 and self.cx.kernel is not None and self._is_folded_in(first, given):
            return
        names = [getattr(part, "id", "") for part in getattr(first, "elts", [first])]
        if isinstance(first, ast.Tuple) and isinstance(given, ast.Tuple):
            value: Value = tuple(
                map(self.cx.settle_all, self.values(given.elts, names), [*names, *[""] * len(given.elts)])
            )
        else:
            value = self.value(given, names[0])
        value = self.cx.settle_all(value, names[0]) if len(targets) > 1 else value
        for target in targets:
            self.assign(target, value)

    def assign(self, target: ast.expr, value: Value) -> None:
        cx = self.cx
        match target:
            case ast.Name():
                if isinstance(held := self.frame.variables.get(target.id), Accumulator):
                    held.refuse("assigned")
                self.frame.variables[target.id] = cx.settle_all(value, target.id)
            case ast.Tuple() | ast.List():
                members = self._members(value, len(target.elts))
                settled = [
                    cx.settle_all(member, getattr(part, "id", ""))
                    for part, member in zip(target.elts, members, strict=True)
                ]
                for part, member in zip(target.elts, settled, strict=True):
                    self.assign(part, member)
            case ast.Subscript():
                earlier = [value]
                place = self.after(earlier, lambda: self._place(target, is_kept=False))
                arrays.store(cx, place, earlier[0])
            case _:
                refuse("this cannot be assigned", "assign to variables, to tuples of them, and to arrays' elements")

    def _members(self, value: Value, count: int) -> tuple[Value, ...]:
        if isinstance(value, Array):
            is_as_long = numbers.compare("==", library.length(self.cx, value), constant(count))
            self.cx.require(is_as_long, f"an array that is unpacked into {count} names has another length")
            return tuple(self.item(value, [constant(at)]) for at in range(count))
        if not isinstance(value, tuple) or len(value) != count:
            refuse(f"{describe(value)} cannot be unpacked into {count} names", "give one name for each member or axis")
        return value

    def _place(self, target: ast.Subscript, is_kept: bool = True) -> Array:
        owner = self.value(target.value)
        if not isinstance(owner, Array):
            refuse(f"a member of {describe(owner)} cannot be assigned", "make an array, as with np.zeros")
        return arrays.select(self.cx, owner, self.indices(target.slice), is_kept)

    def _is_folded_in(self, target: ast.expr, given: ast.expr) -> bool:
        """Takes `x = x + a` and its like as `x += a`, where that matters."""
        held = self.frame.variables.get(target.id) if isinstance(target, ast.Name) else None
        if not isinstance(held, Accumulator) and not isinstance(target, ast.Subscript):
            return False
        terms = terms_of(target, given, lambda node: getattr(self.value(node), "value", None))
        if not terms:
            return False
        if isinstance(target, ast.Subscript):
            element = self._place(target)
            if element.rank != 0 or not atomics.is_shared(self.cx, element, terms[0].how):
                return False
        for term in terms:
            self._change(target, term)
        return True

    def _change(self, target: ast.expr, term: Term) -> None:
        cx = self.cx
        what = f"`{term.how}=`"
        if isinstance(target, ast.Name) and isinstance(held := self.frame.variables.get(target.id), Accumulator):
            return self._accumulate(held, term)
        element = self._place(target) if isinstance(target, ast.Subscript) else None
        if element is not None and element.rank == 0 and atomics.is_shared(cx, element, term.how):
            return atomics.accumulate(cx, element, term.how, self._operand(term))
        old = [self.value(target) if element is None else element if element.rank else arrays.load(cx, element)]
        if old[0] in self.outside.arrays_of_no_axes:
            refuse(f"{what} would change an array of no axes in place", "pass it with one axis, or as a number")
        operand = as_scalar(self.after(old, lambda: self.value(term.operand)), what)
        new = atomics.combine(term.how, as_scalar(old[0], what), operand)
        return self.assign(target, new) if element is None else arrays.store(cx, element, new)

    def _operand(self, term: Term) -> Scalar:
        operand = as_scalar(self.value(term.operand), "a reduction")
        if term.keeps_nan and operand.kind.is_float:
            refuse(
                "a reduction cannot keep NaN as NumPy's function does",
                f"use Python's `{term.how}`, which passes over it",
            )
        return operand

    def _accumulate(self, into: Accumulator, term: Term) -> None:
        cx = self.cx
        if term.how not in _WAYS:
            into.refuse(f"changed by {term.how}=")
        operand = self._operand(term)

        def same_way(old: str, new: str) -> str:
            if old != new:
                refuse(f"`{into.variable}` is reduced both by {old} and by {new}", "give each a variable of its own")
            return new

        cx.facts.learn(_WAYS[term.how], "way", into.key, merge=same_way)
        old = Scalar(into.name, cx.facts.get("promotion", into.key).kind)
        is_choice = term.how in ("min", "max")
        new = Promotion.of(operand if is_choice else numbers.binary(term.how, old, operand))
        cx.facts.learn(new, "promotion", into.key, merge=operator.or_)
        value = numbers.convert(operand, cx.facts.get("promotion", into.key).kind)
        cx.line(f"{into.name} -= {value.text};" if term.how == "-" else f"accumulate({into.name}, {value.text});")

    def way_of(self, accumulator: Accumulator) -> str:
        """Gyre's word for how it is combined."""
        way: str = self.cx.facts.get("way", accumulator.key) or "max"
        return _WAYS_FOR_BOOLS.get(way, way) if self.cx.facts.get("promotion", accumulator.key).kind.is_bool else way

    # Branches.

    def joined_names(self, node: ast.stmt, live: Iterable[str]) -> list[str]:
        names = self.frame.source.liveness.assigned[node].intersection(live)
        return [name for name in sorted(names) if not isinstance(self.frame.variables.get(name), Accumulator)]

    def arrive(self, join: Join, names: list[str]) -> None:
        held = {name: self.frame.variables.get(name) for name in names}
        join.arrive({name: value for name, value in held.items() if not isinstance(value, Accumulator | Broken)})

    def resume(self, node: ast.stmt, join: Join, before: dict[str, Held], names: list[str]) -> None:
        """Goes on from a join, with the variables that were there before the statement, and its homes."""
        assigned = self.frame.source.liveness.assigned[node]
        kept = {name: held for name, held in before.items() if name not in assigned or isinstance(held, Accumulator)}
        self.frame.variables = kept | {name: home for name in names if (home := join.value_of(name)) is not None}

    def _branch(self, node: ast.If) -> bool:
        condition = self.condition(node.test)
        if condition.constant is not None:
            return self.block(node.body if condition.constant else node.orelse)
        before = self.frame.variables
        names = self.joined_names(node, self.frame.source.liveness.after[node])
        join = Join(self.cx, self.cx.key, earlier=before)
        for head, body in (f"if {condition.text}", node.body), ("else", node.orelse):
            self.frame.variables = dict(before)
            with self.cx.nested(head):
                if self.block(body):
                    self.cx.innermost = self.frame.source.place((body or node.body)[-1])
                    self.arrive(join, names)
        self.resume(node, join, before, names)
        return join.is_reached

    # Calls.

    def inline(self, source: Source, args: list[Value], kwargs: dict[str, Value], is_fast: bool) -> Value:
        cx = self.cx
        name = source.function.__name__
        self._calls += 1
        if source.function in (caller.function for caller in self._callers):
            refuse(f"`{name}` calls itself", "write it as a loop")
        if self._calls > _MOST_CALLS or len(self._callers) >= _DEEPEST_CALL:
            refuse(f"there are more than {_MOST_CALLS} calls, or they nest over {_DEEPEST_CALL} deep", "use loops")
        if source.takes_any_keyword:
            refuse(f"`{name}` takes `**`, which cannot be compiled", "name each parameter")
        try:
            bound = source.bind(args, kwargs)
        except TypeError as mismatch:
            refuse(f"this call of `{name}` is wrong: {mismatch}", f"call it as {name}{source.signature}")
        variables: dict[str, Held] = {}
        for parameter in source.signature.parameters:
            if parameter not in bound:
                read_default = functools.partial(source.default_of, parameter)
                bound[parameter] = self.outside.read((source, "default", parameter), parameter, read_default)
            variables[parameter] = cx.settle_all(bound[parameter], parameter)
        outer = self.frame, cx.path, cx.is_fast, cx.function_name, cx.place
        cx.path, cx.is_fast = (*cx.path, cx.node), cx.is_fast or is_fast
        try:
            return self.run(Frame(source, variables))
        finally:
            self.frame, cx.path, cx.is_fast, cx.function_name, cx.place = outer

    def run(self, frame: Frame) -> Value:
        """Writes a function's body, and gives its result."""
        cx = self.cx
        tree = frame.source.tree
        self.frame, cx.function_name = frame, tree.name
        self._callers.append(frame.source)
        try:
            result = self._body(tree)
        finally:
            self._callers.pop()
        if result is None or isinstance(result, Maybe):
            if not self.errors:  # It never returns.
                return NONE
            raise Broken
        return result

    def _body(self, tree: ast.FunctionDef) -> Value | Maybe | None:
        cx, frame = self.cx, self.frame
        returns = [node for node in ast.walk(tree) if isinstance(node, ast.Return)]
        if all(node is tree.body[-1] for node in returns):
            frame.variables["return"] = Broken() if returns else NONE
            self.block(tree.body)
            last = frame.variables["return"]
            return None if isinstance(last, Broken | Accumulator) else last
        frame.result = Join(cx, (cx.path, tree))
        frame.room = cx.room()
        # A loop of one round is a block that `break` can leave.
        with cx.nested(f"unroll for {cx.names.claim('once')} in 0..1"):
            if self.block(tree.body):
                self._guarded(tree.body[-1], functools.partial(self._return, NONE))
        return frame.result.value_of("result")

    def _return(self, value: Value) -> None:
        cx, frame = self.cx, self.frame
        if frame.result is None:
            frame.variables["return"] = cx.settle_all(value, "result")
            return
        if any(loop.join is None for loop in frame.loops):
            refuse(
                "`return` cannot leave a `gyre.parallel` loop", "use `continue`, or a reduction such as `found |= ...`"
            )
        frame.result.arrive({"result": value})
        for loop in frame.loops:
            loop.has_return = True
        if frame.loops:
            if not frame.has_returned:
                frame.has_returned = cx.names.claim("has_returned")
                with cx.within(frame.room):
                    cx.line(f"var {frame.has_returned} = false;")
            cx.line(f"{frame.has_returned} = true;")
        cx.line("break;")
