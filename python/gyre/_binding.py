"""Turning a call's arguments into the native module's, and its results back."""

import functools
import weakref
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gyre import _arrays, _native, graph
from gyre._allocators import LIBRARIES, Allocator
from gyre._dtypes import MOST_REMEMBERED, bytes_of, dtype_of, element_of, scalar_name, value_of
from gyre._options import as_count, as_text
from gyre._plain import Queue
from gyre.buffer import Buffer, as_result
from gyre.device import Device, chosen_device
from gyre.errors import ArgumentError

if TYPE_CHECKING:
    from gyre._native import Parameter

Values = tuple[list[Any], tuple[str, ...]]


class Needs:
    """Where a run's arguments are, which decides where it runs and what its results are."""

    __slots__ = ("arguments", "device", "is_resident", "library", "streams", "written")

    def __init__(self, device: Device | str | None) -> None:
        self.device = device
        self.is_resident = False
        self.library = ""
        self.streams: tuple[int, ...] = ()
        self.written: list[Any] = []
        """The PyTorch tensors that the run may change."""
        self.arguments: list[tuple[Any, ...]] = []
        """Those of each item, if a decorated function gives one of them back."""

    def chosen_device(self) -> Device:
        return chosen_device(self.device)


class Slot:
    """A parameter or a result."""

    def __init__(self, parameter: "Parameter", entry: str) -> None:
        self.name, spelled, role, layout, self.rank = parameter
        self.dtype = dtype_of(layout)
        self.is_value = role == "value"
        self.is_written = role == "mut"
        self.is_queue = role == "queue"
        self.is_scalar = scalar_name(self.dtype) != ""
        self.what = f"`{self.name}: {spelled}` of `{entry}`"
        scalar = "" if self.is_value else scalar_name(self.dtype.base)
        self.signed_name = "i" + scalar[1:] if scalar in ("u16", "u32", "u64") else ""
        """Nothing, unless it is an array of such integers."""

    def argument(self, value: Any, needs: Needs) -> Any:
        kind = type(value)
        if self.is_value:
            if self.is_scalar and (kind is float or (kind is int and value.bit_length() <= 64)):
                return value
            return element_of(self.dtype), bytes_of(value, self.dtype, self.what)
        if kind is Buffer:
            has_axes = self.rank or value._is_shaped or len(value._extents) > 1
            if value.dtype.base != self.dtype.base if has_axes else value.dtype != self.dtype:
                raise ArgumentError(
                    f"{self.what} was given a buffer of {value.dtype}", f"make it with the dtype {self.dtype}"
                )
            needs.device = needs.device or value.device
            needs.is_resident = True
            if self.is_written:
                needs.written += value._tensors
            return value._with_shape if self.rank or value.dtype != self.dtype else value._native
        if kind is Queue:
            return [self.argument(value._now(), needs), as_count(value.capacity, f"the capacity of {self.what}")]
        if not _arrays.is_shared(value):
            return _arrays.from_host(value, self.dtype, self.what, self.is_written, self.rank)
        library = _arrays.library_of(value)
        gpu = needs.chosen_device()._session.gpu if _arrays.speaks_only_interface(value) else -1
        taken = _arrays.from_dlpack(value, library, self.dtype, self.what, self.is_written, self.rank, gpu)
        if self.is_written and library == "torch":
            needs.written.append(value)
        stream = taken.stream
        if stream:
            needs.device = needs.device or f"cuda:{taken.gpu}"
            if not needs.streams:
                needs.library = library
            if stream not in needs.streams:
                needs.streams += (stream,)
            needs.is_resident = True
        elif not needs.is_resident:
            needs.library = needs.library or library
        return taken

    def has_shortcut(self, value: Any, argument: Any) -> bool:
        """Whether the native module can make such an argument of such a value by itself."""
        kind = type(value)
        is_known = hasattr(kind, "__dlpack_c_exchange_api__") or _arrays.library_of(value) == "cupy"
        is_exchanged = is_known and getattr(argument, "stream", 0) != 0
        return self.is_scalar and (kind in (bool, int, float, Buffer) or isinstance(value, np.generic) or is_exchanged)

    def result(self, results: _native.Results, device: Device, needs: Needs, allocator: Allocator | None) -> Any:
        if self.is_value:
            return value_of(results.value(self.name, element_of(self.dtype)), self.dtype)
        native = results.buffer(self.name)
        if allocator and (own := allocator.result(native.address(), tuple(results.shape(self.name)))) is not None:
            return own
        buffer = Buffer(native, device, self.dtype)
        if self.rank:
            buffer = buffer.reshape(results.shape(self.name))
        return as_result(buffer, needs.library, needs.is_resident)


class Compiled(NamedTuple):
    prepared: _native.Prepared
    needs_host: bool
    """Whether the host may have to queue more while it runs, as for a loop."""


class Signature:
    """An entry with all its generic arguments known."""

    def __init__(self, native: _native.Entry, name: str) -> None:
        self.native = native
        self.name = name
        self.parameters = [Slot(parameter, name) for parameter in native.parameters()]
        self.by_name = {slot.name: slot for slot in self.parameters}
        self.results = [Slot(result, name) for result in native.results()]
        self.has_unsigned_results = any(slot.signed_name for slot in self.results)
        self.allows_shortcut = True
        self.has_exact_ranks = False
        self.gives_arguments = False
        """Whether what a call gives depends on the very objects that it was passed."""
        arrays = [slot for slot in self.results if not slot.is_value]
        self._takes_allocator = bool(arrays) and all(slot.is_scalar for slot in arrays)
        self._compiled: weakref.WeakKeyDictionary[Device, Compiled] = weakref.WeakKeyDictionary()

    def on(self, device: Device) -> Compiled:
        compiled = self._compiled.get(device)
        if compiled is None:
            prepared = device._session.prepare(self.native)
            compiled = self._compiled[device] = Compiled(prepared, device.is_gpu and self.native.has_loops())
        return compiled

    def arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], needs: Needs) -> Values:
        """What has no parameter becomes a 0, for the library to refuse in its own words."""
        if graph.is_passed(self.by_name, args, kwargs):
            args, kwargs = (), graph.spread_over(self.by_name, args, kwargs)
        values = [slot.argument(value, needs) for slot, value in zip(self.parameters, args, strict=False)]
        values += [0] * (len(args) - len(values))
        for name, value in kwargs.items():
            slot = self.by_name.get(as_text(name, "an argument's name"))
            values.append(slot.argument(value, needs) if slot else 0)
        return values, tuple(kwargs)

    def readers(self) -> list[Callable[[], Any]]:
        """The code is right for as long as each of these gives the same object."""
        return []

    def allocating_library(self, needs: Needs) -> str:
        """The one whose allocator the results' memory comes from, if any."""
        return needs.library if self._takes_allocator and needs.streams and needs.library in LIBRARIES else ""

    def given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """What a call passes for each parameter, or None."""
        return (*args, *(kwargs.get(slot.name) for slot in self.parameters[len(args) :]))

    def outcome(self, values: list[Any], needs: Needs, item: int = 0) -> Any:
        """What a call gives, of the value of each result."""
        return self.arranged(values, ())

    def arranged(self, values: Sequence[Any], given: tuple[Any, ...]) -> Any:
        """Puts the results together as they are."""
        if not values:
            return None
        return values[0] if len(values) == 1 else named_results(tuple(slot.name for slot in self.results), values)


@functools.lru_cache(MOST_REMEMBERED)
def _results_type(names: tuple[str, ...]) -> Any:
    """A result's name hides a tuple's method, such as `count`. So this class must never gain public names."""
    fields = namedtuple("Results", names, rename=True)  # type: ignore[misc]
    return type("Results", (fields,), {"__reduce__": lambda self: (named_results, (names, list(self)))})


def named_results(names: tuple[str, ...], values: Sequence[Any]) -> Any:
    return _results_type(names)(*values)
