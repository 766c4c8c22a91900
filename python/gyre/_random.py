"""The functions of `std.random`. A decorated function calls Gyre's own, and so does plain Python, on the CPU."""

import functools
from typing import Any

import numpy as np

from gyre._dtypes import as_dtype, scalar_name
from gyre._options import refuse
from gyre.program import Module, compile

_DRAWS = """use std.random;
pipeline bits(seed: u64, counter: u64) -> (all: [u32; 4]) { copy(all, random_bits(seed, counter)); }
pipeline flat<T>(seed: u64, counter: u64) -> (all: [T; 16 / sizeof(T)]) { copy(all, uniforms<T>(seed, counter)); }
pipeline bell<T>(seed: u64, counter: u64) -> (all: [T; 16 / sizeof(T)]) { copy(all, normals<T>(seed, counter)); }"""


@functools.cache
def _module() -> Module:
    return compile(_DRAWS, device="cpu")


def float_name(dtype: Any) -> str:
    name = scalar_name(as_dtype(dtype))
    if name not in ("f32", "f64"):
        refuse(dtype, "the type of a random number", "give np.float32 or np.float64")
    return name


def _draw(entry: str, seed: int, counter: int) -> tuple[Any, ...]:
    return tuple(_module()[entry](int(seed) % 2**64, int(counter) % 2**64))


def random_bits(seed: int, counter: int) -> tuple[np.uint32, ...]:
    """Four words, which depend on nothing but the seed and the counter."""
    return _draw("bits", seed, counter)


def uniforms(seed: int, counter: int, T: Any = np.float32) -> tuple[Any, ...]:
    """Four float32 or two float64, from 0 up to but not including 1."""
    return _draw(f"flat<{float_name(T)}>", seed, counter)


def normals(seed: int, counter: int, T: Any = np.float32) -> tuple[Any, ...]:
    """Four float32 or two float64, of mean 0 and deviation 1."""
    return _draw(f"bell<{float_name(T)}>", seed, counter)


def uniform(seed: int, counter: int, T: Any = np.float32) -> Any:
    return uniforms(seed, counter, T)[0]


def normal(seed: int, counter: int, T: Any = np.float32) -> Any:
    return normals(seed, counter, T)[0]
