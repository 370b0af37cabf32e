"""Clauses on conditions, drugs, procedures and allergies, with the rules for the ways in which records mislead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Finding, Tense, Window
from ml.deepenroll.cohort import STATUS_CODES, Indexes
from ml.deepenroll.demographics import judge_sex
from ml.deepenroll.measures import readings, status_in
from ml.deepenroll.rules import is_listed, rules
from ml.deepenroll.standings import Evidence
from ml.deepenroll.verdicts import (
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
)
from ml.language.linking import Link, find_phrase, link, rules_out, term_of
from ml.language.negation import context_of
from ml.language.resolving import resolve, route_in
from ml.language.terminology import essential_words, terminology
from ml.records import Concept, Kind, Status

_BETWEEN_SESSIONS_DAYS = 14
_LONG_AGO = 1e6

Flags = NDArray[np.bool_]
Column = NDArray[np.float32]


class _Traits(NamedTuple):
    """What the check needs to know about one recorded concept. Each field becomes a column over its facts."""

    linked: float = 0
    sure: float = 0  # The link is beyond doubt.
    qualifies: float = 0  # Its name holds the words of the criterion that were not understood.
    denies: float = 0  # Lacking it means lacking the term.
    is_drug: float = 0
    is_event: float = 0
    is_routine: float = 0
    is_past: float = 0  # Its name says that it is over, as "old myocardial infarction" does.
    recurs: float = 0
    long_term: float = 0
    lapse_days: float = np.inf
    identity: float = -1  # The same for concepts that are the same term.


@dataclass(frozen=True)
class _Facts:
    """Columns over the facts that bear on a clause. Times are in days before each patient's as-of day."""

    indexes: Indexes
    traits: _Traits
    status: NDArray[np.int8]
    began_least: Column
    began_most: Column
    ended_least: Column
    ended_most: Column
    recorded: Column
    quoted: Flags
    inpatient: Flags

    def are(self, status: Status) -> Flags:
        return self.status == STATUS_CODES[status]

    @property
    def dated(self) -> Column:
        """When it began or, failing that, when it was written down."""
        return np.where(np.isnan(self.began_least), self.recorded, self.began_least)

    @property
    def last_seen(self) -> Column:
        return np.fmin(self.began_least, self.recorded)

    @property
    def over(self) -> Flags:
        return self.are(Status.ENDED) & ~(self.ended_most < 0) | (self.ended_least > 0)


def judge_finding(clause: Finding, occasion: Occasion, *, wanted: bool) -> Verdict:
    """`wanted` says whether the finding is in the patient's favour, which decides what silence means."""
    cohort, facts = occasion.cohort, _gather(clause, occasion)
    rows, traits = cohort.row[facts.indexes], facts.traits
    held = (traits.linked > 0) & ~facts.are(Status.ABSENT) & ~facts.are(Status.PLANNED)
    timely = _timely(clause, facts, occasion)
    is_sure = cohort.certain[facts.indexes] & (traits.sure > 0) & (traits.qualifies > 0)
    truths = np.where(held, np.where(is_sure, timely, np.clip(timely, UNLIKELY, OPEN)), FALSE)

    found = occasion.highest(facts.indexes, held, False)
    # The vocabulary's lack of a phrase says nothing about whether the patient has it.
    silence = OPEN if wanted and not clause.term.known else UNLIKELY
    best = np.where(found, occasion.highest(facts.indexes, truths, FALSE), silence)
    deciding = held & (truths == best[rows])
    unread = occasion.highest(facts.indexes, deciding & (traits.qualifies == 0) & (timely > UNLIKELY), False)
    reason = np.select([unread | (not clause.term.known), best < OPEN], [NOT_UNDERSTOOD, NOT_ON_RECORD], IMPRECISE)
    verdict = occasion.verdict(best, reason, lambda row: occasion.cite(facts.indexes[deciding], row))

    verdict = _with_denials(clause, verdict, facts, deciding, occasion)
    if clause.term.sex and not (clause.family or clause.qualifiers):
        return verdict.overruled(~found & (sex := judge_sex(clause.term.sex, occasion)).is_false, sex)
    return verdict if clause.term.known else _with_notes(clause, verdict, verdict.truth == silence, occasion)


def _with_denials(clause: Finding, verdict: Verdict, facts: _Facts, deciding: Flags, occasion: Occasion) -> Verdict:
    """A negative study speaks for its own date. Only "never had" and a refuted diagnosis speak of the past."""
    denials = facts.are(Status.ABSENT) & (facts.traits.denies > 0) & occasion.cohort.certain[facts.indexes]
    if not denials.any():
        return verdict

    def anyone(flags: Flags) -> Flags:
        return occasion.highest(facts.indexes, flags, False)

    def days_since(flags: Flags, undated: float) -> Column:
        return occasion.lowest(facts.indexes[flags], np.nan_to_num(facts.last_seen[flags], nan=undated), np.inf)

    denied_ago, seen_ago = days_since(denials, 0), days_since(deciding, _LONG_AGO)
    is_about_now = clause.tense is not Tense.EVER and not clause.window and not _means_ever(clause)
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


def _gather(clause: Finding, occasion: Occasion) -> _Facts:
    cohort = occasion.cohort
    identities: dict[str, int] = {}
    candidates = (
        (number, _traits(cohort.concepts[number], clause, identities)) for number in cohort.candidates(clause.term)
    )
    relevant = {number: traits for number, traits in candidates if traits.linked or traits.denies}
    indexes, places = cohort.facts_about(list(relevant))
    table = np.array(list(relevant.values()), np.float32).reshape(-1, len(_Traits._fields))[places]
    status = cohort.status[indexes]

    if (test := rules("clinical")["shown_by"].get(clause.term.id)) and test in terminology():
        answers = readings(terminology()[test], occasion, numeric=False, ever=clause.tense is Tense.EVER).facts
        traits = _Traits(1, 1, not clause.qualifiers, 1, lapse_days=clause.term.lapse_days or np.inf)
        said = cohort.result.ask(answers, lambda result: STATUS_CODES[status_in(result) or Status.PLANNED])
        indexes, status = np.concatenate([indexes, answers]), np.concatenate([status, said.astype(np.int8)])
        table = np.concatenate([table, np.tile(np.float32(traits), (len(answers), 1))])

    today = occasion.today[cohort.row[indexes]]
    routes = cohort.route.ask(indexes, lambda route: _route_fit(route_in(route), clause))
    table[:, _Traits._fields.index("sure")] *= routes == 1
    is_future = np.where(np.isnan(cohort.start[indexes, 0]), cohort.recorded[indexes], cohort.start[indexes, 0]) > today
    keep = (cohort.family[indexes] == clause.family) & (routes > 0) & ~is_future
    indexes, today = indexes[keep], today[keep]
    began, ended = today[:, None] - cohort.start[indexes], today[:, None] - cohort.end[indexes]
    facts = _Facts(
        indexes,
        _Traits(*table[keep].T),
        status[keep],
        began[:, 1],
        began[:, 0],
        ended[:, 1],
        ended[:, 0],
        today - cohort.recorded[indexes],
        cohort.quoted[indexes],
        cohort.inpatient[indexes],
    )
    return _with_later_endings(facts, cohort.row[indexes])


def _with_later_endings(facts: _Facts, rows: Indexes) -> _Facts:
    """An illness or a drug that the record later ends is over, whatever an earlier note or billing code said."""
    is_ending = facts.are(Status.ENDED) & (facts.ended_least >= 0) & ~facts.inpatient
    is_mention = (facts.quoted & facts.are(Status.ACTIVE)) | facts.are(Status.MENTIONED)
    if not (is_ending.any() and is_mention.any()):
        return facts
    _, groups = np.unique(
        rows * (len(rows) + 1) + np.unique(facts.traits.identity, return_inverse=True)[1], return_inverse=True
    )
    endings = np.full(len(rows), np.inf, np.float32)
    np.minimum.at(endings, groups[is_ending], facts.ended_least[is_ending])
    superseded = is_mention & (endings[groups] <= facts.last_seen)
    return replace(
        facts,
        status=np.where(superseded, STATUS_CODES[Status.ENDED], facts.status),
        ended_least=np.where(superseded, endings[groups], facts.ended_least),
        ended_most=np.where(superseded, endings[groups], facts.ended_most),
    )


def _traits(concept: Concept, clause: Finding, identities: dict[str, int]) -> _Traits:
    if concept.kind is Kind.MEASUREMENT:
        return _Traits()
    linked = link(concept, clause.term)
    excepted = max((link(concept, term) for term in clause.excepting), default=Link.NO)
    own = term_of(concept, clause.term) or clause.term
    if any(terminology().is_a(term, own) for term in clause.excepting):
        excepted = max(excepted, Link.DOUBTFUL)  # "Cancer" with no site may be the one that is excepted.
    is_drug = concept.kind is Kind.MEDICATION
    is_procedure = concept.kind is Kind.PROCEDURE or own.kind is Kind.PROCEDURE
    return _Traits(
        linked=linked is not Link.NO and excepted is not Link.YES,
        sure=linked is Link.YES
        and excepted is Link.NO
        and _route_fit(route_in(concept.name) if is_drug else "", clause) == 1,
        qualifies=not clause.qualifiers or _name_holds(concept, clause.qualifiers),
        denies=rules_out(concept, clause.term),
        is_drug=is_drug or own.kind is Kind.MEDICATION,
        is_event=is_procedure or is_listed(own, "events"),
        is_routine=is_listed(own, "routine_in_hospital"),
        is_past=own.past,
        recurs=is_listed(own, "recurring"),
        long_term=own.long_term,
        lapse_days=own.lapse_days or np.inf,
        identity=identities.setdefault(own.id, len(identities)),
    )


def _name_holds(concept: Concept, qualifiers: tuple[str, ...]) -> bool:
    """As "Severe persistent asthma" does for "severe"."""
    wanted = essential_words(" ".join(qualifiers), concept.kind)
    return bool(wanted) and wanted <= resolve(concept).words


def _route_fit(route: str, clause: Finding) -> float:
    """1 if a drug given this way counts, 0 if it does not, and a half for eye drops or a cream that may not."""
    if clause.term.kind is not Kind.MEDICATION or not route or route == clause.term.route:
        return 1
    return 0 if route == "flush" or clause.term.route else 0.5 if route == "topical" else 1


def _means_ever(clause: Finding) -> bool:
    term = clause.term
    is_done_once = term.kind is Kind.PROCEDURE and term.lapse_days is None
    return clause.tense is Tense.PLAIN and (is_done_once or term.kind is Kind.ALLERGY or is_listed(term, "events"))


def _timely(clause: Finding, facts: _Facts, occasion: Occasion) -> Truths:
    """[facts] whether each, if it is about the right thing, falls at the time that the clause asks about."""
    window = clause.window or Window()
    if window.most_days is not None:
        days = window.most_days
        truth = _began_within(days, facts, occasion) if window.onset else _within(days, facts)
    elif clause.tense is Tense.EVER or clause.family or _means_ever(clause):
        truth = np.full(len(facts.indexes), TRUE)
    else:
        truth = _now(clause, facts)
    if window.least_days is not None:
        known_for = np.fmax(facts.began_least, facts.recorded)
        long_enough = [known_for >= window.least_days, facts.began_most < window.least_days]
        truth = np.minimum(truth, np.select(long_enough, [TRUE, UNLIKELY], OPEN))
    # Prophylaxis and sliding scales are exposure of a kind, but seldom the kind that a criterion means.
    return np.where(facts.inpatient & (facts.traits.is_routine > 0), np.minimum(truth, OPEN), truth).astype(np.int8)


def _now(clause: Finding, facts: _Facts) -> NDArray[np.int64]:
    traits = facts.traits
    is_drug, lapses, mentioned = traits.is_drug > 0, np.isfinite(traits.lapse_days), facts.are(Status.MENTIONED)
    is_recent = ~(facts.last_seen > rules("clinical")["mention_days"])
    is_running = facts.ended_least < 1 - facts.inpatient  # The day of discharge is not a day in hospital.
    is_old_note = facts.last_seen > rules("clinical")["denial_days"]
    may_mean_ever = clause.tense is Tense.PLAIN and is_listed(clause.term, "may_mean_ever")
    in_hospital = is_drug & facts.inpatient & ~is_running
    is_course = (traits.is_event > 0) & lapses & (facts.dated <= traits.lapse_days)
    rows = [
        # A long-term drug that was running at discharge may or may not have gone home with the patient.
        (in_hospital & (traits.long_term > 0) & (traits.is_routine == 0) & is_recent, OPEN),
        (in_hospital, UNLIKELY),
        (traits.is_past > 0, OPEN if may_mean_ever else UNLIKELY),
        (facts.over & is_course, np.where((traits.recurs > 0) & (facts.dated <= _BETWEEN_SESSIONS_DAYS), TRUE, LIKELY)),
        (facts.over, OPEN if may_mean_ever else UNLIKELY),
        (is_running, TRUE),
        (is_drug & facts.quoted & ~lapses & is_old_note, np.where(is_recent, LIKELY, OPEN)),
        (lapses & (facts.dated > traits.lapse_days), UNLIKELY),
        (lapses & mentioned & facts.quoted & np.isnan(facts.began_least), UNLIKELY),  # "History of pneumonia".
        (lapses & (mentioned | np.isnan(facts.dated)), LIKELY),
        (mentioned & is_drug, np.where(is_recent, LIKELY, OPEN)),
        (mentioned & (clause.tense is Tense.NOW), np.where(is_recent, LIKELY, OPEN)),
    ]
    return np.select([when for when, _ in rows], [truth for _, truth in rows], TRUE)


def _within(days: int, facts: _Facts) -> NDArray[np.int64]:
    traits = facts.traits
    is_drug, lapses, active = traits.is_drug > 0, np.isfinite(traits.lapse_days), facts.are(Status.ACTIVE)
    is_brief = ~is_drug & (lapses | (traits.is_event > 0))
    undated = np.isnan(facts.began_least)
    is_old_note = facts.quoted & (facts.last_seen > days + rules("clinical")["denial_days"])
    goes_on = active & ~facts.over & ~facts.inpatient & ~(is_drug & is_old_note)
    rows = [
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
    return np.select([when for when, _ in rows], [truth for _, truth in rows], OPEN)


def _began_within(days: int, facts: _Facts, occasion: Occasion) -> NDArray[np.int64]:
    """A lasting illness that is recorded again has not begun again."""
    known_for = np.fmax(facts.began_least, facts.recorded)
    is_older = (known_for > days) & (facts.traits.linked > 0) & ~facts.are(Status.ABSENT) & (facts.traits.is_event == 0)
    was_known = occasion.highest(facts.indexes, is_older, False)[occasion.cohort.row[facts.indexes]]
    return np.select([known_for > days, was_known, facts.began_most <= days], [UNLIKELY, OPEN, TRUE], OPEN)


def _sentences_asserting(clause: Finding, occasion: Occasion) -> Indexes:
    """The sentences of notes that say a phrase which the vocabulary lacks, of this patient and for certain."""
    found = []
    for sentence, facts in occasion.cohort.sentences_with(essential_words(clause.term.name, clause.term.kind)).items():
        if clause.term.kind is not Kind.ALLERGY and (span := find_phrase(clause.term, sentence)):
            context = context_of(sentence, *span)
            if not (context.negated or context.family or context.hypothetical or context.uncertain):
                found += facts
    indexes = np.array(found, np.intp)
    return indexes[~(occasion.cohort.recorded[indexes] > occasion.today[occasion.cohort.row[indexes]])]
