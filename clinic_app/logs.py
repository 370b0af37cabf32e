"""Keeps patient data out of the log."""

import logging
import traceback
from typing import Any

from django.conf import settings


class DiscreetFormatter(logging.Formatter):
    """An exception's message often quotes the value that caused it, so only its type and stack are logged."""

    def formatException(self, ei: Any) -> str:
        if settings.DEBUG:
            return super().formatException(ei)
        kind, _, stack = ei
        return "".join(traceback.format_tb(stack)) + kind.__name__
