"""A whole set of regular expressions in one pass."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gyre import _arrays, _native
from gyre._dtypes import element_of
from gyre._options import as_count, as_path, as_text, refuse
from gyre.buffer import Buffer
from gyre.device import Device, as_device, chosen_device, on_host_or_wrapped, portable_device
from gyre.errors import ArgumentError, FileError

Matches: TypeAlias = np.recarray[Any, Any]
_MATCH = np.dtype([(name, np.int64) for name in ("text", "pattern", "start", "end")])


class _Options(NamedTuple):
    literals: bool
    ignore_case: bool
    multiline: bool
    overlap: bool
    chunk_bytes: int


class Scanner:
    """Patterns in RE2's syntax, compiled for one device. Threads may share it, and it pickles as its patterns.

    With `literals`, every byte stands for itself, and `overlap` can then report occurrences within one another.
    `ignore_case` and `multiline` are the flags `i` and `m`. `chunk_bytes` is how much goes to the device at a time.
    """

    def __init__(
        self,
        patterns: str | bytes | Iterable[str | bytes],
        *,
        literals: bool = False,
        ignore_case: bool = False,
        multiline: bool = False,
        overlap: bool = False,
        chunk_bytes: int = 0,
        device: Device | str | None = None,
    ) -> None:
        if isinstance(patterns, Mapping | Set):
            refuse(patterns, "the patterns", "give a list, since matches name a pattern by its place")
        listed = patterns if isinstance(patterns, Iterable) and not isinstance(patterns, str | bytes) else [patterns]
        self.patterns = tuple(
            pattern if isinstance(pattern, bytes) else as_text(pattern, "a pattern", "give a str or bytes").encode()
            for pattern in listed
        )
        chunk_bytes = as_count(chunk_bytes, "`chunk_bytes`")
        self._options = _Options(bool(literals), bool(ignore_case), bool(multiline), bool(overlap), chunk_bytes)
        self._device_name = portable_device(as_device(device))
        self.device = chosen_device(device)
        self._native = _native.make_scanner(self.device._session, list(self.patterns), *self._options)

    def __repr__(self) -> str:
        return f"<gyre.Scanner of {len(self.patterns)} patterns on {self.device.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.patterns, tuple(self._options._asdict().items()), self._device_name)

    def scan(self, texts: Any, offsets: Any = None) -> Matches:
        """The matches, as records of `text`, `pattern`, `start` and `end`, in the order of text, start and pattern.

        `texts` is one text or a list. A str is scanned as UTF-8, and places count bytes. A Path stands for its file.
        With `offsets`, text i is the part of one buffer from `offsets[i]` up to `offsets[i + 1]`.
        """
        is_one = isinstance(texts, str | Buffer) or _is_bytes(texts) or _arrays.is_shared(texts)
        if is_one:
            return self._scan_buffer(texts, _as_offsets(offsets))
        if offsets is not None:
            raise ArgumentError("offsets go with one buffer of bytes", "leave them out, or join the texts")
        if hasattr(texts, "read"):
            return self.scan(texts.read())
        listed = list(texts) if isinstance(texts, Iterable) else [texts]
        if listed and all(isinstance(text, os.PathLike) for text in listed):
            return self.scan_files(listed)
        return _records(self._native.scan_each([_as_bytes(text) for text in listed]))

    def scan_files(
        self, paths: Iterable[str | os.PathLike[str]], on_error: Callable[[int, FileError], object] | None = None
    ) -> Matches:
        """As `scan`. A file that cannot be read raises FileError, unless `on_error` takes its number and that error."""
        listed = [paths] if isinstance(paths, str | bytes) or not isinstance(paths, Iterable) else paths
        # The library takes "-" for standard input.
        names = ["./-" if name == "-" else name for name in map(as_path, listed)]
        found, unread = self._native.scan_files(names)
        for number, problem, remedy in unread:
            if on_error is None:
                raise FileError(problem, remedy)
            on_error(number, FileError(problem, remedy))
        return _records(found)

    def groups(self, match: Any, text: Any) -> tuple[bytes | None, ...]:
        """What each group holds in a match of `text`, or None if it took no part."""
        try:
            _, pattern, start, end = (as_count(field, "a match's field") for field in match)
        except (TypeError, ValueError):
            refuse(match, "the match", "give one of the records that a scan gave")
        if isinstance(text, Buffer | os.PathLike):
            refuse(text, "the text of a match", "give its bytes, as .numpy() or .read_bytes() does")
        return tuple(self._native.groups(pattern, start, end, _on_host(_as_bytes(text))))

    def _scan_buffer(self, text: Any, offsets: _native.Array) -> Matches:
        text = on_host_or_wrapped(text, self.device)
        if isinstance(text, Buffer):
            return _records(self._native.scan_resident(text._native, offsets))
        return _records(self._native.scan_host(_on_host(_as_bytes(text)), offsets))


def read_patterns(path: str | os.PathLike[str]) -> list[bytes]:
    """The lines of a file that are not empty, without a byte-order mark or their line ends."""
    return _native.read_patterns(as_path(path))


def _is_bytes(value: Any) -> bool:
    """Whether it has the buffer protocol, unlike an array of texts."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "OSUT"
    try:
        memoryview(value)
    except TypeError:
        return False
    return True


def _as_bytes(text: Any) -> bytes | memoryview:
    if isinstance(text, bytes):
        return text
    if isinstance(text, str):
        return as_text(text, "a text").encode()
    if not _is_bytes(text) or (view := memoryview(text)).itemsize != 1:
        refuse(text, "a text", "give bytes, a str or an array of uint8; a list can have those, or else only Paths")
    return view if view.c_contiguous else view.tobytes()


def _on_host(text: bytes | memoryview) -> _native.Array:
    return _native.Array.of_host(text, element_of(np.dtype(np.uint8)))


def _as_offsets(offsets: Any) -> _native.Array:
    numbers = np.zeros(0, np.uint64) if offsets is None else np.asarray(offsets)
    if offsets is not None and (numbers.ndim != 1 or numbers.dtype.kind not in "iu" or (numbers < 0).any()):
        refuse(offsets, "the offsets", "give where each text starts, and then where the last one ends")
    return _native.Array.of_host(np.ascontiguousarray(numbers, np.uint64), element_of(np.dtype(np.uint64)))


def _records(words: np.ndarray[Any, Any]) -> Matches:
    return words.view(_MATCH).view(np.recarray)


def _unpickle(patterns: tuple[bytes, ...], options: tuple[tuple[str, Any], ...], device: str | None) -> Scanner:
    return _compiled_once(patterns, options, device, os.getpid())


@functools.lru_cache(4)
def _compiled_once(
    patterns: tuple[bytes, ...], options: tuple[tuple[str, Any], ...], device: str | None, _process: int
) -> Scanner:
    """A worker is sent the same scanner with each of its tasks."""
    return Scanner(patterns, device=device, **dict(options))
