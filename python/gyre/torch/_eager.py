"""Running an operator on tensors that have data."""

from typing import Any

import torch

from gyre._allocators import torch_dtype
from gyre._binding import Signature
from gyre._calls import CallRoute
from gyre._dtypes import scalar_name
from gyre.errors import ArgumentError
from gyre.program import Entry
from gyre.run import Recorded


def run(entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Signature, list[Any]]:
    """Gives a tensor for each of the entry's results."""
    tensors = [value for value in args if isinstance(value, torch.Tensor)]
    if not tensors:
        raise ArgumentError(f"the operator `{entry.name}` was given no tensor", "pass tensors, or call the entry")
    if not all(tensor.is_contiguous() for tensor in tensors):
        args = _dense_where_flat(entry._signature(args, dict(kwargs)), args)
    started = entry._submit(args, dict(kwargs))
    route, allocator = started._route, started._allocator
    assert isinstance(route, CallRoute)
    signature = route.signature
    if isinstance(started, Recorded):
        return signature, route.values(started._results, allocator)
    if (planned := route.planned_values(started._native, allocator)) is not None:
        route.device._unheard.append(started._native)
        route.device._raise_unheard()
        return signature, planned
    started.wait()
    values = route.values(started._native.results(), allocator)
    return signature, [
        value if isinstance(value, torch.Tensor) else torch.tensor(value, dtype=dtype, device=tensors[0].device)
        for value, dtype in zip(values, result_dtypes(signature, entry), strict=True)
    ]


def result_dtypes(signature: Signature, entry: Entry) -> list[Any]:
    dtypes = []
    for slot in signature.results:
        if not (scalar := scalar_name(slot.dtype.base)) or slot.is_queue:
            raise ArgumentError(f"an operator cannot give {slot.what}", "give it numbers and their arrays as results")
        dtypes.append(torch_dtype(slot.signed_name if entry._settings.signed and slot.signed_name else scalar))
    return dtypes


def _dense_where_flat(signature: Signature, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Autograd hands out strided and broadcast gradients, which a flat parameter would refuse."""
    given = zip(signature.parameters, signature.given(args, {}), strict=False)
    flat = {
        id(value) for slot, value in given if isinstance(value, torch.Tensor) and not (slot.rank or slot.is_written)
    }
    return type(args)(value.contiguous() if id(value) in flat else value for value in args)
