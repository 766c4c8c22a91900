"""Changing an element that other iterations may change too."""

import operator

from gyre._translate import arrays, numbers
from gyre._translate.context import Context
from gyre._translate.numbers import convert
from gyre._translate.values import Array, Kind, Memory, OwnIndex, Scalar, refuse

_FUNCTIONS = {"+": "add", "-": "sub", "|": "or", "&": "and", "^": "xor", "min": "min", "max": "max"}
_FOR_BOOLS = {"add": "or"}


def combine(how: str, old: Scalar, value: Scalar) -> Scalar:
    if how in ("min", "max"):
        return numbers.extreme(how, old, value)
    return numbers.binary(how, old, value)


def is_shared(cx: Context, element: Array, how: str) -> bool:
    """Notes that the element is changed so, and says whether that must be atomic.

    It need not be if each change of the array in this kernel has the same form, with the index of every open axis.
    """
    if cx.kernel is None or element.memory.is_private or how not in _FUNCTIONS:
        return False
    axes = {step.axis for step in element.path if isinstance(step, OwnIndex)}
    is_own = None not in element.path and axes.issuperset(cx.kernel.axes)
    key = "changed at", cx.kernel.key, element.memory.key
    cx.facts.learn(frozenset([element.path] if is_own else [None]), *key, merge=operator.or_)
    forms = cx.facts.get(*key)
    return len(forms) > 1 or None in forms


def accumulate(cx: Context, element: Array, how: str, value: Scalar) -> None:
    kind = combine(how, Scalar("old", element.kind.as_read), value).kind
    is_cut = kind.is_float and not element.kind.is_float if how in "+-" else False
    if is_cut or (element.kind.is_bool and not kind.is_bool):
        refuse(
            f"an element of {element.kind} that iterations may share is changed by a {value.kind}",
            "convert the value to the array's type, or make the array of the value's",
        )
    if how in ("min", "max") and element.kind.is_integer and value.kind.name != element.kind.name:
        value = _within_range(value, element.kind)
    function = _FUNCTIONS[how]
    cx.line(_call(cx, element, _FOR_BOOLS.get(function, function) if kind.is_bool else function, value) + ";")


def _within_range(value: Scalar, kind: Kind) -> Scalar:
    """A value that is too large for the element must lose a `min`, not wrap and win it."""
    low = -(1 << (kind.bits - 1)) if kind.name[0] == "i" else 0
    ends = {"max": low, "min": low + (1 << kind.bits) - 1}
    for which, end in ends.items():
        if value.kind.is_integer and value.kind.holds(end) and value.kind.holds(end + (1 if which == "min" else -1)):
            value = numbers.extreme(which, value, numbers.constant(value.kind.make(end)))
    return value


def _call(cx: Context, element: Array, function: str, *values: Scalar) -> str:
    assert cx.kernel is not None
    if element.kind.bits < 32:
        cx.facts.learn(True, "is widened", cx.kernel.key, element.memory.key)
    cx.note_write(element)
    operands = ", ".join(numbers.beside(arrays.as_stored(cx, element, value)) for value in values)
    return f"atomic_{function}({cx.text_of(element)}, {operands})"


def fetch_and(cx: Context, element: Array, function: str, *values: Scalar) -> Scalar:
    """Gyre's atomic of that name, which gives the old value."""
    values = tuple(cx.settle(convert(value, Kind(element.kind.name))) for value in values)
    if cx.kernel is not None and not element.memory.is_private:
        cx.facts.learn(frozenset([None]), "changed at", cx.kernel.key, element.memory.key, merge=operator.or_)
        return cx.settle(arrays.as_read(cx, element, _call(cx, element, function, *values)), "old")
    old = cx.settle(arrays.load(cx, element), "old")
    if function == "cas":
        new = numbers.choose(numbers.compare("==", old, values[0]), values[1], old)
    elif function in ("min", "max") and old.kind.is_float:
        new = numbers.call(function, old.kind, old, values[0])
    else:
        new = values[0] if function == "exchange" else combine("+" if function == "add" else function, old, values[0])
    arrays.store(cx, element, new)
    return old


def widen(cx: Context, kernel_key: object) -> dict[Memory, Memory]:
    """Makes a copy with 32-bit elements of each narrower array that the coming kernel changes atomically."""
    copies = {}
    for memory in list(cx.memories):
        if memory.kind.bits < 32 and cx.facts.get("is widened", kernel_key, memory.key):
            kind = Kind("f32" if memory.kind.is_float else "i32")
            copies[memory] = arrays.copy_of(cx, arrays.whole(memory), kind, f"{memory.name}_wide").memory
    return copies


def narrow(cx: Context, copies: dict[Memory, Memory]) -> None:
    for memory, wide in copies.items():
        arrays.store(cx, arrays.whole(memory), arrays.whole(wide))
