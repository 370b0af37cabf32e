"""The facts that bear on a clause, linked once for each distinct concept and laid out as columns."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Finding
from ml.deepenroll.columns import STATUS_CODES, Flags, Indexes
from ml.deepenroll.judging.asking import Asked, asked_by
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.judging.measures import readings, status_in
from ml.deepenroll.judging.verdicts import Occasion, once_per_occasion
from ml.deepenroll.rules import is_listed, rules
from ml.language.endings import may_be_left_behind
from ml.language.linking import Link, link, rules_out, term_of
from ml.language.resolving import resolve, route_in
from ml.language.terminology import Term, essential_words, terminology
from ml.language.words import keys_in
from ml.records import Concept, Kind, Status

Column = NDArray[np.float32]
Trait = Any  # One value for a concept, or a column of them over facts.


class Traits(NamedTuple):
    """What the check needs to know about one recorded concept."""

    linked: Trait = False
    sure: Trait = False  # The link is beyond doubt.
    denies: Trait = False  # Lacking it means lacking the term.
    is_drug: Trait = False
    is_event: Trait = False
    is_procedure: Trait = False
    may_be_left_behind: Trait = False
    is_routine: Trait = False
    is_past: Trait = False  # Its name says that it is over, as "old myocardial infarction" does.
    is_lifelong: Trait = False
    is_flare: Trait = False  # It passes, but the lifelong illness that was asked about does not.
    often_passes: Trait = False
    recurs: Trait = False
    long_term: Trait = False
    lapse_days: Trait = np.inf
    own: Trait = ""  # The id of its own term. In a column, a number that stands for that.


@dataclass(frozen=True, eq=False)
class Relevant:
    """Columns over the facts that bear on a clause. Times are in days before each patient's as-of day."""

    indexes: Indexes
    rows: NDArray[np.int32]
    traits: Traits
    status: NDArray[np.int8]
    began_least: Column
    began_most: Column
    ended_least: Column
    ended_most: Column
    recorded: Column
    certain: Flags
    quoted: Flags
    inpatient: Flags

    def are(self, status: Status) -> Flags:
        return self.status == STATUS_CODES[status]

    @cached_property
    def held(self) -> Flags:
        """Those that say that the patient has the thing, or had it."""
        return self.traits.linked & ~self.are(Status.ABSENT) & ~self.are(Status.PLANNED)

    @cached_property
    def denials(self) -> Flags:
        return self.are(Status.ABSENT) & self.traits.denies & self.certain

    @cached_property
    def has_denials(self) -> bool:
        return bool(self.denials.any())

    @cached_property
    def dated(self) -> Column:
        """When it began or, failing that, when it was written down."""
        return np.where(np.isnan(self.began_least), self.recorded, self.began_least)

    @cached_property
    def last_seen(self) -> Column:
        return np.fmin(self.began_least, self.recorded)

    @cached_property
    def known_for(self) -> Column:
        return np.fmax(self.began_least, self.recorded)

    @cached_property
    def over(self) -> Flags:
        return self.are(Status.ENDED) & ~(self.ended_most < 0) | (self.ended_least > 0)

    def least_alike(self, among: Flags, days: Column) -> Column:
        """For each fact, the fewest `days` of those `among` which are about the same patient and term, or infinity."""
        least = np.full(len(self.indexes), np.inf, np.float32)
        if not among.any():
            return least
        np.fmin.at(least, self._groups[among], days[among])
        return least[self._groups]

    @cached_property
    def _groups(self) -> Indexes:
        return np.unique(self.rows.astype(np.int64) << 32 | self.traits.own, return_inverse=True)[1]


@once_per_occasion
def relevant_to(occasion: Occasion, asked: Asked) -> Relevant | None:
    """None where no record has anything to say."""
    every_answer = asked.is_ever and asked.term.id in rules("clinical")["shown_by"]
    return _relevant(occasion, asked.sought, asked.excepting, asked.family, every_answer)


def recorded_as(occasion: Occasion, term: Term) -> Relevant | None:
    return relevant_to(occasion, asked_by(Finding(term))[0])


@once_per_occasion
def _relevant(
    occasion: Occasion, sought: Sought, excepting: tuple[Term, ...], family: bool, ever: bool
) -> Relevant | None:
    cohort, term = occasion.cohort, sought.term
    concepts = {number: cohort.concepts[number] for number in sought.candidates(cohort)}
    candidates = {n: _traits(one, term, excepting, one.name in sought.also) for n, one in concepts.items()}
    relevant = {number: traits for number, traits in candidates.items() if traits.linked or traits.denies}
    indexes, places = cohort.facts_about(list(relevant))
    table, status = list(relevant.values()), cohort.status[indexes]

    if test := rules("clinical")["shown_by"].get(term.id):
        answers = readings(occasion, Sought(terminology()[test]), numeric=False, ever=ever).facts
        said = cohort.result.ask(answers, lambda result: STATUS_CODES[status_in(result) or Status.PLANNED])
        indexes, status = np.append(indexes, answers), np.append(status, said.astype(np.int8))
        # "Former smoker" is dated by the question, and not by the last cigarette.
        places = np.append(places, len(table) + (said == STATUS_CODES[Status.ENDED]))
        answered = Traits(True, True, True, lapse_days=term.lapse_days or np.inf)
        table += [answered, answered._replace(is_past=True)]
    if not len(indexes):
        return None

    rows = cohort.row[indexes]
    today = occasion.today[rows]
    began, recorded = today[:, None] - cohort.start[indexes], today - cohort.recorded[indexes]
    keep = (cohort.family[indexes] == family) & ~(np.where(np.isnan(began[:, 0]), recorded, began[:, 0]) < 0)
    routes = np.ones(len(indexes))
    if term.kind is Kind.MEDICATION:
        routes = cohort.route.ask(indexes, lambda route: _route_fit(route, term))
    keep &= routes > 0
    indexes, places, began = indexes[keep], places[keep], began[keep]
    ended = today[keep, None] - cohort.end[indexes]
    *flags, lapse_days, own = zip(*table, strict=True)
    numbers = {term_id: number for number, term_id in enumerate(own)}
    columns = np.array(lapse_days, np.float32)[places], np.array([numbers[term_id] for term_id in own])[places]
    traits = Traits._make([*np.array(flags, bool).take(places, axis=1), *columns])
    is_outlasted = traits.is_flare & (status[keep] == STATUS_CODES[Status.ENDED])
    ended[is_outlasted] = np.nan
    facts = Relevant(
        indexes,
        rows[keep],
        traits._replace(sure=traits.sure & (routes[keep] == 1)),
        np.where(is_outlasted, np.int8(STATUS_CODES[Status.MENTIONED]), status[keep]),
        began[:, 1],
        began[:, 0],
        ended[:, 1],
        ended[:, 0],
        recorded[keep],
        cohort.certain[indexes],
        cohort.quoted[indexes],
        cohort.inpatient[indexes],
    )
    return _with_later_endings(facts, occasion)


def _with_later_endings(facts: Relevant, occasion: Occasion) -> Relevant:
    """An illness or a drug that the record later ends is over, whatever an earlier note or billing code said."""
    is_ending = facts.are(Status.ENDED) & facts.traits.linked & facts.certain & ~facts.inpatient
    if not is_ending.any():
        return facts
    is_mention = (facts.quoted & facts.are(Status.ACTIVE)) | facts.are(Status.MENTIONED)
    if not is_mention.any():
        return facts
    # "The effusion has resolved" gives no day, but it was before that report. A past episode with a date is no ending.
    is_undated = facts.quoted & np.isnan(facts.ended_least) & np.isnan(facts.began_least)
    ended = np.where(is_undated, facts.recorded + 1, facts.ended_least)
    endings = facts.least_alike(is_ending & (ended >= 0), ended)
    # That sentence may also be about a pleural effusion, though it does not say which effusion it means.
    is_vague = is_ending & is_undated & ~facts.traits.sure & (ended >= 0)
    vaguely = occasion.lowest(facts.rows[is_vague], ended[is_vague], np.inf)[facts.rows]
    endings = np.where(facts.quoted & np.isfinite(facts.traits.lapse_days), np.fmin(endings, vaguely), endings)
    superseded = is_mention & (endings <= facts.last_seen)
    return replace(
        facts,
        status=np.where(superseded, STATUS_CODES[Status.ENDED], facts.status),
        ended_least=np.where(superseded, endings, facts.ended_least),
        ended_most=np.where(superseded, endings, facts.ended_most),
    )


@lru_cache(maxsize=200_000)
def _traits(concept: Concept, term: Term, excepting: tuple[Term, ...], is_chosen: bool) -> Traits:
    linked = Link.YES if is_chosen else link(concept, term)
    excepted = max((link(concept, other) for other in excepting), default=Link.NO)
    own = term_of(concept, term) or term
    if any(terminology().is_a(other, own) for other in excepting):
        excepted = max(excepted, Link.DOUBTFUL)  # "Cancer" with no site may be the one that is excepted.
    is_drug = concept.kind is Kind.MEDICATION
    is_procedure = concept.kind is Kind.PROCEDURE or own.kind is Kind.PROCEDURE
    is_plain = _is_named_outright(concept, term) and _route_fit(concept.name if is_drug else "", term) == 1
    return Traits(
        linked=is_chosen or (linked is not Link.NO and excepted is not Link.YES),
        sure=is_chosen
        or (linked is Link.YES and excepted is Link.NO and is_plain and not _is_too_slight(concept, term)),
        denies=rules_out(concept, term),
        is_drug=is_drug or own.kind is Kind.MEDICATION,
        is_event=is_procedure or is_listed(own, "events"),
        is_procedure=is_procedure,
        may_be_left_behind=may_be_left_behind(own),
        is_routine=is_listed(own, "routine_in_hospital"),
        is_past=own.past,
        is_lifelong=is_listed(own, "lifelong"),
        is_flare=is_listed(own, "lifelong") and not own.lapse_days and bool((term_of(concept) or own).lapse_days),
        often_passes=is_listed(own, "often_passing") and not is_listed(own, "lifelong"),
        recurs=is_listed(own, "recurring"),
        long_term=own.long_term,
        lapse_days=own.lapse_days or np.inf,
        own=own.id,
    )


def _is_too_slight(concept: Concept, term: Term) -> bool:
    """Whoever excludes "gastrointestinal disease" seldom means constipation, though ICD files it there."""

    def is_slight(one: Term) -> bool:
        return one.symptom or (is_listed(one, "minor") and not is_listed(one, "never_minor"))

    named = [one for one in resolve(concept).terms if not one.broad]
    # The kidneys make "anaemia in chronic kidney disease" no more of a blood disease.
    named = [one for one in named if terminology().is_a(one, term)] or named
    is_under_a_heading = term.broad and not is_slight(term) and bool(named) and all(map(is_slight, named))
    return is_under_a_heading or may_not_be_meant(concept, term.id)


def may_not_be_meant(concept: Concept, term_id: str) -> bool:
    """Whether all that makes the concept a case of the term is a borderline one, as nearby nodes are of metastasis."""
    lineages = [terminology().lineage(one) for one in resolve(concept).terms]
    cases = [lineage for lineage in lineages if term_id in lineage]
    borderline = [one for one in cases if not one.isdisjoint(rules("clinical")["may_not_be_meant"].get(term_id, ()))]
    return bool(borderline) and all(any(case <= one for one in borderline) for case in cases)


def _is_named_outright(concept: Concept, term: Term) -> bool:
    """A lone word that the vocabulary lacks may be a fragment of a list, so it must begin the record's own name."""
    if term.known or len(words := essential_words(term.name, term.kind)) > 1:
        return True
    return words == resolve(concept).words or (
        concept.kind is Kind.MEDICATION and words == set(keys_in(concept.name)[:1])
    )


@lru_cache(maxsize=50_000)
def _route_fit(text: str, term: Term) -> float:
    """1 if a drug given this way counts, 0 if it does not, and a half for eye drops or a cream that may not."""
    route = route_in(text)
    if term.kind is not Kind.MEDICATION or not route or route == term.route:
        return 1
    if route == "flush" or term.route:
        return 0
    is_local = route == "topical" or (route == "inhaled" and term.id in rules("clinical")["usually_systemic"])
    return 0.5 if is_local else 1
