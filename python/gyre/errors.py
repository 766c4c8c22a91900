"""All that Gyre raises is an Error."""

import linecache
from typing import Any, NamedTuple


class Location(NamedTuple):
    file: str
    line: int
    column: int


class Error(Exception):
    """Reads "file:line:column: problem; remedy", and then a line for each of `others`."""

    others: tuple["Error", ...] = ()
    """Further errors that the compiler found in the same program."""
    source_line = ""
    """The line at `location`, if that is in a Python function. The message then shows it."""
    origin: Location | None = None
    """If `location` is in text that was given to `gyre.compile`: where that text is in its Python file."""

    def __init__(self, problem: str, remedy: str, location: Location | None = None) -> None:
        super().__init__(problem, remedy, location)
        self.problem = problem
        self.remedy = remedy
        self.location = location

    def __str__(self) -> str:
        place = ":".join(str(part) for part in self.location or () if part)
        origin = f" (in the text at {self.origin.file}:{self.origin.line})" if self.origin else ""
        shown = [f"    {self.source_line.strip()}"] if self.source_line else []
        first = f"{place}{': ' if place else ''}{self.problem}{origin}; {self.remedy}"
        return "\n".join([first, *shown, *map(str, self.others)])


class CompileError(Error):
    """The text is not a valid program, or passes a limit."""


class ArgumentError(Error, ValueError):
    """A call was refused before anything ran."""


class NoSuchEntry(ArgumentError, AttributeError):
    """It is an AttributeError too, as `hasattr` needs."""


class NoSuchRelation(ArgumentError, AttributeError, LookupError):
    """It is what both `hasattr` and a lookup by name expect."""


class FileError(Error):
    """A file cannot be read or written, or its content is not what its kind requires."""


class FileWarning(UserWarning):
    """A reader has left something out, filled something in, or had to guess."""


class RunError(Error):
    """A run ended without its results. The device stays usable."""


class Fault(RunError):
    """The program did something illegal, such as indexing out of range."""


class Timeout(RunError):
    """A time-out or an iteration limit ended the run."""


class Cancelled(RunError):
    """Run.cancel ended the run."""


class DeviceError(Error):
    """The device cannot be opened, or has failed."""


class OutOfMemory(DeviceError):
    """The budget or the device's memory is used up. The device stays usable."""


# In the order of gyre::ErrorKind.
_KINDS = (
    *[CompileError] * 3,
    ArgumentError,
    Fault,
    Timeout,
    Cancelled,
    OutOfMemory,
    *[DeviceError] * 3,
    *[FileError] * 2,
    Error,
)


def from_native(
    kind: int, problem: str, remedy: str, location: Any, others: list[Error], line: str, is_python: bool, origin: str
) -> Error:
    error = _KINDS[kind](problem, remedy, location and Location(*location))
    error.others = tuple(others)
    error.source_line = line if is_python else ""
    file, _, call_line = origin.rpartition(":")
    if call_line.isdecimal():
        error.origin = Location(file, _line_with(line.strip(), file, int(call_line)), 0)
    return error


def _line_with(text: str, file: str, near: int) -> int:
    """The text may be written out in the file, and then the line that has it says more than that of the call."""
    found = [number for number, line in enumerate(linecache.getlines(file), 1) if text in line and len(text) > 3]
    return min(found, key=lambda number: abs(number - near), default=near)
