"""The state of one call that is being written out."""

import ast
from dataclasses import dataclass, field
from typing import NoReturn

from gyre._translate.code import Block
from gyre._translate.joins import Join, Maybe
from gyre._translate.source import Source
from gyre._translate.values import Value, refuse


class Broken(Exception):
    """A variable whose assignment was refused. Reading it raises this, which is no further mistake."""


@dataclass
class Accumulator:
    """A variable from outside a parallel loop that the loop changes."""

    variable: str
    name: str
    key: object

    def refuse(self, verb: str) -> NoReturn:
        refuse(
            f"`{self.variable}` is from outside this parallel loop and is changed in it, so it cannot be {verb} there",
            f"change it only by +=, -=, |=, &= or ^=, or as in `{self.variable} = max({self.variable}, ...)`; "
            "set a flag with `|= True`; or give the iteration a variable of its own",
        )


Held = Value | Maybe | Accumulator | Broken


@dataclass
class Loop:
    node: ast.For | ast.While
    join: Join | None
    """A parallel loop has none."""
    continuation: str = "continue;"
    is_left: bool = False
    has_return: bool = False


@dataclass
class Frame:
    source: Source
    variables: dict[str, Held] = field(default_factory=dict)
    loops: list[Loop] = field(default_factory=list)
    result: Join | None = None
    """Unless the only `return` is the last statement."""
    room: Block = field(default_factory=Block)
    has_returned: str = ""
    """The Gyre variable by which a `return` leaves several loops."""
