"""Whether a fact is as severe, as far advanced, or at as high a dose as a clause asks."""

import re
from dataclasses import replace
from functools import lru_cache
from math import inf

import numpy as np

from ml.deepenroll.bounds import SEVERITIES, Grade, Ladder, Range
from ml.deepenroll.grades import grades_in
from ml.deepenroll.judging.asking import Narrowing
from ml.deepenroll.judging.facts import Relevant, may_not_be_meant, recorded_as
from ml.deepenroll.judging.verdicts import FALSE, LIKELY, OPEN, TRUE, UNLIKELY, Occasion, Truths, once_per_occasion
from ml.deepenroll.qualifiers import Qualifier
from ml.deepenroll.rules import is_listed, rules
from ml.language.linking import term_of
from ml.language.resolving import resolve, route_in
from ml.language.terminology import Term, terminology
from ml.records import Concept, Kind

# ICD puts words that need not be true in brackets, and writes "not stated as uncontrolled".
_UNSAID = re.compile(r" ?\([^()]*\)|\bnot (?:stated as |specified as )?(?!controlled|well)\w+", re.I)
_DAILY = re.compile(r" ?(?:/|per) ?(?:d|day|24 ?h)\Z", re.I)
_MILLIGRAMS = {"g": 1000, "mg": 1, "mcg": 0.001, "ug": 0.001, "µg": 0.001}
_NO_WORDS = frozenset[str]()
_SEVERE = SEVERITIES.index("severe") + 1


def fits(occasion: Occasion, term: Term, narrowing: Narrowing, facts: Relevant) -> Truths:
    """[facts] `OPEN` where a fact does not say, as most do not."""
    if narrowing.unread:  # Words that no record has are all alike.
        unread = frozenset(words if words <= occasion.cohort.words else _NO_WORDS for words in narrowing.unread)
        narrowing = Narrowing(*narrowing[:3], unread)
    return _fits(occasion, term, narrowing, facts)


@once_per_occasion
def _fits(occasion: Occasion, term: Term, narrowing: Narrowing, facts: Relevant) -> Truths:
    truths = [np.full(len(facts.indexes), TRUE)]
    if grade := narrowing.grade:
        truths.append(occasion.cohort.concept.ask(facts.indexes, lambda concept: _graded(concept, term, grade)))
    if narrowing.dose:
        truths.append(_dosed(narrowing.dose, term, facts, occasion))
    truths += [_qualified(qualifier, term, facts, occasion) for qualifier in narrowing.qualifiers]
    truths += [_worded(words, facts, occasion) for words in narrowing.unread]
    return np.minimum.reduce(truths).astype(np.int8)


def _qualified(qualifier: Qualifier, term: Term, facts: Relevant, occasion: Occasion) -> np.ndarray:
    if qualifier.name == "systemic" and term.kind is Kind.MEDICATION:
        return _systemic(facts, occasion)
    if qualifier.name == "first-degree kin":
        return occasion.cohort.quote.ask(facts.indexes, _of_first_degree)
    if qualifier.name == "recent":
        surely, at_most = rules("clinical")["recent_days"]
        return np.select([facts.began_most <= surely, facts.known_for > at_most], [LIKELY, UNLIKELY], OPEN)
    truths = occasion.cohort.concept.ask(facts.indexes, lambda concept: _described(concept, term, qualifier))
    if qualifier.name == "dependence":  # A note's fact is named for its term, which takes in abuse.
        truths = np.maximum(truths, occasion.cohort.quote.ask(facts.indexes, _speaks_of_dependence))
    treatments = rules("clinical")["treated_with"].get(term.id, ()) if qualifier.name == "requiring treatment" else ()
    for other in (*qualifier.beside, *treatments):
        if beside := recorded_as(occasion, terminology()[other]):
            has_it = occasion.anyone(beside.rows[beside.held & beside.traits.sure & beside.certain])
            truths[has_it[facts.rows] & (truths < LIKELY)] = LIKELY
    return truths


def _systemic(facts: Relevant, occasion: Occasion) -> np.ndarray:
    cohort, truths = occasion.cohort, {"systemic": TRUE, "": OPEN}
    by_route = cohort.route.ask(facts.indexes, lambda route: truths.get(route_in(route), UNLIKELY))
    by_name = cohort.concept.ask(facts.indexes, lambda concept: truths.get(route_in(concept.name), UNLIKELY))
    unabsorbed = cohort.concept.ask(
        facts.indexes, lambda one: any(is_listed(t, "unabsorbed") for t in resolve(one).terms)
    )
    return np.where(unabsorbed > 0, OPEN, np.where(by_route == OPEN, by_name, by_route))


def _of_first_degree(sentence: str) -> int:
    """Only a note says who the relative is, and the one it names may just be telling the story."""
    words = {word.removesuffix("s") or word for word in re.findall("[a-z]+", sentence.lower())}
    kin = rules("clinical")["kin"]
    return LIKELY if not words.isdisjoint(kin["first_degree"]) and words.isdisjoint(kin["others"]) else OPEN


def _speaks_of_dependence(sentence: str) -> int:
    is_said = re.search("dependence|addict|alcoholi", sentence, re.I) and not re.search("abus|misus", sentence, re.I)
    return TRUE if is_said else OPEN


def _worded(wanted: frozenset[str], facts: Relevant, occasion: Occasion) -> np.ndarray:
    """Words that were not understood hold if the fact's name has them, and are presumed to if its sentence does."""
    if not wanted:
        return np.full(len(facts.indexes), OPEN)
    cohort = occasion.cohort
    truths = cohort.concept.ask(facts.indexes, lambda concept: TRUE * (wanted <= _words_in(concept)))
    if facts.quoted.any() and (sentences := cohort.sentences_with(wanted)):
        codes = [cohort.quote.codes[quoting[0]] for quoting in sentences.values()]
        truths = np.maximum(truths, LIKELY * np.isin(cohort.quote.codes[facts.indexes], codes))
    return truths


@lru_cache(maxsize=100_000)
def _described(concept: Concept, term: Term, qualifier: Qualifier) -> int:
    own, meaning = term_of(concept, term) or term, resolve(concept)
    if any(may_not_be_meant(concept, term_id) for term_id in qualifier.terms):
        return OPEN
    is_so_by_nature = not qualifier.terms.isdisjoint(terminology().lineage(own))
    said = qualifier.said_by(_words_in(concept))
    if said is not None and not (is_so_by_nature and not said):
        # In "diabetes with acute kidney failure", the word is about the other illness.
        firmness = TRUE if len(meaning.terms) <= 1 and (said or not qualifier.loose) else LIKELY
        return firmness if said else -firmness
    if is_so_by_nature or (qualifier.passing and own.lapse_days):
        return TRUE
    if qualifier.passing is False and not own.lapse_days:
        return TRUE if is_listed(own, "lifelong") else LIKELY
    return OPEN


@lru_cache(maxsize=100_000)
def _graded(concept: Concept, term: Term, wanted: Grade) -> int:
    own = term_of(concept, term) or term
    given = {grade for grade in grades_in(_UNSAID.sub("", concept.name)) if grade.scale is wanted.scale}
    if not given and wanted.scale is Ladder.SEVERITY and is_listed(own, "severe"):
        given = {Grade(Ladder.SEVERITY, _SEVERE, _SEVERE)}
    if not given and wanted.scale is Ladder.STAGE and (stage := rules("clinical")["stages"].get(own.id)):
        given = {Grade(Ladder.STAGE, stage, stage)}
    if not given and wanted.scale is Ladder.STAGE and "metastatic" in _words_in(concept):
        return LIKELY if _bounds(wanted)[1] >= 4 else UNLIKELY  # It may mean only nearby lymph nodes.
    if len(given) != 1:
        return OPEN
    (low, high), (least, most) = _bounds(given.pop()), _bounds(wanted)
    firmness = TRUE if len(resolve(concept).terms) <= 1 else LIKELY
    return firmness if least <= low and high <= most else -firmness if high < least or low > most else OPEN


def _dosed(dose: Range, term: Term, facts: Relevant, occasion: Occasion) -> np.ndarray:
    """A day's dose is at least one dose, and other orders may add to it. A class's members differ in strength."""
    cohort, indexes = occasion.cohort, facts.indexes
    is_daily = cohort.unit.ask(indexes, lambda unit: bool(_DAILY.search(unit))) > 0
    low, high = cohort.values[indexes, :2].T * cohort.unit.ask(indexes, _in_milligrams)
    high = np.where(is_daily, high, high * inf)
    truths = np.full(len(indexes), TRUE)
    if dose.low:
        least = dose.low.value * _in_milligrams(dose.low.unit)
        above, below = (low >= least, high < least) if dose.low.inclusive else (low > least, high <= least)
        truths = np.select([above, below], [TRUE, UNLIKELY], OPEN)
    if dose.high:
        most = dose.high.value * _in_milligrams(dose.high.unit)
        below, above = (high <= most, low > most) if dose.high.inclusive else (high < most, low >= most)
        truths = np.minimum(truths, np.select([above, below], [FALSE, LIKELY], OPEN))
    same_strength = {term.id, *rules("clinical")["dosed_as"].get(term.id, ())}
    return truths * cohort.concept.ask(indexes, lambda concept: (term_of(concept, term) or term).id in same_strength)


def _in_milligrams(unit: str) -> float:
    return _MILLIGRAMS.get(_DAILY.sub("", unit).lower(), np.nan)


def _bounds(grade: Grade) -> tuple[float, float]:
    return -inf if grade.low is None else grade.low, inf if grade.high is None else grade.high


@lru_cache(maxsize=100_000)
def _words_in(concept: Concept) -> frozenset[str]:
    return resolve(replace(concept, name=_UNSAID.sub("", concept.name))).words
