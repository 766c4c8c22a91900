"""Which variables may still be read at each point of a function. Only those need a home where paths meet."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

Names = frozenset[str]
_NONE: Names = frozenset()


def _names(nodes: Sequence[ast.AST], context: type[ast.expr_context]) -> Names:
    found = (part for node in nodes for part in ast.walk(node))
    return frozenset(part.id for part in found if isinstance(part, ast.Name) and isinstance(part.ctx, context))


def assigned_names(nodes: Sequence[ast.AST]) -> Names:
    defined = (part.name for node in nodes for part in ast.walk(node) if isinstance(part, ast.FunctionDef))
    return _names(nodes, ast.Store).union(defined)


def read_names(nodes: Sequence[ast.AST]) -> Names:
    return _names(nodes, ast.Load)


class _Jumps(NamedTuple):
    """What is live where a `break` and a `continue` go."""

    after_loop: Names = _NONE
    at_head: Names = _NONE


class Liveness:
    def __init__(self, body: list[ast.stmt]) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        """Of a loop: before it decides whether to go round."""
        self.assigned: dict[ast.stmt, Names] = {}
        """Anywhere within an `if` or a loop."""
        self._block(body, _NONE, _Jumps())

    def _block(self, body: list[ast.stmt], live: Names, jumps: _Jumps) -> Names:
        for statement in reversed(body):
            self.after[statement] = live
            live = self._before(statement, live, jumps)
        return live

    def _before(self, node: ast.stmt, live: Names, jumps: _Jumps) -> Names:
        if isinstance(node, ast.If | ast.For | ast.While) and node not in self.assigned:
            self.assigned[node] = assigned_names([node])
        match node:
            case ast.If():
                either = self._block(node.body, live, jumps) | self._block(node.orelse, live, jumps)
                return either | read_names([node.test])
            case ast.For():
                return self._loop(node, live, live) | read_names([node.iter])
            case ast.While():
                is_endless = isinstance(node.test, ast.Constant) and bool(node.test.value)
                return self._loop(node, live, _NONE if is_endless else live | read_names([node.test]))
            case ast.Break():
                return jumps.after_loop
            case ast.Continue():
                return jumps.at_head
            case ast.Return():
                return read_names([node])
            case ast.AugAssign():
                return live | read_names([node]) | assigned_names([node])
            case ast.AnnAssign(value=None):
                return live
        return (live - assigned_names([node])) | read_names([node])

    def _loop(self, node: ast.For | ast.While, after: Names, head: Names) -> Names:
        counters = assigned_names([node.target]) if isinstance(node, ast.For) else _NONE
        # Sets only grow, so starting from the last visit's keeps nested loops from multiplying the work.
        head |= self.at_head.get(node, _NONE)
        while (wider := head | (self._block(node.body, head, _Jumps(after, head)) - counters)) != head:
            head = wider
        self.at_head[node] = head
        return head
