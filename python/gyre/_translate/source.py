"""A Python function's syntax tree, and its places in its file."""

import ast
import builtins
import contextlib
import functools
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gyre._translate.liveness import Liveness, assigned_names
from gyre.errors import CompileError, Location

_LIBRARIES = frozenset(("gyre", "numpy", "scipy", "torch", "cupy", "jax", "pandas", *sys.stdlib_module_names)) - {
    "__main__"
}
UNDEFINED = object()
_unpickled: "weakref.WeakKeyDictionary[types.FunctionType, tuple[list[str], int]]" = weakref.WeakKeyDictionary()


def remember(function: types.FunctionType, lines: list[str], first_line: int) -> None:
    """For a function whose file may not be on this machine."""
    _unpickled[function] = lines, first_line


def is_users_function(value: object) -> bool:
    """Whether a call of it is translated by reading its source."""
    return isinstance(value, types.FunctionType) and str(value.__module__).partition(".")[0] not in _LIBRARIES


class Place(NamedTuple):
    file: str
    line: int
    column: int
    text: str

    def error(self, problem: str, remedy: str) -> CompileError:
        error = CompileError(problem, remedy, Location(self.file, self.line, self.column))
        error.source_line = self.text
        return error


class Source:
    """The lines are taken at once, since the file may be edited while the program runs."""

    def __init__(self, function: types.FunctionType) -> None:
        self.function = function
        self.file = function.__code__.co_filename
        self.lines: list[str] = []
        self.first_line = function.__code__.co_firstlineno
        if function in _unpickled:
            self.lines, self.first_line = _unpickled[function]
        else:
            with contextlib.suppress(OSError):
                self.lines = inspect.getsourcelines(function.__code__)[0]

    @functools.cached_property
    def tree(self) -> ast.FunctionDef:
        name = self.function.__code__.co_name
        tree = parse_definition(self.lines, self.first_line)
        if isinstance(tree, ast.FunctionDef) and tree.name == name:
            return tree
        where = Place(self.file, self.first_line, 1, "".join(self.lines[:1]).rstrip())
        if name == "<lambda>" or isinstance(tree, ast.AsyncFunctionDef):
            raise where.error("only a plain `def` can be compiled", "write the function with `def`")
        raise where.error(f"cannot find the source of `{name}`", "define it in a file or in a notebook's cell")

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.tree.body)

    @functools.cached_property
    def local_names(self) -> frozenset[str]:
        return assigned_names(self.tree.body).union(self.signature.parameters)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, follow_wrapped=False)

    @property
    def takes_any_keyword(self) -> bool:
        return any(parameter.kind == parameter.VAR_KEYWORD for parameter in self.signature.parameters.values())

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """What a call gives for each parameter that it does not leave to a default. Raises TypeError."""
        given = self.signature.bind_partial(*args, **kwargs).arguments
        for name, parameter in self.signature.parameters.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                given.setdefault(name, ())
            elif name not in given and self.default_of(name) is UNDEFINED:
                raise TypeError(f"missing a required argument: {name!r}")
        return given

    def default_of(self, name: str) -> Any:
        """As it is now, since a function's defaults can be changed. UNDEFINED if there is none."""
        code = self.function.__code__
        positional = code.co_varnames[: code.co_argcount]
        if name not in positional:
            return (self.function.__kwdefaults__ or {}).get(name, UNDEFINED)
        defaults = self.function.__defaults__ or ()
        from_end = len(positional) - positional.index(name)
        return defaults[-from_end] if from_end <= len(defaults) else UNDEFINED

    def place(self, node: ast.stmt | ast.expr) -> Place:
        text = self.lines[node.lineno - self.first_line].rstrip("\r\n")
        return Place(self.file, node.lineno, node.col_offset + 1, text)

    def reader(self, name: str) -> Callable[[], Any]:
        """Gives what a name from outside the function means at the time, or UNDEFINED."""
        cells = dict(zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True))
        if name in cells:
            return functools.partial(_content_of, cells[name])
        return functools.partial(self.function.__globals__.get, name, getattr(builtins, name, UNDEFINED))


def _content_of(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNDEFINED


def parse_definition(lines: list[str], first_line: int) -> ast.stmt | None:
    """With the lines and columns that it has in its file."""
    is_indented = bool(lines) and lines[0][:1].isspace()
    try:
        body = ast.parse("if 1:\n" * is_indented + "".join(lines)).body
    except SyntaxError:
        return None
    if body and isinstance(body[0], ast.If):
        body = body[0].body
    return ast.increment_lineno(body[0], first_line - 1 - is_indented) if body else None
