"""Calls of entries that were compiled from text. Their own text joins the translation, under new names."""

import re
from typing import Any

import numpy as np

from gyre._binding import Signature, Slot
from gyre._dtypes import dtype_of, scalar_name
from gyre._translate import arrays, numbers
from gyre._translate.code import place_comment
from gyre._translate.context import Context
from gyre._translate.values import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Array,
    Kind,
    Queue,
    Scalar,
    Value,
    as_array,
    as_python,
    as_scalar,
    describe,
    named,
    refuse,
)
from gyre.program import Entry

_DEFINED = re.compile(r"^(?:\w+ )*?(?:fn|kernel|pipeline) (\w+)\(|^(?:struct|type) (\w+)", re.MULTILINE)
_STRING_OR_NAME = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w.])(\w+)(\(?)')


def call(cx: Context, entry: Entry, args: list[Value], kwargs: dict[str, Value]) -> Value:
    cx.require_pipeline(f"a call of `{entry.name}`")
    generics = {name: as_python(kwargs.pop(name), f"`{name}`") for name in entry._generics if name in kwargs}
    samples = {name: _sample(value) for name, value in kwargs.items()}
    signature = entry._signature(tuple(map(_sample, args)), samples | generics)
    slots = signature.parameters
    given = list(args)
    while len(given) < len(slots) and slots[len(given)].name in kwargs:
        given.append(kwargs.pop(slots[len(given)].name))
    if kwargs or len(given) > len(slots):
        refuse(
            f"these arguments do not fit `{entry.name}({', '.join(slot.name for slot in slots)})`",
            "give its parameters once each, and leave out only the last ones",
        )
    texts = [_argument(cx, slot, value) for slot, value in zip(slots, given, strict=False)]
    results = [slot for slot in signature.results if slot.name not in signature.by_name]
    made = [_result(cx, slot, cx.hint if len(results) == 1 else "") for slot in results]
    names = [value.memory.name if isinstance(value, Array) else value.text for value in made]
    cx.call(_included(cx, signature), texts, names)
    values = [_as_python_gives(value) for value in made]
    return (
        NONE if not values else values[0] if len(values) == 1 else named(values, tuple(slot.name for slot in results))
    )


def _sample(value: Value) -> Any:
    if isinstance(value, Array):
        return np.empty(0, dtype_of(value.kind.name))
    return value.kind.make(1) if isinstance(value, Scalar) else None


def _kind(slot: Slot) -> Kind:
    if not slot.is_scalar or slot.is_queue:
        refuse(
            f"a decorated function cannot pass {slot.what}", "wrap it in a pipeline that has numbers and their arrays"
        )
    return Kind(scalar_name(slot.dtype))


def _argument(cx: Context, slot: Slot, value: Value) -> str:
    if isinstance(value, Queue):
        refuse("a queue cannot be passed to an entry from text", "take its items in a `gyre.parallel` loop")
    kind = _kind(slot)
    if slot.is_value:
        number = as_scalar(value, slot.what)
        if number.kind.is_float and not kind.is_float:
            refuse(f"{slot.what} was given {describe(number)}", "convert it with int()")
        is_checked = number.kind.is_integer and number.kind.name not in (kind.name, "u64")
        return numbers.convert(numbers.convert(number, INT) if is_checked else number, kind).text
    array = as_array(value, slot.what)
    if array.kind.name != kind.name or (slot.rank and slot.rank != array.rank):
        refuse(f"{slot.what} was given {describe(array)}", "make the array as the entry declares it")
    if slot.is_written:
        cx.note_write(array)
    elif not slot.rank and not _is_dense(array):
        array = arrays.copy_of(cx, array, kind, "dense")
    return cx.text_of(array) if slot.rank else f"flat({cx.text_of(array)})"


def _is_dense(array: Array) -> bool:
    return array.memory.is_flat or (array.is_whole and not array.memory.is_argument)


def _result(cx: Context, slot: Slot, name: str) -> Array | Scalar:
    if slot.is_value:
        return cx.variable(slot.name, _kind(slot))
    return arrays.whole(cx.new_memory(name or slot.name, _kind(slot), max(slot.rank, 1), (cx.key, slot.name)))


def _as_python_gives(result: Array | Scalar) -> Value:
    if isinstance(result, Array):
        return result
    return numbers.convert(result, BOOL if result.kind.is_bool else FLOAT if result.kind.is_float else INT)


def _included(cx: Context, signature: Signature) -> str:
    """Gives the entry's new name."""
    if signature not in cx.entries:
        text = signature.native.text()
        defined = _DEFINED.findall(text)
        functions = {name: cx.names.claim(f"{name}_text") for name, _ in defined if name}
        types = {name: cx.names.claim(f"{name}_text") for _, name in defined if name}

        def renamed(found: re.Match[str]) -> str:
            new = (functions if found[2] else types).get(found[1])
            return found[0] if new is None else new + found[2]

        cx.definitions.append(f"{place_comment(cx.place)}\n{_STRING_OR_NAME.sub(renamed, text)}")
        cx.entries[signature] = list(functions.values())[-1]
    return cx.entries[signature]
