"""Recognising statements that fold values into their target, such as `x += a`, `x = x + a - b` and `x = max(x, a)`."""

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gyre._translate.expressions import SIGNS

_EXTREMES = {min: "min", max: "max", np.fmin: "min", np.fmax: "max", np.minimum: "min", np.maximum: "max"}
_PURE = ("int", "len", "min", "max", "abs")


class Term(NamedTuple):
    how: str
    operand: ast.expr
    keeps_nan: bool = False


def terms_of(target: ast.expr, value: ast.expr, meaning: Callable[[ast.expr], Any]) -> list[Term] | None:
    """Of `target = value`. `meaning` gives the function that a call names."""
    calls = (part.func for part in ast.walk(target) if isinstance(part, ast.Call))
    if not all(isinstance(callee, ast.Name) and callee.id in _PURE for callee in calls):
        return None
    wanted = ast.unparse(target)

    def is_target(node: ast.expr) -> bool:
        return type(node) is type(target) and ast.unparse(node) == wanted

    if isinstance(value, ast.BinOp):
        terms: list[Term] = []
        rest: ast.expr = value
        while isinstance(rest, ast.BinOp) and SIGNS.get(type(rest.op)) in ("+", "-", "|", "&", "^"):
            how = SIGNS[type(rest.op)]
            is_turned = how != "-" and is_target(rest.right) and not is_target(rest.left)
            terms.insert(0, Term(how, rest.left if is_turned else rest.right))
            rest = rest.right if is_turned else rest.left
        is_one_way = len({term.how.replace("-", "+") for term in terms}) == 1
        return terms if is_one_way and is_target(rest) else None
    if isinstance(value, ast.Call) and not value.keywords and sum(map(is_target, value.args)) == 1:
        function = meaning(value.func)
        if how_ := next((name for known, name in _EXTREMES.items() if known is function), None):
            keeps_nan = function is np.minimum or function is np.maximum
            return [Term(how_, operand, keeps_nan) for operand in value.args if not is_target(operand)]
    return None
