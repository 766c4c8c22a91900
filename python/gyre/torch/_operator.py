"""An entry that takes part in autograd and stays within a compiled graph."""

import itertools
import weakref
from collections.abc import Callable
from typing import Any

import torch

from gyre._binding import Signature
from gyre._options import refuse
from gyre.errors import ArgumentError
from gyre.program import Entry
from gyre.torch import _eager, _traced

_operators: "weakref.WeakValueDictionary[str, Operator]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def op(entry: Entry, backward: Callable[..., Any] | None = None) -> "Operator":
    """Makes a PyTorch operator of an entry or a decorated function.

    `backward` takes the arguments, and then a gradient for each floating-point result. It gives a gradient or None for
    each floating-point tensor among the arguments. It may be an entry too.
    """
    if not isinstance(entry, Entry):
        refuse(entry, "what an operator runs", "give it a kernel, a pipeline, or a function with @gyre.jit")
    if backward is not None and not callable(backward):
        refuse(backward, "`backward`", "give an entry or a function")
    return Operator(entry, op(backward) if isinstance(backward, Entry) else backward)


class Operator:
    """Every result is a tensor. On a GPU, a call does not wait unless the host must read a result or its shape."""

    def __init__(self, entry: Entry, backward: Callable[..., Any] | None) -> None:
        self.entry = entry
        self.backward = backward
        self._registered: dict[str, Callable[..., Any]] = {}
        self._key = str(next(_numbers))  # With dynamic shapes, torch.compile would make a symbol of an int.
        _operators[self._key] = self

    def __repr__(self) -> str:
        return f"<gyre.torch.Operator {self.entry.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self.entry, self.backward)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return _call_in_graph(self._key, *args, **kwargs)
        call = _Call(self, self.entry._in_order(args, kwargs), kwargs)
        tensors = [value for value in call.args if isinstance(value, torch.Tensor)]
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            results = _Differentiable.apply(call, *tensors)
        else:
            results = call.run()
        signature = call.signature
        return signature.arranged(results, signature.given(call.args, kwargs) if signature.gives_arguments else ())


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_in_graph(key: str, /, *args: Any, **kwargs: Any) -> Any:
    """torch.compile runs this on tensors that have no data, and does not read its code."""
    return _operators[key](*args, **kwargs)


class _Call:
    __slots__ = ("args", "kwargs", "operator", "signature")
    signature: Signature

    def __init__(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.operator, self.args, self.kwargs = operator, args, kwargs
        if any(map(_holds_tensor, [*kwargs.values(), *[value for value in args if isinstance(value, tuple)]])):
            raise ArgumentError(
                f"the operator `{operator.entry.name}` was given a tensor within a tuple, or after an argument that "
                "is left out",
                "pass each tensor as an argument of its own, and all that come before it",
            )

    def run(self, is_differentiated: bool = False) -> tuple[Any, ...]:
        operator = self.operator
        if any(map(_traced.is_stand_in, self.args)):
            self.signature, results = _traced.run(operator.entry, self.args, self.kwargs, operator._registered)
        else:
            self.signature, results = _eager.run(operator.entry, _detached(self.args), self.kwargs)
            if is_differentiated:
                results = [result.detach() for result in results]
        return tuple(results)


def _detached(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """A run holds its tensors for a while, and must not keep their graph alive too. One that comes twice stays one."""
    made = {id(value): value.detach() for value in values if getattr(value, "requires_grad", False)}
    return type(values)([made.get(id(value), value) for value in values]) if made else values


def _holds_tensor(value: Any) -> bool:
    return any(map(_holds_tensor, value)) if isinstance(value, tuple) else isinstance(value, torch.Tensor)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Any) -> tuple[Any, ...]:
        versions = [tensor._version for tensor in tensors if tensor.requires_grad]
        results = call.run(is_differentiated=True)
        if versions != [tensor._version for tensor in tensors if tensor.requires_grad]:
            raise ArgumentError(
                f"the operator `{call.operator.entry.name}` has written a tensor that needs a gradient",
                "return a new array in its place",
            )
        ctx.save_for_backward(*tensors)
        ctx.operator = call.operator
        ctx.others = [_TENSOR if isinstance(value, torch.Tensor) else value for value in call.args]
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        operator, tensors = ctx.operator, ctx.saved_tensors
        if operator.backward is None:
            raise ArgumentError(
                f"the operator `{operator.entry.name}` has no gradient",
                "give gyre.torch.op a `backward`, or detach the arguments",
            )
        saved = iter(tensors)
        args = [next(saved) if value is _TENSOR else value for value in ctx.others]
        # That of a result which is no float is None.
        made = operator.backward(*args, *(gradient for gradient in gradients if _is_float(gradient)))
        return None, *_for_each(tensors, made if isinstance(made, tuple | list) else [made], operator.entry.name)


_TENSOR = object()


def _is_float(tensor: Any) -> bool:
    return tensor is not None and bool(tensor.is_floating_point())


def _for_each(tensors: tuple[Any, ...], gradients: Any, name: str) -> list[Any]:
    """A flat gradient takes its tensor's shape."""
    wanted = [at for at, tensor in enumerate(tensors) if tensor.is_floating_point()]
    if len(gradients) != len(wanted):
        raise ArgumentError(
            f"the `backward` of `{name}` gave {len(gradients)} gradients for {len(wanted)} floating-point tensors",
            "give one for each, in order, or None",
        )
    placed: list[Any] = [None] * len(tensors)
    for at, gradient in zip(wanted, gradients, strict=True):
        is_flat = gradient is not None and gradient.ndim == 1 and tensors[at].ndim != 1
        placed[at] = gradient.reshape(tensors[at].shape) if is_flat else gradient
    return placed
