"""Clauses on age and sex."""

from collections.abc import Iterator
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.bounds import DAYS_IN, Limit
from ml.deepenroll.clauses import Age
from ml.deepenroll.cohort import SEX_CODES
from ml.deepenroll.judging.verdicts import (
    IMPRECISE,
    LIKELY,
    MISSING,
    TRUE,
    UNLIKELY,
    Occasion,
    Truths,
    Verdict,
    once_per_occasion,
    settled,
)
from ml.deepenroll.standings import Evidence
from ml.records import Sex

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS_IN = {"month": 1, "year": 12}


def judge_sex(sex: Sex, occasion: Occasion) -> Verdict:
    recorded = occasion.cohort.sex
    truth = settled(recorded == SEX_CODES[sex], (recorded != SEX_CODES[sex]) & (recorded != SEX_CODES[Sex.UNKNOWN]))
    return occasion.verdict(truth, MISSING, lambda row: _cite_sex(occasion, row))


def judge_age(clause: Age, occasion: Occasion, *, wanted: bool) -> Verdict:
    """Ages are in completed units, so a maximum of 65 years takes in 65 years and 11 months."""
    truth = np.full(len(occasion.cohort.people), TRUE, np.int8)
    for limit, is_low in ((clause.range.low, True), (clause.range.high, False)):
        if limit:
            truth = np.minimum(truth, _beyond(occasion, limit, is_low=is_low, wanted=wanted))
    reason = np.where(np.isnan(occasion.cohort.born[:, 0]), MISSING, IMPRECISE)
    return occasion.verdict(truth, reason, lambda row: _cite_age(occasion, row))


@once_per_occasion
def ages(occasion: Occasion, unit: str) -> NDArray[np.float64]:
    """[patients, 2] the least and the most completed units that each can have lived; NaN with no birth date."""
    born, today = occasion.cohort.born[:, ::-1].astype(float), occasion.today[:, None].astype(float)
    if unit in _MONTHS_IN:
        (month, day), (month_born, day_born) = _calendar(today), _calendar(np.nan_to_num(born, nan=_EPOCH))
        return np.where(np.isnan(born), np.nan, (month - month_born - (day < day_born)) // _MONTHS_IN[unit])
    slack = np.array([-1, 1]) * (DAYS_IN[unit] < 1)  # The hour of birth is not known.
    return np.floor(np.maximum(today - born + slack, 0) / DAYS_IN[unit])


def _cite_sex(occasion: Occasion, row: int) -> list[Evidence]:
    sex = occasion.cohort.people[row].sex
    return [] if sex is Sex.UNKNOWN else [Evidence(f"Sex: {sex}")]


def _calendar(ordinals: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    days = (ordinals - _EPOCH).astype(np.int64).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    return months.astype(np.int64), (days - months).astype(np.int64)


@once_per_occasion
def _beyond(occasion: Occasion, limit: Limit, *, is_low: bool, wanted: bool) -> Truths:
    value, unit = limit.value, limit.unit
    if unit == "year" and value % 1:
        value, unit = value * _MONTHS_IN["year"], "month"
    least, most = ages(occasion, unit).T
    if not is_low:
        return settled(most <= value, least > value) if limit.inclusive else settled(most < value, least >= value)
    truth = settled(least >= value, most < value)
    if not limit.inclusive:
        # Sponsors differ on whether 18 and a half is "over 18", so the patient has the benefit of the doubt.
        truth[least == value] = np.where(most[least == value] == value, LIKELY if wanted else UNLIKELY, LIKELY * wanted)
    return truth


def _cite_age(occasion: Occasion, row: int) -> Iterator[Evidence]:
    if born := occasion.cohort.people[row].born:
        unit = "year" if ages(occasion, "year")[row, 1] >= 2 else "month"
        age = " to ".join(dict.fromkeys(f"{value:.0f}" for value in ages(occasion, unit)[row]))
        yield Evidence(f"Age {age} {unit}s (born {born})")
