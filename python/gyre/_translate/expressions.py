"""Expressions, in Python's order of evaluation."""

import abc
import ast
import dataclasses
import functools
import inspect
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gyre import _plain
from gyre._dtypes import dtype_of
from gyre._translate import arrays, entries, library, maths, numbers
from gyre._translate.code import Block
from gyre._translate.context import Context
from gyre._translate.frames import Accumulator, Broken, Frame
from gyre._translate.joins import Join, Maybe
from gyre._translate.numbers import constant
from gyre._translate.outside import Outside
from gyre._translate.source import UNDEFINED, Source, is_users_function
from gyre._translate.values import (
    BOOL,
    NONE,
    Array,
    Named,
    Scalar,
    Static,
    Value,
    as_integer,
    as_python,
    as_scalar,
    describe,
    kind_of_type,
    refuse,
)
from gyre.program import Entry

SIGNS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Invert: "~"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}
_REFUSED: dict[type[ast.AST], tuple[str, str]] = {
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), ("a comprehension", "write a loop")),
    **dict.fromkeys((ast.Dict, ast.Set), ("a dict or a set", "use arrays and tuples")),
    ast.Lambda: ("a lambda", "define a function outside this one"),
    ast.NamedExpr: ("`:=`", "assign on a line of its own"),
    ast.JoinedStr: ("this f-string", "give `print` the words and the numbers as separate arguments"),
    ast.BinOp: ("`@`", "write the loops"),
}
_NEVER_CHANGED = (np.dtype, np.iinfo, np.finfo)


class Expressions(abc.ABC):
    def __init__(self, cx: Context, frame: Frame) -> None:
        self.cx = cx
        self.frame = frame
        self.outside = Outside(cx)

    @abc.abstractmethod
    def inline(self, source: Source, args: list[Value], kwargs: dict[str, Value], is_fast: bool) -> Value: ...

    def value(self, node: ast.expr, hint: str = "") -> Value:
        cx = self.cx
        outer = cx.node, cx.place, cx.hint
        cx.node, cx.place, cx.hint = node, self.frame.source.place(node), hint
        refused_at, cx.innermost = cx.innermost, cx.place
        try:
            if cx.place.line == outer[1].line and cx.place.file == outer[1].file:
                cx.place = outer[1]
            made = self._value(node)
            # Gyre reports a fault at its statement's place, so a further line needs a statement of its own.
            if cx.place is not outer[1] and isinstance(made, Scalar) and isinstance(node, ast.Subscript | ast.Call):
                made = cx.settle(made)
            cx.innermost = refused_at
            return made
        finally:
            cx.node, cx.place, cx.hint = outer

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant():
                return self.outside.constant("", node.value) if node.value is not None else NONE
            case ast.Name():
                return self._variable(node.id)
            case ast.Tuple() | ast.List():
                return tuple(self.values(node.elts))
            case ast.BinOp() if type(node.op) in SIGNS:
                return self._arithmetic(node)
            case ast.UnaryOp(op=ast.Not()):
                return numbers.negation(self.condition(node.operand))
            case ast.UnaryOp():
                sign = SIGNS[type(node.op)]
                return numbers.unary(sign, as_scalar(self.value(node.operand), f"`{sign}`"))
            case ast.BoolOp():
                return self._either(node, self.value)
            case ast.Compare():
                return self._comparisons(self.value(node.left), node.ops, node.comparators)
            case ast.IfExp():
                return self._choice(
                    self.condition(node.test), *(functools.partial(self.value, arm) for arm in (node.body, node.orelse))
                )
            case ast.Attribute():
                return self._attribute(self.value(node.value), node.attr)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self._call(node)
        what, remedy = _REFUSED.get(type(node), ("this expression", "see what docs/jit.md lists"))
        refuse(f"{what} cannot be compiled", remedy)

    def after(self, earlier: list[Any], evaluate: Callable[[], Any]) -> Any:
        """If `evaluate` writes statements, the earlier values are first worked out, since those may change them."""
        cx = self.cx
        room, written = cx.room(), cx.lines_written
        later = evaluate()
        if cx.lines_written != written:
            with cx.within(room):
                earlier[:] = map(cx.settle_all, earlier)
        return later

    def values(self, nodes: Sequence[ast.expr], hints: Sequence[str] = ()) -> list[Value]:
        made: list[Value] = []
        for at, node in enumerate(nodes):
            inner = node.value if isinstance(node, ast.Starred) else node
            is_starred = inner is not node
            hint = hints[at] if at < len(hints) else ""
            value = self.after(made, functools.partial(self.value, inner, hint))
            if is_starred and not isinstance(value, tuple):
                refuse(f"{describe(value)} cannot follow `*`", "unpack only tuples")
            made += value if is_starred else [value]
        return made

    def _arithmetic(self, node: ast.BinOp) -> Value:
        # A long sum nests to the left, deeper than Python can recurse.
        chain = [node]
        while isinstance(left := chain[-1].left, ast.BinOp) and type(left.op) in SIGNS:
            chain.append(left)
        so_far = [self.value(chain[-1].left)]
        for link in reversed(chain):
            right = self.after(so_far, functools.partial(self.value, link.right))
            sign = SIGNS[type(link.op)]
            if isinstance(so_far[0], tuple) and isinstance(right, tuple) and sign == "+":
                so_far[0] += right
            else:
                so_far[0] = numbers.binary(sign, as_scalar(so_far[0], f"`{sign}`"), as_scalar(right, f"`{sign}`"))
        return so_far[0]

    def _variable(self, name: str) -> Value:
        source = self.frame.source
        if name not in source.local_names:
            found = self.outside.read((source, name), name, source.reader(name))
            if isinstance(found, Static) and found.value is UNDEFINED:
                refuse(f"`{name}` is not defined", "define it, or import it")
            return found
        held = self.frame.variables.get(name)
        if held is None:
            refuse(
                f"`{name}` has no value here",
                "assign it first; what a `gyre.parallel` loop assigns is each iteration's own, and ends with it",
            )
        if isinstance(held, Broken):
            raise held
        if isinstance(held, Accumulator):
            held.refuse("read")
        if isinstance(held, Maybe):
            self.cx.require(held.is_assigned, f"`{name}` is read before it is assigned")
            return held.value
        return held

    # Conditions.

    def condition(self, node: ast.expr) -> Scalar:
        if isinstance(node, ast.BoolOp):
            return self._truth(self._either(node, self.condition))
        value = self.value(node)
        self.cx.innermost = self.frame.source.place(node)
        return self._truth(value)

    def _truth(self, value: Value) -> Scalar:
        if isinstance(value, Static):
            return constant(bool(value.value))
        return numbers.truth(
            as_scalar(value, "a condition") if isinstance(value, Scalar | Array) else library.length(self.cx, value)
        )

    def _either(self, node: ast.BoolOp, evaluate: Callable[[ast.expr], Value]) -> Value:
        so_far = evaluate(node.values[0])
        for at, operand in enumerate(node.values[1:]):
            so_far = self._short_circuit(so_far, isinstance(node.op, ast.And), functools.partial(evaluate, operand), at)
        return so_far

    def _short_circuit(self, left: Value, is_and: bool, right: Callable[[], Value], number: int) -> Value:
        cx = self.cx
        if (known := self._truth(left).constant) is not None:
            return right() if known == is_and else left
        age = cx.next_age()
        with cx.within(Block()) as block:
            later = right()
        if (
            isinstance(left, Scalar)
            and isinstance(later, Scalar)
            and block.is_empty
            and left.kind.is_bool
            and later.kind.is_bool
        ):
            return numbers.logical(left, "&&" if is_and else "||", later)
        settled = cx.settle_all(left)
        is_decided = numbers.negation(self._truth(settled)) if is_and else self._truth(settled)
        return self._chosen(is_decided, (Block(), settled), (block, later), (cx.key, number), age)

    def _choice(self, condition: Scalar, first: Callable[[], Value], second: Callable[[], Value]) -> Value:
        if condition.constant is not None:
            return first() if condition.constant else second()
        age = self.cx.next_age()
        arms = []
        for evaluate in first, second:
            with self.cx.within(Block()) as block:
                arms.append((block, evaluate()))
        return self._chosen(condition, arms[0], arms[1], self.cx.key, age)

    def _chosen(
        self, condition: Scalar, first: tuple[Block, Value], second: tuple[Block, Value], key: object, age: int
    ) -> Value:
        cx = self.cx
        if first[0].is_empty and second[0].is_empty and isinstance(first[1], Scalar) and isinstance(second[1], Scalar):
            return numbers.choose(condition, first[1], second[1])
        join = Join(cx, key, age=age)
        for head, (block, value) in (f"if {condition.text}", first), ("else", second):
            with cx.nested(head):
                cx.block.items += block.items
                join.arrive({"result": value})
        chosen = join.value_of("result")
        assert chosen is not None and not isinstance(chosen, Maybe)
        return chosen

    def _comparisons(self, left: Value, signs: Sequence[ast.cmpop], operands: Sequence[ast.expr]) -> Value:
        earlier = [left]
        right = self.after(earlier, lambda: self.value(operands[0]))
        if len(signs) == 1:
            return self._compare(earlier[0], signs[0], right)
        earlier = [self.cx.settle_all(earlier[0]), self.cx.settle_all(right)]
        rest = functools.partial(self._comparisons, earlier[1], signs[1:], operands[1:])
        return self._short_circuit(self._compare(earlier[0], signs[0], earlier[1]), True, rest, len(signs))

    def _compare(self, left: Value, sign: ast.cmpop, right: Value) -> Scalar:
        if isinstance(left, Scalar) and isinstance(right, Scalar) and type(sign) in SIGNS:
            return numbers.compare(SIGNS[type(sign)], left, right)
        if isinstance(sign, ast.NotEq | ast.IsNot | ast.NotIn):
            opposite = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}[type(sign)]
            return numbers.negation(self._compare(left, opposite(), right))
        statics = [side.value for side in (left, right) if isinstance(side, Static)]
        if isinstance(sign, ast.In) and isinstance(right, tuple):
            settled = self.cx.settle_all(left)
            return _all_or_any("||", [self._compare(settled, ast.Eq(), member) for member in right])
        if isinstance(sign, ast.Is) and statics:
            return constant(len(statics) == 2 and statics[0] is statics[1])
        if isinstance(sign, ast.Eq) and len(statics) == 2:
            return constant(bool(statics[0] == statics[1]))
        if isinstance(sign, ast.Eq) and isinstance(left, tuple) and isinstance(right, tuple):
            pairs = [self._compare(a, sign, b) for a, b in zip(left, right, strict=False)]
            return _all_or_any("&&", pairs) if len(left) == len(right) else constant(False)
        if type(sign) in SIGNS:
            as_scalar(left, "a comparison"), as_scalar(right, "a comparison")
        refuse("this comparison cannot be compiled", "use `is` with None, and `in` with a tuple")

    # Attributes and elements.

    def _attribute(self, owner: Value, name: str) -> Value:
        cx = self.cx
        if isinstance(owner, Static):
            return self._static_attribute(owner.value, name)
        if isinstance(owner, Named) and name in owner.fields:
            return owner[owner.fields.index(name)]
        if isinstance(owner, Array | Scalar) and name == "dtype" and not owner.kind.is_weak:
            return Static(dtype_of(owner.kind.name))
        if isinstance(owner, Array):
            match name:
                case "shape":
                    return arrays.shape_of(cx, owner)
                case "size":
                    return arrays.size_of(cx, owner)
                case "ndim":
                    return constant(owner.rank)
                case "T":
                    return arrays.transposed(owner)
        if method := library.METHODS.get((type(owner), name)):
            return Static(_Method(method, cx.settle_all(owner)))
        refuse(
            f"`.{name}` of {describe(owner)} cannot be compiled",
            "an array has .shape, .size, .ndim, .dtype, .T, .copy(), .astype() and .fill(); write loops for the rest",
        )

    def _static_attribute(self, owner: Any, name: str) -> Value:
        read = functools.partial(getattr, owner, name, UNDEFINED)
        if (found := read()) is UNDEFINED:
            refuse(f"{getattr(owner, '__name__', describe(Static(owner)))} has no `{name}`", "check its spelling")
        is_library = any(owner is module for module in (math, np, sys.modules["gyre"]))
        if is_library or isinstance(owner, _NEVER_CHANGED) or isinstance(found, Entry):
            return self.outside.constant(name, found)
        return self.outside.read((id(owner), name), name, read)

    def indices(self, node: ast.expr) -> list[arrays.Index]:
        parts = node.elts if isinstance(node, ast.Tuple) else [node]
        if not any(isinstance(part, ast.Slice) for part in parts):
            index = self.value(node)
            if isinstance(node, ast.List):
                refuse("a list cannot be an index", "gather the elements in a loop")
            return list(index) if isinstance(index, tuple) else [index]

        def settled(part: ast.expr | None) -> Value | None:
            return None if part is None else self.cx.settle_all(self.value(part))

        found: list[arrays.Index] = []
        for part in parts:
            if isinstance(part, ast.Slice) and part.step is not None:
                refuse("a slice with a step cannot be compiled", "loop over a `range` with that step")
            found.append(
                arrays.Slice(settled(part.lower), settled(part.upper))
                if isinstance(part, ast.Slice)
                else self.cx.settle_all(self.value(part))
            )
        return found

    def _subscript(self, node: ast.Subscript) -> Value:
        owner = [self.value(node.value)]
        indices = self.after(owner, lambda: self.indices(node.slice))
        match owner[0]:
            case Array() as array:
                return self.item(array, indices)
            case tuple() as members if len(indices) == 1:
                return self.item(members, indices)
            case Static(value=dict() as table) if len(indices) == 1:
                key = as_python(indices[0], "a dict's key")
                if key in table:
                    return self.outside.read((id(table), key), "item", functools.partial(table.get, key))
        refuse(f"{describe(owner[0])} cannot be indexed so", "index arrays and tuples")

    def item(self, owner: Array | tuple[Value, ...], indices: list[arrays.Index]) -> Value:
        if isinstance(owner, Array):
            view = arrays.select(self.cx, owner, indices, is_kept=False)
            return view if view.rank else arrays.load(self.cx, view)
        [index] = indices
        if isinstance(index, arrays.Slice):
            ends: list[Any] = [end and as_python(end, "a slice of a tuple") for end in (index.start, index.stop)]
            return owner[slice(*ends)]
        position = as_integer(index, "a tuple's index")
        if position.constant is None:
            return _pick(owner, self.cx.settle(position, "index"))
        if not -len(owner) <= position.constant < len(owner):
            refuse(f"a tuple of {len(owner)} has no member {position.constant}", "check the number of axes or results")
        return owner[int(position.constant)]

    # Calls.

    def _call(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        if not isinstance(callee, Static):
            refuse(f"{describe(callee)} cannot be called", "call a function")
        function = callee.value
        if any(keyword.arg is None for keyword in node.keywords):
            refuse("`**` in a call cannot be compiled", "name each argument")
        positional = [part for given in node.args for part in (_words(given) if function is print else [given])]
        args = self.values([*positional, *(keyword.value for keyword in node.keywords)])
        split = len(args) - len(node.keywords)
        kwargs = {str(keyword.arg): value for keyword, value in zip(node.keywords, args[split:], strict=True)}
        return self._apply(function, ast.unparse(node.func), args[:split], kwargs)

    def _apply(self, function: Any, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
        cx = self.cx
        if isinstance(function, _Method):
            return _checked(function.handler, name, [cx, function.owner, *args], kwargs)
        if isinstance(function, Entry):
            source = getattr(function, "_source", None)
            if source is None:
                return entries.call(cx, function, args, kwargs)
            return self.inline(source, args, kwargs, getattr(function, "_is_fast", False))
        if callable(function) and type(function).__hash__ is not None:
            if handler := library.FUNCTIONS.get(function):
                return _checked(handler, name, [cx, *args], kwargs)
            if translator := maths.FUNCTIONS.get(function):
                numbers_by_name = {key: as_scalar(value, f"`{name}`") for key, value in kwargs.items()}
                made: Value = _checked(
                    translator, name, [as_scalar(value, f"`{name}`") for value in args], numbers_by_name
                )
                return made
        if isinstance(function, type) and (kind := kind_of_type(function)) and type(kind.make(1)) is function:
            return _checked(functools.partial(library.cast, kind), name, [cx, *args], kwargs)
        if function is _plain.parallel or function in (enumerate, zip, reversed):
            refuse(f"`{name}` can only be what a `for` runs over", f"write `for ... in {name}(...)`")
        if is_users_function(function):
            # A notebook's autoreload gives the same function new code.
            self.outside.read((function, "__code__"), name, functools.partial(getattr, function, "__code__"))
            return self.inline(cx.source_of(function), args, kwargs, False)
        refuse(f"`{name}` cannot be called from a compiled function", "write its work as loops, or call it outside")


@dataclasses.dataclass(frozen=True)
class _Method:
    handler: library.Handler
    owner: Value


def _checked(handler: Callable[..., Value], name: str, args: list[Any], kwargs: dict[str, Any]) -> Value:
    try:
        return handler(*args, **kwargs)
    except (TypeError, ValueError) as cause:
        try:
            inspect.signature(handler).bind(*args, **kwargs)
        except TypeError as mismatch:
            refuse(f"`{name}` cannot be compiled with these arguments: {mismatch}", "give it only its main ones")
        refuse(f"`{name}` cannot take this: {getattr(cause, 'problem', cause)}", "check its arguments")


def _all_or_any(sign: str, conditions: list[Scalar]) -> Scalar:
    decisive = sign == "||"
    if any(condition.constant is not None and condition.constant == decisive for condition in conditions):
        return constant(decisive)
    unknown = [condition for condition in conditions if condition.constant is None]
    both = functools.reduce(lambda a, b: numbers.logical(a, sign, b), unknown) if unknown else constant(not decisive)
    return dataclasses.replace(both, kind=BOOL)


def _pick(members: tuple[Value, ...], position: Scalar) -> Value:
    """A tuple's member by a computed index."""
    rows = [member for member in members if isinstance(member, tuple)]
    if members and len(rows) == len(members) and len({len(row) for row in rows}) == 1:
        return tuple(_pick(column, position) for column in zip(*rows, strict=True))
    if not members or not all(isinstance(member, Scalar) for member in members):
        refuse(
            "only a tuple of numbers, or of such tuples, takes a computed index", "use an array, or constant indices"
        )
    choices = numbers.alike(*(as_scalar(member, "it") for member in members))
    text = f"[{', '.join(choice.text for choice in choices)}][{position.text}]"
    return numbers.derived(text, choices[0].kind, position, *choices)


def _words(node: ast.expr) -> list[ast.expr]:
    """An f-string as arguments of `print`, if the spaces that `print` puts between those give the same text."""
    if not isinstance(node, ast.JoinedStr):
        return [node]
    fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
    text = "".join(str(part.value) if isinstance(part, ast.Constant) else "\0" for part in node.values)
    words = text.split(" ")
    if (
        any(field.format_spec or field.conversion != -1 for field in fields)
        or words.count("\0") != len(fields)
        or "" in words
    ):
        return [node]
    values = iter(fields)
    return [ast.copy_location(next(values).value if word == "\0" else ast.Constant(word), node) for word in words]
