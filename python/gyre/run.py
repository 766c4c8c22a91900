"""Work that has been submitted."""

import abc
import contextlib
import functools
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gyre import _native
from gyre._allocators import Allocator
from gyre._options import as_count, as_seconds
from gyre.device import Device
from gyre.errors import ArgumentError

T = TypeVar("T")
_NO_LIMIT = contextlib.nullcontext()


@dataclass(frozen=True)
class Settings:
    timeout: float | None = None
    iteration_limit: int | None = None
    timed: bool = False
    stream: int = 0
    signed: bool = False

    def __post_init__(self) -> None:
        as_seconds(self.timeout)
        if self.iteration_limit is not None:
            as_count(self.iteration_limit, "the iteration limit")

    @functools.cached_property
    def unordered(self) -> _native.Options:
        return _native.Options(self.timeout, self.iteration_limit, self.timed, 0)

    def limit(self) -> contextlib.AbstractContextManager[None]:
        """Within it, the waits that come before a run is queued count toward the run's time-out."""
        return _NO_LIMIT if self.timeout is None else _native.TimeLimit(float(self.timeout))

    def after(self, device: Device, streams: tuple[int, ...]) -> _native.Options:
        """For a run that the host waits for, which need not hold the caller's streams back."""
        for stream in (*streams, self.stream) if self.stream else streams:
            device._session.await_stream(stream)
        return self.unordered

    def within(self, device: Device, streams: tuple[int, ...]) -> _native.Options:
        """For a run that takes its turn in the caller's stream."""
        own = self.stream or (streams[0] if streams else 0)
        if not own:
            return self.unordered
        for stream in streams:
            if stream != own:
                device._session.await_stream(stream)
        return self.in_stream(own)

    def in_stream(self, stream: int) -> _native.Options:
        return _native.Options(self.timeout, self.iteration_limit, self.timed, stream)


class Route(abc.ABC):
    """Where a run goes and how its results are made."""

    __slots__ = ("device",)
    device: Device

    @abc.abstractmethod
    def collect(self, results: _native.Results, allocator: Allocator | None) -> Any: ...


class Run(Generic[T]):
    """A run that goes on whether or not this is kept. Its arguments must not be changed until it has ended."""

    __slots__ = ("_allocator", "_collected", "_native", "_route")
    _collected: T

    def __init__(self, native: _native.Run, route: Route, allocator: Allocator | None = None) -> None:
        self._native = native
        self._allocator = allocator
        self._route = route

    def result(self) -> T:
        """Waits, and gives what the call would have, or raises its error. Ctrl-C cancels the run."""
        if not hasattr(self, "_collected"):
            self.wait()
            self._collected = self._route.collect(self._native.results(), self._allocator)
        return self._collected

    def wait(self, timeout: float | None = None) -> bool:
        """Says whether the run has ended, after waiting at most this many seconds."""
        return self._route.device._session.wait(self._native, as_seconds(timeout))

    def done(self) -> bool:
        return self.wait(0)

    def cancel(self) -> None:
        """Ends the run soon, with Cancelled, unless it has already ended."""
        self._native.cancel()

    @property
    def rounds(self) -> int:
        """Progress: about how many rounds the pipeline's loops have run."""
        return self._native.rounds()

    @property
    def device_time(self) -> float:
        """In seconds, without transfers, for a run that was `timed`."""
        self.wait()
        return self._native.results().device_time()


class Recorded(Run[T]):
    """A call that was captured into a graph. Nothing has run, and each replay will write its results."""

    __slots__ = ("_results",)

    def __init__(self, results: _native.Results, route: Route, allocator: Allocator | None) -> None:
        self._results, self._route, self._allocator = results, route, allocator
        self._collected = route.collect(results, allocator)

    def wait(self, timeout: float | None = None) -> bool:
        return True

    def cancel(self) -> None:
        pass

    @property
    def rounds(self) -> int:
        return 0

    @property
    def device_time(self) -> float:
        raise ArgumentError("a captured call is not timed", "time the graph's replay")


class Probe:
    """Times the phases of compiling and running, and each step on a device, throughout a `with` block."""

    def __init__(self) -> None:
        self._native: _native.Probe | None = None
        self.table = ""
        """The count and total time of each phase, once the block has ended."""
        self.trace = ""
        """Trace Event JSON, which Perfetto opens."""

    def __enter__(self) -> "Probe":
        self._native = _native.Probe()
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._native is not None:
            self.table, self.trace = self._native.table(), self._native.trace()
        self._native = None
