"""Memory for results from the caller's own library, which knows in which stream it is safe to reuse."""

import functools
import math
import sys
from typing import Any

from gyre._dtypes import dtype_of

LIBRARIES = ("torch", "cupy")


class Allocator:
    """For one call. It makes an array for each that may turn out to be a result, and holds them."""

    __slots__ = ("_given", "_gpu", "_library", "_made")

    def __init__(self, library: str, gpu: int) -> None:
        self._library = sys.modules[library]
        self._gpu = gpu
        self._made: dict[int, Any] = {}
        self._given: set[int] = set()

    def __call__(self, scalar: str, count: int) -> int:
        """Gives the address of a new array."""
        library = self._library
        if library.__name__ == "torch":
            array = library.empty(count, dtype=torch_dtype(scalar), device=self._gpu)
            address: int = array.data_ptr()
        else:
            with library.cuda.Device(self._gpu):
                array = library.empty(count, dtype_of(scalar))
            address = array.data.ptr
        self._made[address] = array
        return address

    def result(self, address: int, shape: tuple[int, ...]) -> Any:
        """None if the memory is not this allocator's."""
        array = self._made.get(address)
        if array is None:
            return None
        if self._library.__name__ == "torch":
            # Not a view, since autograd lets nobody change a view that an operator has returned.
            own = array.new_empty(0).set_(array) if address in self._given else array
            self._given.add(address)
            return own.resize_(shape)
        return array if array.shape == shape else array[: math.prod(shape)].reshape(shape)


@functools.cache
def torch_dtype(scalar: str) -> Any:
    return getattr(sys.modules["torch"], dtype_of(scalar).name)
