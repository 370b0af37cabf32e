"""Bounds on the work of reading one criterion. Each doubt doubles its readings, so a short text can have millions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import ParamSpec

from ml.deepenroll.clauses import Branch, Node

MOST_READINGS = 3_000
DEEPEST_READING = 24
MOST_NODES = 3_000

Arguments = ParamSpec("Arguments")


class TooTangled(Exception):
    """The criterion is kept, as not understood."""


@dataclass
class _Effort:
    readings: int = 0
    depth: int = 0


_effort = ContextVar[_Effort]("effort")


@contextmanager
def bounded_effort() -> Iterator[None]:
    """Around the reading of one criterion, which may then raise `TooTangled`."""
    token = _effort.set(_Effort())
    try:
        yield
    finally:
        _effort.reset(token)


def counted(read: Callable[Arguments, Node | None]) -> Callable[Arguments, Node | None]:
    """For the reader that all others come back to."""

    @wraps(read)
    def within_bounds(*arguments: Arguments.args, **options: Arguments.kwargs) -> Node | None:
        effort = _effort.get(_Effort())
        effort.readings, effort.depth = effort.readings + 1, effort.depth + 1
        if effort.readings > MOST_READINGS or effort.depth > DEEPEST_READING:
            raise TooTangled
        node = read(*arguments, **options)
        effort.depth -= 1
        if isinstance(node, Branch) and next(islice(_every_node(node), MOST_NODES, None), None):
            raise TooTangled
        return node

    return within_bounds


def _every_node(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.parts if isinstance(node, Branch) else ()
