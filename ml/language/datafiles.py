"""Where the language package's word lists live."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ml.datafiles import read_rules

FOLDER = Path(__file__).with_name("data")

settings = partial(read_rules, "ml.language")


def listed(text: str) -> list[str]:
    """The entries of a list written with semicolons or on separate lines."""
    return [entry.strip() for entry in text.replace("\n", ";").split(";") if entry.strip()]


def any_of(patterns: Iterable[str]) -> str:
    """A regular expression that tries the longest of these first."""
    return "(?:" + "|".join(sorted(patterns, key=len, reverse=True)) + ")"
