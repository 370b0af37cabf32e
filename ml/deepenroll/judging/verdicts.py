"""How true a clause is for every patient, and how to cite the facts behind one patient's answer."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.clauses import Clause
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import Flags, Indexes
from ml.deepenroll.standings import Evidence, Reason
from ml.records import Fact, Kind, Status, Subject

# Truth takes the values of `Standing`, before it is known whether truth is in the patient's favour.
FALSE, UNLIKELY, OPEN, LIKELY, TRUE = range(-2, 3)

# Where several parts decide together, the earliest of their reasons is given.
REASONS = (
    Reason.CONFLICTING,
    Reason.STALE,
    Reason.MISSING,
    Reason.IMPRECISE,
    Reason.NOT_UNDERSTOOD,
    Reason.ASK_AT_VISIT,
    Reason.NOT_ON_RECORD,
)
CONFLICTING, STALE, MISSING, IMPRECISE, NOT_UNDERSTOOD, ASK_AT_VISIT, NOT_ON_RECORD = range(len(REASONS))

MOST_CITED = 3
_STATUS_WORDS = {Status.ENDED: "ended", Status.PLANNED: "planned", Status.ABSENT: "denied or ruled out"}

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Truths = NDArray[np.int8]
Citer = Callable[[int], Iterable[Evidence]]


@dataclass(frozen=True)
class Verdict:
    """`truth` and `reason` are [patients]. `cite(row)` is called only when someone asks for the evidence."""

    truth: Truths
    reason: Truths
    cite: Citer

    def overruled(self, where: NDArray[np.bool_], other: "Verdict") -> "Verdict":
        """This verdict, with the other's for some patients."""
        if not where.any():
            return self
        return Verdict(
            np.where(where, other.truth, self.truth),
            np.where(where, other.reason, self.reason),
            lambda row: (other if where[row] else self).cite(row),
        )


@dataclass(frozen=True, eq=False)
class Occasion:
    """A cohort on the day that it is judged."""

    cohort: Cohort
    as_of: date
    days_ahead: ArrayLike = 0
    assumed: Mapping[Clause, int] = field(default_factory=dict)
    remembered: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def today(self) -> NDArray[np.float32]:
        return self.cohort.days(self.as_of) + np.asarray(self.days_ahead, np.float32)

    def verdict(self, truth: ArrayLike, reason: ArrayLike, cite: Citer = lambda row: ()) -> Verdict:
        both = np.empty((2, len(self.cohort.people)), np.int8)
        both[0], both[1] = truth, reason
        return Verdict(both[0], both[1], cite)

    def anyone(self, rows: NDArray[np.int32]) -> Flags:
        """[patients] true at these rows."""
        flags = np.zeros(len(self.cohort.people), bool)
        flags[rows] = True
        return flags

    def highest(self, rows: NDArray[np.int32], values: NDArray, initial: float) -> NDArray:
        """[patients] the highest of each one's values, given the row that each value belongs to."""
        highest = np.full(len(self.cohort.people), initial, values.dtype)
        np.maximum.at(highest, rows, values)
        return highest

    def lowest(self, rows: NDArray[np.int32], values: NDArray, initial: float) -> NDArray:
        return -self.highest(rows, -values, -initial)

    def cite(self, facts: Indexes, row: int) -> list[Evidence]:
        """The latest few of these facts that are about this patient."""
        cited = dict.fromkeys(map(evidence_of, self.cohort.facts_at(facts[self.cohort.row[facts] == row])))
        return sorted(cited, key=lambda one: (one.day or date.min, one.text), reverse=True)[:MOST_CITED]


def once_per_occasion(
    work: Callable[Concatenate[Occasion, Arguments], Answer],
) -> Callable[Concatenate[Occasion, Arguments], Answer]:
    """Thousands of trials' clauses share a few terms, windows and limits. Answers must be left unchanged."""

    @wraps(work)
    def remembering(occasion: Occasion, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        key = (work, args, *kwargs.items()) if kwargs else (work, args)
        try:
            return occasion.remembered[key]
        except KeyError:
            pass
        answer = occasion.remembered[key] = work(occasion, *args, **kwargs)
        return answer

    return remembering


def settled(surely: NDArray[np.bool_], surely_not: NDArray[np.bool_]) -> Truths:
    return (surely.view(np.int8) - surely_not.view(np.int8)) * TRUE


def agreed(lowest: Truths, highest: Truths) -> Truths:
    """What two answers have in common: the weaker if they point the same way, and otherwise nothing."""
    return np.maximum(lowest, OPEN) + np.minimum(highest, OPEN)


def evidence_of(fact: Fact) -> Evidence:
    day = fact.start.earliest if fact.start else fact.recorded or (fact.end.latest if fact.end else None)
    return Evidence(fact.quote or _described(fact), day, fact)


def _described(fact: Fact) -> str:
    name = fact.concept.name or ", ".join(code.value for code in fact.concept.codes)
    if quantity := fact.quantity:
        limit = f" (upper limit {quantity.normal_high:g})" if quantity.normal_high else ""
        return f"{name} {quantity}{limit}"
    if fact.concept.kind is Kind.MEASUREMENT:
        return f"{name}: {fact.result}"
    status = "" if fact.status is Status.ENDED and fact.start == fact.end else _STATUS_WORDS.get(fact.status, "")
    details = (
        "allergy" if fact.concept.kind is Kind.ALLERGY else "",
        "in the family" if fact.subject is Subject.FAMILY else "",
        "" if fact.certain else "unconfirmed",
        "in hospital" if fact.inpatient and fact.concept.kind is Kind.MEDICATION else "",
        f"{status} {fact.end or ''}".strip() if status else "",
    )
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name
