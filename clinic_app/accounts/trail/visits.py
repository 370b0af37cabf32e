"""Ties events to the request or socket that caused them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from django.http import HttpRequest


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


def path_of(request: HttpRequest) -> str:
    """As the trail may keep it. Someone may have typed a patient's name where an id belongs."""
    given = request.resolver_match.kwargs.values() if request.resolver_match else ()
    words = {str(value) for value in given if not str(value).isdigit()}
    return "/".join("…" if part in words else part for part in request.path.split("/"))
