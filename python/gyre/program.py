"""Modules, and their entries as functions."""

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gyre import _arrays, _native, _records, graph
from gyre._binding import Needs, Signature, Slot
from gyre._calls import CallRoute
from gyre._dtypes import DType, scalar_name
from gyre._options import as_count, as_path, as_text, refuse
from gyre._plain import Queue
from gyre.device import Device, as_device, portable_device
from gyre.errors import ArgumentError, Error, NoSuchEntry
from gyre.run import Recorded, Run, Settings

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")
_NO_SETTINGS = Settings()
# An entry hides every attribute of Module but these, so a new method never breaks a program with a kernel of its name.
# Never add to them.
_NEVER_HIDDEN = frozenset(("build", "text"))
# How many of a module's entries, each with its generic arguments, stay ready to call.
_MOST_SIGNATURES = 64


class Module:
    """A checked program, whose kernels and pipelines are its attributes.

    `module["name"]` also gives one that is named `text` or `build`, or a generic one, as in "scale<f32, 4>".
    """

    _standard_name = ""

    def __init__(self, make: Callable[[], _native.Module], device: Device | str | None = None) -> None:
        self._make = made = functools.cache(make)
        self._device = as_device(device)
        self._signature = functools.lru_cache(_MOST_SIGNATURES)(lambda name: Signature(made().entry(name), name))

    @property
    def _native(self) -> _native.Module:
        return self._make()

    def __getitem__(self, name: str) -> "Entry":
        entry = Entry(self, as_text(name, "an entry's name"), self._device)
        if not entry._generics:
            self._signature(name)
        return entry

    def __getattr__(self, name: str) -> "Entry":
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            entry = self[name]
        except ArgumentError as error:
            raise NoSuchEntry(error.problem, error.remedy) from None
        if name.isidentifier():  # There is no end to the names with generic arguments.
            self.__dict__[name] = entry
        return entry

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._native.entry_names()]

    def __repr__(self) -> str:
        return f"<gyre.Module with {', '.join(self._native.entry_names())}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._native.serialise(), portable_device(self._device))

    def text(self) -> str:
        """Gyre text that compiles to the same module."""
        return self._native.text()

    def build(self, path: str | os.PathLike[str]) -> None:
        """Writes the module with its device's machine code, for `load`."""
        Needs(self._device).chosen_device()._session.build(self._native, as_path(path))

    def _let_entries_hide_methods(self) -> None:
        """Python looks in an object before it looks for a method of its class, and only then asks __getattr__."""
        for name in self._native.entry_names():
            if hasattr(type(self), name) and name not in _NEVER_HIDDEN and not name.startswith("_"):
                self.__dict__[name] = self[name]


def _unpickle(data: bytes, device: str | None) -> Module:
    return _loaded(_native.load_bytes(data), device)


def _loaded(native: _native.Module, device: Device | str | None) -> Module:
    module = Module(lambda: native, device)
    module._let_entries_hide_methods()
    return module


def compile(
    text: str,
    *,
    device: Device | str | None = None,
    name: str | os.PathLike[str] = "<text>",
    may_use_files: bool = True,
) -> Module:
    """`name` names the text in messages, and `use "file"` looks beside it."""
    text = as_text(text, "the text", "give the program as a str, or its path to gyre.load")
    if name == "<text>":
        # As a comment, the place travels with the text, into a pickle or a built module.
        caller = sys._getframe(1)
        file = " ".join(caller.f_code.co_filename.encode(errors="replace").decode().splitlines())
        text += f"\n//from {file}:{caller.f_lineno}"
    return _loaded(_native.compile(text, as_path(name, "the text's name"), bool(may_use_files)), device)


def load(
    path: str | os.PathLike[str],
    *,
    device: Device | str | None = None,
    grid: tuple[int, int, int] | None = None,
    iterations: int = 1,
) -> Module:
    """Gyre text, a built module, a standard one such as "std.sort", or a vyre program with its grid and iterations."""
    if grid is not None and not (isinstance(grid, tuple | list) and len(grid) == 3):
        refuse(grid, "the grid", "give three counts, as in (4, 1, 1)")
    for size in grid or ():
        as_count(size, "a side of the grid", 32)
    return _loaded(_native.load(as_path(path), grid, as_count(iterations, "the number of iterations", 32)), device)


class Entry:
    """A kernel or pipeline. Arguments go by position or name, and generic ones by name where the arrays do not tell.

    A call waits, and gives nothing, the one result, or a named tuple of them. `mut` arrays are changed in place.
    """

    # A call with fewer arguments needs defaults from Python.
    _parameters_to_fill = 0

    def __init__(
        self, module: Module, name: str, device: Device | str | None = None, settings: Settings = _NO_SETTINGS
    ) -> None:
        self._module = module
        self._device = device
        self._settings = settings
        self._last_route: CallRoute | None = None
        self.name = name

    def __repr__(self) -> str:
        return f"<gyre.Entry {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, (self._module, self.name, *self._portable_options())

    def _portable_options(self) -> tuple[str | None, Settings]:
        return portable_device(self._device), dataclasses.replace(self._settings, stream=0)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            return _untraced(self._call)(args, kwargs)
        return self._call(args, kwargs)

    def submit(self, /, *args: Any, **kwargs: Any) -> Run[Any]:
        """Queues the call and returns. With arrays on a GPU, it takes its turn in their library's current stream."""
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            return _untraced(self._submit)(args, kwargs)
        return self._submit(args, kwargs)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(args) < self._parameters_to_fill:
            args = self._in_order(args, kwargs)
        if (route := self._last_route) is not None and not kwargs:
            allocator = route.new_allocator()
            if (run := route.shortcut.call(args, allocator)) is not None:
                return route.collect(run.results(), allocator)
        return self._start(args, kwargs, is_awaited=True).result()

    def _submit(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Run[Any]:
        if len(args) < self._parameters_to_fill:
            args = self._in_order(args, kwargs)
        if (route := self._last_route) is not None and not (kwargs or route.must_wait):
            allocator = route.new_allocator()
            if (run := route.shortcut.submit(args, allocator)) is not None:
                return Run(run, route, allocator)
        return self._start(args, kwargs, is_awaited=False)

    def _start(self, args: tuple[Any, ...], kwargs: dict[str, Any], is_awaited: bool) -> Run[Any]:
        is_positional = not kwargs
        signature = self._signature(args, kwargs)
        needs = Needs(self._device)
        values, names = signature.arguments(args, kwargs, needs)
        settings, device = self._settings, needs.chosen_device()
        session = device._session
        route = CallRoute(signature, device, needs, settings.signed)
        allocator = route.new_allocator()
        stream = settings.stream or next(iter(needs.streams), 0)
        # The route outlives the call, and must not keep its tensors alive.
        written, needs.written = needs.written, []
        with settings.limit():
            prepared, needs_host = signature.on(device)
            if stream and session.is_capturing(stream):
                results = session.record(prepared, values, names, settings.in_stream(stream), allocator)
                device._has_recorded = True
                _arrays.note_writes(written)
                return Recorded(results, route, allocator)
            # A stream can be held back only by work that is already queued.
            must_wait = needs_host and stream != 0
            order = settings.after if is_awaited or must_wait else settings.within
            run = session.submit(prepared, values, names, order(device, needs.streams), allocator, stream)
        _arrays.note_writes(written)
        is_plain = is_positional and signature.allows_shortcut and not settings.stream
        if needs.is_resident and is_plain and all(map(Slot.has_shortcut, signature.parameters, args, values)):
            route.shortcut = _native.Shortcut(
                session, prepared, settings.unordered, args, signature.has_exact_ranks, signature.readers()
            )
            route.must_wait = must_wait
            self._last_route = route
        if not is_awaited:
            run = session.keep(run, (args, kwargs, values, allocator))
        if is_awaited or must_wait:
            session.wait(run, None)
        return Run(run, route, allocator)

    def prepare(self, /, *args: Any, **kwargs: Any) -> None:
        """Compiles machine code for calls with arguments like these, so that none is interpreted. It runs nothing."""
        signature = self._signature(args, kwargs)
        needs = Needs(self._device)
        if args or kwargs:
            signature.arguments(args, kwargs, needs)
        needs.chosen_device()._session.compile(signature.native)

    def batch(self, items: Iterable[tuple[Any, ...] | Mapping[str, Any]], *, return_errors: bool = False) -> list[Any]:
        """One call for each tuple or dict of arguments, in no order, with one launch a step and one wait.

        With `return_errors`, an item that faults gives its Error in place of raising it.
        """
        calls = [((), dict(item)) if isinstance(item, Mapping) else (item, {}) for item in items]
        if not all(isinstance(args, tuple) for args, _ in calls):
            raise ArgumentError("an item of the batch is neither a tuple nor a dict", "write one argument as (x,)")
        if not calls:
            return []
        signature, *others = [self._signature(args, kwargs) for args, kwargs in calls]
        if any(
            other.name != signature.name or (other is not signature and signature.has_exact_ranks) for other in others
        ):
            raise ArgumentError("the items of the batch differ in their generic arguments", "give all the same types")
        needs = Needs(self._device)
        lists = [signature.arguments(args, kwargs, needs) for args, kwargs in calls]
        device = needs.chosen_device()
        with self._settings.limit():
            run = device._session.submit_batch(
                signature.on(device).prepared, lists, self._settings.after(device, needs.streams)
            )
        _arrays.note_writes(needs.written)
        device._session.wait(run, None)
        route = CallRoute(signature, device, needs, self._settings.signed)
        outcomes: list[Any] = []
        for item, results in enumerate(run.each()):
            error: Error | None = results.error()
            if error is not None and not return_errors:
                raise error
            outcomes.append(error or route.collect(results, None, item))
        return outcomes

    def using(
        self,
        *,
        device: Device | str | None = None,
        timeout: float | None = None,
        iteration_limit: int | None = None,
        timed: bool | None = None,
        stream: Any = None,
        signed: bool | None = None,
    ) -> "Self":
        """The same entry with these options changed. `timeout` is in seconds, and `stream` a CUDA stream.

        With `signed`, result arrays of u16, u32 and u64 come back as the signed type with the same bits.
        """
        handle = None if stream is None else _arrays.stream_handle(stream)
        given: dict[str, Any] = {
            "timeout": timeout,
            "iteration_limit": iteration_limit,
            "timed": None if timed is None else bool(timed),
            "stream": handle,
            "signed": None if signed is None else bool(signed),
        }
        settings = dataclasses.replace(
            self._settings, **{key: value for key, value in given.items() if value is not None}
        )
        changed = object.__new__(type(self))
        vars(changed).update(
            vars(self), _device=as_device(device) or self._device, _settings=settings, _last_route=None
        )
        return changed

    @property
    def dtypes(self) -> dict[str, DType]:
        """For each parameter and result, the dtype of it or of its elements."""
        signature = self._only_signature
        return {slot.name: slot.dtype for slot in (*signature.parameters, *signature.results)}

    def ptx(self, sm: int = 90) -> str:
        return self._module._signature(self.name).native.ptx(as_count(sm, "the compute capability", 16))

    def explain(self) -> list[str]:
        """How each loop runs and why, and what happens if a kernel fills a queue."""
        return Needs(self._device).chosen_device()._session.explain(self._module._signature(self.name).native)

    @functools.cached_property
    def _generics(self) -> list[str]:
        return self._module._native.generic_names(self.name)

    @functools.cached_property
    def _declared(self) -> list[tuple[str, str]]:
        return self._module._native.declared_parameters(self.name)

    @functools.cached_property
    def _only_signature(self) -> Signature:
        """Kept here, so that an entry which its caller holds is never compiled again."""
        return self._module._signature(self.name)

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Takes out of `kwargs` the parameters that follow `args` with no gap."""
        while kwargs and len(args) < len(self._declared) and (name := self._declared[len(args)][0]) in kwargs:
            args += (kwargs.pop(name),)
        return args

    def _signature(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Signature:
        """Takes the generic arguments out of `kwargs`."""
        if not self._generics:
            return self._only_signature
        known = {name: _spelled(kwargs.pop(name)) for name in self._generics if name in kwargs}
        if graph.is_passed(dict(self._declared), args, kwargs):
            args = ()  # The graph stands for several parameters, and takes the types that they have by default.
        given = [
            (generic, args[position] if position < len(args) else kwargs[name])
            for position, (name, generic) in enumerate(self._declared)
            if generic and (position < len(args) or name in kwargs)
        ]
        # Python's own numbers and lists take the type of an array beside them.
        module = self._module
        structs: list[str] = []
        for generic, value in sorted(given, key=lambda pair: isinstance(pair[1], int | float | list | tuple | range)):
            if generic not in known:
                known[generic] = _type_name(value, generic, self.name, structs if module._standard_name else None)
        if structs:
            module = _with_structs(module._standard_name, "\n".join(structs))
        arguments = ", ".join(f"{name} = {text}" for name, text in known.items())
        return module._signature(f"{self.name}<{arguments}>" if known else self.name)


def _untraced(function: Callable[..., T]) -> Callable[..., T]:
    """torch.compile ends its graph here, runs the function as it is, and begins another."""
    reason = "a plain call of a Gyre entry waits for the GPU; gyre.torch.op(entry) stays in the graph"
    disabled: Callable[..., T] = sys.modules["torch"].compiler.disable(function, reason=reason)
    return disabled


@functools.lru_cache(_MOST_SIGNATURES)
def _with_structs(standard_name: str, structs: str) -> Module:
    return compile(f"use {standard_name};\n{structs}", name="<the array's fields>", may_use_files=False)


def _type_name(value: Any, generic: str, entry: str, structs: list[str] | None) -> str:
    """Given `structs`, it adds to them any that the type needs."""
    dtype = _arrays.own_dtype(value.items if isinstance(value, Queue) else value)
    # A Buffer of vectors tells what an array of their scalars would.
    if name := scalar_name(dtype.base if isinstance(dtype, np.dtype) else dtype):
        return name
    if structs is not None and isinstance(dtype, np.dtype) and dtype.names is not None:
        return _records.type_text(dtype, structs)
    raise ArgumentError(
        f"cannot tell what `{generic}` of `{entry}` is from an argument of {dtype}",
        f'convert it to bools, integers or floats, or name a struct as in {generic}="Point"',
    )


def _spelled(argument: Any) -> str:
    """Text is Gyre's own: a type, a constant, or a function such as "|v| v > 0"."""
    if isinstance(argument, str):
        return as_text(argument, "a generic argument")
    if isinstance(argument, int | float | np.number | np.bool_):
        return str(argument).lower()
    is_numpy_type = isinstance(argument, type) and issubclass(argument, np.generic)
    if name := scalar_name(np.dtype(argument) if is_numpy_type else argument):
        return name
    raise ArgumentError(
        f"{argument!r} cannot be a generic argument", 'give a dtype, a number, or Gyre text such as "|v| v > 0"'
    )
