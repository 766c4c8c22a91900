"""Queues. One that is made from a list takes the type of all that is pushed to it."""

from gyre._translate import arrays, numbers
from gyre._translate.context import Context
from gyre._translate.joins import Layout, merged
from gyre._translate.numbers import Promotion, convert
from gyre._translate.values import INT, NONE, Array, Kind, Queue, Range, Scalar, Value, as_integer, describe, refuse


def _layout_of(item: Value) -> Layout:
    if isinstance(item, tuple) and len(item) > 1:
        return tuple(map(_layout_of, item))
    if not isinstance(item, Scalar):
        refuse(f"a queue cannot hold {describe(item)}", "push numbers, or tuples of them")
    return Promotion.of(item)


def _item_layout(cx: Context, queue: Queue) -> Layout:
    layout: Layout = Promotion(queue.kind) if queue.kind else cx.facts.get("items", queue.key) or Promotion(INT)
    return layout


def _type_text(layout: Layout) -> str:
    if isinstance(layout, tuple):
        return f"({', '.join(map(_type_text, layout))})"
    assert isinstance(layout, Promotion)
    return layout.kind.name


def declare(cx: Context, name: str, key: object, kind: Kind | None) -> tuple[Queue, str]:
    """Gives it with its Gyre type."""
    queue = Queue(cx.names.claim(name or "queue"), key, kind)
    gyre_type = cx.capturable[queue.name] = f"queue<{_type_text(_item_layout(cx, queue))}>"
    return queue, gyre_type


def make(cx: Context, items: Value, capacity: Value) -> Queue:
    cx.require_pipeline("making a queue")
    room = as_integer(capacity, "a queue's capacity")
    if not isinstance(items, tuple | Range) and not (isinstance(items, Array) and items.rank == 1):
        refuse(f"a queue cannot start as {describe(items)}", "give a list, a range, or an array of one axis")
    queue, gyre_type = declare(cx, cx.hint, cx.key, items.kind.as_read if isinstance(items, Array) else None)
    cx.line(f"var {queue.name}: {gyre_type}({room.text});")
    if isinstance(items, tuple):
        for item in items:
            push(cx, queue, item)
    elif isinstance(items, Range):
        with arrays.each_position(cx, [cx.settle(numbers.range_length(items))]) as [at]:
            push(cx, queue, numbers.range_item(items, at))
    else:
        with arrays.each_position(cx, arrays.shape_of(cx, items)) as position:
            push(cx, queue, arrays.load(cx, arrays.select(cx, items, position)))
    return queue


def push(cx: Context, queue: Queue, item: Value) -> None:
    def merge(old: Layout, new: Layout) -> Layout:
        return merged(old, new) or refuse(f"this queue has other items than {describe(item)}", "keep it to one form")

    if queue.kind is None:
        cx.facts.learn(_layout_of(item), "items", queue.key, merge=merge)
    elif not isinstance(item, Scalar) or (queue.kind.is_weak and item.kind.is_float and not queue.kind.is_float):
        refuse(f"a queue of {queue.kind} cannot hold {describe(item)}", "make the queue from an array of that type")
    cx.line(f"push({queue.name}, {_item_text(_item_layout(cx, queue), item)});")


def _item_text(layout: Layout, item: Value) -> str:
    if isinstance(layout, tuple) and isinstance(item, tuple):
        return f"({', '.join(map(_item_text, layout, item))})"
    assert isinstance(layout, Promotion) and isinstance(item, Scalar)
    return convert(item, layout.kind).text


def reserve(cx: Context, queue: Queue, items: Value) -> Value:
    cx.require_pipeline("making room in a queue")
    cx.line(f"reserve({queue.name}, {as_integer(items, 'the room to make').text});")
    return NONE


def item_named(cx: Context, queue: Queue, name: str) -> Value:
    def unpacked(layout: Layout, text: str) -> Value:
        if isinstance(layout, Promotion):
            return Scalar(text, layout.kind, varies=True)
        assert isinstance(layout, tuple)
        parts = [cx.names.claim("part") for _ in layout]
        cx.line(f"let ({', '.join(parts)}) = {text};")
        return tuple(map(unpacked, layout, parts))

    return unpacked(_item_layout(cx, queue), name)


def length(cx: Context, queue: Queue) -> Scalar:
    cx.require_pipeline("the length of a queue")
    return Scalar(f"i64(len({queue.name}))", INT)
