"""The wording and clinical rules in data/, which a clinician can review without reading code."""

import re
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

from ml.datafiles import read_rules
from ml.deepenroll.bounds import Limit, Range
from ml.deepenroll.clauses import Age
from ml.language.datafiles import listed
from ml.language.terminology import Term, terminology
from ml.language.words import keys_in
from ml.records import Kind

rules = partial(read_rules, "ml.deepenroll")


def is_listed(term: Term, list_name: str) -> bool:
    """Whether the term is a case of any in one list of clinical.toml."""
    return not terminology().lineage(term).isdisjoint(rules("clinical")[list_name])


def is_defined_by_a_value(term: Term) -> bool:
    """Subtypes do not count: a low haemoglobin shows anaemia, but not sickle cell anaemia."""
    return term.id in rules("clinical")["defined_by_a_value"]


def needs_a_site(term: Term) -> bool:
    """Whether it is seldom meant as it stands, as "pain" and "surgery" are."""
    return term.id in (*rules("clinical")["often_of_a_site"], *rules("clinical")["often_of_a_kind"])


def are_related(terms: list[Term]) -> bool:
    """Whether they are all under one heading."""
    return bool(frozenset.intersection(*map(terminology().lineage, terms)))


def is_usual_for(treatment: Term, illness: Term) -> bool:
    return not terminology().lineage(treatment).isdisjoint(rules("clinical")["treated_with"].get(illness.id, ()))


def is_a_study(term: Term) -> bool:
    return "investigation" in terminology().lineage(term)


def measurement_named(name: str, unit: str) -> Term:
    """The test with this name or, failing that, one that links by its words and is in the criterion's unit."""
    term = terminology().term_for_phrase(name, Kind.MEASUREMENT)
    return term if term.known else replace(term, unit=unit, stale_days=rules("clinical")["unlisted_test_days"])


def aged(limits: dict[str, Any]) -> Age:
    """The clause for a table such as `{ from = 13, to = 17 }`, in years unless it gives a `unit`."""
    unit = limits.get("unit", "year")
    return Age(Range(*(Limit(limits[side], unit=unit) if side in limits else None for side in ("from", "to"))))


@lru_cache(maxsize=4_096)
def level_in(words: str) -> str:
    """Which of "normal", "high" and "low" they mean, if any."""
    levels = rules("clinical")["levels"].items()
    return next((level for level, pattern in levels if re.fullmatch(pattern, words.strip(), re.I)), "")


@lru_cache(maxsize=50_000)
def says(list_name: str, words: str) -> bool:
    """Whether the words are an entry of one of the `[lists]` in wording.toml."""
    return keys_in(words) in _entries(list_name)


@cache
def _entries(list_name: str) -> frozenset[tuple[str, ...]]:
    return frozenset(map(keys_in, listed(rules("wording")["lists"][list_name])))
