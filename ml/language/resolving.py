"""Work out, once for each recorded concept, which terms it is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from ml.language.datafiles import any_of, listed, settings
from ml.language.negation import context_of
from ml.language.site_linking import ancestry_of
from ml.language.terminology import Mention, Term, essential_words, terminology
from ml.language.units import is_unit
from ml.language.words import keys_in, word_list
from ml.records import Concept, Kind, System

_LONGEST_NAME = 500
_SEMANTIC_TAG = re.compile(r"\((?:disorder|finding|situation|procedure|substance|product|event|regime/therapy)\)")
_PROPERTY_OR_METHOD = re.compile(r"\[[^\[\]]*?(?:/|presence|fraction)[^\[\]]*\]|\bby\b.*", re.I)
_PAST = re.compile(r"(?:(?:personal |past )?(?:history|hx) of|h/o|s/p|status post|sequelae? of|removal of)\b", re.I)
_IN_REMISSION = re.compile(r"(?<!not )\bin (?:(?:full|complete|sustained) )*remission\b", re.I)
_LEFT_OPEN = re.compile(r"\bnot (?:intractable|(?:stated|specified) as \w+(?: or \w+)?)", re.I)
_ASIDE = re.compile(r"\([^()]*\)")
_WORD_AFTER = re.compile(r"[ -]([^\W\d_]+)")
_WORD_BEFORE = re.compile(r"(?<![^\W\d_])([^\W\d_]+)[ -]\Z")
_NOT_THE_DISEASE = "not a diagnosis"  # The term that holds the codes for screening, contact and family history.


@dataclass(frozen=True, slots=True)
class Meaning:
    terms: tuple[Term, ...] = ()  # The most specific terms that the concept surely is.
    certain: frozenset[str] = frozenset()  # Their ids, with those of their ancestors.
    possible: frozenset[str] = frozenset()
    general: frozenset[str] = frozenset()  # Ids whose subtypes the concept leaves open.
    words: frozenset[str] = frozenset()  # What the name asserts, for phrases that the vocabulary lacks.
    qualified: bool = False  # The name says more than its term does, as "severe asthma" does.
    is_allergy: bool = False
    past: bool = False  # Recorded as history, so it began before its record and may be over.
    acute: bool = False  # The name says so, and does not also say "chronic".


@lru_cache(maxsize=200_000)
def resolve(concept: Concept) -> Meaning:
    name = _SEMANTIC_TAG.sub("", concept.name[:_LONGEST_NAME]).strip()
    coded = [term for code in concept.codes for term in terminology().coded(code)]
    site = ancestry_of(replace(concept, name=name))
    meaning = _meaning(concept, name, coded)
    if not (site.certain and (meaning.words or meaning.terms or not name)):
        return meaning  # There is nothing to add, or it is a flush or a screening visit, which asserts nothing.
    # Our own reading stands where it found what the concept is, and the site's hierarchy fills in the rest.
    is_settled = any(not term.broad for term in coded) or terminology().named(name, concept.kind)
    if site.terms and not is_settled:
        meaning = _meaning(concept, name, [*coded, *site.terms])
    return replace(meaning, certain=meaning.certain | site.certain, possible=meaning.possible | site.possible)


def _meaning(concept: Concept, name: str, coded: list[Term]) -> Meaning:
    match concept.kind:
        case Kind.NOTE:
            return Meaning()
        case Kind.MEASUREMENT:
            return _measurement(name, coded)
        case Kind.MEDICATION:
            return _drug(name, coded)
        case Kind.ALLERGY:
            return _allergy(name, coded)
    if any(term.kind is Kind.ALLERGY for term in coded) or _names_an_allergen(name):
        return _allergy(name, coded)
    return _finding(concept, name, coded)


def route_in(text: str) -> str:
    """The route that a product's name or a route field shows: "flush", "inhaled", "topical", "systemic" or none."""
    return _first_group("routes", text)


def specimen_in(text: str) -> str:
    return _first_group("specimens", text)


def specimen_fits(specimen: str, term: Term) -> bool:
    """Whether a result from this specimen, as the record names it, can be a value of the analyte."""
    sampled = specimen_in(specimen)
    return not sampled or not term.specimen or sampled == term.specimen


def _first_group(table: str, text: str) -> str:
    keys = set(keys_in(text))
    return next((group for group, words in _groups(table).items() if keys & words), "")


@cache
def _groups(table: str) -> dict[str, frozenset[str]]:
    return {group: frozenset(keys_in(words)) for group, words in settings("words")[table].items()}


def _measurement(name: str, coded: list[Term]) -> Meaning:
    """Only a code or a whole name will do: one more word ("urine", "free", "ratio") makes another test."""
    terms = [term for term in coded if term.kind is Kind.MEASUREMENT]
    plain = _PROPERTY_OR_METHOD.sub(" ", name)
    if not terms:
        without_asides = _ASIDE.sub(lambda aside: " " if _adds_nothing(aside[0], plain) else aside[0], plain)
        named = terminology().named(plain, Kind.MEASUREMENT) or terminology().named(without_asides, Kind.MEASUREMENT)
        terms = [named] if named and specimen_fits(name, named) else []
    return Meaning(tuple(terms), _lineage(terms), words=essential_words(plain, Kind.MEASUREMENT))


def _adds_nothing(aside: str, name: str) -> bool:
    """Whether words in brackets only give a unit or restate the name, as "(SGPT)" restates ALT."""
    outside = terminology().named(name.replace(aside, " "), Kind.MEASUREMENT)
    return is_unit(aside) or terminology().named(aside, Kind.MEASUREMENT) == outside


def _drug(name: str, coded: list[Term]) -> Meaning:
    named = [mention.meaning(Kind.MEDICATION) for mention in _asserted(name)]
    # Alone in a drug list, "potassium" is the supplement.
    terms = _most_specific(
        [*coded, *filter(None, named if any(named) else [terminology().named(name, Kind.MEDICATION)])]
    )
    route = route_in(name)
    if route == "flush":
        return Meaning()
    ids = _lineage(terms)
    routed = [terminology()[term_id] for term_id in ids if term_id in terminology() and terminology()[term_id].route]
    wrong = {term.id for term in routed if route and term.route != route}
    # Hydrocortisone with no form given may be a cream or a tablet.
    unsure = {term.id for term in routed} if not route and len({term.route for term in routed}) > 1 else set()
    return Meaning(
        terms,
        certain=ids - wrong - unsure,
        possible=_maybe(ids - wrong) | unsure,
        general=frozenset(term.id for term in terms),
        words=essential_words(name, Kind.MEDICATION),
    )


def _allergy(name: str, coded: list[Term]) -> Meaning:
    named = (mention.meaning(Kind.ALLERGY) or mention.meaning(Kind.MEDICATION) for mention in _asserted(name))
    terms = _most_specific([*coded, *filter(None, named)])
    ids = _lineage(terms)
    if any(term.kind is Kind.MEDICATION for term in terms):
        ids |= {"any drug"}
    general = frozenset(term.id for term in terms)
    return Meaning(terms, ids, _maybe(ids), general, essential_words(name, Kind.ALLERGY), is_allergy=True)


def _names_an_allergen(name: str) -> bool:
    """As the diagnosis "Allergy status to penicillin" does, and "Allergic rhinitis due to pollen" does not."""
    if "allergy" not in keys_in(name):
        return False
    rest = " ".join(essential_words(name, Kind.ALLERGY))
    kinds = {mention.term.kind for mention in terminology().mentions(rest, allergens=True)}
    return bool(kinds) and Kind.CONDITION not in kinds


def _finding(concept: Concept, name: str, coded: list[Term]) -> Meaning:
    if coded and concept.codes[0].system is System.TERM:
        return _found_in_a_note(name, coded[0])
    if any(term.id == _NOT_THE_DISEASE for term in coded):
        return Meaning()
    if _not_the_thing(concept.kind).search(name) and all(term.broad for term in coded):
        return Meaning()
    # Our ICD ranges are complete, so a code outside a term's range is a reason to distrust a lookalike name.
    has_icd = any(code.system in (System.ICD10, System.ICD9) for code in concept.codes)
    sure, unsure = _named_findings(name, concept.kind, strictly=has_icd)
    specific = [term for term in _most_specific(coded) if not term.broad]
    if specific and not any(_related(term, other) for term in (*sure, *unsure) for other in specific):
        sure, unsure = [], []  # The code and the name disagree, and the code is believed.
    sure = [term for term in sure if not any(_rivals(term, other) for other in specific)]
    terms = _most_specific([*coded, *sure])
    words = _asserted_words(name, concept.kind)
    return Meaning(
        tuple(sorted(terms, key=lambda term: (term.kind is not concept.kind, term.broad))),
        certain=_lineage(terms),
        possible=_lineage(unsure) | _maybe(_lineage(terms)),
        general=frozenset(term.id for term in terms),
        words=words,
        qualified=not terms or terminology().term_for_phrase(name, terms[0].kind) != terms[0],
        past=any(term.past and term.broad for term in coded) or bool(_PAST.match(name) or _IN_REMISSION.search(name)),
        acute="acute" in words and "chronic" not in words,
    )


def _found_in_a_note(name: str, term: Term) -> Meaning:
    ids = _lineage([term])
    return Meaning((term,), ids, _maybe(ids), frozenset({term.id}), essential_words(name, term.kind), name != term.name)


def _named_findings(name: str, kind: Kind, *, strictly: bool) -> tuple[list[Term], list[Term]]:
    """The terms that a diagnosis or procedure's name surely is, and those that it may be."""
    if whole := terminology().named(name, kind):
        return [whole], []
    sure: list[Term] = []
    unsure: list[Term] = []
    mentions = _asserted(name)
    edges = {edge for mention in mentions for edge in (mention.start, mention.end)}
    for mention in mentions:
        term = mention.meaning(kind) or mention.term
        # A procedure's name may give its reason, and a diagnosis its cause; neither is asserted outright.
        if term.kind in (Kind.MEASUREMENT, Kind.ALLERGY) or (kind is Kind.PROCEDURE and term.kind is Kind.CONDITION):
            continue
        context = context_of(name, mention.start, mention.end)
        if term.kind is Kind.PROCEDURE and kind is Kind.CONDITION:
            is_sure = context.historical
        elif term.kind is Kind.MEDICATION:
            is_sure = kind is Kind.PROCEDURE or "long term" in " ".join(keys_in(name))
            if not is_sure:
                continue
        else:
            is_sure = kind is Kind.PROCEDURE or not _modified(name, mention, edges, strictly or term.strict)
        (sure if is_sure and not context.uncertain else unsure).append(term)
    return sure, unsure


def _modified(name: str, mention: Mention, edges: set[int], strict: bool) -> bool:
    """Whether a neighbouring word may make something else of it: "asthma clinic", "ocular hypertension"."""
    after = _WORD_AFTER.match(name, mention.end)
    before = _WORD_BEFORE.search(name, 0, mention.start) if strict else None
    neighbours = [found[1] for found in (before, after) if found and edges.isdisjoint(found.span(1))]
    return not set(keys_in(" ".join(neighbours))) <= word_list("harmless") | word_list("filler")


def _asserted(name: str) -> list[Mention]:
    mentions = terminology().mentions(name, allergens=True)
    return [mention for mention in mentions if _is_asserted(name, mention.start, mention.end)]


def _asserted_words(name: str, kind: Kind) -> frozenset[str]:
    name = _LEFT_OPEN.sub("", name)
    words = (word[0] for word in re.finditer(r"\S+", name) if _is_asserted(name, *word.span()))
    return essential_words(" ".join(words), kind)


def _is_asserted(name: str, start: int, end: int) -> bool:
    context = context_of(name, start, end)
    return not (context.negated or context.family or context.hypothetical)


@cache
def _not_the_thing(kind: Kind) -> re.Pattern[str]:
    return re.compile(rf"\b{any_of(listed(settings('words')[f'not_the_{kind}']))}\b", re.I)


def _related(first: Term, second: Term) -> bool:
    return terminology().is_a(first, second) or terminology().is_a(second, first)


def _rivals(first: Term, second: Term) -> bool:
    """Two subtypes of one disease, such as type 1 and type 2 diabetes."""
    shared = set(first.parents) & set(second.parents)
    return first != second and any(not terminology()[parent].broad for parent in shared)


def _lineage(terms: Iterable[Term]) -> frozenset[str]:
    return frozenset().union(*map(terminology().lineage, terms))


def _maybe(ids: Iterable[str]) -> frozenset[str]:
    terms = terminology()
    return _lineage(terms[other] for term_id in ids if term_id in terms for other in terms[term_id].maybe)


def _most_specific(terms: list[Term]) -> tuple[Term, ...]:
    above = frozenset().union(*(terminology().lineage(term) - {term.id} for term in terms))
    return tuple(term for term in dict.fromkeys(terms) if term.id not in above)
