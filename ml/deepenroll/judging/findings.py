"""Clauses on conditions, drugs, procedures and allergies."""

from collections.abc import Iterator

import numpy as np

from ml.deepenroll.clauses import Finding, Tense
from ml.deepenroll.cohort import Indexes
from ml.deepenroll.judging.demographics import judge_age, judge_sex
from ml.deepenroll.judging.relevance import Column, Flags, Relevant, relevant_to
from ml.deepenroll.judging.timing import means_ever, timeliness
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
    Verdict,
)
from ml.deepenroll.rules import aged, is_listed, rules
from ml.deepenroll.standings import Evidence
from ml.language.linking import find_phrase
from ml.language.negation import context_of
from ml.language.terminology import essential_words
from ml.records import Kind, Status

_LONG_AGO = 1e6


def judge_finding(clause: Finding, occasion: Occasion, *, wanted: bool) -> Verdict:
    """`wanted` says whether the finding is in the patient's favour, which decides what silence means."""
    cohort, facts = occasion.cohort, relevant_to(clause, occasion)
    rows, traits = cohort.row[facts.indexes], facts.traits
    held = (traits.linked > 0) & ~facts.are(Status.ABSENT) & ~facts.are(Status.PLANNED)
    timely = timeliness(clause, facts, occasion)
    is_sure = cohort.certain[facts.indexes] & (traits.sure > 0) & (traits.qualifies > 0)
    truths = np.where(held, np.where(is_sure, timely, np.clip(timely, UNLIKELY, OPEN)), FALSE)

    found = occasion.highest(facts.indexes, held, False)
    # The vocabulary's lack of a phrase says nothing about whether the patient has it.
    silence = OPEN if wanted and (not clause.term.known or is_listed(clause.term, "seldom_recorded")) else UNLIKELY
    best = np.where(found, occasion.highest(facts.indexes, truths, FALSE), silence)
    deciding = held & (truths == best[rows])
    unread = occasion.highest(facts.indexes, deciding & (traits.qualifies == 0) & (timely > UNLIKELY), False)
    reason = np.select(
        [unread | (not clause.term.known), (best < OPEN) | ~found], [NOT_UNDERSTOOD, NOT_ON_RECORD], IMPRECISE
    )
    verdict = occasion.verdict(best, reason, lambda row: occasion.cite(facts.indexes[deciding], row))

    verdict = _with_denials(clause, verdict, facts, deciding, occasion)
    if (years := rules("clinical")["presumed_at_age"].get(clause.term.id)) and not (clause.qualifiers or clause.window):
        age = judge_age(aged(years), occasion, wanted=wanted)
        is_presumed = ~found & (verdict.truth == silence) & (age.truth == TRUE)
        verdict = verdict.overruled(is_presumed, occasion.verdict(LIKELY, NOT_ON_RECORD, age.cite))
    if clause.term.sex and not (clause.family or clause.qualifiers):
        return verdict.overruled(~found & (sex := judge_sex(clause.term.sex, occasion)).is_false, sex)
    return verdict if clause.term.known else _with_notes(clause, verdict, verdict.truth == silence, occasion)


def _with_denials(clause: Finding, verdict: Verdict, facts: Relevant, deciding: Flags, occasion: Occasion) -> Verdict:
    """A denial counts only while it is recent. Only "never had" and a refuted diagnosis speak of the past."""
    denials = facts.are(Status.ABSENT) & (facts.traits.denies > 0) & occasion.cohort.certain[facts.indexes]
    if not denials.any():
        return verdict

    def anyone(flags: Flags) -> Flags:
        return occasion.highest(facts.indexes, flags, False)

    def days_since(flags: Flags, undated: float) -> Column:
        return occasion.lowest(facts.indexes[flags], np.nan_to_num(facts.last_seen[flags], nan=undated), np.inf)

    denied_ago, seen_ago = days_since(denials, 0), days_since(deciding, _LONG_AGO)
    is_about_now = clause.tense is not Tense.EVER and not clause.window and not means_ever(clause)
    is_fresh = (denied_ago <= rules("clinical")["denial_days"]) & (not clause.qualifiers)
    refuted = anyone(denials & ~facts.quoted & (facts.traits.is_event + facts.traits.is_drug == 0))
    never = anyone(denials & facts.quoted & np.isnan(facts.began_least))
    contradicted = (verdict.truth > OPEN) & (denied_ago <= seen_ago) & (refuted | never | is_about_now)
    has_passed = contradicted & (denied_ago < seen_ago) & (is_about_now and clause.term.lapse_days is not None)
    denied = is_fresh & np.where(anyone(deciding), (verdict.truth < OPEN) & is_about_now, never | is_about_now)
    truth = np.select([denied, has_passed, contradicted], [FALSE, UNLIKELY, OPEN], verdict.truth)

    def cite(row: int) -> Iterator[Evidence]:
        yield from () if denied[row] else verdict.cite(row)
        yield from occasion.cite(facts.indexes[denials], row) if truth[row] <= OPEN else ()

    return occasion.verdict(truth, np.where(contradicted, CONFLICTING, verdict.reason), cite)


def _with_notes(clause: Finding, verdict: Verdict, silent: Flags, occasion: Occasion) -> Verdict:
    sentences = _sentences_asserting(clause, occasion)
    truth = OPEN if clause.qualifiers or clause.window or clause.family else LIKELY
    written = occasion.verdict(truth, NOT_UNDERSTOOD, lambda row: occasion.cite(sentences, row))
    return verdict.overruled(silent & occasion.highest(sentences, np.ones(len(sentences), bool), False), written)


def _sentences_asserting(clause: Finding, occasion: Occasion) -> Indexes:
    """The sentences of notes that say a phrase which the vocabulary lacks, of this patient and for certain."""
    found = []
    for sentence, facts in occasion.cohort.sentences_with(essential_words(clause.term.name, clause.term.kind)).items():
        if clause.term.kind is not Kind.ALLERGY and (span := find_phrase(clause.term, sentence)):
            context = context_of(sentence, *span)
            if not (context.negated or context.family or context.hypothetical or context.uncertain):
                found += facts.tolist()
    indexes = np.array(found, np.intp)
    return indexes[~(occasion.cohort.recorded[indexes] > occasion.today[occasion.cohort.row[indexes]])]
