"""The word lists and rules in data/."""

import re
from functools import cache, partial
from itertools import product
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


def alternatives(line: str) -> list[tuple[str, ...]]:
    """The choices for each part of a line, in which {a|b} stands for either."""
    return [tuple(part.split("|")) for part in re.split(r"[{}]", line) if part]


def spelled_out(line: str) -> list[str]:
    return ["".join(parts) for parts in product(*alternatives(line))]
