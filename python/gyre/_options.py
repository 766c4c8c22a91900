"""Checks of what is given beside a call's arguments, so that a wrong one is refused by name."""

import contextlib
import numbers
import os
import reprlib
from typing import Any, NoReturn

import numpy as np

from gyre.errors import ArgumentError


def refuse(value: Any, what: str, remedy: str) -> NoReturn:
    raise ArgumentError(f"{what} cannot be {reprlib.repr(value)}", remedy)


def as_count(value: Any, what: str, bits: int = 64) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= value < 2**bits:
        refuse(value, what, f"give a count from 0, below 2^{bits}")
    return int(value)


def as_seconds(value: Any) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and float(value) >= 0):
        refuse(value, "the time-out", "give a number of seconds, 0 or more")
    return None if value is None else float(value)


def as_text(value: Any, what: str, remedy: str = "give a str") -> str:
    if not isinstance(value, str):
        refuse(value, what, remedy)
    try:
        value.encode()
    except UnicodeEncodeError as error:
        line = value.count("\n", 0, error.start) + 1
        raise ArgumentError(
            f"{what} has the lone surrogate {value[error.start]!r} on line {line}",
            "decode it with the encoding that it was saved in",
        ) from None
    return value


def as_path(value: Any, what: str = "the path") -> str:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    with contextlib.suppress(UnicodeEncodeError):
        if isinstance(path, str) and b"\0" not in os.fsencode(path):
            return path
    refuse(path, what, "give a str or a Path that can name a file")
