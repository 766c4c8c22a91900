"""What Gyre's words in a decorated function mean in plain Python, which is their specification."""

import contextvars
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gyre.errors import ArgumentError

is_running = contextvars.ContextVar("gyre runs plain Python", default=False)


class _Queue(NamedTuple):
    items: Any
    capacity: int


class Queue(_Queue):
    """The first items of a queue, and its capacity. A decorated function changes `waiting`, and never `items`."""

    @property
    def waiting(self) -> list[Any]:
        if "_waiting" not in vars(self):
            vars(self)["_waiting"] = list(self.items)
        waiting: list[Any] = vars(self)["_waiting"]
        return waiting

    def _replace(self, /, **changes: Any) -> "Queue":
        """A named tuple's own would take the number of items for that of the fields."""
        return Queue(**(self._asdict() | changes))

    def push(self, item: Any) -> None:
        self.waiting.append(self.items.dtype.type(item) if isinstance(self.items, np.ndarray) else item)

    def reserve(self, items: int) -> None:
        """Makes room for so many more. As plain Python, there is always room."""

    def __len__(self) -> int:
        return len(vars(self).get("_waiting", self.items))

    def _replace_waiting(self, items: Any) -> None:
        left = items.numpy() if hasattr(items, "numpy") and not hasattr(items, "cpu") else items
        vars(self)["_waiting"] = list(left) if isinstance(self.items, np.ndarray) else left.tolist()

    def _now(self) -> Any:
        """The waiting items, as a parameter takes them."""
        if "_waiting" not in vars(self):
            return self.items
        return np.array(self.waiting, self.items.dtype) if isinstance(self.items, np.ndarray) else self.waiting


def push(queue: Queue, item: Any) -> None:
    queue.push(item)


def parallel(*axes: Any) -> Iterator[Any]:
    """The indices of a loop whose iterations may run in any order: a count or a range for each axis, or a shape.

    Of a Queue, it takes the items that wait. Those that the loop pushes wait for the next.
    """
    if len(axes) == 1 and isinstance(axes[0], Queue):
        taken = axes[0].waiting.copy()
        axes[0].waiting.clear()
        return iter(taken)
    is_shape = len(axes) == 1 and isinstance(axes[0], tuple)
    try:
        ranges = [axis if isinstance(axis, range) else range(axis) for axis in (axes[0] if is_shape else axes)]
    except TypeError as cause:
        raise ArgumentError(f"`gyre.parallel` cannot count so: {cause}", "give it integers or ranges") from None
    return iter(ranges[0]) if len(ranges) == 1 and not is_shape else itertools.product(*ranges)


def _replace(array: Any, index: Any, change: Any) -> Any:
    old = array[index]
    array[index] = change(old)
    return old


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    """Each atomic converts the value to the array's dtype, changes the element in one step, and gives what it was."""
    return _replace(array, index, lambda old: old + array.dtype.type(value))


def atomic_min(array: Any, index: Any, value: Any) -> Any:
    return _replace(array, index, lambda old: np.fmin(old, array.dtype.type(value)))


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    return _replace(array, index, lambda old: np.fmax(old, array.dtype.type(value)))


def atomic_exchange(array: Any, index: Any, value: Any) -> Any:
    return _replace(array, index, lambda _: array.dtype.type(value))


def atomic_cas(array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Stores the value if the element has the bits of `expected`."""
    wanted = array.dtype.type(expected).tobytes()
    return _replace(array, index, lambda old: array.dtype.type(value) if old.tobytes() == wanted else old)
