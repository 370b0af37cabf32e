"""Is this recorded concept a case of that term? The question has a direction, and a wrong yes hides a patient."""

from enum import IntEnum
from functools import lru_cache

from ml.language.resolving import resolve, specimen_in
from ml.language.terminology import Term, essential_words, terminology
from ml.language.words import word_list, words_in
from ml.records import Concept, Kind


class Link(IntEnum):
    NO = 0
    DOUBTFUL = 1
    YES = 2


def link(concept: Concept, term: Term) -> Link:
    """Whether having the concept means having the term.

    Kinds may differ: the diagnosis "presence of coronary bypass graft" is a case of that procedure. But an allergy
    links only to a term of kind ALLERGY (see `terminology.allergy_to`), and nothing else does.
    """
    meaning = resolve(concept)
    if (term.kind is Kind.ALLERGY) != meaning.is_allergy:
        return Link.NO
    if not term.known:
        return _link_by_words(concept, term)
    if term.id in meaning.certain:
        return Link.YES
    if term.id in meaning.possible or not meaning.general.isdisjoint(_hinted_by(term)):
        return Link.DOUBTFUL
    return Link.NO


def rules_out(concept: Concept, term: Term) -> bool:
    """Whether lacking the concept means lacking the term: "no heart disease" rules out heart failure, not the reverse."""
    meaning = resolve(concept)
    if (term.kind is Kind.ALLERGY) != meaning.is_allergy:
        return False
    if not term.known:
        return meaning.words == _words_of(term)
    return len(meaning.terms) == 1 and not meaning.qualified and terminology().is_a(term, meaning.terms[0])


def term_of(concept: Concept) -> Term | None:
    """The most specific term that the concept is, whose `lapse_days` or `long_term` then applies to it."""
    return next(iter(resolve(concept).terms), None)


def specimen_fits(specimen: str, term: Term) -> bool:
    """Whether a result from this specimen, as the record names it, can be a value of the analyte."""
    sampled = specimen_in(specimen)
    return not sampled or not term.specimen or sampled == term.specimen


def find_phrase(term: Term, sentence: str) -> tuple[int, int] | None:
    """Where a sentence holds all the words of a term's name close together, for terms the vocabulary lacks."""
    wanted = _words_of(term)
    latest = {}
    for position, word in enumerate(words_in(sentence)):
        if word.key in wanted:
            latest[word.key] = position, word.start
            first, start = min(latest.values())
            if len(latest) == len(wanted) and position - first < len(wanted) + 2:
                return start, word.end
    return None


@lru_cache(maxsize=4_096)
def _hinted_by(term: Term) -> frozenset[str]:
    """The more general terms whose mention leaves this one possible, as "diabetes" does type 2."""
    if term.rare or term.kind is Kind.MEASUREMENT:
        return frozenset()
    parents = [terminology()[parent] for parent in term.parents]
    return frozenset().union(*({parent.id} | _hinted_by(parent) for parent in parents if not parent.broad))


@lru_cache(maxsize=4_096)
def _words_of(term: Term) -> frozenset[str]:
    return essential_words(term.name, term.kind)


def _link_by_words(concept: Concept, term: Term) -> Link:
    wanted, recorded = _words_of(term), resolve(concept).words
    if not wanted or not wanted <= recorded:
        return Link.NO
    extra = recorded - wanted
    if concept.kind is Kind.MEASUREMENT:
        return Link.NO if extra else Link.YES
    if concept.kind is Kind.MEDICATION and term.kind is Kind.MEDICATION:
        return Link.YES  # The rest of a product's name is its strength, form and other ingredients.
    return Link.YES if extra <= word_list("harmless") else Link.DOUBTFUL
