"""Running an operator on the stand-ins that PyTorch traces with.

It becomes a custom operator for each form of call, whose results' shapes follow from the entry's own formulas.
"""

import hashlib
import math
import operator
import re
from collections.abc import Callable
from numbers import Integral
from typing import Any

import torch

from gyre._binding import Signature, Slot
from gyre.program import Entry
from gyre.torch import _eager


def _quotient(a: Any, b: Any) -> Any:
    """Gyre's, which rounds toward zero."""
    return a // b if bool(a >= 0) == bool(b > 0) else -(-a // b)


def _remainder(a: Any, b: Any) -> Any:
    return a % abs(b) if a >= 0 else -(-a % abs(b))


def _as_number(value: Any) -> Any:
    """PyTorch has no arithmetic on a symbolic truth. Asking for it ties the compiled graph to the answer."""
    return int(bool(value)) if isinstance(value, torch.SymBool | bool) else value


def _selected(condition: Any, then: Any, otherwise: Any) -> Any:
    then, otherwise = _as_number(then), _as_number(otherwise)
    is_alike = isinstance(then, int) and isinstance(otherwise, int) and then == otherwise
    return then if is_alike or condition else otherwise


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _quotient, "%": _remainder},
    **{"<<": operator.lshift, ">>": operator.rshift, "&": operator.and_, "|": operator.or_},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"min": torch.sym_min, "max": torch.sym_max},
}
_PASSED = torch.Tensor | torch.SymInt
_REAL = (torch.Tensor, torch.nn.Parameter)
_taken_names: set[str] = set()


def is_stand_in(value: Any) -> bool:
    if type(value) in _REAL:
        return bool(value.is_meta)
    return isinstance(value, _PASSED)


def run(
    entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any], registered: dict[str, Callable[..., Any]]
) -> tuple[Signature, list[Any]]:
    """`registered` keeps the entry's custom operators."""
    args = type(args)(float(value) if isinstance(value, torch.SymFloat) else value for value in args)
    samples = type(args)(1 if isinstance(value, torch.SymInt) else value for value in args)
    signature = entry._signature(samples, dict(kwargs))
    form = _Form(entry, signature, args, kwargs)
    key = repr((signature.native.text(), form.schema, form.fixed, kwargs))
    if key not in registered:
        registered[key] = form.register(_unused_name(entry.name, key))
    results = registered[key](*(value for value in args if isinstance(value, _PASSED)))
    return signature, [] if results is None else [results] if isinstance(results, torch.Tensor) else list(results)


def _unused_name(name: str, key: str) -> str:
    """PyTorch's caches know an operator by its name, in later processes too, so that must change with its text."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", name) + "_" + hashlib.sha256(key.encode()).hexdigest()[:12]
    while name in _taken_names:
        name += "_"
    _taken_names.add(name)
    return name


class _Form:
    """A call's tensors and sizes are the custom operator's arguments. All else is fixed in it."""

    def __init__(self, entry: Entry, signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._entry, self._signature, self._kwargs = entry, signature, dict(kwargs)
        self._dtypes = _eager.result_dtypes(signature, entry)
        self.fixed = type(args)(... if isinstance(value, _PASSED) else value for value in args)
        given = zip(signature.parameters, signature.given(args, kwargs), strict=False)
        written = {id(value) for slot, value in given if slot.is_written}
        passed = {f"a{at}": value for at, value in enumerate(args) if isinstance(value, _PASSED)}
        self._written = [name for name, value in passed.items() if id(value) in written]
        parameters = ", ".join(f"{self._type_of(name, value)} {name}" for name, value in passed.items())
        self.schema = f"({parameters}) -> ({', '.join(['Tensor'] * len(self._dtypes))})"

    def _type_of(self, name: str, value: Any) -> str:
        return (
            "SymInt" if isinstance(value, torch.SymInt) else f"Tensor({name}!)" if name in self._written else "Tensor"
        )

    def register(self, name: str) -> Callable[..., Any]:
        made: Any = torch.library.custom_op(
            f"gyre::{name}", lambda *passed: self._run(passed), mutates_args=self._written, schema=self.schema
        )
        made.register_fake(lambda *passed: self._shapes(passed))
        registered: Callable[..., Any] = made
        return registered

    def _arguments(self, passed: tuple[Any, ...]) -> tuple[Any, ...]:
        values = iter(passed)
        return type(self.fixed)(next(values) if value is ... else value for value in self.fixed)

    def _run(self, passed: tuple[Any, ...]) -> Any:
        with torch.no_grad():
            return _as_schema_has_it(_eager.run(self._entry, self._arguments(passed), self._kwargs)[1])

    def _shapes(self, passed: tuple[Any, ...]) -> Any:
        given = self._signature.given(self._arguments(passed), self._kwargs)
        model = next(value for value in passed if isinstance(value, torch.Tensor))
        results = zip(self._signature.results, self._dtypes, strict=True)
        return _as_schema_has_it([model.new_empty(self._shape(slot, given), dtype=dtype) for slot, dtype in results])

    def _shape(self, slot: Slot, given: tuple[Any, ...]) -> list[Any]:
        formulas = [] if slot.is_value else self._signature.native.extent_formulas(slot.name)
        extents = [self._evaluated(formula, given) for formula in formulas]
        known = [torch.library.get_ctx().new_dynamic_size() if extent is None else extent for extent in extents]
        return [*known, *slot.dtype.shape]

    def _evaluated(self, formula: list[str], given: tuple[Any, ...]) -> Any:
        """None if only the run can tell."""
        stack: list[Any] = []
        for word in formula:
            if word in _BINARY:
                stack[-2:] = [_BINARY[word](*map(_as_number, stack[-2:]))]
            elif word == "select":
                stack[-3:] = [_selected(*stack[-3:])]
            elif (value := self._operand(word, given)) is None:
                return None
            else:
                stack.append(value)
        return _as_number(stack[0]) if stack else None

    def _operand(self, word: str, given: tuple[Any, ...]) -> Any:
        if word[0] not in "$#":
            return int(word)
        which, _, axis = word[1:].partition(".")
        value = given[int(which)]
        if word[0] == "$":
            return value if isinstance(value, torch.SymInt) else int(value) if isinstance(value, Integral) else None
        if not isinstance(value, torch.Tensor):
            return None
        scalars_in_element = math.prod(self._signature.parameters[int(which)].dtype.shape)
        return value.shape[int(axis)] if axis else value.numel() // scalars_in_element


def _as_schema_has_it(results: list[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None
