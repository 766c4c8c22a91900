"""The functions of `math`, which work in f64, and NumPy's of the same names, which keep the dtype."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gyre._translate import numbers
from gyre._translate.numbers import binary, call, constant, convert
from gyre._translate.values import BOOL, FLOAT, INT, Kind, Scalar, refuse

Translator = Callable[..., Scalar]

_BUILT_IN = "sqrt exp exp2 expm1 log log2 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf"
# Gyre text for each, in terms of its arguments, and how many those are.
_OF_ANY_FLOAT = {
    **{name: name + "({0})" for name in _BUILT_IN.split()},
    **{name: name + "({0}, {1})" for name in ("atan2", "hypot", "pow")},
    **{"fabs": "abs({0})", "copysign": "with_sign_of({0}, {1})", "fmod": "(({0}) % ({1}))"},
    **{"degrees": "(({0}) * 57.29577951308232)", "radians": "(({0}) * 0.017453292519943295)"},
    **{"floor": "floor({0})", "ceil": "ceil({0})", "trunc": "trunc({0})", "rint": "round_even({0})"},
    "fma": "fma({0}, {1}, {2})",
}
_OF_F64 = {
    **{"log10": "common_log({0})", "cbrt": "cube_root({0})", "erfc": "erf_tail({0})", "lgamma": "log_gamma({0})"},
    **{"gamma": "gamma_function({0})", "remainder": "nearest_remainder({0}, {1})"},
}
_TESTS = {"isnan": "is_nan({0})", "isfinite": "is_finite({0})", "isinf": "(abs({0}) == {kind}.INF)"}
_OF_INTEGERS = {"isqrt": "whole_root({0})", "comb": "unordered_choices({0}, {1})", "perm": "ordered_choices({0}, {1})"}
_NUMPY_NAMES = {name: "arc" + name[1:] for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")}
_NUMPY_OPERATORS: dict[Any, str] = {
    **{np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.floor_divide: "//"},
    **{np.mod: "%", np.power: "**"},
}


def _written(template: str, operands: tuple[Scalar, ...], given_as: Kind, kind: Kind) -> Scalar:
    wanted = sum(f"{{{number}}}" in template for number in range(3))
    if len(operands) != wanted:
        refuse(f"this function takes {wanted} {'number' if wanted == 1 else 'numbers'} here", "give it that many")
    texts = [convert(operand, given_as).text for operand in operands]
    return numbers.derived(template.format(*texts, kind=given_as.name), kind, *operands)


def _of_math(name: str, *operands: Scalar) -> Scalar:
    if name not in _OF_INTEGERS and (made := _folded(getattr(math, name), operands)):
        return made
    if name == "log" and len(operands) == 2:
        return binary("/", _of_math(name, operands[0]), _of_math(name, operands[1]))
    if name == "hypot" and len(operands) > 2:
        return _of_math(name, _of_math(name, *operands[:-1]), operands[-1])
    if name in _TESTS:
        return _written(_TESTS[name], operands, FLOAT, BOOL)
    if name in _OF_INTEGERS:
        return _written(_OF_INTEGERS[name], _integers(name, operands), INT, INT)
    if name in ("floor", "ceil", "trunc"):
        is_whole = len(operands) == 1 and not operands[0].kind.is_float
        return convert(operands[0] if is_whole else _written(_OF_ANY_FLOAT[name], operands, FLOAT, FLOAT), INT)
    return _written(_OF_ANY_FLOAT.get(name) or _OF_F64[name], operands, FLOAT, FLOAT)


def _folded(function: Any, operands: tuple[Scalar, ...]) -> Scalar | None:
    try:
        return numbers.folded(function, *operands)
    except TypeError:  # The number of arguments is wrong, which is said later.
        return None


def _integers(name: str, operands: tuple[Scalar, ...]) -> tuple[Scalar, ...]:
    if any(operand.kind.is_float for operand in operands):
        refuse(f"`{name}` takes integers", "convert with int()")
    return operands


def _of_numpy(name: str, function: Any, *operands: Scalar) -> Scalar:
    if len(operands) != function.nin:
        refuse(f"`{function.__name__}` takes {function.nin} here", "give it only its operands")
    kind = numbers.result_kind(function.__name__, function, *(operand.kind for operand in operands))
    if made := numbers.folded(function, *operands):
        return made
    if name in _TESTS:
        is_float = operands[0].kind.is_float
        return _written(_TESTS[name], operands, operands[0].kind, kind) if is_float else constant(function(1))
    if name in numbers.BINARY:
        return binary(name, convert(operands[0], kind), convert(operands[1], kind))
    if name in _OF_F64:
        return convert(_written(_OF_F64[name], operands, FLOAT, FLOAT), kind)
    if name in _OF_ANY_FLOAT:
        is_whole = not kind.is_float and len(operands) == 1
        return convert(operands[0], kind) if is_whole else _written(_OF_ANY_FLOAT[name], operands, kind, kind)
    given = [convert(operand, kind) for operand in operands]
    if name == "square":
        return binary("**", given[0], constant(2))
    if name == "absolute":
        return numbers.unary("abs", given[0])
    if name in ("minimum", "maximum"):
        return call(f"nan_{name[:3]}", kind, *given) if kind.is_float else numbers.extreme(name[:3], *given)
    return call(
        {"fmin": "min", "fmax": "max", "gcd": "common_divisor", "lcm": "common_multiple"}.get(name, name), kind, *given
    )


def _common(function: str, start: int, *operands: Scalar) -> Scalar:
    whole = [convert(operand, INT) for operand in _integers("gcd` or `lcm", operands)]
    return functools.reduce(lambda a, b: call(function, INT, a, b), whole, constant(start))


def _factorial(n: Scalar) -> Scalar:
    return _of_math("perm", n, n)


def _scaled(x: Scalar, exponent: Scalar) -> Scalar:
    return call("times_power_of_two", FLOAT, convert(x, FLOAT), convert(_integers("ldexp", (exponent,))[0], INT))


def _numpy_scaled(x: Scalar, exponent: Scalar) -> Scalar:
    return convert(_scaled(x, exponent), numbers.result_kind("ldexp", np.ldexp, x.kind, exponent.kind))


def _rounded(x: Scalar) -> Scalar:
    return FUNCTIONS[np.rint](x) if not x.kind.is_integer else convert(x, Kind(x.kind.name))


def _clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return FUNCTIONS[np.minimum](FUNCTIONS[np.maximum](x, low), high)


def _is_close(a: Scalar, b: Scalar, *, rel_tol: Scalar | None = None, abs_tol: Scalar | None = None) -> Scalar:
    given = (a, b, rel_tol or constant(1e-9), abs_tol or constant(0))
    return call("are_close", BOOL, *(convert(number, FLOAT) for number in given))


def _functions() -> dict[Any, Translator]:
    found: dict[Any, Translator] = {}
    for name in (*_OF_ANY_FLOAT, *_OF_F64, *_TESTS, *_OF_INTEGERS):
        if hasattr(math, name):
            found[getattr(math, name)] = functools.partial(_of_math, name)
    names = {*_OF_ANY_FLOAT, "log10", "cbrt", *_TESTS, "square", "absolute", "sign", "gcd", "lcm"} - {
        "erf",
        "fma",
        "pow",
    }
    ufuncs: dict[Any, str] = {
        getattr(np, _NUMPY_NAMES.get(name, name)): name for name in (*names, "minimum", "maximum", "fmin", "fmax")
    }
    ufuncs |= {np.deg2rad: "radians", np.rad2deg: "degrees", **_NUMPY_OPERATORS}
    found |= {function: functools.partial(_of_numpy, name, function) for function, name in ufuncs.items()}
    found[math.gcd] = functools.partial(_common, "common_divisor", 0)
    found[math.lcm] = functools.partial(_common, "common_multiple", 1)
    found |= {math.factorial: _factorial, math.ldexp: _scaled, math.isclose: _is_close}
    found |= {np.ldexp: _numpy_scaled, np.clip: _clip, np.round: _rounded}
    return found


FUNCTIONS = _functions()
