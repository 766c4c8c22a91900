"""Making, indexing and writing arrays."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence

from gyre._translate import numbers
from gyre._translate.context import Context
from gyre._translate.numbers import beside, constant, convert
from gyre._translate.values import (
    INT,
    Array,
    Kind,
    Memory,
    OwnIndex,
    Scalar,
    Static,
    Value,
    as_integer,
    describe,
    refuse,
)

_ZERO = constant(0)


@dataclasses.dataclass(frozen=True)
class Slice:
    start: Value | None
    stop: Value | None


Index = Value | Slice


def whole(memory: Memory) -> Array:
    return Array(memory, memory.rank)


def shape_of(cx: Context, array: Array) -> tuple[Scalar, ...]:
    if array.is_whole and array.memory.shape is not None:
        return array.memory.shape
    if array.memory.is_private and array.memory.shape and ".." not in array.template:
        return array.memory.shape[array.memory.rank - array.rank :]
    varies = not all(isinstance(step, str) for step in array.path)
    return tuple(Scalar(f"extent({cx.text_of(array)}, {axis})", INT, varies=varies) for axis in range(array.rank))


def size_of(cx: Context, array: Array) -> Scalar:
    return functools.reduce(functools.partial(numbers.binary, "*"), shape_of(cx, array))


def allocate(cx: Context, kind: Kind, shape: Sequence[Scalar], is_cleared: bool, name: str = "") -> Array:
    shape = tuple(cx.settle(convert(extent, INT), "extent") for extent in shape)
    is_private = cx.kernel is not None
    if is_private and not all(extent.constant is not None and extent.constant > 0 for extent in shape):
        refuse(
            "an array that is made within a `gyre.parallel` loop needs a constant shape, with no empty axis",
            "write its extents out, or make it before the loop with a row for each iteration",
        )
    if not 0 < len(shape) <= 8:
        refuse(f"an array cannot have {len(shape)} axes", "give it 1 to 8")
    kind, key = Kind(kind.name), (cx.key, name)
    memory = cx.new_memory(name or cx.hint, kind, len(shape), key, shape=shape, is_private=is_private)
    extents = ", ".join(str(extent.constant) if is_private else extent.text for extent in shape)
    cx.line(f"var {memory.name}: [{kind.name}; {extents}]{'' if is_cleared or is_private else ' = uninit'};")
    return whole(memory)


def transposed(array: Array) -> Array:
    if array.rank == 1:
        return array
    if array.memory.is_private:
        refuse("an array that is made within a `gyre.parallel` loop has no `.T`", "exchange the indices")
    return Array(array.memory, array.rank, f"transposed({array.template})", (*array.path, "T"))


def select(cx: Context, array: Array, indices: Sequence[Index], is_kept: bool = True) -> Array:
    """An element is a view of no axes. Unless it `is_kept`, its text is used once, and at once."""
    indices = _without_ellipsis(indices, array.rank)
    extents = shape_of(cx, array)
    is_view = len(indices) < array.rank or any(isinstance(index, Slice) for index in indices)
    texts, path = [], list(array.path)
    for index, extent in zip(indices, extents, strict=False):
        if isinstance(index, Slice):
            if array.memory.is_private and array.rank > 1 and (index.start or index.stop):
                refuse("an array of several axes that is made within a parallel loop cannot be sliced", "index it")
            ends = _slice_ends(cx, index, extent)
            texts.append("..".join(end.text if end else "" for end in ends))
            path.append(None if any(end and end.varies for end in ends) else texts[-1])
            continue
        position = _position(index, extent)
        position = cx.settle(position, "index") if is_view or is_kept else position
        texts.append(position.text if position.constant is None or position.constant < 0 else str(position.constant))
        path.append(position.own or OwnIndex(-1, ""))
    rank = array.rank - sum(not isinstance(index, Slice) for index in indices)
    while texts and texts[-1] == "..":
        del texts[-1], path[-1]
    return Array(array.memory, rank, f"{array.template}[{', '.join(texts)}]", tuple(path)) if texts else array


def _without_ellipsis(indices: Sequence[Index], rank: int) -> list[Index]:
    given = list(indices)
    for at, index in enumerate(given):
        if isinstance(index, Static) and index.value is Ellipsis:
            given[at : at + 1] = [Slice(None, None)] * (rank - len(given) + 1)
            break
    if len(given) > rank:
        refuse(
            f"an array of {rank} {'axis' if rank == 1 else 'axes'} has {len(given)} indices", "give one for each axis"
        )
    return given


def _position(index: Value, extent: Scalar) -> Scalar:
    if isinstance(index, Array):
        refuse("an array cannot be an index", "gather its elements in a `gyre.parallel` loop")
    position = as_integer(index, "an index")
    if position.constant is not None and not INT.holds(int(position.constant)):
        refuse(f"the index {position.constant} does not fit in 64 bits", "use a smaller one")
    if position.is_written_out and position.constant < 0:
        return numbers.binary("-", extent, constant(-int(position.constant)))
    return position


def _slice_ends(cx: Context, given: Slice, extent: Scalar) -> tuple[Scalar | None, Scalar | None]:
    def clamped(end: Value | None) -> Scalar | None:
        if end is None or (isinstance(end, Static) and end.value is None):
            return None
        number = as_integer(end, "the end of a slice")
        if number.constant is not None:
            number = constant(max(-(2**62), min(int(number.constant), 2**62)))
        elif number.kind.name == "u64":
            number = numbers.extreme("min", number, constant(2**62))
        return numbers.call("slice_end", INT, convert(number, INT), extent)

    start, stop = clamped(given.start), clamped(given.stop)
    start = start and cx.settle(start, "start")
    return start, stop and cx.settle(numbers.call("max", INT, start, stop) if start else stop, "stop")


def load(cx: Context, element: Array) -> Scalar:
    return as_read(cx, element, cx.text_of(element))


def as_read(cx: Context, element: Array, text: str) -> Scalar:
    stored = Scalar(text, Kind(cx.stored(element).kind.name), varies=cx.kernel is not None)
    return convert(convert(stored, Kind(element.kind.name)), element.kind.as_read)


def as_stored(cx: Context, element: Array, value: Scalar) -> Scalar:
    return convert(convert(value, Kind(element.kind.name)), Kind(cx.stored(element).kind.name))


def store(cx: Context, target: Array, value: Value) -> None:
    """`target[...] = value`, for an element or a view."""
    cx.note_write(target)
    if isinstance(value, Scalar) and target.rank == 0:
        cx.line(f"{cx.text_of(target)} = {beside(as_stored(cx, target, value))};")
    elif isinstance(value, Scalar) and cx.kernel is None:
        cx.line(f"fill({cx.text_of(target)}, {beside(as_stored(cx, target, value))});")
    elif isinstance(value, Scalar):
        settled = cx.settle(convert(value, Kind(target.kind.name)))
        set_each(cx, target, lambda _: settled)
    elif isinstance(value, Array) and value.rank <= target.rank and target.rank > 0:
        _copy(cx, target, value)
    elif isinstance(value, tuple) and target.rank > 0:
        _store_members(cx, target, value)
    else:
        what = "an element" if target.rank == 0 else describe(target)
        refuse(f"{describe(value)} cannot be stored in {what}", "give both sides as many indices as they need")


def _store_members(cx: Context, target: Array, members: tuple[Value, ...]) -> None:
    members = tuple(map(cx.settle_all, members))
    if target.rank > 1 and not all(isinstance(member, tuple) for member in members):
        refuse("a tuple is stored in an array of more axes than it has", "store it in one row at a time")
    length = shape_of(cx, target)[0]
    cx.require(numbers.compare("==", length, constant(len(members))), "a tuple is not as long as its place")
    for at, member in enumerate(members):
        store(cx, select(cx, target, [constant(at)]), member)


def may_overlap(a: Memory, b: Memory) -> bool:
    return a is b or bool(a.holds or b.holds)


def _copy(cx: Context, target: Array, source: Array) -> None:
    # Two rows of an array are the same or apart, so copying between them needs no care.
    are_rows = target.rank == source.rank and not any(
        ".." in text or "(" in text for text in (target.template, source.template)
    )
    if may_overlap(target.memory, source.memory) and not are_rows:
        if cx.kernel is not None:
            refuse("within a parallel loop, a slice cannot be given one of the same array", "copy element by element")
        source = copy_of(cx, source, source.kind, "before")
    _copy_apart(cx, target, source)


def _copy_apart(cx: Context, target: Array, source: Array) -> None:
    if cx.kernel is None and source.rank == target.rank and source.kind.name == target.kind.name:
        cx.line(f"copy({cx.text_of(target)}, {cx.text_of(source)});")
        return
    skipped = target.rank - source.rank
    for wanted, given in zip(shape_of(cx, target)[skipped:], shape_of(cx, source), strict=True):
        if wanted != given:
            cx.require(numbers.compare("==", wanted, given), "an array is stored in one of another shape")
    set_each(cx, target, lambda at: load(cx, select(cx, source, at[skipped:])))


def copy_of(cx: Context, source: Array, kind: Kind, name: str = "") -> Array:
    made = allocate(cx, kind, shape_of(cx, source), False, name)
    _copy_apart(cx, made, source)
    return made


def set_each(cx: Context, target: Array, value_at: Callable[[Sequence[Scalar]], Scalar]) -> None:
    with each_position(cx, shape_of(cx, target)) as position:
        store(cx, select(cx, target, position), value_at(position))


@contextlib.contextmanager
def each_position(cx: Context, shape: Sequence[Scalar]) -> Iterator[list[Scalar]]:
    """Opens a kernel over a shape, or loops if one is open."""
    position = [Scalar(cx.names.claim("at"), INT, varies=True) for _ in shape]
    ranges = [f"{_ZERO.text}..{extent.text}" for extent in shape]
    if cx.kernel is not None:
        with contextlib.ExitStack() as loops:
            for index, axis in zip(position, ranges, strict=True):
                loops.enter_context(cx.nested(f"for {index.text} in {axis}"))
            yield position
        return
    with cx.open_kernel(None) as (body, kernel):
        body.head = domain([index.text for index in position], ranges)
        yield position
    cx.launch(body, kernel.written, [])


def domain(indices: Sequence[str], ranges: Sequence[str]) -> str:
    return (
        f"for {indices[0]} in {ranges[0]}"
        if len(ranges) == 1
        else f"for ({', '.join(indices)}) in ({', '.join(ranges)})"
    )
