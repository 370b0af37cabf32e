"""The word lists and rules in data/."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def rules(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def listed(name: str, *path: str) -> frozenset[str]:
    """The words of the string at `path` in a data file."""
    value: Any = rules(name)
    for key in path:
        value = value[key]
    return frozenset(value.split())
