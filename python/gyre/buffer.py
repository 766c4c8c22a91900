"""Memory that stays on a device."""

import math
import operator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from gyre import _arrays, _native
from gyre._dtypes import DType, array_of, bytes_of, element_of, scalar_name
from gyre.errors import ArgumentError

if TYPE_CHECKING:
    from gyre.device import Device


class Buffer:
    """A range of a device's memory, from Device.upload, zeros or wrap, or a result.

    Transfers block, and keep their order with runs. Other libraries take it with their `from_dlpack`. It is flat,
    unless it comes from `reshape` or is a result with a shape.
    """

    __slots__ = ("_extents", "_is_shaped", "_loan", "_native", "_owner", "_tensors", "device", "dtype")

    def __init__(self, native: _native.Buffer, device: "Device", dtype: DType, owner: object = None) -> None:
        self._native = native
        # So that one of Python's threads, and none of Gyre's, is the last to let go of wrapped memory.
        self._owner = owner
        # The PyTorch tensor that it wraps, if any, which must be told of writes.
        self._tensors: tuple[Any, ...] = ()
        # What a parameter with a shape sees. A flat buffer may remember those of the array that it was made from.
        self._extents: tuple[int, ...] = (native.size(),)
        self._is_shaped = False
        self.device = device
        self.dtype = dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<gyre.Buffer of {' x '.join(map(str, self.shape))} {self.dtype} on {self.device.name}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """In elements of its dtype."""
        return self._extents if self._is_shaped else (self._native.size(),)

    def reshape(self, *shape: Any) -> "Buffer":
        """A view of the same memory, row by row. One extent may be -1, for what the others leave."""
        given = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        size = self._native.size()
        try:
            extents = [operator.index(extent) for extent in given]
        except TypeError:
            extents = []
        if extents.count(-1) == 1 and 0 not in extents:
            extents[extents.index(-1)] = size // -math.prod(extents)
        if not extents or not all(0 <= extent < 2**63 for extent in extents) or math.prod(extents) != size:
            raise ArgumentError(
                f"a buffer of {size} elements cannot take the shape {tuple(given)}",
                "give whole extents whose product is that number",
            )
        return self._view(self._native, tuple(extents))

    def _view(self, native: _native.Buffer, extents: tuple[int, ...] | None) -> "Buffer":
        view = Buffer(native, self.device, self.dtype, self._owner)
        view._tensors = self._tensors
        if extents is not None:
            view._extents, view._is_shaped = extents, True
        return view

    @property
    def _with_shape(self) -> _native.Argument:
        return self._native.shaped(element_of(self.dtype.base), (*self._extents, *self.dtype.shape))

    @property
    def address(self) -> int:
        return self._native.address()

    def __getitem__(self, part: slice) -> "Buffer":
        """A view of the same memory, along the first axis."""
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise ArgumentError(
                f"a Buffer cannot be indexed by {part!r}", "take a slice with no step, or index its .numpy()"
            )
        chosen = range(len(self))[part]
        row = self.shape[1:]
        native = self._native.view(chosen.start * math.prod(row), len(chosen) * math.prod(row))
        return self._view(native, (len(chosen), *row) if self._is_shaped else None)

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host."""
        host = np.empty(self.shape, self.dtype)
        self._native.read(_arrays.from_host(host, self.dtype, "the copy", is_written=True))
        return host

    def write(self, values: Any) -> None:
        """Replaces the content with that of a host array, a list or another Buffer, of the same length.

        A buffer with a shape takes values of that shape, or flat ones.
        """
        if isinstance(values, Buffer):
            self._require_shape(values.shape)
        source = values._native if isinstance(values, Buffer) else self._whole_from(values)
        _arrays.note_writes(self._tensors)
        if isinstance(source, _native.Buffer):
            self._native.copy_from(source)
        else:
            self._native.write(source)

    def fill(self, value: Any) -> None:
        pattern = bytes_of(value, self.dtype, "the buffer")
        _arrays.note_writes(self._tensors)
        self._native.fill(pattern)

    def _whole_from(self, values: Any) -> _native.Array:
        if self._is_shaped and isinstance(values, list | tuple):
            try:
                values = _arrays.of_nested_lists(values, self.dtype, "the buffer", len(self.shape))
            except ArgumentError:
                if len(values) != self._native.size():
                    raise
                values = array_of(values, self.dtype, "the buffer")
        source = _arrays.from_host(values, self.dtype, "the buffer", is_written=False)
        if self._is_shaped:
            self._require_shape(np.shape(values)[: np.ndim(values) - len(self.dtype.shape)])
        if source.count != self._native.size():
            raise ArgumentError(
                f"cannot write {source.count} elements to a buffer of {self._native.size()}", "write to a slice of it"
            )
        return source

    def _require_shape(self, given: tuple[int, ...]) -> None:
        if self._is_shaped and len(given) > 1 and given != self.shape:
            raise ArgumentError(
                f"cannot write an array of shape {given} to a buffer of shape {self.shape}", "reshape one of them"
            )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ArgumentError(
                "a Buffer becomes a NumPy array by a copy", "allow one, or use numpy.from_dlpack on the CPU device"
            )
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self.device._session.gpu
        return (_arrays.CUDA, gpu) if gpu >= 0 else (_arrays.CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> object:
        """Waits for the runs that use the buffer, so its content is ready on every stream.

        It is shared, unless `copy` is true or `dl_device` is another.
        """
        scalar = scalar_name(self.dtype.base)
        if not scalar:
            raise BufferError("DLPack has no structs; use .numpy()")
        kind, number = self.__dlpack_device__() if dl_device is None else dl_device
        moves = (kind, number) != self.__dlpack_device__()
        if kind not in (_arrays.CPU, _arrays.CUDA) or (moves and copy is False):
            raise BufferError(
                f"a Buffer on {self.device.name} gets to another device by a copy, and only to the CPU or a GPU"
            )
        lent = self.device._copy_to("cpu" if kind == _arrays.CPU else f"cuda:{number}", self) if copy or moves else self
        lent._native.settle()
        is_versioned = max_version is not None and max_version[0] >= 1
        shape = (*self.shape, *self.dtype.shape)
        return lent.device._session.lend(lent._native, scalar, shape, is_versioned, lent is not self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Waits as `__dlpack__` does. A buffer of the CPU device lacks it, and so does one of structs or bf16."""
        if not self.device.is_gpu or self.dtype.base.kind == "V":
            raise AttributeError("only a buffer of NumPy's own numbers on a GPU has the CUDA Array Interface")
        # The other library holds only this object. The loan keeps the memory from reuse until its kernels have ended.
        self._loan = self.__dlpack__()
        shape = (*self.shape, *self.dtype.shape)
        data = (0 if 0 in shape else self.address, False)
        return {
            "version": 3,
            "shape": shape,
            "typestr": self.dtype.base.str,
            "data": data,
            "strides": None,
            "stream": None,
        }

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Buffer cannot leave its process; pickle its .numpy()")


class _Memory:
    """A buffer of the CPU device, as NumPy takes it with no copy."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        size = math.prod(buffer.shape) * buffer.dtype.itemsize
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (buffer.address, False)}


def as_result(buffer: Buffer, library: str, is_resident: bool) -> Any:
    """An array of the arguments' library, on the device if they were."""
    is_shareable = library != "" and scalar_name(buffer.dtype.base) != ""
    if is_resident:
        return _arrays.to_library(library, buffer) if is_shareable else buffer
    if is_shareable:
        return _arrays.to_library(library, buffer.device._copy_to("cpu", buffer) if buffer.device.is_gpu else buffer)
    if buffer.device.is_gpu or 0 in buffer.shape:
        return buffer.numpy()
    return np.asarray(_Memory(buffer)).view(buffer.dtype.base).reshape(*buffer.shape, *buffer.dtype.shape)
