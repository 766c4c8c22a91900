"""A GPU or the CPU."""

import atexit
import collections
import contextlib
import json
import logging
import os
import threading
from typing import Any, NoReturn

import numpy as np

from gyre import _arrays, _native
from gyre._dtypes import as_dtype, dtype_of, element_of
from gyre._options import as_count, as_path, as_text, refuse
from gyre.buffer import Buffer
from gyre.errors import ArgumentError

_NAMES = 'name it as in "cpu" or "cuda:0"'


class Device:
    """A device with its own memory pools and caches, which threads may share.

    `name` is "auto" (the first GPU if there is one), "cpu", "cuda" or "cuda:N". `budget` is the most memory to take,
    in bytes. An empty `cache_folder` turns the disk cache off. `loops` forces "persistent", "graph" or "host", and
    `check_races` makes a data race a Fault, on the CPU. A GPU run of about `fit_from` operations or more gets code that
    is fitted to its arguments. `tier` forces a GPU to "interpret" kernels, or to "compile" them before their first run.
    """

    def __init__(
        self,
        name: str = "auto",
        *,
        budget: int = 0,
        cache_folder: str | os.PathLike[str] | None = None,
        threads: int = 0,
        loops: str = "auto",
        check_races: bool = False,
        fit_from: int = 1 << 24,
        tier: str = "auto",
    ) -> None:
        folder = None if cache_folder is None else as_path(cache_folder, "the cache folder")
        budget, threads = as_count(budget, "the budget"), as_count(threads, "the number of threads", 32)
        name, loops = as_text(name, "the device", _NAMES), as_text(loops, "the loop strategy")
        fit_from, tier = as_count(fit_from, "`fit_from`"), as_text(tier, "the tier")
        self._session = _native.Session(name, budget, folder, threads, loops, bool(check_races), fit_from, tier)
        self._has_recorded = False
        self._unheard: collections.deque[_native.Run] = collections.deque()
        """Runs whose results are already in use, so that whoever looks next must hear of their faults."""
        self.name = self._session.name
        self.description = self._session.description
        self.is_gpu = self._session.gpu >= 0

    def __repr__(self) -> str:
        return f"<gyre.Device {self.name}: {self.description}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot leave its process; open one there")

    def zeros(self, count: int, dtype: Any) -> Buffer:
        dtype = as_dtype(dtype)
        return Buffer(self._session.allocate(element_of(dtype), as_count(count, "a buffer's length")), self, dtype)

    def upload(self, values: Any, dtype: Any = None) -> Buffer:
        """A copy of a NumPy array, bytes or a list."""
        dtype = as_dtype(dtype) if dtype is not None else _arrays.own_dtype(values)
        if _arrays.library_of(values) or _arrays.speaks_only_interface(values):
            raise ArgumentError(
                f"cannot upload a {type(values).__name__}", "pass a NumPy array, or share this one with wrap()"
            )
        element_of(dtype)
        source = _arrays.from_host(values, dtype, "the buffer", is_written=False)
        buffer = Buffer(self._session.upload(source), self, dtype)
        if isinstance(values, np.ndarray | memoryview) and values.shape and values.ndim > len(dtype.shape):
            buffer._extents = values.shape[: values.ndim - len(dtype.shape)]
        return buffer

    def wrap(self, array: Any) -> Buffer:
        """Another library's array on this device, with no copy.

        What that library queues on it later is not ordered with Gyre's runs, unless they are given its stream.
        """
        if not hasattr(array, "__dlpack__") and not hasattr(array, "__cuda_array_interface__"):
            raise ArgumentError(
                f"cannot wrap a {type(array).__name__}",
                "pass an array that supports DLPack or the CUDA Array Interface",
            )
        library = _arrays.library_of(array)
        taken = _arrays.from_dlpack(array, library, None, "a wrapped buffer", is_written=True, gpu=self._session.gpu)
        native = self._session.wrap(taken)
        if taken.stream:
            self._session.await_stream(taken.stream)
        buffer = Buffer(native, self, dtype_of(taken.scalar), taken)
        buffer._extents = tuple(taken.shape) or (1,)
        buffer._tensors = (array,) if library == "torch" else ()
        return buffer

    def synchronize(self) -> None:
        """Waits for all submitted runs. The error of one that was not kept goes to standard error.

        It raises the fault of a PyTorch operator. If calls have been captured into graphs, it waits for the whole GPU,
        and raises the fault of any replay.
        """
        for run in reversed(self._session.unfinished()):
            self._session.wait(run, None)
        self._raise_unheard()
        if self._has_recorded:
            self._session.await_all()

    def _raise_unheard(self) -> None:
        with contextlib.suppress(IndexError):  # None is left.
            while self._session.wait(run := self._unheard.popleft(), 0):
                run.results()
            self._unheard.appendleft(run)

    def warm(self) -> bool:
        """Compiles a GPU's interpreter now, unless it is cached. Says whether the cache folder then has it."""
        return self._session.warm()

    def trim(self) -> None:
        """Gives idle memory back to the system."""
        _native.forget_ended_runs()
        self._session.trim()

    def counters(self) -> dict[str, int]:
        counters: dict[str, int] = json.loads(self._session.counters())
        return counters

    def prometheus(self) -> str:
        """The counters in the Prometheus text format."""
        return self._session.prometheus()

    def reset_counters(self) -> None:
        self._session.reset_counters()

    def _copy_to(self, name: str, buffer: Buffer) -> Buffer:
        """Of one of this device's buffers, on the device of that name."""
        if name != self.name:
            return named_device(name).upload(buffer.numpy(), buffer.dtype).reshape(buffer.shape)
        copy = self.zeros(buffer._native.size(), buffer.dtype).reshape(buffer.shape)
        copy.write(buffer)
        return copy


def as_device(value: Any) -> Device | str | None:
    if not isinstance(value, Device | str | None):
        refuse(value, "the device", f"give a gyre.Device, or {_NAMES}")
    return value


_named: dict[str, Device] = {}
_naming = threading.Lock()


def named_device(name: str) -> Device:
    """The process's own device of that name, which is opened at its first use."""
    if name in _named:
        return _named[name]
    with _naming:
        if name not in _named:
            device = Device(name)
            if why := device._session.why_not_gpu:
                logging.getLogger("gyre").warning("gyre: running on the CPU: %s", why)
            _named[name] = _named.setdefault(device.name, device)
    return _named[name]


def default_device() -> Device:
    """The one that GYRE_DEVICE names, else the first GPU if there is one."""
    return named_device(os.environ.get("GYRE_DEVICE") or "auto")


def chosen_device(device: Device | str | None) -> Device:
    if isinstance(device, Device):
        return device
    return named_device(device) if device else default_device()


def portable_device(device: Device | str | None) -> str | None:
    """For a pickle. A name travels. An open device stays behind, and the other process uses its default."""
    return device if isinstance(device, str) else None


def on_host_or_wrapped(value: Any, device: Device) -> Any:
    """Another library's array as a NumPy array, or as a Buffer if it is on a GPU. All else stays as it is."""
    if isinstance(value, Buffer) or not _arrays.is_shared(value):
        return value
    is_on_host = not _arrays.speaks_only_interface(value) and value.__dlpack_device__()[0] == _arrays.CPU
    return np.from_dlpack(value) if is_on_host else device.wrap(value)


def gpu_count() -> int:
    """Raises DeviceError, which says what is missing, in place of giving 0."""
    return _native.gpu_count()


def _begin_child() -> None:
    global _naming
    _naming = threading.Lock()
    _named.clear()
    _native.forget_runs()


atexit.register(_native.stop_runs)
os.register_at_fork(after_in_child=_begin_child)
