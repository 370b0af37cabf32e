"""Where the language package's word lists live."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("data")


@cache
def settings(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def listed(text: str) -> list[str]:
    """The entries of a list written with semicolons or on separate lines."""
    return [entry.strip() for entry in text.replace("\n", ";").split(";") if entry.strip()]


def any_of(patterns: Iterable[str]) -> str:
    """A regular expression that tries the longest of these first."""
    return "(?:" + "|".join(sorted(patterns, key=len, reverse=True)) + ")"
