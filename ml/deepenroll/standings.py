"""What a criterion, and then a whole trial, means for a patient's enrolment."""

from dataclasses import dataclass
from datetime import date
from enum import IntEnum, StrEnum

from ml.records import Fact


class Standing(IntEnum):
    """Signed integers, so that `min`, `max` and negation serve as *all*, *any* and *not*."""

    FAILS = -2
    PRESUMED_FAIL = -1
    UNKNOWN = 0
    PRESUMED_PASS = 1
    PASSES = 2


class Tier(IntEnum):
    INELIGIBLE = 0
    UNLIKELY = 1
    POSSIBLE = 2
    ELIGIBLE = 3


class Reason(StrEnum):
    """Why a criterion is not settled."""

    MISSING = "missing"
    STALE = "stale"
    CONFLICTING = "conflicting"
    IMPRECISE = "imprecise"
    NOT_UNDERSTOOD = "not understood"
    ASK_AT_VISIT = "to ask at the visit"
    NOT_ON_RECORD = "not on record"
    MODEL_ONLY = "only the model says so"


@dataclass(frozen=True)
class Evidence:
    """One cited line, such as "Hemoglobin A1c 8.1 %". Age and sex have no `fact`."""

    text: str
    day: date | None = None
    fact: Fact | None = None
    derived: bool = False


@dataclass(frozen=True)
class Assessment:
    """One criterion for one patient. `PASSES` and `FAILS` always carry evidence."""

    standing: Standing
    evidence: tuple[Evidence, ...] = ()
    reason: Reason | None = None
