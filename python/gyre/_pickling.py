"""Decorated functions pickle by value, as their source and the constants that it names.

So one from a notebook or a script's main file runs in any process, and its errors still show its lines.
"""

import ast
import builtins
import importlib
import sys
import types
from typing import Any

from gyre._translate.liveness import read_names
from gyre._translate.source import UNDEFINED, Source, is_users_function, parse_definition, remember


class _Module:
    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.name,)


class Saved:
    """Unpickles as a Saved whose source is that of a new function."""

    def __init__(self, source: Source, as_function: bool = False) -> None:
        self.source = source
        self._as_function = as_function

    def __reduce__(self) -> tuple[Any, ...]:
        source, function = self.source, self.source.function
        outside = {name: source.reader(name)() for name in sorted(read_names(source.tree.body) - source.local_names)}
        constants = {
            name: _portable(value)
            for name, value in outside.items()
            if value is not UNDEFINED and value is not getattr(builtins, name, UNDEFINED)
        }
        defaults = tuple(map(_portable, function.__defaults__ or ())), function.__kwdefaults__
        restore = _restored_function if self._as_function else _restored
        return restore, (source.file, source.lines, source.first_line, constants, defaults)


def _portable(value: Any) -> Any:
    if isinstance(value, types.ModuleType):
        return _Module(value.__name__)
    is_importable = (
        getattr(sys.modules.get(getattr(value, "__module__", "")), getattr(value, "__name__", ""), None) is value
    )
    is_local = is_users_function(value) and (value.__module__ == "__main__" or not is_importable)
    return Saved(Source(value), as_function=True) if is_local else value


def _restored_function(
    file: str, lines: list[str], first_line: int, constants: dict[str, Any], defaults: tuple[Any, Any]
) -> types.FunctionType:
    tree = parse_definition(lines, first_line)
    assert isinstance(tree, ast.FunctionDef)
    module = compile(ast.Module([tree], []), file, "exec", dont_inherit=True)
    code = next(part for part in module.co_consts if isinstance(part, types.CodeType) and part.co_name == tree.name)
    function = types.FunctionType(code, {"__builtins__": builtins, "__name__": "__main__", **constants})
    function.__defaults__, function.__kwdefaults__ = defaults
    remember(function, lines, first_line)
    return function


def _restored(*parts: Any) -> Saved:
    return Saved(Source(_restored_function(*parts)))
