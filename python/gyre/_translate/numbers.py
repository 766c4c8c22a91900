"""Operators and conversions. NumPy itself is asked for each result's type, by trying the operation on samples."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gyre._translate.values import (
    BOOL,
    BOTH,
    EITHER,
    FLOAT,
    INT,
    LOOSE,
    PRODUCT,
    SUM,
    TIGHT,
    Kind,
    OwnIndex,
    Range,
    Scalar,
    kind_of,
    refuse,
)

Operation = Callable[..., Any]

BINARY: dict[str, Operation] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow},
    **{"//": operator.floordiv, "%": operator.mod, "<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
}
COMPARISONS: dict[str, Operation] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_UNARY: dict[str, Operation] = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "abs": abs}
_PRECEDENCE = {"||": EITHER, "&&": BOTH, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}


def constant(number: Any, is_written_out: bool = False) -> Scalar:
    kind = kind_of(number)
    if kind is None:
        refuse(f"Gyre has no type like {type(number).__name__}", "use bools, integers and real floats")
    number = kind.make(number)
    text = _literal(number, kind)
    return Scalar(
        text if kind.is_bool or kind.name in text else f"{kind.name}({text})", kind, TIGHT, number, is_written_out
    )


def _literal(number: Any, kind: Kind) -> str:
    if kind.is_bool:
        return str(bool(number)).lower()
    if kind.is_integer:
        wrapped = (int(number) + 2**63) % 2**64 - 2**63 if kind.is_weak else int(number)
        return "i64.MIN" if wrapped == -(2**63) else str(wrapped)
    exact = float(number)
    if not math.isfinite(exact):
        return f"{kind.name}.NAN" if math.isnan(exact) else f"(-{kind.name}.INF)" if exact < 0 else f"{kind.name}.INF"
    shortest = float(str(number))
    with np.errstate(all="ignore"):
        return repr(shortest if kind.make(shortest) == number else exact)


def beside(value: Scalar, other: Scalar | None = None) -> str:
    """Its text where the context gives a literal its type, as `other` does unless that is a constant too."""
    is_bare = value.constant is not None and (other is None or other.constant is None)
    return _literal(value.constant, value.kind) if is_bare else value.text


def tight(value: Scalar) -> str:
    return value.text if value.precedence == TIGHT else f"({value.text})"


def derived(text: str, kind: Kind, *operands: Scalar, precedence: int = TIGHT) -> Scalar:
    return Scalar(text, kind, precedence, varies=any(operand.varies for operand in operands))


def call(function: str, kind: Kind, *operands: Scalar) -> Scalar:
    return derived(f"{function}({', '.join(operand.text for operand in operands)})", kind, *operands)


def infix(left: Scalar, sign: str, right: Scalar, kind: Kind) -> Scalar:
    level = _PRECEDENCE.get(sign, LOOSE)
    first = beside(left, right) if left.precedence >= max(level, SUM) else f"({left.text})"
    second = beside(right, left) if right.precedence > level else f"({right.text})"
    # A `<` and a later `>` could be read as brackets around generic arguments.
    if sign in COMPARISONS:
        return derived(f"({first} {sign} {second})", kind, left, right)
    return derived(f"{first} {sign} {second}", kind, left, right, precedence=level)


@functools.lru_cache(4096)
def result_kind(name: str, operation: Operation, *kinds: Kind) -> Kind:
    try:
        with np.errstate(all="ignore"):
            kind = kind_of(operation(*(kind.make(1) for kind in kinds)))
    except TypeError:
        kind = None
    if kind is None:
        refuse(f"`{name}` does not take {' and '.join(map(str, kinds))}", "convert first, as with int() or np.int64()")
    return kind


def folded(operation: Operation, *operands: Scalar) -> Scalar | None:
    """What fails here is left to the run, which may never reach it."""
    if any(operand.constant is None for operand in operands):
        return None
    try:
        with np.errstate(all="ignore"):
            result = operation(*(operand.constant for operand in operands))
    except (ArithmeticError, ValueError):
        return None
    return constant(result) if kind_of(result) else None


def common_kind(a: Kind, b: Kind) -> Kind:
    """For a variable that holds either."""
    if a.name == b.name:
        return Kind(a.name, a.is_weak and b.is_weak)
    if a.is_bool or b.is_bool:
        return b if a.is_bool else a
    return result_kind("+", operator.add, a, b)


def convert(value: Scalar, kind: Kind) -> Scalar:
    must_fit = value.kind == INT and kind.is_integer and not kind.is_weak
    if value.constant is not None:
        if must_fit and not kind.holds(value.constant) and not INT.holds(value.constant):
            refuse(f"{value.constant} does not fit in {kind}", "use a smaller number, or a float")
        is_castable = not kind.is_integer or must_fit or value.kind.is_integer
        if is_castable and (made := folded(kind.make, value)):
            return dataclasses.replace(made, is_written_out=value.is_written_out)
    if value.kind.name == kind.name:
        return dataclasses.replace(value, kind=kind)
    if kind.is_bool:
        return infix(value, "!=", constant(value.kind.make(0)), kind)
    made = call(f"fitted_int<{kind.name}>" if must_fit else kind.name, kind, value)
    keeps_apart = value.kind.is_integer and kind.is_integer and (must_fit or kind.bits == 64)
    return dataclasses.replace(made, own=value.own if keeps_apart else None)


def truth(value: Scalar) -> Scalar:
    return convert(value, BOOL)


def logical(left: Scalar, sign: str, right: Scalar) -> Scalar:
    """`&&` or `||`, whose chains need no brackets."""
    first = left.text if left.precedence == _PRECEDENCE[sign] else tight(left)
    kind = common_kind(left.kind, right.kind)
    return derived(f"{first} {sign} {tight(right)}", kind, left, right, precedence=_PRECEDENCE[sign])


def negation(value: Scalar) -> Scalar:
    return folded(operator.not_, value) or derived("!" + tight(truth(value)), BOOL, value)


def unary(sign: str, value: Scalar) -> Scalar:
    if sign == "~" and value.kind == BOOL:
        value = convert(value, INT)
    kind = result_kind(sign, _UNARY[sign], value.kind)
    if made := folded(_UNARY[sign], value):
        return dataclasses.replace(made, is_written_out=value.is_written_out and sign == "-")
    value = convert(value, kind)
    if sign == "+" or (sign == "abs" and kind.is_bool):
        return value
    if sign == "abs":
        return call("abs", kind, value)
    return derived(f"({'!' if sign == '~' else sign}{tight(value)})", kind, value)


def binary(sign: str, left: Scalar, right: Scalar) -> Scalar:
    kind = result_kind(sign, BINARY[sign], left.kind, right.kind)
    # Python would spend any amount of time and memory on these.
    is_huge = (
        sign in ("**", "<<") and kind == INT and max(abs(right.constant or 0), abs(left.constant or 0) >> 512) > 256
    )
    if not is_huge and (made := folded(BINARY[sign], left, right)):
        return made
    for side in left, right:
        if sign in ("&", "%", "//") and kind == INT and side.constant is not None and not INT.holds(side.constant):
            refuse(
                f"an `int` has 64 bits with its sign, and cannot take `{sign}` with {side.constant}",
                "work in np.uint64",
            )
    if sign == "**":
        return _power(left, right, kind)
    a, b = convert(left, kind), convert(right, kind)
    if sign in ("//", "%"):
        return call("floor_div" if sign == "//" else "floor_mod", kind, a, b)
    if sign in ("<<", ">>"):
        return _shift(sign, a, b)
    made = infix(a, {"+": "|", "*": "&"}.get(sign, sign) if kind.is_bool else sign, b, kind)
    return dataclasses.replace(made, own=_own_index(sign, a, b)) if kind.is_integer and kind.bits == 64 else made


def _own_index(sign: str, a: Scalar, b: Scalar) -> OwnIndex | None:
    index, other = (a, b) if a.own else (b, a)
    is_small_factor = sign == "*" and other.constant is not None and 0 < abs(int(other.constant)) < 2**20
    if index.own is None or other.varies or not (sign in ("+", "-") or is_small_factor):
        return None
    operands = (index.own.formula, other.text) if index is a else (other.text, index.own.formula)
    return OwnIndex(index.own.axis, f"({operands[0]}) {sign} ({operands[1]})")


def _shift(sign: str, value: Scalar, count: Scalar) -> Scalar:
    kind = value.kind
    if count.constant is not None and 0 <= count.constant < kind.bits and value.constant is None:
        return derived(f"{tight(value)} {sign} {count.constant}", kind, value, precedence=LOOSE)
    checked = call("shift_count", kind, count) if kind.is_weak else count
    return call("shift_out_left" if sign == "<<" else "shift_out_right", kind, value, checked)


def _power(base: Scalar, exponent: Scalar, kind: Kind) -> Scalar:
    known = exponent.constant
    if kind == INT and known is not None and known < 0:
        kind = FLOAT
    base = convert(base, kind)
    if known == 2:
        return call("squared", kind, base)
    if known in (1, 3, 4):
        return call(f"small_power<N = {int(known)}>", kind, base)
    if known == 0.5:
        return call("sqrt", kind, base)
    return call("pow" if kind.is_float else "whole_power", kind, base, convert(exponent, kind))


def compare(sign: str, left: Scalar, right: Scalar) -> Scalar:
    kind = Kind("bool", left.kind.is_weak and right.kind.is_weak)
    if made := folded(COMPARISONS[sign], left, right):
        return made
    if left.kind.is_float or right.kind.is_float:
        common = result_kind(sign, operator.add, left.kind, right.kind)
        return infix(convert(left, common), sign, convert(right, common), kind)
    # Integers compare by their values, whatever their types.
    for name in (left.kind.name, right.kind.name, "i32", "i64", "u64"):
        if name != "bool" and _always_fits(left, Kind(name)) and _always_fits(right, Kind(name)):
            return infix(convert(left, Kind(name)), sign, convert(right, Kind(name)), kind)
    if any(side.constant is not None and not -(2**63) <= side.constant < 2**64 for side in (left, right)):
        values = [0 if side.constant is None else int(side.constant) for side in (left, right)]
        return constant(kind.make(COMPARISONS[sign](*values)))
    is_swapped = _always_fits(left, Kind("u64"))
    signed, unsigned = (right, left) if is_swapped else (left, right)
    order = call("compare_across_signs", Kind("i32"), convert(signed, INT), convert(unsigned, Kind("u64")))
    zero = constant(np.int32(0))
    return infix(zero, sign, order, kind) if is_swapped else infix(order, sign, zero, kind)


def _always_fits(value: Scalar, kind: Kind) -> bool:
    if value.constant is not None:
        return kind.holds(int(value.constant))
    return bool(np.can_cast(type(Kind(value.kind.name).make(1)), type(kind.make(1))))


@dataclasses.dataclass(frozen=True)
class Promotion:
    """The type for all of several numbers, and the ends of those that are weak constants."""

    promoted: Kind
    low: int = 0
    high: int = 0

    @staticmethod
    def of(value: Scalar) -> "Promotion":
        known = value.constant if value.kind == INT and value.constant is not None else 0
        return Promotion(value.kind, min(known, 0), max(known, 0))

    def __or__(self, other: "Promotion") -> "Promotion":
        return Promotion(
            common_kind(self.promoted, other.promoted), min(self.low, other.low), max(self.high, other.high)
        )

    @property
    def kind(self) -> Kind:
        """Wide enough for a start such as `best = -1`, which plain Python would replace, and never convert."""
        kind = self.promoted
        is_narrow = kind.is_integer and kind.bits < 64 and not (kind.holds(self.low) and kind.holds(self.high))
        return Kind("i64") if is_narrow else kind


def alike(*values: Scalar) -> list[Scalar]:
    """As the one type that a choice among them has."""
    kind = functools.reduce(operator.or_, map(Promotion.of, values)).kind
    return [convert(value, kind) for value in values]


def choose(condition: Scalar, first: Scalar, second: Scalar) -> Scalar:
    a, b = alike(first, second)
    return derived(f"({condition.text} ? {a.text} : {b.text})", a.kind, condition, a, b)


def extreme(which: str, first: Scalar, second: Scalar) -> Scalar:
    """Python's `min` or `max`."""
    if made := folded(min if which == "min" else max, first, second):
        return made
    a, b = alike(first, second)
    if a.kind.is_bool:
        return infix(a, "&" if which == "min" else "|", b, a.kind)
    return call(f"first_{which}" if a.kind.is_float else which, a.kind, a, b)


def range_length(counted: Range) -> Scalar:
    ends = [convert(end, INT) for end in (counted.start, counted.stop, counted.step)]
    return folded(lambda *known: len(range(*known)), *ends) or call("range_length", INT, *ends)


def range_item(counted: Range, position: Scalar) -> Scalar:
    return binary("+", convert(counted.start, INT), binary("*", position, convert(counted.step, INT)))
