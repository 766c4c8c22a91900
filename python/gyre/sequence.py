"""Steps that run in order with one wait."""

from typing import Any, NamedTuple

from gyre import _arrays, _native
from gyre._binding import Needs
from gyre._dtypes import bytes_of
from gyre._options import as_count, refuse
from gyre.buffer import Buffer
from gyre.device import Device, as_device
from gyre.errors import ArgumentError
from gyre.program import Entry
from gyre.run import Route, Run, Settings


class LoopOutcome(NamedTuple):
    iterations: int
    reached_limit: bool


class _SequenceRoute(Route):
    def __init__(self, device: Device) -> None:
        self.device = device

    def collect(self, results: _native.Results, allocator: object) -> list[LoopOutcome]:
        return [LoopOutcome(*loop) for loop in results.loops()]


class Sequence:
    """Fills, writes, steps, loops and reads, each added by a method that returns the sequence.

    It holds the arrays that it is given, and uses them as they are whenever it runs.
    """

    def __init__(self, device: Device | str | None = None) -> None:
        self._native = _native.Sequence()
        self._needs = Needs(as_device(device))
        self._borrowed: list[object] = []

    def fill(self, buffer: Buffer, value: Any) -> "Sequence":
        self._native.fill(self._use(buffer), bytes_of(value, buffer.dtype, "the buffer"))
        self._needs.written += buffer._tensors
        return self

    def write(self, buffer: Buffer, values: Any) -> "Sequence":
        """From a host array of the buffer's length."""
        native = self._use(buffer)
        self._borrowed.append(source := buffer._whole_from(values))
        self._native.write(native, source)
        self._needs.written += buffer._tensors
        return self

    def read(self, buffer: Buffer, out: Any) -> "Sequence":
        """Into a NumPy array of the buffer's length."""
        native = self._use(buffer)
        self._borrowed.append(into := _arrays.from_host(out, buffer.dtype, "`out`", is_written=True))
        self._native.read(native, into)
        return self

    def step(self, entry: Entry, /, *args: Any, **kwargs: Any) -> "Sequence":
        """The entry must have no results: steps pass their data on in `mut` buffers."""
        if not isinstance(entry, Entry):
            refuse(entry, "a step's entry", "give a module's kernel or pipeline, and then its arguments")
        signature = entry._signature(args, kwargs)
        self._needs.device = self._needs.device or entry._device
        values, names = signature.arguments(args, kwargs, self._needs)
        # Two wraps of one array are not known to be the same memory, so steps would not be ordered by it.
        if self._needs.streams:
            self._needs.streams = ()
            raise ArgumentError("a step was given another library's GPU array", "make a buffer of it with Device.wrap")
        self._borrowed.append((args, kwargs, values))
        self._native.step(self._needs.chosen_device()._session, signature.native, values, names)
        return self

    def repeat(self, times: int, body: "Sequence") -> "Sequence":
        self._native.repeat(as_count(times, "the number of rounds"), self._include(body))
        return self

    def repeat_until(self, cell: Buffer, limit: int, body: "Sequence", *, zero: bool = False) -> "Sequence":
        """Stops, on the device, after a round that leaves the one element of `cell` not zero; with `zero`, zero."""
        self._native.repeat_until(self._use(cell), bool(zero), as_count(limit, "the limit"), self._include(body))
        return self

    def run(self, *, timeout: float | None = None, stream: Any = None) -> list[LoopOutcome]:
        """Starts after the work now in `stream`, waits, and says how each repeat_until ended."""
        return self.submit(timeout=timeout, stream=stream).result()

    def submit(self, *, timeout: float | None = None, stream: Any = None) -> Run[list[LoopOutcome]]:
        """Starts after the work now in `stream`, for which it waits."""
        device = self._needs.chosen_device()
        settings = Settings(timeout)
        with settings.limit():
            options = settings.after(device, () if stream is None else (_arrays.stream_handle(stream),))
            native = device._session.submit_sequence(self._native, options)
        _arrays.note_writes(self._needs.written)
        return Run(device._session.keep(native, list(self._borrowed)), _SequenceRoute(device))

    def _use(self, buffer: Buffer) -> _native.Buffer:
        if not isinstance(buffer, Buffer):
            raise ArgumentError(
                f"a sequence was given a {type(buffer).__name__} for a buffer",
                "make one with Device.upload, zeros or wrap",
            )
        self._needs.device = self._needs.device or buffer.device
        self._borrowed.append(buffer)
        return buffer._native

    def _include(self, body: "Sequence") -> _native.Sequence:
        if not isinstance(body, Sequence):
            refuse(body, "a loop's body", "give a gyre.Sequence")
        self._needs.device = self._needs.device or body._needs.device
        self._needs.written += body._needs.written
        self._borrowed.append(list(body._borrowed))
        return body._native
