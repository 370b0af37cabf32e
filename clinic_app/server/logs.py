"""Log lines as JSON objects, with no patient data in them."""

import json
import logging
import threading
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

# The messages of these packages are known not to quote records. A file reader's warning, for one, may.
DISCREET_PACKAGES = {"clinic_app", "ml", "django", "huey", "uvicorn"}
WITHHELD = "A library's message was withheld, in case it quotes a record."
_subjects: ContextVar[dict[str, Any]] = ContextVar("subjects")


@contextmanager
def about(**subjects: object) -> Iterator[None]:
    """Every line logged within has these fields, such as `job`."""
    token = _subjects.set(_subjects.get({}) | subjects)
    try:
        yield
    finally:
        _subjects.reset(token)


@contextmanager
def new_request() -> Iterator[str]:
    with about(request_id=(request_id := uuid.uuid4().hex)):
        yield request_id


def capture_stray_output() -> None:
    """Python would print warnings and threads' faults as they are, around the formatter."""
    logging.captureWarnings(True)
    threading.excepthook = _log_fault_of_thread


def _log_fault_of_thread(fault: Any) -> None:
    logging.getLogger(__name__).error("A thread failed", exc_info=fault[:3])


def is_news(record: logging.LogRecord) -> bool:
    """Django logs every 503 as an error, but from a probe it only means "not yet"."""
    return bool(record.exc_info) or getattr(getattr(record, "request", None), "path", "") not in settings.PROBE_PATHS


class DiscreetFormatter(logging.Formatter):
    """Writes only the fields named here: Django attaches whole requests to its records."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            **_message_of(record),
            **_subjects.get({}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message often quotes the value that caused it.
            line["error"] = repr(error) if settings.DEBUG else type(error).__name__
            line["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
        return json.dumps(line, default=str)


def _message_of(record: logging.LogRecord) -> dict[str, str]:
    if settings.DEBUG or record.name.partition(".")[0] in DISCREET_PACKAGES:
        return {"message": record.getMessage()}
    return {"message": WITHHELD, "source": f"{record.pathname}:{record.lineno}"}
