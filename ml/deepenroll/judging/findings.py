"""Clauses on conditions, drugs, procedures and allergies."""

from collections.abc import Iterator

import numpy as np

from ml.deepenroll.clauses import Finding
from ml.deepenroll.columns import Flags
from ml.deepenroll.judging.asking import Asked, asked_by
from ml.deepenroll.judging.facts import Column, Relevant, relevant_to
from ml.deepenroll.judging.inference import with_inferences
from ml.deepenroll.judging.narrowing import fits
from ml.deepenroll.judging.timing import timeliness
from ml.deepenroll.judging.verdicts import (
    CONFLICTING,
    FALSE,
    IMPRECISE,
    LIKELY,
    NOT_ON_RECORD,
    NOT_UNDERSTOOD,
    OPEN,
    TRUE,
    UNLIKELY,
    Occasion,
    Truths,
    Verdict,
    once_per_occasion,
)
from ml.deepenroll.rules import is_listed, rules
from ml.deepenroll.standings import Evidence
from ml.language.terminology import Term
from ml.records import Kind, Status

_LONG_AGO = 1_000_000


def judge_finding(clause: Finding, occasion: Occasion, *, wanted: bool) -> Verdict:
    """`wanted` says whether the finding is in the patient's favour, which decides what silence means."""
    verdict = _as_read(clause, occasion, wanted)
    if wanted or not clause.is_doubted:
        return verdict
    return verdict.overruled(verdict.truth == TRUE, occasion.verdict(LIKELY, IMPRECISE, verdict.cite))


def _as_read(clause: Finding, occasion: Occasion, wanted: bool) -> Verdict:
    asked, narrowing = asked_by(clause)
    facts = relevant_to(occasion, asked)
    if not facts:
        return _judge(occasion, asked, None, b"", b"", wanted)
    timely = timeliness(occasion, asked, facts, clause.window)
    fit = fits(occasion, asked.term, narrowing, facts).tobytes() if asked.narrowed_by else b""
    # As bytes these can be keys, so clauses whose words and days make no difference to any fact are judged once.
    return _judge(occasion, asked, facts, timely.tobytes(), fit, wanted)


@once_per_occasion
def _judge(
    occasion: Occasion, asked: Asked, facts: Relevant | None, timely: bytes, fit: bytes, wanted: bool
) -> Verdict:
    term = asked.term
    # The vocabulary's lack of a phrase says nothing about whether the patient has it.
    is_seldom_recorded = not term.known or asked.is_planned or is_listed(term, "seldom_recorded")
    is_in_doubt = wanted and asked.may_be_no_need
    silence = OPEN if is_in_doubt or (wanted and is_seldom_recorded) else UNLIKELY
    verdict = occasion.verdict(silence, NOT_ON_RECORD if term.known and not is_in_doubt else NOT_UNDERSTOOD)
    if not facts:
        return with_inferences(asked, verdict, verdict.truth == silence, occasion)

    held = facts.held | (facts.traits.linked & facts.are(Status.PLANNED)) if asked.is_planned else facts.held
    truths, is_unread = _truths(asked, facts, np.frombuffer(timely, np.int8), np.frombuffer(fit, np.int8))
    if wanted and (is_in_doubt or not term.known):  # Having had it once is no worse than silence.
        truths = np.where(truths == UNLIKELY, OPEN, truths)
    found, best = occasion.anyone(facts.rows[held]), occasion.highest(facts.rows[held], truths[held], FALSE)
    deciding = held & (truths == best[facts.rows])
    if asked.count > 1:
        best = np.minimum(best, _counted(asked, facts, held & (truths == TRUE), occasion))
    reason = np.where(best < OPEN, NOT_ON_RECORD, IMPRECISE if term.known else NOT_UNDERSTOOD)
    reason[facts.rows[deciding & is_unread]] = NOT_UNDERSTOOD
    recorded = occasion.verdict(best, reason, lambda row: occasion.cite(facts.indexes[deciding], row))
    verdict = _with_denials(asked, verdict.overruled(found, recorded), facts, deciding, occasion)
    return with_inferences(asked, verdict, ~found & (verdict.truth == silence), occasion)


def _truths(asked: Asked, facts: Relevant, timely: Truths, fit: Truths) -> tuple[Truths, Flags | bool]:
    """[facts] how true each makes the clause, and whether only words that were not understood stand in its way."""
    truths = np.minimum(timely, _latest(asked, facts, fit)) if asked.narrowed_by else timely
    is_sure = (facts.certain | asked.is_suspected) & facts.traits.sure
    truths = np.where(is_sure, truths, np.maximum(np.minimum(truths, OPEN), UNLIKELY))
    if asked.is_understood:
        return truths, False
    return np.maximum(truths, UNLIKELY), (timely > UNLIKELY) & (fit < TRUE)


def _latest(asked: Asked, facts: Relevant, fit: Truths) -> Truths:
    """An illness that was last called mild is not severe now, whatever earlier facts say or others leave unsaid."""
    if not (fit < OPEN).any() or not asked.is_about_now:
        return np.maximum(fit, UNLIKELY)
    seen = np.nan_to_num(facts.last_seen, nan=_LONG_AGO)
    against = facts.least_alike((fit == FALSE) & facts.held & facts.certain & facts.traits.sure, seen)
    doubted = facts.least_alike((fit < OPEN) & facts.held, seen)
    is_fresh = (against <= rules("clinical")["denial_days"]) & (not asked.term.broad)
    is_overruled = (against < seen) | ((against == seen) & (fit <= OPEN))
    is_unsaid = (fit == OPEN) & (doubted <= seen)
    is_disputed = (fit > OPEN) & (against == seen)
    rows = [is_overruled & is_fresh, is_overruled | is_unsaid, is_disputed]
    return np.select(rows, [FALSE, UNLIKELY, OPEN], np.maximum(fit, UNLIKELY)).astype(np.int8)


def _counted(asked: Asked, facts: Relevant, counts: Flags, occasion: Occasion) -> Truths:
    """[patients] whether there are enough episodes. The record may not hold them all, so too few settles nothing."""
    counts = counts & ~np.isnan(facts.began_most)
    order = np.lexsort((facts.began_most[counts], facts.rows[counts]))
    rows, days = facts.rows[counts][order], facts.began_most[counts][order]
    is_a_stay = asked.term.kind is Kind.PROCEDURE
    apart = 1 if is_a_stay else rules("clinical")["episode_days"]
    is_new = (np.diff(rows, prepend=-1) != 0) | (np.diff(days, prepend=0) > apart)
    is_enough = np.bincount(rows[is_new], minlength=len(occasion.today)) >= asked.count
    # One illness may have been entered twice, and one course ordered twice.
    return np.where(is_enough, TRUE if is_a_stay else LIKELY, OPEN).astype(np.int8)


def _with_denials(asked: Asked, verdict: Verdict, facts: Relevant, deciding: Flags, occasion: Occasion) -> Verdict:
    """A denial counts only while it is recent. Only "never had" and a refuted diagnosis speak of the past."""
    if asked.is_planned or not facts.has_denials:
        return verdict
    denials = facts.denials

    def anyone(flags: np.ndarray) -> Flags:
        return occasion.anyone(facts.rows[flags])

    def days_since(flags: Flags, undated: float) -> Column:
        return occasion.lowest(facts.rows[flags], np.nan_to_num(facts.last_seen[flags], nan=undated), np.inf)

    denied_ago, seen_ago = days_since(denials, 0), days_since(deciding, _LONG_AGO)
    is_fresh = (denied_ago <= _denial_days(asked.term)) & asked.is_no_wider
    refuted = anyone(denials & ~facts.quoted & ~facts.traits.is_event & ~facts.traits.is_drug)
    never = anyone(denials & facts.quoted & np.isnan(facts.began_least))
    contradicted = (verdict.truth > OPEN) & (denied_ago <= seen_ago) & (refuted | never | asked.is_about_now)
    if asked.is_about_now:  # "No history of wheezing" does not dispute the wheezing that began on Monday.
        is_new = anyone(deciding & facts.quoted & (facts.began_most <= rules("clinical")["denial_days"]))
        contradicted &= ~is_new | anyone(denials & ~(facts.quoted & np.isnan(facts.began_least)))
    # A later study supersedes what an earlier one saw. But a quiet EEG does not undo a diagnosis of epilepsy.
    can_pass = asked.is_about_now and (asked.term.lapse_days is not None or is_listed(asked.term, "seen_on_studies"))
    has_passed = anyone(deciding) & (denied_ago < seen_ago) & can_pass & ~anyone(facts.held & facts.traits.is_lifelong)
    is_gone = ((verdict.truth < OPEN) & asked.is_about_now) | (has_passed & ~anyone(deciding & ~facts.quoted))
    denied = is_fresh & np.where(anyone(deciding), is_gone, never | asked.is_about_now)
    # "No chest pain today" does not settle chest pain that is "exertional" or "intermittent".
    may_come_and_go = asked.term.symptom and asked.narrowed_by not in ("", "severe")
    absence = np.where(may_come_and_go & ~never, UNLIKELY, FALSE)
    truth = np.select([denied, has_passed, contradicted], [absence, UNLIKELY, OPEN], verdict.truth)
    reason = np.select([has_passed, contradicted], [NOT_ON_RECORD, CONFLICTING], verdict.reason)

    def cite(row: int) -> Iterator[Evidence]:
        yield from () if denied[row] else verdict.cite(row)
        yield from occasion.cite(facts.indexes[denials], row) if truth[row] <= OPEN else ()

    return occasion.verdict(truth, reason, cite)


def _denial_days(term: Term) -> int:
    clinical = rules("clinical")
    return min(clinical["denial_days"], clinical["soon_begun"].get(term.id) or term.lapse_days or _LONG_AGO)
