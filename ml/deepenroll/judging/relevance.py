"""The facts that bear on a clause, linked once for each distinct concept and laid out as columns."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Finding, Tense
from ml.deepenroll.cohort import STATUS_CODES, Indexes
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.judging.measures import readings, status_in
from ml.deepenroll.judging.verdicts import Occasion
from ml.deepenroll.rules import is_listed, rules
from ml.language.linking import Link, link, rules_out, term_of
from ml.language.resolving import resolve, route_in
from ml.language.terminology import Term, essential_words, terminology
from ml.language.words import keys_in
from ml.records import Concept, Kind, Status

Flags = NDArray[np.bool_]
Column = NDArray[np.float32]

_BRACKETED = re.compile(r" ?\([^()]*\)")


class Traits(NamedTuple):
    """What the check needs to know about one recorded concept. Each field becomes a column over its facts."""

    linked: float = 0
    sure: float = 0  # The link is beyond doubt.
    qualifies: float = 0  # Its name holds the words of the criterion that were not understood.
    denies: float = 0  # Lacking it means lacking the term.
    is_drug: float = 0
    is_event: float = 0
    is_routine: float = 0
    is_past: float = 0  # Its name says that it is over, as "old myocardial infarction" does.
    is_lifelong: float = 0
    recurs: float = 0
    long_term: float = 0
    lapse_days: float = np.inf
    identity: float = -1  # The same for concepts that are the same term.


@dataclass(frozen=True)
class Relevant:
    """Columns over the facts that bear on a clause. Times are in days before each patient's as-of day."""

    indexes: Indexes
    traits: Traits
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


def relevant_to(clause: Finding, occasion: Occasion) -> Relevant:
    cohort = occasion.cohort
    identities: dict[str, int] = {}
    candidates = (
        (number, _traits(cohort.concepts[number], clause, identities))
        for number in Sought.by(clause).candidates(cohort)
    )
    relevant = {number: traits for number, traits in candidates if traits.linked or traits.denies}
    indexes, places = cohort.facts_about(list(relevant))
    table = np.array(list(relevant.values()), np.float32).reshape(-1, len(Traits._fields))[places]
    status = cohort.status[indexes]

    if test := rules("clinical")["shown_by"].get(clause.term.id):
        answers = readings(occasion, Sought(terminology()[test]), numeric=False, ever=clause.tense is Tense.EVER).facts
        traits = Traits(1, 1, not clause.qualifiers, 1, lapse_days=clause.term.lapse_days or np.inf)
        said = cohort.result.ask(answers, lambda result: STATUS_CODES[status_in(result) or Status.PLANNED])
        indexes, status = np.concatenate([indexes, answers]), np.concatenate([status, said.astype(np.int8)])
        answered = np.tile(np.array(traits, np.float32), (len(answers), 1))
        # "Former smoker" is dated by the question, and not by the last cigarette.
        answered[:, Traits._fields.index("is_past")] = said == STATUS_CODES[Status.ENDED]
        table = np.concatenate([table, answered])

    today = occasion.today[cohort.row[indexes]]
    routes = cohort.route.ask(indexes, lambda route: _route_fit(route_in(route), clause))
    table[:, Traits._fields.index("sure")] *= routes == 1
    is_future = np.where(np.isnan(cohort.start[indexes, 0]), cohort.recorded[indexes], cohort.start[indexes, 0]) > today
    keep = (cohort.family[indexes] == clause.family) & (routes > 0) & ~is_future
    indexes, today = indexes[keep], today[keep]
    began, ended = today[:, None] - cohort.start[indexes], today[:, None] - cohort.end[indexes]
    facts = Relevant(
        indexes,
        Traits(*table[keep].T),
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


def _with_later_endings(facts: Relevant, rows: Indexes) -> Relevant:
    """An illness or a drug that the record later ends is over, whatever an earlier note or billing code said."""
    is_ending = facts.are(Status.ENDED) & (facts.ended_least >= 0) & ~facts.inpatient
    is_mention = (facts.quoted & facts.are(Status.ACTIVE)) | facts.are(Status.MENTIONED)
    if not (is_ending.any() and is_mention.any()):
        return facts
    _, groups = np.unique(
        rows.astype(np.intp) * (len(rows) + 1) + np.unique(facts.traits.identity, return_inverse=True)[1],
        return_inverse=True,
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


def _traits(concept: Concept, clause: Finding, identities: dict[str, int]) -> Traits:
    linked = Link.YES if concept.name in Sought.by(clause).also else link(concept, clause.term)
    excepted = max((link(concept, term) for term in clause.excepting), default=Link.NO)
    own = term_of(concept, clause.term) or clause.term
    if any(terminology().is_a(term, own) for term in clause.excepting):
        excepted = max(excepted, Link.DOUBTFUL)  # "Cancer" with no site may be the one that is excepted.
    is_drug = concept.kind is Kind.MEDICATION
    is_procedure = concept.kind is Kind.PROCEDURE or own.kind is Kind.PROCEDURE
    return Traits(
        linked=linked is not Link.NO and excepted is not Link.YES,
        sure=linked is Link.YES
        and _is_named_outright(concept, clause.term)
        and excepted is Link.NO
        and _route_fit(route_in(concept.name) if is_drug else "", clause) == 1,
        qualifies=not clause.qualifiers or _name_holds(concept, clause.qualifiers),
        denies=rules_out(concept, clause.term),
        is_drug=is_drug or own.kind is Kind.MEDICATION,
        is_event=is_procedure or is_listed(own, "events"),
        is_routine=is_listed(own, "routine_in_hospital"),
        is_past=own.past,
        is_lifelong=is_listed(own, "lifelong"),
        recurs=is_listed(own, "recurring"),
        long_term=own.long_term,
        lapse_days=own.lapse_days or np.inf,
        identity=identities.setdefault(own.id, len(identities)),
    )


def _is_named_outright(concept: Concept, term: Term) -> bool:
    """A lone word that the vocabulary lacks may be a fragment of a list, so it must begin the record's own name."""
    if term.known or len(words := essential_words(term.name, term.kind)) > 1:
        return True
    return words == resolve(concept).words or (
        concept.kind is Kind.MEDICATION and words == set(keys_in(concept.name)[:1])
    )


def _name_holds(concept: Concept, qualifiers: tuple[str, ...]) -> bool:
    """As "Severe persistent asthma" does for "severe". ICD puts words that need not be true in brackets."""
    wanted = essential_words(" ".join(qualifiers), concept.kind)
    return bool(wanted) and wanted <= resolve(replace(concept, name=_BRACKETED.sub("", concept.name))).words


def _route_fit(route: str, clause: Finding) -> float:
    """1 if a drug given this way counts, 0 if it does not, and a half for eye drops or a cream that may not."""
    if clause.term.kind is not Kind.MEDICATION or not route or route == clause.term.route:
        return 1
    return 0 if route == "flush" or clause.term.route else 0.5 if route == "topical" else 1
