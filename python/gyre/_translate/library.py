"""The functions and methods of Python, NumPy and Gyre that a decorated function can call, other than those of maths."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gyre import _plain, _random
from gyre._dtypes import as_dtype, scalar_name
from gyre._translate import arrays, atomics, numbers, queues
from gyre._translate.code import quoted
from gyre._translate.context import Context
from gyre._translate.numbers import constant, convert
from gyre._translate.values import (
    FLOAT,
    INT,
    NONE,
    Array,
    Kind,
    Queue,
    Range,
    Scalar,
    Static,
    Value,
    as_array,
    as_integer,
    as_python,
    as_scalar,
    describe,
    refuse,
)

Handler = Callable[..., Value]
_MOST_PRINTED_BOOLS = 6


def length(cx: Context, sized: Value, /) -> Scalar:
    match sized:
        case Array():
            return arrays.shape_of(cx, sized)[0]
        case Queue():
            return queues.length(cx, sized)
        case Range():
            return numbers.range_length(sized)
        case tuple():
            return constant(len(sized))
    refuse(f"{describe(sized)} has no length", "give `len` an array, a tuple or a queue")


def _range(cx: Context, first: Value, second: Value | None = None, step: Value = constant(1), /) -> Range:  # noqa: B008
    ends = (constant(0), first, step) if second is None else (first, second, step)
    return Range(*(cx.settle(as_integer(end, "an argument of `range`"), "end") for end in ends))


def _extreme(which: str, cx: Context, first: Value, /, *others: Value) -> Scalar:
    given = first if isinstance(first, tuple) and first and not others else (first, *others)
    operands = [as_scalar(value, f"`{which}`") for value in given]
    if len(operands) == 1 and not isinstance(first, tuple):
        refuse(f"`{which}` has one number to choose from", "give it two or more")
    return functools.reduce(functools.partial(numbers.extreme, which), operands)


def cast(kind: Kind, cx: Context, number: Value = constant(0), /) -> Scalar:  # noqa: B008
    if isinstance(number, Static) and isinstance(number.value, str) and kind.is_float:
        return constant(kind.make(number.value))
    return convert(as_scalar(number, f"`{kind}`"), kind)


def _round(cx: Context, number: Value, /) -> Scalar:
    x = as_scalar(number, "`round`")
    return convert(numbers.call("round_even", x.kind, x) if x.kind.is_float else x, INT)


def _divmod(cx: Context, a: Value, b: Value, /) -> Value:
    operands = [cx.settle(as_scalar(value, "`divmod`")) for value in (a, b)]
    return numbers.binary("//", *operands), numbers.binary("%", *operands)


def _print(cx: Context, /, *values: Value) -> Value:
    parts: list[str | Scalar] = []
    for value in values:
        if isinstance(value, Static) or (isinstance(value, Scalar) and value.constant is not None):
            parts.append(str(as_python(value, "it")))
        else:
            parts.append(cx.settle(as_scalar(value, "`print`")))
    if sum(isinstance(part, Scalar) and part.kind.is_bool for part in parts) > _MOST_PRINTED_BOOLS:
        refuse(f"this prints more than {_MOST_PRINTED_BOOLS} bools", "print fewer at a time, or as int()")
    _print_parts(cx, parts)
    return NONE


def _print_parts(cx: Context, parts: list[str | Scalar]) -> None:
    """Gyre spells bools in lower case, so each becomes a choice between two texts."""
    for at, part in enumerate(parts):
        if isinstance(part, Scalar) and part.kind.is_bool:
            for head, word in (f"if {part.text}", "True"), ("else", "False"):
                with cx.nested(head):
                    _print_parts(cx, [*parts[:at], word, *parts[at + 1 :]])
            return
    cx.line(f"print({', '.join(quoted(part) if isinstance(part, str) else part.text for part in parts)});")


def _kind(dtype: Value, otherwise: Kind) -> Kind:
    spelled = as_python(dtype, "a dtype")
    if spelled is None:
        return otherwise
    if not (name := scalar_name(np.dtype(spelled))):
        refuse(f"Gyre has no type like {np.dtype(spelled)}", "use bools, integers and real floats")
    return Kind(name)


def _filled(cx: Context, kind: Kind, shape: Value, value: Value | None) -> Array:
    extents = [as_integer(extent, "an extent") for extent in (shape if isinstance(shape, tuple) else (shape,))]
    is_zero = isinstance(value, Scalar) and str(value.constant) in ("0", "0.0", "False")
    made = arrays.allocate(cx, kind, extents, is_zero)
    if value is not None and not is_zero:
        arrays.store(cx, made, value)
    return made


def _new(value: Value | None, cx: Context, shape: Value, dtype: Value = NONE) -> Array:
    return _filled(cx, _kind(dtype, FLOAT), shape, value)


def _new_like(value: Value | None, cx: Context, a: Value, dtype: Value = NONE, *, shape: Value = NONE) -> Array:
    model = as_array(a, "a `_like` function")
    return _filled(cx, _kind(dtype, model.kind), arrays.shape_of(cx, model) if shape is NONE else shape, value)


def _full(cx: Context, shape: Value, fill_value: Value, dtype: Value = NONE) -> Array:
    return _filled(cx, _kind(dtype, as_scalar(fill_value, "`np.full`").kind), shape, fill_value)


def _full_like(cx: Context, a: Value, fill_value: Value, dtype: Value = NONE, *, shape: Value = NONE) -> Array:
    return _new_like(fill_value, cx, a, dtype, shape=shape)


def _arange(cx: Context, /, *ends: Value, dtype: Value = NONE) -> Array:
    counted = _range(cx, *ends)
    made = arrays.allocate(cx, _kind(dtype, INT), [numbers.range_length(counted)], False)
    arrays.set_each(cx, made, lambda at: convert(numbers.range_item(counted, at[0]), Kind(INT.name)))
    return made


def _item(cx: Context, number: Scalar, /) -> Scalar:
    return convert(number, number.kind._replace(is_weak=True).as_read)


def _copy(cx: Context, a: Value, dtype: Value = NONE) -> Array:
    if isinstance(a, tuple) and a:
        members = [as_scalar(member, "`np.array`") for member in a]
        kind = functools.reduce(numbers.common_kind, (Kind(member.kind.name) for member in members))
        return _filled(cx, _kind(dtype, kind), constant(len(a)), a)
    source = as_array(a, "copying")
    return arrays.copy_of(cx, source, _kind(dtype, source.kind))


def _fill(cx: Context, array: Array, value: Value, /) -> Value:
    arrays.store(cx, array, as_scalar(value, "`fill`"))
    return NONE


def _push(cx: Context, queue: Value, item: Value) -> Value:
    if not isinstance(queue, Queue):
        refuse(f"cannot push to {describe(queue)}", "make a `gyre.Queue`")
    queues.push(cx, queue, item)
    return NONE


def _atomic(function: str, cx: Context, array: Value, index: Value, value: Value, *first: Value) -> Scalar:
    what = f"`gyre.atomic_{function}`"
    element = arrays.select(cx, as_array(array, what), index if isinstance(index, tuple) else [index])
    if element.rank != 0 or (first and function != "cas"):
        refuse(f"{what} changes one element", "give the array, a tuple with an index for each axis, and the value")
    return atomics.fetch_and(cx, element, function, *(as_scalar(operand, what) for operand in (*first, value)))


def _compare_and_swap(cx: Context, array: Value, index: Value, expected: Value, value: Value) -> Scalar:
    return _atomic("cas", cx, array, index, value, expected)


def _draw(function: str, cx: Context, seed: Value, counter: Value, T: Value = Static(np.float32)) -> Value:  # noqa: B008
    kind = Kind("u32" if function == "random_bits" else _random.float_name(as_dtype(as_python(T, "`T`"))))
    keys = [f"u64({as_integer(key, 'a seed or a counter').text})" for key in (seed, counter)]
    text = f"{function}{f'<{kind.name}>' if kind.is_float else ''}({', '.join(keys)})"
    cx.modules.add("random")
    if not function.endswith("s"):
        return Scalar(text, kind, varies=True)
    cx.line(f"let {(drawn := cx.names.claim('drawn'))} = {text};")
    return tuple(cx.settle(Scalar(f"{drawn}[{at}]", kind, varies=True), "draw") for at in range(128 // kind.bits))


def _known(function: Callable[..., Any], cx: Context, argument: Value, /) -> Value:
    return Static(function(as_python(argument, f"the argument of `{function.__name__}`")))


FUNCTIONS: dict[Any, Handler] = {
    len: length,
    range: _range,
    abs: lambda cx, x, /: numbers.unary("abs", as_scalar(x, "`abs`")),
    pow: lambda cx, x, y, /: numbers.binary("**", as_scalar(x, "`pow`"), as_scalar(y, "`pow`")),
    min: functools.partial(_extreme, "min"),
    max: functools.partial(_extreme, "max"),
    round: _round,
    divmod: _divmod,
    print: _print,
    ord: lambda cx, letter, /: constant(ord(as_python(letter, "the argument of `ord`"))),
    **{new: functools.partial(_new, value) for new, value in ((np.zeros, constant(0)), (np.ones, constant(1)))},
    **{new: functools.partial(_new_like, constant(n)) for new, n in ((np.zeros_like, 0), (np.ones_like, 1))},
    np.empty: functools.partial(_new, None),
    np.empty_like: functools.partial(_new_like, None),
    np.full: _full,
    np.full_like: _full_like,
    np.arange: _arange,
    np.array: _copy,
    np.copy: lambda cx, a: _copy(cx, a),
    **{function: functools.partial(_known, function) for function in (np.dtype, np.iinfo, np.finfo)},
    _plain.Queue: queues.make,
    _plain.push: _push,
    **{
        getattr(_plain, f"atomic_{name}"): functools.partial(_atomic, name)
        for name in ("add", "min", "max", "exchange")
    },
    _plain.atomic_cas: _compare_and_swap,
    **{
        getattr(_random, name): functools.partial(_draw, name)
        for name in ("random_bits", "uniform", "uniforms", "normal", "normals")
    },
}
METHODS: dict[tuple[type, str], Handler] = {
    (Array, "copy"): lambda cx, array, /: _copy(cx, array),
    (Array, "astype"): lambda cx, array, /, dtype: _copy(cx, array, dtype),
    (Array, "fill"): _fill,
    (Scalar, "item"): _item,
    (Queue, "push"): _push,
    (Queue, "reserve"): queues.reserve,
}
