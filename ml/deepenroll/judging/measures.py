"""Clauses on measured values. The latest value counts, and one too old for its analyte settles nothing."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Limit, Measure, Range, Result, Scale, Tense, Window
from ml.deepenroll.cohort import STATUS_CODES, Indexes
from ml.deepenroll.judging.demographics import judge_sex
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.judging.verdicts import (
    CONFLICTING,
    FALSE,
    IMPRECISE,
    MISSING,
    NOT_ON_RECORD,
    OPEN,
    STALE,
    TRUE,
    UNLIKELY,
    Occasion,
    Truths,
    Verdict,
    agreed,
    once_per_occasion,
    settled,
)
from ml.deepenroll.rules import is_listed, rules
from ml.language.linking import specimen_fits
from ml.language.terminology import Term
from ml.language.units import convert
from ml.records import Status

_DECIMALS = 7  # Keeps a converted value from landing a hair on the wrong side of an equal threshold.
_NOT_MEASURED = (STATUS_CODES[Status.PLANNED], STATUS_CODES[Status.ABSENT])


@dataclass(frozen=True)
class Readings:
    """The facts that count for one analyte. `fresh`, `found` and `days_old` are [patients]."""

    facts: Indexes
    fresh: NDArray[np.bool_]
    found: NDArray[np.bool_]
    days_old: NDArray[np.float32]


@once_per_occasion
def readings(
    occasion: Occasion, sought: Sought, window: Window | None = None, *, numeric: bool = True, ever: bool = False
) -> Readings:
    """Each patient's latest results, several if they cannot be told apart in time; with `ever`, all in the window."""
    cohort, term = occasion.cohort, sought.term
    facts = cohort.facts_about(list(sought.links(cohort)))[0]
    has_value = (
        ~np.isnan(cohort.values[facts, 0])
        if numeric
        else cohort.result.ask(facts, lambda text: bool(status_in(text))) > 0
    )
    today = occasion.today[cohort.row[facts]]
    day = np.nan_to_num(np.where(np.isnan(cohort.start[facts, 0]), cohort.recorded[facts], cohort.start[facts, 0]))
    usable = has_value & (day <= today) & ~cohort.family[facts] & ~np.isin(cohort.status[facts], _NOT_MEASURED)
    usable &= cohort.specimen.ask(facts, lambda specimen: specimen_fits(specimen, term)) > 0
    facts, day, today = facts[usable], day[usable], today[usable]

    keeps_days = (window and window.most_days) or (None if ever else term.stale_days) or np.inf
    latest = occasion.highest(facts, day, -1)
    fresh = (latest >= 0) & (occasion.today - latest <= keeps_days)
    is_latest, instant = day == latest[cohort.row[facts]], cohort.instant[facts]
    last = occasion.highest(facts[is_latest], np.nan_to_num(instant[is_latest], nan=-np.inf), -np.inf)
    counts = (is_latest & ~(instant < last[cohort.row[facts]])) | (ever & (today - day <= keeps_days))
    return Readings(facts[counts], fresh, latest >= 0, occasion.today - latest)


def converted(term: Term, facts: Indexes, occasion: Occasion) -> NDArray[np.float64]:
    """[facts, 4] the columns of `Cohort.values` in the analyte's own unit; NaN where the unit is unfamiliar."""
    cohort = occasion.cohort
    values = cohort.values[facts]
    offset = cohort.unit.ask(facts, lambda unit: _converted(0, unit, term) if unit else 0)
    factor = cohort.unit.ask(facts, lambda unit: _converted(1, unit, term)) - offset
    result = values * factor[:, None] + offset[:, None]
    if term.usual and (bare := cohort.unit.ask(facts, lambda unit: not re.sub(r"\{.*\}", "", unit).strip()) > 0).any():
        distinct, places = np.unique(values[bare], return_inverse=True)
        result[bare] = np.array([_converted(value, "", term) for value in distinct.tolist()])[places].reshape(-1, 4)
    # An unconverted value is kept exact, since "> 60" differs from 60 only in its last bit.
    return np.where(np.isclose(result, values, rtol=1e-12, atol=0), values, result.round(_DECIMALS))


def compare(span: Range, term: Term, values: NDArray[np.float64]) -> Truths:
    """Whether each row of `converted` values lies in the range."""
    truth = np.full(len(values), TRUE, np.int8)
    low, high = values[:, 0], values[:, 1]
    if span.low:
        least, most = _threshold(span.low, term, values)
        above = settled(low >= most, high < least) if span.low.inclusive else settled(low > most, high <= least)
        truth = np.minimum(truth, above)
    if span.high:
        least, most = _threshold(span.high, term, values)
        below = settled(high <= least, low > most) if span.high.inclusive else settled(high < least, low >= most)
        truth = np.minimum(truth, below)
    return truth


def judge_measure(clause: Measure, occasion: Occasion) -> Verdict:
    ever = clause.tense is Tense.EVER
    found = readings(occasion, Sought.by(clause), clause.window, ever=ever)
    truths = compare(clause.range, clause.term, converted(clause.term, found.facts, occasion))
    if not ever:
        verdict = _of_latest(found, truths, occasion)
        if clause.window or not clause.term.stale_days:
            return verdict
        sure_days = rules("clinical")["changeable_days" if is_listed(clause.term, "changeable") else "sure_value_days"]
        is_dated = (found.days_old > sure_days) & (abs(verdict.truth) == TRUE)
        return verdict.overruled(is_dated, occasion.verdict(np.sign(verdict.truth), STALE, verdict.cite))
    # The record may not hold every value that there has been.
    best = occasion.highest(found.facts, np.maximum(truths * occasion.cohort.certain[found.facts], UNLIKELY), UNLIKELY)
    cited = found.facts[np.maximum(truths, UNLIKELY) >= best[occasion.cohort.row[found.facts]]]
    reason = np.where(found.fresh, NOT_ON_RECORD, MISSING)
    return occasion.verdict(best * found.fresh, reason, lambda row: occasion.cite(cited, row))


def judge_result(clause: Result, occasion: Occasion, *, wanted: bool) -> Verdict:
    found = readings(occasion, Sought.by(clause), clause.window, numeric=False)
    is_positive = occasion.cohort.result.ask(found.facts, lambda text: status_in(text) is not Status.ABSENT) > 0
    verdict = _of_latest(found, settled(is_positive == clause.positive, is_positive != clause.positive), occasion)
    if not clause.positive:
        return verdict
    # Most people are never tested for most things, so no positive result is like no diagnosis.
    verdict = verdict.overruled(~found.found & (not wanted), occasion.verdict(UNLIKELY, NOT_ON_RECORD))
    if not clause.term.sex:
        return verdict
    sex = judge_sex(clause.term.sex, occasion)
    return verdict.overruled(~found.found & sex.is_false, sex)


@lru_cache(maxsize=4_096)
def status_in(result: str) -> Status | None:
    """What a result such as "non-reactive" or "Former smoker" says of the thing tested for."""
    patterns = rules("clinical")["results"].items()
    return next((Status(status) for status, pattern in patterns if re.search(pattern, result.strip(), re.I)), None)


def _converted(value: float, unit: str, term: Term) -> float:
    result = convert(value, unit, term)
    return np.nan if result is None else result


def _threshold(limit: Limit, term: Term, values: NDArray[np.float64]) -> tuple[NDArray | float, NDArray | float]:
    """The least and the most that the threshold can be."""
    if not limit.scale:
        value = round(_converted(limit.value, limit.unit, term), _DECIMALS)
        return value, value
    own, default = (values[:, 3], term.normal_high) if limit.scale is Scale.UPPER else (values[:, 2], term.normal_low)
    doubt = rules("clinical")["default_limit_doubt"]
    least, most = (np.where(np.isnan(own), (default or np.nan) * (1 + share), own) for share in (-doubt, doubt))
    return (limit.value * least).round(_DECIMALS), (limit.value * most).round(_DECIMALS)


def _of_latest(found: Readings, truths: Truths, occasion: Occasion) -> Verdict:
    truths = truths * occasion.cohort.certain[found.facts]
    lowest, highest = occasion.lowest(found.facts, truths, TRUE), occasion.highest(found.facts, truths, FALSE)
    reason = np.select([~found.found, ~found.fresh, lowest * highest < 0], [MISSING, STALE, CONFLICTING], IMPRECISE)
    truth = np.where(found.fresh, agreed(lowest, highest), OPEN)
    return occasion.verdict(truth, reason, lambda row: occasion.cite(found.facts, row))
