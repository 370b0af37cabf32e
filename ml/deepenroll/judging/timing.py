"""Whether a fact falls at the time that a clause asks about, with the rules for the ways in which records mislead."""

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.bounds import Tense, Window
from ml.deepenroll.columns import Flags
from ml.deepenroll.judging.asking import Asked
from ml.deepenroll.judging.facts import Relevant
from ml.deepenroll.judging.verdicts import FALSE, LIKELY, OPEN, TRUE, UNLIKELY, Occasion, Truths, once_per_occasion
from ml.deepenroll.rules import is_listed, rules
from ml.language.terminology import Term
from ml.records import Kind, Status

_BETWEEN_SESSIONS_DAYS = 14

_Rules = list[tuple[Flags, int | NDArray]]  # Which facts, and how true they make the clause.


@once_per_occasion
def timeliness(occasion: Occasion, asked: Asked, facts: Relevant, window: Window | None) -> Truths:
    """[facts] whether each, if it is about the right thing, falls at the time that the clause asks about."""
    if asked.is_planned:
        return _planned(facts)
    if window and window.most_days is not None:
        truth = (_began_within if window.onset else _within)(occasion, facts, window.most_days)
    elif asked.is_ever or asked.family:
        truth = _ever(asked.term, facts)
    else:
        once = OPEN if asked.tense is Tense.PLAIN and is_listed(asked.term, "may_mean_ever") else UNLIKELY
        truth = _now(occasion, facts, once, asked.tense is Tense.NOW, bool(asked.narrowed_by))
        if asked.narrowed_by in rules("clinical")["short_lived_qualifiers"]:
            truth = np.where(facts.last_seen > rules("clinical")["denial_days"], np.minimum(truth, LIKELY), truth)
    if window and window.least_days is not None:
        truth = np.minimum(truth, _lasted(facts, window.least_days))
    if window and asked.term.broad:
        truth = np.maximum(truth, UNLIKELY)  # One infection's dates say nothing of another's.
    # Prophylaxis and sliding scales are exposure of a kind, but seldom the kind that a criterion means.
    return np.where(facts.inpatient & facts.traits.is_routine, np.minimum(truth, OPEN), truth)


def _ever(term: Term, facts: Relevant) -> Truths:
    """One pneumonia, long over, is only presumed to be a "history of lung disease"."""
    is_a_heading = term.broad and term.kind is Kind.CONDITION and not term.lapse_days
    has_passed = ~facts.traits.is_event & (facts.dated > facts.traits.lapse_days)
    return _first_that_applies([(has_passed & is_a_heading, LIKELY)], TRUE)


@once_per_occasion
def _now(occasion: Occasion, facts: Relevant, once: int, is_stressed: bool, is_narrowed: bool) -> Truths:
    """`once` is the truth for something that is over."""
    traits = facts.traits
    is_drug, lapses, mentioned = traits.is_drug, np.isfinite(traits.lapse_days), facts.are(Status.MENTIONED)
    is_recent = ~(facts.last_seen > rules("clinical")["mention_days"])
    is_running = facts.ended_least < 1 - facts.inpatient  # The day of discharge is not a day in hospital.
    is_old_note = facts.last_seen > rules("clinical")["denial_days"]
    in_hospital = is_drug & facts.inpatient & ~is_running
    is_course = traits.is_event & lapses & (facts.dated <= traits.lapse_days)
    is_regular = traits.recurs & (facts.dated <= _BETWEEN_SESSIONS_DAYS) & ~facts.inpatient
    rows: _Rules = [
        # A long-term drug that was running at discharge may or may not have gone home with the patient.
        (in_hospital & traits.long_term & ~traits.is_routine & is_recent, OPEN),
        (in_hospital, UNLIKELY),
        (traits.is_past, once),
        (facts.over & is_course, np.where(is_regular, TRUE, LIKELY)),
        (facts.over, once),
        (is_running, TRUE),
        (is_drug & facts.quoted & ~lapses & is_old_note, np.where(is_recent, LIKELY, OPEN)),
        # "Cough for six months" goes on, though a cough that was last heard of six months ago has lapsed.
        (lapses & (np.where(_has_stated_onset(facts), facts.recorded, facts.dated) > traits.lapse_days), once),
        (is_drug & ~traits.long_term & (facts.last_seen > rules("clinical")["forgotten_order_days"]), OPEN),
        (lapses & mentioned & facts.quoted & np.isnan(facts.began_least), UNLIKELY),  # "History of pneumonia".
        (lapses & (facts.dated > traits.lapse_days), LIKELY),
        (lapses & (mentioned | np.isnan(facts.dated)), LIKELY),
        (mentioned & (is_drug | is_stressed), np.where(is_recent, LIKELY, OPEN)),
        (mentioned & traits.often_passes & is_old_note, LIKELY),
        (mentioned & ~is_recent & (~traits.is_lifelong | is_narrowed), LIKELY),
    ]
    return _first_that_applies(rows, TRUE)


@once_per_occasion
def _within(occasion: Occasion, facts: Relevant, days: int) -> Truths:
    traits = facts.traits
    is_drug, lapses, active = traits.is_drug, np.isfinite(traits.lapse_days), facts.are(Status.ACTIVE)
    is_brief = ~is_drug & (lapses | traits.is_event)
    undated = np.isnan(facts.began_least)
    is_old_note = facts.quoted & (facts.last_seen > days + rules("clinical")["denial_days"])
    goes_on = active & ~facts.over & ~facts.inpatient & ~(is_drug & is_old_note)
    may_have_gone_home = is_drug & facts.inpatient & traits.long_term & ~traits.is_routine
    # A note calls a lasting illness active even when it says "history of", but not a tumour, a habit or a treatment.
    is_going_on = is_drug | traits.may_be_left_behind | (lapses & (traits.is_procedure | (undated & ~traits.is_event)))
    is_going_on |= lapses & ~traits.is_event & _has_stated_onset(facts) & (facts.began_most <= traits.lapse_days)
    rows: _Rules = [
        (traits.is_past & ~(facts.dated > days), OPEN),
        (traits.is_past, UNLIKELY),
        (facts.began_most <= days, TRUE),
        (active & facts.quoted & (facts.recorded <= days) & is_going_on, TRUE),
        (facts.began_least <= days, OPEN),
        (facts.quoted & facts.are(Status.MENTIONED) & ~undated, UNLIKELY),  # "Breast cancer twelve years ago".
        (facts.ended_least > days, np.where(may_have_gone_home, OPEN, UNLIKELY)),
        ((facts.ended_most <= days) & (~is_brief | facts.inpatient), np.where(is_drug | is_brief, TRUE, LIKELY)),
        # A billing code dates a mention: the event was on that day or before it.
        (is_brief & (facts.dated > days), UNLIKELY),
        (is_drug & lapses & (facts.dated > days + traits.lapse_days), UNLIKELY),
        (is_drug & goes_on & (~lapses | (facts.dated <= days)), TRUE),
        (~is_drug & ~is_brief & goes_on, LIKELY),
        (facts.over & (facts.dated > days + rules("clinical")["mention_days"]), UNLIKELY),
    ]
    return _first_that_applies(rows, OPEN)


@once_per_occasion
def _began_within(occasion: Occasion, facts: Relevant, days: int) -> Truths:
    """A lasting illness that is recorded again has not begun again."""
    is_older = facts.held & (facts.known_for > days) & ~facts.traits.is_event
    is_sure = is_older & facts.certain & facts.traits.sure
    # A short window may be about an attack of a lifelong illness, and not about its first diagnosis.
    was_diagnosed = is_sure & facts.traits.is_lifelong & (days >= rules("clinical")["denial_days"])
    is_dated = is_sure & _has_stated_onset(facts) & (facts.recorded <= days)
    rows: _Rules = [
        (_anywhere(facts, was_diagnosed | is_dated) & ~(facts.began_most <= days), FALSE),
        (facts.known_for > days, UNLIKELY),
        (occasion.anyone(facts.rows[is_older])[facts.rows], OPEN),
        (facts.began_most <= days, TRUE),
    ]
    return _first_that_applies(rows, OPEN)


def _lasted(facts: Relevant, days: int) -> Truths:
    """A code's onset is often only the day that it was entered, so only a note's own words prove an illness new."""
    is_new = facts.began_most < days
    is_stated = is_new & _has_stated_onset(facts) & facts.certain & facts.traits.sure
    # A drug that was begun long ago, and has been stopped, need not have been taken for long.
    was_brief = (
        facts.traits.is_drug & (facts.over | facts.traits.is_past) & ~(facts.began_least - facts.ended_most >= days)
    )
    rows: _Rules = [
        (facts.known_for >= days, np.where(was_brief, OPEN, TRUE)),
        (_anywhere(facts, is_stated), FALSE),
        (is_new, UNLIKELY),
    ]
    return _first_that_applies(rows, OPEN)


def _planned(facts: Relevant) -> Truths:
    is_recent = ~(facts.last_seen > rules("clinical")["denial_days"])
    rows: _Rules = [(facts.are(Status.PLANNED), np.where(is_recent, TRUE, OPEN)), (is_recent, OPEN)]
    return _first_that_applies(rows, UNLIKELY)


def _has_stated_onset(facts: Relevant) -> Flags:
    """As "fever for five days" has. An onset that may be the note's own day is a guess."""
    return facts.quoted & facts.are(Status.ACTIVE) & (facts.began_least > facts.recorded)


def _anywhere(facts: Relevant, flags: Flags) -> Flags:
    """Whether each fact, or another about the same patient and term, is flagged."""
    return facts.least_alike(flags, np.zeros(len(flags), np.float32)) == 0


def _first_that_applies(rows: _Rules, otherwise: int) -> Truths:
    truths = np.full(len(rows[0][0]), otherwise, np.int8)
    for when, truth in reversed(rows):
        truths[when] = truth if isinstance(truth, int) else truth[when]
    return truths
