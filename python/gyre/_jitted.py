"""Python functions as entries."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, overload

from gyre import _native, _pickling, _plain, graph
from gyre._binding import Needs, Signature, Values
from gyre._options import as_count, refuse
from gyre._translate import outside
from gyre._translate.source import Source
from gyre._translate.translation import Argument, Members, Recipe, Result, Translation, translate
from gyre._translate.values import Kind
from gyre.device import Device, as_device
from gyre.errors import ArgumentError
from gyre.program import Entry
from gyre.run import Settings

# How many translations of a function stay ready to call.
_MOST_KEPT = 64


class _InOrder(tuple[Any, ...]):
    """A value for each of a function's parameters."""


class _Specialised(Signature):
    """A function for one combination of argument types and constants."""

    def __init__(self, function: "_Function", types: tuple[outside.ArgumentType, ...]) -> None:
        self.translation: Translation = translate(function.source, types, function.is_fast)
        native = _native.compile(self.translation.text, f"<{function.name} in Gyre>", False)
        super().__init__(native.entry(self.translation.name), function.name)
        self.types = types
        self._function = function
        self._queues = [at for at, slot in enumerate(self.parameters) if slot.is_queue]
        parts = _parts(self.translation.returned)
        self._numbers = [(part.position, part.kind) for part in parts if isinstance(part, Result) and part.kind]
        self.gives_arguments = bool(self._queues) or any(isinstance(part, Argument) for part in parts)
        is_direct = all(isinstance(of, Kind | outside.ArrayType) for of in types)
        self.allows_shortcut = is_direct and not (self.gives_arguments or self.translation.constant_arrays)
        self.has_exact_ranks = True
        self.writes_an_argument = any(slot.is_written for slot in self.parameters)
        for slot in self.parameters:
            slot.what = f"`{slot.name.removeprefix('given_')}` of `{function.name}`"

    def is_current(self) -> bool:
        """Whether the constants that it was made for still hold."""
        return all(map(outside.Guard.holds, self.translation.guards))

    def readers(self) -> list[Callable[[], Any]]:
        return [guard.holds if guard.can_change else guard.read for guard in self.translation.guards]

    def given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        pairs = zip(self._function.in_order(args, kwargs), self.types, strict=True)
        return (*(leaf for pair in pairs for leaf in outside.leaves_of(*pair)), *self.translation.constant_arrays)

    def arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], needs: Needs) -> Values:
        given = self.given(args, kwargs)
        if self.gives_arguments:
            needs.arguments.append(given)
        return super().arguments(given, {}, needs)

    def outcome(self, values: list[Any], needs: Needs, item: int = 0) -> Any:
        given = needs.arguments[item] if self.gives_arguments else ()
        for at, left in zip(reversed(self._queues), reversed(values), strict=False):
            given[at]._replace_waiting(left)
        for at, kind in self._numbers:
            values[at] = kind.make(values[at])
        return self.arranged(values, given)

    def arranged(self, values: Sequence[Any], given: tuple[Any, ...]) -> Any:
        return _made(self.translation.returned, values, given)


def _parts(recipe: Recipe) -> list[Recipe]:
    return [part for member in recipe.members for part in _parts(member)] if isinstance(recipe, Members) else [recipe]


def _made(recipe: Recipe, results: Sequence[Any], given: tuple[Any, ...]) -> Any:
    match recipe:
        case Result():
            return results[recipe.position]
        case Members():
            return tuple(_made(member, results, given) for member in recipe.members)
        case Argument():
            return given[recipe.position]
    return recipe.value


class _Function:
    """What a decorated function shares with those that `using` makes of it."""

    def __init__(self, source: Source, is_fast: bool) -> None:
        self.source = source
        self.is_fast = is_fast
        self.name = source.function.__name__
        self.latest: _Specialised | None = None
        self._kept: tuple[_Specialised, ...] = ()
        parameters = source.signature.parameters.values()
        self._names = [parameter.name for parameter in parameters]
        self.is_positional = all(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)

    def in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        if type(args) is _InOrder:
            return args
        if graph.is_passed(self._names, args, kwargs):
            args, kwargs = (), graph.spread_over(dict.fromkeys(self._names), args, kwargs)
        defaults = self.source.function.__defaults__ or ()
        missing = len(self._names) - len(args)
        if self.is_positional and not kwargs and 0 <= missing <= len(defaults):
            return _InOrder(args + defaults[len(defaults) - missing :])
        try:
            given = self.source.bind(args, kwargs)
        except TypeError as mismatch:
            raise ArgumentError(
                f"this call of `{self.name}` is wrong: {mismatch}", f"call it as {self.name}{self.source.signature}"
            ) from None
        return _InOrder(given[name] if name in given else self.source.default_of(name) for name in self._names)

    def specialised(self, args: tuple[Any, ...]) -> _Specialised:
        types = tuple(map(outside.type_of, args, self._names))
        found = self._for_types(types)
        # Gyre's parameters must not overlap if one is written, so an array that is passed twice becomes one.
        firsts: dict[int, int] = {}
        merged = tuple(
            outside.Repeated(first)
            if isinstance(of, outside.ArrayType) and (first := firsts.setdefault(id(args[at]), at)) != at
            else of
            for at, of in enumerate(types)
        )
        return self._for_types(merged) if merged != types and found.writes_an_argument else found

    def _for_types(self, types: tuple[outside.ArgumentType, ...]) -> _Specialised:
        found = next((kept for kept in self._kept if kept.types == types and kept.is_current()), None)
        found = found or _Specialised(self, types)
        if found is not self.latest:
            self._kept = (found, *(kept for kept in self._kept if kept is not found))[:_MOST_KEPT]
            self.latest = found
        return found


class Jitted(Entry):
    """What `gyre.jit` makes of a function. It is compiled for each combination of its arguments' types."""

    def __init__(self, function: _Function, device: Device | str | None, settings: Settings) -> None:
        functools.update_wrapper(self, function.source.function)
        self._function = function
        self._device = device
        self._settings = settings
        self._last_route = None
        self._parameters_to_fill = len(function.source.signature.parameters) + (not function.is_positional)
        self.name = function.name

    def __repr__(self) -> str:
        return f"<gyre.jit {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_pickling.Saved(self._source), self._is_fast, *self._portable_options())

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _plain.is_running.get():
            return self._source.function(*args, **kwargs)
        return Entry._call(self, args, kwargs)

    def python(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the function, and the decorated ones that it calls, as plain Python."""
        token = _plain.is_running.set(True)
        try:
            return self._source.function(*args, **kwargs)
        finally:
            _plain.is_running.reset(token)

    def text(self, /, *args: Any, **kwargs: Any) -> str:
        """Its Gyre text for arguments like these or, with none, for those of its last call."""
        return self._example(args, kwargs).translation.text

    def ptx(self, /, *args: Any, sm: int = 90, **kwargs: Any) -> str:
        """Takes arguments as `text` does."""
        return self._example(args, kwargs).native.ptx(as_count(sm, "the compute capability", 16))

    def explain(self, /, *args: Any, **kwargs: Any) -> list[str]:
        """Takes arguments as `text` does."""
        return Needs(self._device).chosen_device()._session.explain(self._example(args, kwargs).native)

    def _example(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Specialised:
        latest = self._function.latest
        if not args and not kwargs and latest is not None:
            return latest
        try:
            return self._signature(args, kwargs)
        except ArgumentError:
            if args or kwargs:
                raise
        raise ArgumentError(
            f"`{self.name}` has no types until it has arguments", "call it first, or pass arguments like a call's"
        )

    @property
    def _only_signature(self) -> Signature:
        return self._example((), {})

    @property
    def _source(self) -> Source:
        return self._function.source

    @property
    def _is_fast(self) -> bool:
        return self._function.is_fast

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        args = self._function.in_order(args, kwargs)
        kwargs.clear()
        return args

    def _signature(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Specialised:
        return self._function.specialised(self._function.in_order(args, kwargs))


def _unpickle(saved: _pickling.Saved, is_fast: bool, device: str | None, settings: Settings) -> Jitted:
    return Jitted(_Function(saved.source, is_fast), device, settings)


@overload
def jit(function: Callable[..., Any], /, *, fast: bool = False, device: Device | str | None = None) -> Jitted: ...
@overload
def jit(*, fast: bool = False, device: Device | str | None = None) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Any = None, /, *, fast: bool = False, device: Device | str | None = None) -> Any:
    """Compiles a Python function at its first call. Its `gyre.parallel` loops are kernels, `fast` ones if asked."""
    if function is None:
        return functools.partial(jit, fast=fast, device=device)
    if isinstance(function, Jitted):
        return Jitted(_Function(function._source, bool(fast)), as_device(device), Settings())
    if not isinstance(function, types.FunctionType):
        refuse(function, "what `gyre.jit` decorates", "give it a function that `def` has made")
    source = Source(function)
    if source.takes_any_keyword:
        refuse(function, "what `gyre.jit` decorates, since it takes `**`", "name each of its parameters")
    return Jitted(_Function(source, bool(fast)), as_device(device), Settings())
