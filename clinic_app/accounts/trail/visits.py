"""Ties events to the request or socket that caused them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Visit:
    address: str = ""
    patient_ids: list[int] = field(default_factory=list)  # Those in its URL.
    is_refusal_recorded: bool = False


_current: ContextVar[Visit] = ContextVar("visit")


def current() -> Visit:
    """A blank one in a job or a command."""
    return _current.get(Visit())


@contextmanager
def coming_from(address: str) -> Iterator[None]:
    token = _current.set(Visit(address))
    try:
        yield
    finally:
        _current.reset(token)
