"""What the calls of an entry with like arguments share."""

from typing import Any

from gyre import _native, _unsigned
from gyre._allocators import Allocator
from gyre._binding import Needs, Signature
from gyre.device import Device
from gyre.run import Route


class CallRoute(Route):
    __slots__ = ("_allocating_library", "_is_signed", "must_wait", "needs", "shortcut", "signature")
    shortcut: _native.Shortcut
    must_wait: bool
    """Even in `submit`, which therefore cannot take the shortcut."""

    def __init__(self, signature: Signature, device: Device, needs: Needs, is_signed: bool) -> None:
        self.signature = signature
        self.device = device
        self.needs = needs
        self._is_signed = is_signed
        self._allocating_library = signature.allocating_library(needs)

    def new_allocator(self) -> Allocator | None:
        return Allocator(self._allocating_library, self.device._session.gpu) if self._allocating_library else None

    def collect(self, results: _native.Results, allocator: Allocator | None, item: int = 0) -> Any:
        return self.signature.outcome(self.values(results, allocator), self.needs, item)

    def values(self, results: _native.Results, allocator: Allocator | None) -> list[Any]:
        """One for each of the entry's results."""
        slots = self.signature.results
        return self._for_caller([slot.result(results, self.device, self.needs, allocator) for slot in slots])

    def planned_values(self, run: _native.Run, allocator: Allocator | None) -> list[Any] | None:
        """The arrays that a run in the caller's stream will fill, or None if it must be waited for."""
        if not self.signature.results:
            return [] if self.needs.streams else None
        if allocator is None or (planned := run.planned()) is None:
            return None
        arrays = [allocator.result(address, tuple(shape)) for address, shape in planned]
        return None if any(array is None for array in arrays) else self._for_caller(arrays)

    def _for_caller(self, values: list[Any]) -> list[Any]:
        if not self.signature.has_unsigned_results or not (self._is_signed or self.needs.library == "torch"):
            return values
        pairs = zip(values, self.signature.results, strict=True)
        return [_unsigned.for_caller(value, slot, self._is_signed) for value, slot in pairs]
