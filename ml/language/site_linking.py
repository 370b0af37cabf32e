"""What a site's OMOP vocabulary adds to ours: codes below our terms' codes, and names that we lack."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ml.language import site_vocabulary
from ml.language.site_vocabulary import SiteConcept, SiteVocabulary
from ml.language.terminology import Term, essential_words, terminology
from ml.records import Code, Concept, Kind, System


class Ancestry(NamedTuple):
    terms: tuple[Term, ...] = ()  # Our nearest terms above the concept.
    certain: frozenset[str] = frozenset()  # The ids of the site's concepts that it is a case of.
    possible: frozenset[str] = frozenset()  # Ids, ours and the site's, that it reaches only through a class.


def ancestry_of(concept: Concept) -> Ancestry:
    if not (site := site_vocabulary.loaded()) or concept.kind is Kind.NOTE:
        return Ancestry()
    own = [found for code in concept.codes for found in site.coded(code)]
    if not own and len(named := _named(site, concept.name, concept.kind)) == 1:
        own = named
    if concept.kind is Kind.MEASUREMENT:  # A test's parent is another test, with other values.
        return Ancestry(certain=frozenset(map(_id_of, own)))
    certain = set(_above(site, own, through_classes=False))
    classes = set(_above(site, own, through_classes=True)) - certain
    doubtful = (term_id for found in classes for term in _ours(found) for term_id in terminology().lineage(term))
    nearest = (term for found in _above(site, own, through_classes=False, past_ours=False) for term in _ours(found))
    return Ancestry(
        tuple(dict.fromkeys(nearest)), frozenset(map(_id_of, certain)), frozenset((*map(_id_of, classes), *doubtful))
    )


@lru_cache(maxsize=4_096)
def site_ids(term: Term) -> frozenset[str]:
    """The ids, as `resolve` gives them, of the site's concept that a phrase outside our vocabulary names."""
    site = site_vocabulary.loaded()
    named = _named(site, term.name, term.kind) if site and not term.known else []
    exact = [found for found in named if found.name.casefold() == term.name.casefold()] or named
    # A synonym that several concepts share, as an abbreviation may be, could mean any of them.
    return frozenset(map(_id_of, exact)) if len({found.name.casefold() for found in exact}) == 1 else frozenset()


def _named(site: SiteVocabulary, name: str, kind: Kind) -> list[SiteConcept]:
    kind = Kind.MEDICATION if kind is Kind.ALLERGY else kind
    return site.named(essential_words(name, kind), kind.value)


def _above(
    site: SiteVocabulary, own: list[SiteConcept], *, through_classes: bool, past_ours: bool = True
) -> Iterator[SiteConcept]:
    """The concepts and their ancestors, each once.

    Stopping at our own terms keeps our hierarchy: SNOMED CT has gestational diabetes under diabetes, and trials do not.
    """
    seen, waiting = set(own), list(own)
    while waiting:
        yield (found := waiting.pop())
        if past_ours or all(term.broad for term in _ours(found)):
            parents = [
                one for one in _parents(site, found) if one not in seen and (through_classes or not one.is_class)
            ]
            seen.update(parents)
            waiting += parents


@lru_cache(maxsize=100_000)
def _parents(site: SiteVocabulary, concept: SiteConcept) -> list[SiteConcept]:
    return site.parents(concept)


@lru_cache(maxsize=100_000)
def _ours(concept: SiteConcept) -> list[Term]:
    if coded := terminology().coded(Code(System(concept.system), concept.code)):
        return coded
    named = terminology().named(concept.name, Kind(concept.kind)) if concept.kind else None
    return [named] if named and named.kind is not Kind.MEASUREMENT else []


def _id_of(concept: SiteConcept) -> str:
    return f"omop:{concept.id}"
