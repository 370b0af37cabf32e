"""Keeps patient data out of the log."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings

_subjects: ContextVar[dict[str, str | int]] = ContextVar("subjects")


class DiscreetFormatter(logging.Formatter):
    """An exception's message often quotes the value that caused it, so only its type and stack are logged."""

    def formatException(self, ei: Any) -> str:
        if settings.DEBUG:
            return super().formatException(ei)
        kind, _, stack = ei
        return "".join(traceback.format_tb(stack)) + kind.__name__


@contextmanager
def about(**subjects: str | int) -> Iterator[None]:
    """Every line logged within names these, such as `request_id` or `job`."""
    token = _subjects.set(_subjects.get({}) | subjects)
    try:
        yield
    finally:
        _subjects.reset(token)
