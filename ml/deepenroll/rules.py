"""The wording and clinical rules in data/, which a clinician can review without reading code."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from ml.deepenroll.clauses import Age, Limit, Range
from ml.language.terminology import Term, terminology


@cache
def rules(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("data") / f"{name}.toml").read_text(encoding="utf-8"))


def is_listed(term: Term, list_name: str) -> bool:
    """Whether the term is a case of any in one list of clinical.toml."""
    return not terminology().lineage(term).isdisjoint(rules("clinical")[list_name])


def is_defined_by_a_value(term: Term) -> bool:
    """Subtypes do not count: a low haemoglobin shows anaemia, but not sickle cell anaemia."""
    return term.id in rules("clinical")["defined_by_a_value"]


def aged(limits: dict[str, Any]) -> Age:
    """The clause for a table such as `{ from = 13, to = 17 }`, in years unless it gives a `unit`."""
    unit = limits.get("unit", "year")
    return Age(Range(*(Limit(limits[side], unit=unit) if side in limits else None for side in ("from", "to"))))
