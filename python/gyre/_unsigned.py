"""PyTorch can hold unsigned integers wider than a byte, but cannot index with them or add them."""

import functools
import logging
from typing import TYPE_CHECKING, Any

from gyre import _arrays
from gyre._allocators import torch_dtype
from gyre._dtypes import dtype_of, element_of
from gyre.buffer import Buffer

if TYPE_CHECKING:
    from gyre._binding import Slot


def for_caller(result: Any, slot: "Slot", wants_signed: bool) -> Any:
    if not (signed := slot.signed_name):
        return result
    if not wants_signed:
        _advise_once()
        return result
    if isinstance(result, Buffer):
        shape = (*result.shape, *result.dtype.shape)
        retyped = Buffer(result._native.reinterpret(element_of(dtype_of(signed))), result.device, dtype_of(signed))
        return retyped.reshape(shape) if len(shape) > 1 else retyped
    return result.view(torch_dtype(signed) if _arrays.library_of(result) == "torch" else dtype_of(signed))


@functools.cache
def _advise_once() -> None:
    logging.getLogger("gyre").warning(
        "gyre: a result is of an unsigned type that PyTorch cannot index or add with; "
        "entry.using(signed=True) gives the signed type with the same bits, in which all ones is -1"
    )
