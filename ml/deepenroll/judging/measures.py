"""Clauses on measured values. The latest value counts, and one too old for its analyte settles nothing."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.bounds import Limit, Range, Scale, Tense, Window
from ml.deepenroll.clauses import Measure, Result
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import STATUSES, Flags, Indexes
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
from ml.deepenroll.rules import is_listed, level_in, rules
from ml.language.resolving import specimen_fits, specimen_in
from ml.language.terminology import Term, terminology
from ml.language.units import convert
from ml.records import Status

_DECIMALS = 7  # Keeps a converted value from landing a hair on the wrong side of an equal threshold.
_IS_MEASURED = np.array([status not in (Status.PLANNED, Status.ABSENT) for status in STATUSES])


@dataclass(frozen=True, eq=False)
class Readings:
    """The facts that count for one analyte, and whose they are. `fresh`, `found` and `days_old` are [patients]."""

    facts: Indexes
    rows: NDArray[np.int32]
    is_worded: Flags
    fresh: Flags
    found: Flags
    days_old: NDArray[np.float32]


@once_per_occasion
def readings(
    occasion: Occasion, sought: Sought, window: Window | None = None, *, numeric: bool = True, ever: bool = False
) -> Readings:
    """Each patient's latest results, several if they cannot be told apart in time; with `ever`, all in the window."""
    cohort, term = occasion.cohort, sought.term
    facts = cohort.facts_about(list(sought.links(cohort)))[0]
    if numeric:
        has_value = ~np.isnan(cohort.values[facts, 0])
        has_value[~has_value] = ~np.isnan(_worded_values(cohort, term, facts[~has_value])[:, 0])
    else:
        has_value = cohort.result.ask(facts, lambda text: bool(status_in(text))) > 0
    rows, start = cohort.row[facts], cohort.start[facts, 0]
    today, day = occasion.today[rows], np.fmax(np.where(np.isnan(start), cohort.recorded[facts], start), 0)
    usable = has_value & (day <= today) & ~cohort.family[facts] & _IS_MEASURED[cohort.status[facts]]
    usable &= cohort.specimen.ask(facts, lambda specimen: _is_of(term, specimen)) > 0
    # "Neutrophils 60%" is a share, and would otherwise cast doubt on the count beside it.
    usable &= cohort.unit.ask(facts, lambda unit: unit == "%" and np.isnan(_converted(1, unit, term))) == 0
    facts, rows, day, today = facts[usable], rows[usable], day[usable], today[usable]

    keeps_days = (window and window.most_days) or (None if ever else _stale_days(term)) or np.inf
    latest = occasion.highest(rows, day, -1)
    fresh = (latest >= 0) & (occasion.today - latest <= keeps_days)
    is_latest, instant = day == latest[rows], cohort.instant[facts]
    last = occasion.highest(rows[is_latest], np.fmax(instant[is_latest], -np.inf), -np.inf)
    counts = (is_latest & ~(instant < last[rows])) | (ever & (today - day <= keeps_days))
    is_worded = np.isnan(cohort.values[facts, 0])
    if numeric and is_worded.any():  # "ALT is raised" adds nothing to a number of the same day.
        counts &= ~(is_worded & occasion.anyone(rows[counts & ~is_worded])[rows])
    return Readings(facts[counts], rows[counts], is_worded[counts], fresh, latest >= 0, occasion.today - latest)


@once_per_occasion
def converted(occasion: Occasion, term: Term, found: Readings) -> NDArray[np.float64]:
    """[facts, 4] the columns of `Cohort.values` in the analyte's own unit; NaN where the unit is unfamiliar."""
    cohort, facts = occasion.cohort, found.facts
    values = cohort.values[facts]
    offset = cohort.unit.ask(facts, lambda unit: _converted(0, unit, term) if unit else 0)
    factor = cohort.unit.ask(facts, lambda unit: _converted(1, unit, term)) - offset
    result = values * factor[:, None] + offset[:, None]
    if term.usual and (bare := cohort.unit.ask(facts, lambda unit: not re.sub(r"\{.*\}", "", unit).strip()) > 0).any():
        distinct, places = np.unique(values[bare], return_inverse=True)
        result[bare] = np.array([_converted(value, "", term) for value in distinct.tolist()])[places].reshape(-1, 4)
    # An unconverted value is kept exact, since "> 60" differs from 60 only in its last bit.
    result = np.where(np.isclose(result, values, rtol=1e-12, atol=0), values, result.round(_DECIMALS))
    result[found.is_worded] = _worded_values(cohort, term, facts[found.is_worded])
    return result


@once_per_occasion
def is_old(occasion: Occasion, term: Term, found: Readings) -> Flags:
    """[patients] whether the latest value no longer surely speaks for today."""
    lineage = terminology().lineage(term)
    rule = next((rule for rule in rules("clinical")["changeable"] if not lineage.isdisjoint(rule["tests"])), None)
    if not rule:
        return found.days_old > rules("clinical")["sure_value_days"]
    rows, admitted, discharged = _stays(occasion)
    taken = (occasion.today - found.days_old)[rows]
    in_hospital = occasion.anyone(rows[(admitted <= taken) & (taken <= discharged)])
    low, high = converted(occasion, term, found)[:, :2].T
    is_abnormal = occasion.anyone(found.rows[(high < (term.normal_low or 0)) | (low > (term.normal_high or np.inf))])
    return found.days_old > np.where(in_hospital & is_abnormal, rule["in_hospital"], rule["days"])


def compare(span: Range, term: Term, values: NDArray[np.float64]) -> Truths:
    """Whether each row of `converted` values lies in the range."""
    low, high, sides = values[:, 0], values[:, 1], []
    if span.low:
        least, most = _threshold(span.low, term, values)
        sides.append(settled(low >= most, high < least) if span.low.inclusive else settled(low > most, high <= least))
    if span.high:
        least, most = _threshold(span.high, term, values)
        sides.append(settled(high <= least, low > most) if span.high.inclusive else settled(high < least, low >= most))
    return np.minimum(sides[0], sides[-1]) if sides else np.full(len(values), TRUE, np.int8)


def judge_measure(clause: Measure, occasion: Occasion) -> Verdict:
    ever, term = clause.tense is Tense.EVER, clause.term
    if not term.known:  # It takes the criterion's unit, and conversions are remembered by the term's id.
        term = replace(term, id=f"{term.id} in {term.unit}")
    found = readings(occasion, Sought.by(clause), clause.window, ever=ever)
    if not len(found.facts):
        return occasion.verdict(OPEN, MISSING)
    truths = compare(clause.range, term, converted(occasion, term, found))
    if found.is_worded.any():  # Laboratories differ on what is normal.
        truths[found.is_worded] //= 2
    if is_listed(term, "never_sure"):
        truths = np.sign(truths)
    if ever:
        return _of_any(found, truths, occasion)
    # As bytes they can be a key, so thresholds that every value is on the same side of are judged once.
    return _of_latest(occasion, found, truths.tobytes(), term if _stale_days(term) and not clause.window else None)


def judge_result(clause: Result, occasion: Occasion, *, wanted: bool) -> Verdict:
    found = readings(occasion, Sought.by(clause), clause.window, numeric=False)
    is_positive = occasion.cohort.result.ask(found.facts, lambda text: status_in(text) is not Status.ABSENT) > 0
    verdict = _of_latest(
        occasion, found, settled(is_positive == clause.positive, is_positive != clause.positive).tobytes()
    )
    if not clause.positive:
        return verdict
    # Most people are never tested for most things, so no positive result is like no diagnosis.
    verdict = verdict.overruled(~found.found & (not wanted), occasion.verdict(UNLIKELY, NOT_ON_RECORD))
    if not clause.term.sex:
        return verdict
    sex = judge_sex(clause.term.sex, occasion)
    return verdict.overruled(~found.found & (sex.truth == FALSE), sex)


@lru_cache(maxsize=4_096)
def status_in(result: str) -> Status | None:
    """What a result such as "non-reactive" or "Former smoker" says of the thing tested for."""
    patterns = rules("clinical")["results"].items()
    return next((Status(status) for status, pattern in patterns if re.search(pattern, result.strip(), re.I)), None)


@once_per_occasion
def _stays(occasion: Occasion) -> tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    """[stays in hospital] whose each is, its first day and its last."""
    cohort = occasion.cohort
    stays = cohort.facts_about(list(Sought(terminology()["hospitalization"], is_measured=False).links(cohort)))[0]
    return cohort.row[stays], cohort.start[stays, 0], cohort.end[stays, 1]


def _worded_values(cohort: Cohort, term: Term, facts: Indexes) -> NDArray[np.float64]:
    """[facts, 4] the range that "normal", "raised" or "low" stands for, or NaN; then the limits of normal."""
    low, high = term.normal_low or np.nan, term.normal_high or np.nan
    usual = (term.normal_low or 0, term.normal_high or np.inf) if term.normal_low or term.normal_high else (low, high)
    above, below = (np.nextafter(high, np.inf), high * np.inf), (low * 0, np.nextafter(low, 0))
    ranges = {"normal": usual, "high": above, "low": below, "": (np.nan, np.nan)}
    places = cohort.result.ask(facts, lambda text: list(ranges).index(level_in(text)))
    return np.array([(*ends, low, high) for ends in ranges.values()])[places.astype(int)]


def _is_of(term: Term, specimen: str) -> bool:
    is_of_any_vessel = specimen_in(specimen) == "blood" and "arter" not in specimen.lower()
    return specimen_fits(specimen, term) and not (is_of_any_vessel and is_listed(term, "arterial_only"))


def _stale_days(term: Term) -> int | None:
    return term.stale_days if term.known else rules("clinical")["unlisted_test_days"]


@lru_cache(maxsize=50_000)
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


@once_per_occasion
def _of_latest(occasion: Occasion, found: Readings, each: bytes, ageing_as: Term | None = None) -> Verdict:
    """A value that is old for the test `ageing_as`, but not yet out of date, is only presumed to hold still."""
    truths = np.frombuffer(each, np.int8) * occasion.cohort.certain[found.facts]
    lowest, highest = occasion.lowest(found.rows, truths, TRUE), occasion.highest(found.rows, truths, FALSE)
    truth = agreed(lowest, highest) * found.fresh
    is_dated = (abs(truth) == TRUE) & (is_old(occasion, ageing_as, found) if ageing_as else False)
    reasons = {MISSING: ~found.found, STALE: ~found.fresh | is_dated, CONFLICTING: lowest * highest < 0}
    reason = np.select(list(reasons.values()), list(reasons), IMPRECISE)
    return occasion.verdict(
        np.where(is_dated, np.sign(truth), truth), reason, lambda row: occasion.cite(found.facts, row)
    )


def _of_any(found: Readings, truths: Truths, occasion: Occasion) -> Verdict:
    """The record may not hold every value that there has been."""
    truths = np.maximum(truths * occasion.cohort.certain[found.facts], UNLIKELY)
    best = occasion.highest(found.rows, truths, UNLIKELY)
    cited = found.facts[truths == best[found.rows]]
    reason = np.where(found.fresh, NOT_ON_RECORD, MISSING)
    return occasion.verdict(best * found.fresh, reason, lambda row: occasion.cite(cited, row))
