"""A criterion's text as pages show it."""

from ml.deepenroll.reading.tokens import plain_text

__all__ = ["plain_text"]
