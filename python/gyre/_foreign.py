"""Arrays that do not speak DLPack, or not always: those of pandas and Arrow, and of the CUDA Array Interface."""

from typing import Any

import numpy as np

from gyre import _native
from gyre._dtypes import element_of
from gyre.errors import ArgumentError


def is_column(packages: tuple[str, ...], value: Any) -> bool:
    return "pandas" in packages or ("pyarrow" in packages and hasattr(value, "null_count"))


def column_as_numpy(column: Any, what: str) -> np.ndarray[Any, Any]:
    """With no copy, if it is in one piece and is no bitmap."""
    is_arrow = hasattr(column, "null_count")
    if not is_arrow and getattr(column, "ndim", 0) != 1:
        raise ArgumentError(f"{what} was given a {type(column).__name__}", "pass one column, or its .to_numpy()")
    # In a column that NumPy holds, NaN is a float like any other.
    nulls = column.null_count if is_arrow else 0 if isinstance(column.dtype, np.dtype) else int(column.isna().sum())
    if nulls:
        parts = ".fill_null(0) and .is_valid()" if is_arrow else ".fillna(0) and .notna()"
        raise ArgumentError(
            f"{what} was given a column with {nulls} {'null' if nulls == 1 else 'nulls'}",
            f"pass its values and its validity as two arrays: {parts}",
        )
    values: np.ndarray[Any, Any]
    if is_arrow:
        values = column.to_numpy(zero_copy_only=False)
    else:
        values = np.asarray(column, getattr(column.dtype, "numpy_dtype", None))
    return values


def from_interface(value: Any, gpu: int, default_stream: int, what: str) -> _native.Array:
    """The interface does not say which GPU has the memory. The device checks that it can reach it."""
    if gpu < 0:
        raise ArgumentError(f"{what} was given an array on a GPU, and the device is the CPU", "copy it to the host")
    try:
        interface = value.__cuda_array_interface__
        dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
        address, is_read_only = interface["data"]
        strides = interface.get("strides") or ()
        if interface.get("mask") is not None or any(stride % dtype.itemsize for stride in strides):
            raise ValueError("it has a mask, or strides that are not whole elements")
        steps = [stride // dtype.itemsize for stride in strides]
        taken = _native.Array.of_strided(value, address, element_of(dtype), not is_read_only, shape, steps)
    except (KeyError, TypeError, ValueError) as cause:
        raise ArgumentError(f"{what} was given an array that cannot be shared: {cause}", "pass a dense one") from cause
    taken.gpu, taken.stream, taken.keeps_shape = gpu, interface.get("stream") or default_stream, False
    return taken
