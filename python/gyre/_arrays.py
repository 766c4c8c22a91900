"""Taking other libraries' arrays in, checked and with no copy."""

import array
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gyre import _foreign, _native, _remedies
from gyre._dtypes import MOST_REMEMBERED, DType, array_of, dtype_of, element_of, is_masked, scalar_name
from gyre.errors import ArgumentError

# DLPack's numbers for host memory, CUDA's memory and its managed memory, and for the default stream.
CPU, CUDA, CUDA_MANAGED = 1, 2, 13
DEFAULT_STREAM = 1

_LISTS = (list, tuple, range)
BYTES_LIKE = (bytes, bytearray, memoryview, array.array)
# Their arrays never change, and other objects share their memory, but they do not say so in DLPack.
_UNCHANGING = frozenset(("jax", "jaxlib", "pyarrow", "tensorflow"))


def library_of(value: object) -> str:
    return _library_of_type(type(value))  # type: ignore[arg-type]


@functools.lru_cache(MOST_REMEMBERED)
def packages_of(kind: type) -> tuple[str, ...]:
    """Base classes count, since a subclass may be the caller's own."""
    return tuple(base.__module__.partition(".")[0] for base in kind.__mro__)


@functools.lru_cache(MOST_REMEMBERED)
def _library_of_type(kind: type) -> str:
    for name in packages_of(kind):
        if name in ("torch", "cupy", "jax", "jaxlib"):
            return name.removesuffix("lib")
    return ""


def is_column(value: object) -> bool:
    """Whether it is of pandas or Arrow."""
    return _foreign.is_column(packages_of(type(value)), value)  # type: ignore[arg-type]


def is_shared(value: object) -> bool:
    """Whether it is taken by DLPack or by the CUDA Array Interface."""
    if isinstance(value, np.ndarray) or is_column(value):
        return False
    return (
        hasattr(type(value), "__dlpack__") or hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    )


def is_array(value: object) -> bool:
    return isinstance(value, (np.ndarray, *BYTES_LIKE)) or (
        not isinstance(value, type) and (is_column(value) or is_shared(value))
    )


def layout_of(value: Any, what: str) -> tuple[Any, int, bool]:
    """An array's dtype and number of axes, and whether it is known to be contiguous."""
    if is_column(value):
        value = _foreign.column_as_numpy(value, what)
    elif isinstance(value, BYTES_LIKE):
        value = np.asarray(memoryview(value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous
    library = library_of(value)
    if library == "torch":
        return value.dtype, value.ndim, value.layout == sys.modules[library].strided and value.is_contiguous()
    taken = from_dlpack(value, library, None, what, is_written=False, rank=1, gpu=0)
    return dtype_of(taken.scalar), len(taken.shape), taken.is_contiguous


def own_dtype(value: Any) -> Any:
    if isinstance(value, BYTES_LIKE):
        return np.asarray(memoryview(value)).dtype
    if is_column(value):
        return _foreign.column_as_numpy(value, "a parameter").dtype
    if not hasattr(value, "dtype") and is_shared(value):
        return layout_of(value, "a parameter")[0]
    if hasattr(value, "dtype"):
        return value.dtype
    is_list = isinstance(value, _LISTS) and len(value) > 0
    # Whether nested lists are even is for their parameter to say.
    while is_list and value and isinstance(value[0], _LISTS):
        value = [item for row in value for item in (row if _is_row(row) else [row])]
    try:
        dtype = np.asarray(value).dtype
    except ValueError:
        return np.dtype(object)
    # NumPy makes floats of whole numbers that lie on both sides of 2^63, or of which only some are its own uint64.
    if is_list and value and dtype.kind in "fO" and all(_is_whole(item) for item in value):
        return np.dtype(np.uint64 if max(map(int, value)) >= 2**63 else np.int64)
    return dtype


def _is_row(item: Any) -> bool:
    return isinstance(item, _LISTS) or getattr(item, "ndim", 0) > 0


def _is_whole(item: Any) -> bool:
    return isinstance(item, int) or getattr(getattr(item, "dtype", None), "kind", "") in ("b", "i", "u")


def from_host(value: Any, dtype: DType, what: str, is_written: bool, rank: int = 0) -> _native.Array:
    """Of a NumPy array, bytes or a list. For a flat buffer, what is only read and is not contiguous is copied."""
    given = value
    if type(value) is not np.ndarray:
        value = _as_numpy(value, dtype, what, is_written, rank)
    if value.dtype != dtype.base:
        if isinstance(given, BYTES_LIKE) and value.dtype == np.uint8:
            raise ArgumentError(f"{what} was given bytes", _remedies.for_bytes(dtype.base))
        raise ArgumentError(f"{what} was given an array of {value.dtype}", _remedies.for_array(value, dtype.base))
    if dtype.shape:
        _require_rows(value.shape, dtype, what)
    flags = value.flags
    if is_written and not flags.writeable:
        raise ArgumentError(f"{what} is written, and was given a read-only array", "pass a .copy() of it")
    if not (flags.c_contiguous or (rank and _has_whole_elements(value, dtype))):
        if is_written:
            raise ArgumentError(
                f"{what} is written, and was given an array "
                + ("in which the scalars of an element are not neighbours" if rank else "that is not contiguous"),
                "pass a .copy() of it, and assign that back",
            )
        value = np.ascontiguousarray(value)
    if not rank:
        return _native.Array.of_host(value, element_of(dtype))
    strides = [stride // value.itemsize for stride in value.strides]
    return _native.Array.of_strided(
        value, value.ctypes.data, element_of(dtype.base), value.flags.writeable, value.shape, strides
    )


def _has_whole_elements(value: np.ndarray[Any, Any], dtype: DType) -> bool:
    """Whether each element of `dtype` is in one piece, and each stride is a whole number of the array's items."""
    first = value[(slice(1),) * (value.ndim - len(dtype.shape))]
    return first.flags.c_contiguous and all(stride % value.itemsize == 0 for stride in value.strides)


def _as_numpy(value: Any, dtype: DType, what: str, is_written: bool, rank: int) -> np.ndarray[Any, Any]:
    if isinstance(value, np.ndarray):
        _refuse_masks(value, what)
        return np.asarray(value)
    if isinstance(value, BYTES_LIKE):
        return np.asarray(memoryview(value))
    if is_column(value):
        if is_written:
            raise ArgumentError(
                f"{what} is written, and was given a read-only array: a {type(value).__name__}",
                "pass a NumPy copy of it, or make it a result",
            )
        return _foreign.column_as_numpy(value, what)
    if isinstance(value, _LISTS) and not is_written:
        return of_nested_lists(value, dtype, what, max(rank, 1))
    raise ArgumentError(f"{what} was given a {type(value).__name__}", _remedies.for_other_object(dtype.base))


def of_nested_lists(rows: Any, dtype: DType, what: str, rank: int) -> np.ndarray[Any, Any]:
    """`rank` is how deep they nest above the elements, which may be lists too."""
    shape = [len(rows)]
    for _ in range(rank - 1):
        lengths = {len(row) if _is_row(row) else -1 for row in rows} or {0}
        if len(lengths) != 1 or -1 in lengths:
            raise ArgumentError(f"{what} was given uneven or too few lists", f"nest lists of equal length {rank} deep")
        shape += lengths
        rows = [item for row in rows for item in row]
    return array_of(rows, dtype, what).reshape(*shape, *dtype.shape)


def _refuse_masks(value: Any, what: str) -> None:
    if is_masked(value):
        unmasked = ".filled() or .compressed()" if isinstance(value, np.ndarray) else ".to_tensor(value)"
        raise ArgumentError(f"{what} was given a masked array", f"pass its {unmasked}")


def _require_rows(shape: Any, dtype: DType, what: str) -> None:
    if tuple(shape[-len(dtype.shape) :]) != dtype.shape:
        raise ArgumentError(
            f"{what} was given an array of shape {tuple(shape)}", f"give it a shape that ends in {dtype.shape}"
        )


def from_dlpack(
    value: Any, library: str, dtype: DType | None, what: str, is_written: bool, rank: int = 0, gpu: int = -1
) -> _native.Array:
    """With no dtype, any of Gyre's scalars will do. `gpu` is for an array that does not say where it is."""
    _refuse_masks(value, what)
    if library == "torch":
        value = _plain_tensor(value, what)
    elif library == "jax" and isinstance(value, sys.modules["jax"].core.Tracer):
        raise ArgumentError(
            f"{what} was given a value that JAX is tracing, which has no memory",
            "call Gyre outside jax.jit, grad and vmap, or through jax.pure_callback",
        )
    taken = _shared(value, what, gpu)
    scalar = taken.scalar
    if not scalar or (dtype is not None and scalar != scalar_name(dtype.base)):
        given = dtype_of(scalar) if scalar else getattr(value, "dtype", "another type")
        raise ArgumentError(
            f"{what} was given an array of {given}", _remedies.for_dlpack(None if dtype is None else dtype.base)
        )
    if not (rank or taken.is_contiguous):
        raise ArgumentError(
            f"{what} was given a strided or broadcast array",
            "pass a contiguous copy, as .contiguous() or ascontiguousarray() makes; "
            "a parameter with a shape, such as `[f32; h, w]`, takes any strides",
        )
    if is_written and (not taken.is_writable or _never_changes(value)):
        raise ArgumentError(
            f"{what} is written, and was given a read-only array", "pass an array that can change, or make it a result"
        )
    if rank:
        taken.keeps_shape = True
    elif dtype is not None and dtype.shape:
        _require_rows(taken.shape, dtype, what)
        taken.regroup(element_of(dtype))
    return taken


def _plain_tensor(tensor: Any, what: str) -> Any:
    if tensor.is_neg() or (tensor.requires_grad and sys.modules["torch"].is_grad_enabled()):
        raise ArgumentError(
            f"{what} was given a tensor with a gradient or a pending negation",
            "pass its .detach().resolve_neg(), call within torch.no_grad(), or make an operator with gyre.torch.op",
        )
    return tensor.detach() if tensor.requires_grad else tensor


def speaks_only_interface(value: object) -> bool:
    return not hasattr(value, "__dlpack_device__") and hasattr(value, "__cuda_array_interface__")


def _shared(value: Any, what: str, gpu: int) -> _native.Array:
    if speaks_only_interface(value):
        return _foreign.from_interface(value, gpu, DEFAULT_STREAM, what)
    try:
        interface = getattr(type(value), "__dlpack_c_exchange_api__", None)
        return _native.Array.exchange(interface, value) if interface else from_capsule(value)
    except (AttributeError, BufferError, RuntimeError, TypeError) as cause:
        raise ArgumentError(
            f"{what} was given an array that cannot be shared: {cause}", "pass a dense array on one device"
        ) from cause


def _never_changes(value: Any) -> bool:
    # Of pyarrow's classes, only Tensor can be written, and it says when.
    packages = packages_of(type(value))  # type: ignore[arg-type]
    return not _UNCHANGING.isdisjoint(packages) and not getattr(value, "is_mutable", False)


def from_capsule(value: Any) -> _native.Array:
    kind, gpu = value.__dlpack_device__()
    stream = _current_stream(library_of(value), gpu) if kind in (CUDA, CUDA_MANAGED) else None
    try:
        capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's way to find a producer from before version 1.
        capsule = value.__dlpack__(stream=stream)
    taken = _native.Array.of_capsule(capsule)
    taken.stream = stream or 0
    return taken


def _current_stream(library: str, gpu: int) -> int:
    """Any other library is asked to order its work before the default stream."""
    if library == "cupy":
        return sys.modules[library].cuda.get_current_stream(gpu).ptr or DEFAULT_STREAM
    if library == "torch":
        return sys.modules[library].cuda.current_stream(gpu).cuda_stream or DEFAULT_STREAM
    return DEFAULT_STREAM


def stream_handle(stream: Any) -> int:
    """Of a number, or a stream of PyTorch, CuPy or cuda.core."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise ArgumentError(f"{stream!r} is not a CUDA stream", "pass a stream of PyTorch or CuPy, or its handle")
    return handle or DEFAULT_STREAM


def to_library(library: str, source: object) -> Any:
    module = sys.modules[library]
    if library != "jax":
        return module.from_dlpack(source)
    # Outside this mode, JAX would cut 64-bit elements to 32 bits.
    with (module.enable_x64 if hasattr(module, "enable_x64") else module.experimental.enable_x64)(True):
        return module.numpy.from_dlpack(source)


def note_writes(tensors: Sequence[Any]) -> None:
    """Tells PyTorch that these tensors change, so that it refuses a gradient that needs their old values."""
    if tensors:
        version_raiser()(tensors)


@functools.cache
def version_raiser() -> Callable[[Sequence[Any]], object]:
    torch = sys.modules["torch"]
    try:
        # What the public function calls in the end, at a fraction of its cost.
        direct: Callable[[Sequence[Any]], object] = torch._C._increment_version
        direct(())
    except (AttributeError, TypeError):
        public = torch.autograd.graph.increment_version
        return lambda tensors: [public(tensor) for tensor in tensors if not tensor.is_inference()]
    return direct
