"""The word lists and rules in data/."""

from functools import cache, partial
from typing import Any

from ml.datafiles import read_rules

rules = partial(read_rules, "ml.clara")


@cache
def listed(name: str, *path: str) -> frozenset[str]:
    """The words of the string at `path` in a data file."""
    value: Any = rules(name)
    for key in path:
        value = value[key]
    return frozenset(value.split())
