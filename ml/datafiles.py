"""Reads the rules and word lists that a package keeps in its data/ folder."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def read_rules(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads((files(package) / "data" / f"{name}.toml").read_text(encoding="utf-8"))
