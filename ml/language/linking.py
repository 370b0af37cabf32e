"""Whether a record's concept falls under a term. The reverse need not hold, and a wrong yes hides a patient."""

import math
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache

from ml.language.resolving import resolve
from ml.language.site_linking import site_ids
from ml.language.terminology import Term, terminology, words_of
from ml.language.words import word_list, words_in
from ml.records import Concept, Kind

_ACUTE_DAYS = 90  # For "acute hepatitis" and the like, where the vocabulary has only the lasting illness.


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
        if not site_ids(term).isdisjoint(meaning.certain):
            return Link.YES
        by_class = Link.NO if site_ids(term).isdisjoint(meaning.possible) else Link.DOUBTFUL
        return max(by_class, _link_by_words(concept, term))
    if term.id in meaning.certain:
        return Link.YES
    if term.id in meaning.possible or not meaning.general.isdisjoint(_hinted_by(term)):
        return Link.DOUBTFUL
    return Link.NO


def rules_out(concept: Concept, term: Term) -> bool:
    """Whether lacking the concept means lacking the term: no heart disease, so no heart failure."""
    meaning = resolve(concept)
    if (term.kind is Kind.ALLERGY) != meaning.is_allergy:
        return False
    if not term.known:
        return meaning.words == words_of(term)
    return len(meaning.terms) == 1 and not meaning.qualified and terminology().is_a(term, meaning.terms[0])


def term_of(concept: Concept, asked: Term | None = None) -> Term | None:
    """The concept's own term, with the `lapse_days`, `long_term` and `past` that apply when `asked` is asked about.

    A urinary infection lapses as such, whatever infection was asked about. But ketoacidosis shows a diabetes that
    does not lapse, and "diabetes with hypoglycaemia" is two things, of which only one does.
    """
    meaning, terms = resolve(concept), terminology()
    fitting = [term for term in meaning.terms if asked and terms.is_a(term, asked)] or meaning.terms
    if not fitting:
        return None
    own = max(fitting, key=lambda term: term.lapse_days or math.inf)
    if asked and not asked.lapse_days:
        flares = (terms[term_id] for term_id in terms.lineage(own) if term_id in terms and terms[term_id].flare)
        if any(terms.is_a(flare, asked) for flare in flares):
            return replace(own, lapse_days=None, past=False)
    if meaning.acute and not own.lapse_days and not terms.is_a(own, terms["cancer"]):
        own = replace(own, lapse_days=_ACUTE_DAYS)
    return replace(own, past=own.past or meaning.past)


def find_phrase(term: Term, sentence: str) -> tuple[int, int] | None:
    """Where a sentence holds all the words of a term's name close together, for terms the vocabulary lacks."""
    wanted = words_of(term)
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


def _link_by_words(concept: Concept, term: Term) -> Link:
    wanted, recorded = words_of(term), resolve(concept).words
    if not wanted or not wanted <= recorded:
        return Link.NO
    extra = recorded - wanted
    if concept.kind is Kind.MEASUREMENT:
        return Link.NO if extra else Link.YES
    if concept.kind is Kind.MEDICATION and term.kind is Kind.MEDICATION:
        return Link.YES  # The rest of a product's name is its strength, form and other ingredients.
    return Link.YES if extra <= word_list("harmless") else Link.DOUBTFUL
