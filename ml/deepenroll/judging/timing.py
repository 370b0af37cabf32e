"""Whether a fact falls at the time that a clause asks about, with the rules for the ways in which records mislead."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.clauses import Finding, Tense, Window
from ml.deepenroll.judging.relevance import Relevant
from ml.deepenroll.judging.verdicts import (
    LIKELY,
    OPEN,
    TRUE,
    UNLIKELY,
    Occasion,
    Truths,
)
from ml.deepenroll.rules import is_listed, rules
from ml.records import Kind, Status

_BETWEEN_SESSIONS_DAYS = 14

_Rules = list[tuple[ArrayLike, ArrayLike]]  # Which facts, and how true they make the clause.


def means_ever(clause: Finding) -> bool:
    term = clause.term
    is_done_once = term.kind is Kind.PROCEDURE and term.lapse_days is None
    is_event = is_listed(term, "events") and not clause.is_acute
    return clause.tense is Tense.PLAIN and (is_done_once or is_event or term.kind is Kind.ALLERGY)


def timeliness(clause: Finding, facts: Relevant, occasion: Occasion) -> Truths:
    """[facts] whether each, if it is about the right thing, falls at the time that the clause asks about."""
    window = clause.window or Window()
    if window.most_days is not None:
        days = window.most_days
        truth = _began_within(days, facts, occasion) if window.onset else _within(days, facts)
    elif clause.tense is Tense.EVER or clause.family or means_ever(clause):
        truth = np.full(len(facts.indexes), TRUE)
    else:
        truth = _now(clause, facts)
    if window.least_days is not None:
        known_for = np.fmax(facts.began_least, facts.recorded)
        long_enough = [known_for >= window.least_days, facts.began_most < window.least_days]
        truth = np.minimum(truth, np.select(long_enough, [TRUE, UNLIKELY], OPEN))
    # Prophylaxis and sliding scales are exposure of a kind, but seldom the kind that a criterion means.
    return np.where(facts.inpatient & (facts.traits.is_routine > 0), np.minimum(truth, OPEN), truth).astype(np.int8)


def _now(clause: Finding, facts: Relevant) -> NDArray[np.int64]:
    traits = facts.traits
    is_drug, lapses, mentioned = traits.is_drug > 0, np.isfinite(traits.lapse_days), facts.are(Status.MENTIONED)
    is_recent = ~(facts.last_seen > rules("clinical")["mention_days"])
    is_running = facts.ended_least < 1 - facts.inpatient  # The day of discharge is not a day in hospital.
    is_old_note = facts.last_seen > rules("clinical")["denial_days"]
    once = OPEN if clause.tense is Tense.PLAIN and is_listed(clause.term, "may_mean_ever") else UNLIKELY
    in_hospital = is_drug & facts.inpatient & ~is_running
    is_course = (traits.is_event > 0) & lapses & (facts.dated <= traits.lapse_days)
    is_regular = (traits.recurs > 0) & (facts.dated <= _BETWEEN_SESSIONS_DAYS) & ~facts.inpatient
    rows: _Rules = [
        # A long-term drug that was running at discharge may or may not have gone home with the patient.
        (in_hospital & (traits.long_term > 0) & (traits.is_routine == 0) & is_recent, OPEN),
        (in_hospital, UNLIKELY),
        (traits.is_past > 0, once),
        (facts.over & is_course, np.where(is_regular, TRUE, LIKELY)),
        (facts.over, once),
        (is_running, TRUE),
        (is_drug & facts.quoted & ~lapses & is_old_note, np.where(is_recent, LIKELY, OPEN)),
        (lapses & (facts.dated > traits.lapse_days), once),
        (is_drug & (traits.long_term == 0) & (facts.last_seen > rules("clinical")["forgotten_order_days"]), OPEN),
        (lapses & mentioned & facts.quoted & np.isnan(facts.began_least), UNLIKELY),  # "History of pneumonia".
        (lapses & (mentioned | np.isnan(facts.dated)), LIKELY),
        (mentioned & is_drug, np.where(is_recent, LIKELY, OPEN)),
        (mentioned & (clause.tense is Tense.NOW), np.where(is_recent, LIKELY, OPEN)),
        (mentioned & ~is_recent & ((traits.is_lifelong == 0) | bool(clause.qualifiers)), LIKELY),
    ]
    return _first_that_applies(rows, TRUE)


def _within(days: int, facts: Relevant) -> NDArray[np.int64]:
    traits = facts.traits
    is_drug, lapses, active = traits.is_drug > 0, np.isfinite(traits.lapse_days), facts.are(Status.ACTIVE)
    is_brief = ~is_drug & (lapses | (traits.is_event > 0))
    undated = np.isnan(facts.began_least)
    is_old_note = facts.quoted & (facts.last_seen > days + rules("clinical")["denial_days"])
    goes_on = active & ~facts.over & ~facts.inpatient & ~(is_drug & is_old_note)
    rows: _Rules = [
        ((traits.is_past > 0) & ~(facts.dated > days), OPEN),
        (traits.is_past > 0, UNLIKELY),
        (facts.began_most <= days, TRUE),
        (facts.began_least <= days, OPEN),
        (
            facts.ended_least > days,
            np.where(is_drug & facts.inpatient & (traits.long_term > traits.is_routine), OPEN, UNLIKELY),
        ),
        ((facts.ended_most <= days) & ~is_brief, np.where(is_drug, TRUE, LIKELY)),
        # A billing code dates a mention: the event was on that day or before it.
        (is_brief & (facts.dated > days), UNLIKELY),
        (is_brief & undated & active & facts.quoted & (traits.is_event == 0), TRUE),
        (is_drug & lapses & (facts.dated > days + traits.lapse_days), UNLIKELY),
        (is_drug & goes_on & (~lapses | (facts.dated <= days)), TRUE),
        (~is_drug & ~is_brief & goes_on, LIKELY),
        (facts.over & (facts.dated > days + rules("clinical")["mention_days"]), UNLIKELY),
    ]
    return _first_that_applies(rows, OPEN)


def _began_within(days: int, facts: Relevant, occasion: Occasion) -> NDArray[np.int64]:
    """A lasting illness that is recorded again has not begun again."""
    known_for = np.fmax(facts.began_least, facts.recorded)
    is_older = (known_for > days) & (facts.traits.linked > 0) & ~facts.are(Status.ABSENT) & (facts.traits.is_event == 0)
    was_known = occasion.highest(facts.indexes, is_older, False)[occasion.cohort.row[facts.indexes]]
    return np.select([known_for > days, was_known, facts.began_most <= days], [UNLIKELY, OPEN, TRUE], OPEN)


def _first_that_applies(rows: _Rules, otherwise: int) -> NDArray[np.int64]:
    return np.select([np.asarray(when) for when, _ in rows], [truth for _, truth in rows], otherwise)
