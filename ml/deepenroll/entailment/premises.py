"""Criteria as the network reads them: their words, and the numbers in them as ranges."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, nan

import numpy as np

from ml.deepenroll.bags import Bags
from ml.deepenroll.bounds import DAYS_IN, Limit, Scale
from ml.deepenroll.clauses import Age, Clause, Finding, Measure, Result
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.roles import Roles
from ml.deepenroll.walks import clauses_in
from ml.language.terminology import Term, terminology
from ml.language.units import convert

NO_RANGE = (nan, nan)


class Premises:
    """The C criteria of T trials, one trial after another. A range is (low, high), or NaN where there is none."""

    def __init__(self, trials: Sequence[Sequence[Criterion]], encoder: TextEncoder) -> None:
        self.roles = Roles(trials)
        criteria = self.roles.criteria
        self.vectors = encoder.encode([criterion.text for criterion in criteria])
        self.terms = Bags(terms_in(criterion.text) for criterion in criteria)

        clauses = [clauses_in(criterion.tree) for criterion in criteria]
        self.years = np.array([_years(found) for found in clauses], np.float32).reshape(-1, 2)
        self.days_ago = np.array([_days_ago(found) for found in clauses], np.float32).reshape(-1, 2)
        measures = [(n, one) for n, found in enumerate(clauses) for one in found if isinstance(one, Measure)]
        self.measured_by = np.array([number for number, _ in measures], np.intp)
        self.analytes = Bags([measure.term.id] for _, measure in measures)
        self.values = np.array([*(_values(measure) for _, measure in measures), NO_RANGE], np.float32)

    def __len__(self) -> int:
        return len(self.vectors)


@lru_cache(maxsize=4096)
def terms_in(text: str) -> frozenset[str]:
    return frozenset(term.id for found in terminology().mentions(text) for term in (found.term, *found.others))


def _years(clauses: list[Clause]) -> tuple[float, float]:
    def years(limit: Limit, *, through: bool) -> float:
        """Someone is "at most 65" until the day they turn 66."""
        return (limit.value + through) * DAYS_IN[limit.unit] / DAYS_IN["year"]

    ranges = [clause.range for clause in clauses if isinstance(clause, Age)]
    lows = (years(one.low, through=False) for one in ranges if one.low)
    highs = (years(one.high, through=one.high.inclusive) for one in ranges if one.high)
    return (next(lows, -inf), next(highs, inf)) if ranges else NO_RANGE


def _days_ago(clauses: list[Clause]) -> tuple[float, float]:
    windows = [one.window for one in clauses if isinstance(one, Finding | Measure | Result) and one.window]
    return (windows[0].least_days or 0, windows[0].most_days or inf) if windows else NO_RANGE


def _values(measure: Measure) -> tuple[float | None, float | None]:
    low, high = measure.range.low, measure.range.high
    return _value(low, measure.term) if low else -inf, _value(high, measure.term) if high else inf


def _value(limit: Limit, term: Term) -> float | None:
    if limit.scale is Scale.ABSOLUTE:
        return convert(limit.value, limit.unit, term)
    normal = term.normal_high if limit.scale is Scale.UPPER else term.normal_low
    return normal and limit.value * normal
