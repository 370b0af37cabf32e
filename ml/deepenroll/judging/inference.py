"""What the rest of a record says about a finding: age and sex, values, rival diagnoses and blanket denials."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ml.deepenroll.bounds import Limit, Range, Tense, Window
from ml.deepenroll.clauses import Finding, Measure
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import STATUS_CODES, Flags, Indexes
from ml.deepenroll.judging.asking import Asked, asked_by
from ml.deepenroll.judging.demographics import judge_age, judge_sex
from ml.deepenroll.judging.derived import with_derived
from ml.deepenroll.judging.facts import recorded_as, relevant_to
from ml.deepenroll.judging.measures import compare, judge_measure
from ml.deepenroll.judging.timing import timeliness
from ml.deepenroll.judging.verdicts import (
    CONFLICTING,
    FALSE,
    IMPRECISE,
    LIKELY,
    MISSING,
    NOT_ON_RECORD,
    NOT_UNDERSTOOD,
    OPEN,
    TRUE,
    UNLIKELY,
    Occasion,
    Verdict,
    once_per_occasion,
)
from ml.deepenroll.rules import aged, is_listed, rules
from ml.language.linking import find_phrase
from ml.language.negation import context_of
from ml.language.resolving import resolve
from ml.language.terminology import Term, terminology, words_of
from ml.records import Kind, Status

_TABLES = ("presumed_at_age", "shown_by", "shown_by_a_value", "implied_values")


def can_infer(term: Term, cohort: Cohort) -> bool:
    """Whether anything here could speak for the term in records that never name it."""
    if not term.known:
        return bool(cohort.sentences_with(words_of(term)))
    is_tabled = any(term.id in rules("clinical")[table] for table in _TABLES)
    is_tabled |= bool(_rivals_of(term) or _possible_ages(term))
    return bool(is_tabled or term.sex or ((blanket := _blanket_over(term)) and cohort.candidates(blanket)))


def with_inferences(asked: Asked, verdict: Verdict, silent: Flags, occasion: Occasion) -> Verdict:
    """`silent` marks the patients whose records neither name the finding nor deny it."""
    if not asked.term.known:
        return _with_sentences(asked, verdict, silent, occasion)
    if asked.family or not asked.is_no_wider:
        return verdict
    verdict = _with_values(asked, verdict, silent, occasion)
    for inferred in _inferences(asked, occasion):
        speaks = (inferred.truth != OPEN) & (abs(inferred.truth) >= abs(verdict.truth))
        verdict = verdict.overruled(silent & speaks & (abs(verdict.truth) < TRUE), inferred)
    return verdict


def present(occasion: Occasion, finding: Finding, *, noted_within: int | None = None) -> Verdict:
    """True for those who surely have it, likely for those presumed to, and `OPEN` for the rest.

    With `noted_within`, it is sure only where a note of that many days says that it goes on.
    """
    asked = asked_by(finding)[0]
    if not (facts := relevant_to(occasion, asked)):
        return occasion.verdict(OPEN, NOT_ON_RECORD)
    timely = timeliness(occasion, asked, facts, None) * (facts.held & facts.certain & facts.traits.sure)
    is_sure = noted_within is None or facts.quoted & facts.are(Status.ACTIVE) & (facts.recorded <= noted_within)
    truths = np.where(is_sure, timely, np.minimum(timely, LIKELY))
    best = occasion.highest(facts.rows, truths, OPEN)
    return occasion.verdict(
        best, IMPRECISE, lambda row: occasion.cite(facts.indexes[truths >= max(best[row], LIKELY)], row)
    )


def _inferences(asked: Asked, occasion: Occasion) -> Iterator[Verdict]:
    """Each is `OPEN` for the patients of whom it says nothing."""
    term, clinical = asked.term, rules("clinical")
    if term.sex:
        yield _scaled(judge_sex(term.sex, occasion), FALSE, FALSE)
    if asked.is_about_now and not asked.is_planned:
        for years in _possible_ages(term):
            yield _scaled(judge_age(aged(years), occasion, wanted=True), FALSE, FALSE)
        for rival in _rivals_of(term):
            # Codes for such pairs are often confused, so only a clinician's own words rule anyone out.
            has_rival = _grounds(occasion, rival, clinical["mention_days"])
            truth = np.minimum(has_rival.truth, LIKELY if rival.id in clinical["weak_rivals"] else TRUE)
            yield occasion.verdict(-truth, NOT_ON_RECORD, has_rival.cite)
        if (years := clinical["presumed_at_age"].get(term.id)) and not (asked.narrowed_by or asked.has_window):
            yield _scaled(judge_age(aged(years), occasion, wanted=True), TRUE, LIKELY)
    if (blanket := _blanket_over(term)) and not asked.is_planned and (denied := _denied(occasion, blanket)):
        # "No medications" speaks of today. "No past history" speaks of all but the illness that brings them in.
        is_taken_now = asked.is_about_now and (term.long_term or asked.tense is Tense.NOW)
        is_covered = is_taken_now if term.kind is Kind.MEDICATION else asked.is_history
        yield denied if is_covered else _scaled(denied, FALSE, UNLIKELY)


@once_per_occasion
def _grounds(occasion: Occasion, illness: Term, days: int) -> Verdict:
    """Whether anything follows from the illness. Nothing does from kidney failure, after a transplant."""
    has_it = present(occasion, Finding(illness, is_acute=True), noted_within=days)
    for other, illnesses in rules("clinical")["undone_by"].items():
        if not terminology().lineage(illness).isdisjoint(illnesses):
            had_it = present(occasion, Finding(terminology()[other], Tense.EVER))
            has_it = has_it.overruled(had_it.truth > OPEN, occasion.verdict(OPEN, IMPRECISE))
    return has_it


@lru_cache(maxsize=50_000)
def _rivals_of(term: Term) -> tuple[Term, ...]:
    """What rules out a term rules out its subtypes."""
    clinical, lineage = rules("clinical"), terminology().lineage(term)
    groups = [group for group in clinical["one_of_each"] if not lineage.isdisjoint(group)]
    groups += [rivals for name, rivals in clinical["rivals"].items() if name in lineage]
    return tuple(terminology()[name] for group in groups for name in group if name not in lineage)


@lru_cache(maxsize=50_000)
def _possible_ages(term: Term) -> tuple[dict[str, Any], ...]:
    lineage = terminology().lineage(term)
    return tuple(years for name, years in rules("clinical")["possible_at_age"].items() if name in lineage)


def _scaled(verdict: Verdict, given: int, truth: int) -> Verdict:
    truths = ((verdict.truth == given) * truth).astype(np.int8)
    return Verdict(truths, np.full_like(truths, NOT_ON_RECORD), verdict.cite)


@lru_cache(maxsize=50_000)
def _blanket_over(term: Term) -> Term | None:
    """The term whose denial covers this one, as "takes no medications" covers warfarin."""
    if term.kind is Kind.MEDICATION:
        return terminology()["any medication"]
    is_lasting = term.kind is Kind.CONDITION and (is_listed(term, "lifelong") or is_listed(term, "events"))
    return terminology()["past illness"] if is_lasting else None


@once_per_occasion
def _denied(occasion: Occasion, blanket: Term) -> Verdict | None:
    """False for those with a recent blanket denial, unless the record itself shows that it has exceptions."""
    if not (facts := recorded_as(occasion, blanket)):
        return None
    cohort = occasion.cohort
    denials = facts.are(Status.ABSENT) & facts.traits.denies & (facts.recorded <= rules("clinical")["denial_days"])
    covered = [
        number
        for number, concept in enumerate(cohort.concepts)
        if concept.kind is blanket.kind and any(_blanket_over(term) == blanket for term in resolve(concept).terms)
    ]
    others = cohort.facts_about(covered)[0]
    others = others[(cohort.status[others] != STATUS_CODES[Status.ABSENT]) & ~cohort.family[others]]
    truth = np.where(occasion.anyone(cohort.row[others]), UNLIKELY, FALSE) * occasion.anyone(facts.rows[denials])
    return occasion.verdict(truth, NOT_ON_RECORD, lambda row: occasion.cite(facts.indexes[denials], row))


def _with_values(asked: Asked, verdict: Verdict, silent: Flags, occasion: Occasion) -> Verdict:
    """A haemoglobin of 8 shows anaemia, and one of 14 disputes a diagnosis of it."""
    tables = rules("clinical")["shown_by_a_value"].get(asked.term.id, {})
    if not tables or asked.has_window or asked.excepting or asked.count > 1:
        return verdict
    narrowing = asked.narrowed_by or "plain"
    if rule := tables.get(narrowing):
        shown = _valued(occasion, asked.term.id, narrowing)
        # "Uncontrolled" has no agreed threshold, and is only said of an illness that the patient is known to have.
        unsettled = verdict.truth == OPEN if rule.get("needs_diagnosis") else silent | (abs(verdict.truth) < TRUE)
        speaks = (shown.truth > OPEN) | ((shown.truth < OPEN) & asked.is_about_now)
        is_disputed = (shown.truth == FALSE) & (verdict.truth > OPEN) & asked.is_about_now
        is_disputed |= (shown.truth == TRUE) & (verdict.truth == FALSE)
        # The value measures one form of it: a normal ejection fraction leaves diastolic dysfunction.
        is_disputed |= (shown.truth == FALSE) & (verdict.truth == OPEN) & ~silent & rule.get("partial", False)
        earlier = verdict
        both = occasion.verdict(OPEN, CONFLICTING, lambda row: [*earlier.cite(row), *shown.cite(row)])
        return verdict.overruled(unsettled & speaks, shown).overruled(is_disputed, both)
    if "plain" in tables and asked.is_about_now and not asked.is_planned:
        # A normal value rules out a severe form, but only speaks against one that is "nocturnal" or "treated".
        shown = _valued(occasion, asked.term.id, "plain")
        least = FALSE if narrowing == "severe" else UNLIKELY
        narrowed = occasion.verdict(np.clip(shown.truth, least, OPEN), IMPRECISE, shown.cite)
        return verdict.overruled(silent & (shown.truth != OPEN), narrowed)
    return verdict


@once_per_occasion
def _valued(occasion: Occasion, term_id: str, narrowing: str) -> Verdict:
    rule = rules("clinical")["shown_by_a_value"][term_id][narrowing]
    analyte = terminology()[rule["value"]]
    window = Window(most_days=rule["days"]) if "days" in rule else None

    def within(limits: dict[str, Any]) -> Verdict:
        ends = (Limit(limits[side], unit=rule["unit"]) if side in limits else None for side in ("from", "to"))
        clause = Measure(analyte, Range(*ends), window)
        return with_derived(clause, judge_measure(clause, occasion), occasion)

    yes, no = within(rule["yes"]), within(rule["no"])
    truth = np.maximum(yes.truth, OPEN) - np.maximum(no.truth, OPEN)
    truth = truth * (_are_adults(occasion) | rule.get("children", False))
    return occasion.verdict(np.sign(truth) if rule.get("presumed") else truth, IMPRECISE, yes.cite)


@once_per_occasion
def _are_adults(occasion: Occasion) -> Flags:
    return judge_age(aged({"from": 18}), occasion, wanted=True).truth == TRUE


def with_implied(clause: Measure, measured: Verdict, occasion: Occasion) -> Verdict:
    """Where the value is missing, an illness may bound it: no adult on dialysis has an eGFR of 60."""
    if clause.tense is Tense.EVER:
        return measured
    verdict = measured
    for name, (least, most) in rules("clinical")["implied_values"].get(clause.term.id, {}).items():
        has_it = _grounds(occasion, terminology()[name], rules("clinical")["denial_days"])
        side = np.sign(compare(clause.range, clause.term, np.array([[least, most, np.nan, np.nan]]))[0])
        implied = occasion.verdict(side * has_it.truth * _are_adults(occasion), IMPRECISE, has_it.cite)
        verdict = verdict.overruled((measured.reason == MISSING) & (abs(implied.truth) > abs(verdict.truth)), implied)
    return verdict


def _with_sentences(asked: Asked, verdict: Verdict, silent: Flags, occasion: Occasion) -> Verdict:
    if not len(sentences := _sentences_asserting(occasion, asked.term)):
        return verdict
    truth = OPEN if asked.narrowed_by or asked.has_window or asked.family or asked.count > 1 else LIKELY
    written = occasion.verdict(truth, NOT_UNDERSTOOD, lambda row: occasion.cite(sentences, row))
    return verdict.overruled(silent & occasion.anyone(occasion.cohort.row[sentences]), written)


@once_per_occasion
def _sentences_asserting(occasion: Occasion, term: Term) -> Indexes:
    """The sentences of notes that say a phrase which the vocabulary lacks, of this patient and for certain."""
    found = []
    for sentence, facts in occasion.cohort.sentences_with(words_of(term)).items():
        if term.kind is not Kind.ALLERGY and (span := find_phrase(term, sentence)):
            context = context_of(sentence, *span)
            if not (context.negated or context.family or context.hypothetical or context.uncertain):
                found += facts.tolist()
    indexes = np.array(found, np.intp)
    return indexes[~(occasion.cohort.recorded[indexes] > occasion.today[occasion.cohort.row[indexes]])]
