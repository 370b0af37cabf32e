"""The vocabulary: which terms there are, how they are named and coded, and which is a case of which."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ml.errors import BadInput
from ml.language.codes import CodeIndex
from ml.language.datafiles import FOLDER
from ml.language.mentions import Mention, NameIndex
from ml.language.terms import Entry, Term, read_outline
from ml.language.words import keys_in, word_list
from ml.records import Code, Kind

__all__ = ["Mention", "Term", "Terminology", "allergy_to", "essential_words", "terminology", "words_of"]

# Where one name has several meanings, the earlier folder gives the likelier.
_FOLDERS = {
    "conditions": Kind.CONDITION,
    "measurements": Kind.MEASUREMENT,
    "drugs": Kind.MEDICATION,
    "procedures": Kind.PROCEDURE,
    "allergens": Kind.ALLERGY,
}
_ALLERGY = re.compile("allerg|sensitiv|intoleran|anaphyla", re.I)
_LETTER = re.compile(
    r"(?<=\w) +([AS](?![\w.'’/])|[as]\Z)"
)  # As in "hepatitis A" and "protein S", where it is no filler.


class Terminology:
    def __init__(self, folder: Path) -> None:
        entries = [
            entry
            for name, kind in _FOLDERS.items()
            for path in sorted((folder / name).glob("*.txt"))
            for entry in read_outline(path, kind)
        ]
        self._terms = {entry.term.id: entry.term for entry in entries}
        self._lineages = _lineages(entries)
        self._names = NameIndex(entries)
        self._codes = CodeIndex(entries)
        self._by_words: dict[tuple[Kind, frozenset[str]], Term] = {}
        for entry in entries:
            for name in entry.names:
                self._by_words.setdefault((entry.term.kind, essential_words(name, entry.term.kind)), entry.term)

    def __getitem__(self, term_id: str) -> Term:
        """The term with this id, which is its first name in lower case."""
        return self._terms[term_id]

    def __contains__(self, term_id: str) -> bool:
        return term_id in self._terms

    def __iter__(self) -> Iterator[Term]:
        return iter(self._terms.values())

    def mentions(self, text: str, *, allergens: bool = False) -> list[Mention]:
        """Each place that names a term, longest name first, in order and without overlaps.

        Foods and other allergens count only where the text speaks of allergy, or `allergens` says that it does.
        """
        mentions = self._names.mentions(text)
        if allergens or _ALLERGY.search(text):
            return mentions
        return [mention for mention in mentions if mention.term.kind is not Kind.ALLERGY]

    def coded(self, code: Code) -> list[Term]:
        return [self._terms[term_id] for term_id in sorted(self._codes.ids_of(code))]

    def named(self, name: str, kind: Kind) -> Term | None:
        """The term that these words name in any order, as in "Bilirubin, total [Mass/volume] in Serum"."""
        # "Plasma hemoglobin" is its own test, though "plasma" adds nothing to most names.
        if kind is Kind.MEASUREMENT and (exact := self._names.named(keys_in(name), kind)):
            return exact
        words = essential_words(name, kind)
        return self._by_words.get((kind, words)) if words else None

    def lineage(self, term: Term) -> frozenset[str]:
        """The ids of a term and of everything that it is a case of."""
        return self._lineages.get(term.id) or frozenset({term.id}).union(*map(self._lineages.__getitem__, term.parents))

    def is_a(self, term: Term, general: Term) -> bool:
        return general.id in self.lineage(term)

    def term_for_phrase(self, phrase: str, kind: Kind | None = None) -> Term:
        """The term that the whole phrase names or, failing that, a term with `known=False` that links by its words."""
        if kind is Kind.ALLERGY:
            return allergy_to(self.named(phrase, kind) or self.term_for_phrase(phrase, Kind.MEDICATION))
        mentions = self.mentions(phrase)
        if len(mentions) == 1:
            only = mentions[0]
            term = only.meaning(kind) if kind else only.term
            if term and not essential_words(f"{phrase[: only.start]} {phrase[only.end :]}", term.kind):
                return term
        kind = kind or (mentions[-1].term.kind if mentions else Kind.CONDITION)
        name = " ".join(phrase.split())
        return self.named(phrase, kind) or Term(f"phrase:{name.lower()}", name, kind, known=False)


@cache
def terminology() -> Terminology:
    return Terminology(FOLDER)


def allergy_to(term: Term) -> Term:
    """The term for being allergic to a drug or class, which taking it does not satisfy."""
    return replace(term, kind=Kind.ALLERGY, lapse_days=None, long_term=False)


def essential_words(name: str, kind: Kind) -> frozenset[str]:
    """The words that say what a name means, less those like "unspecified" and "serum"."""
    words = frozenset(keys_in(name)) - word_list("filler") - word_list(f"filler_in_{kind}")
    return words | {letter.lower() for letter in _LETTER.findall(name)}


@lru_cache(maxsize=100_000)
def words_of(term: Term) -> frozenset[str]:
    return essential_words(term.name, term.kind)


def _lineages(entries: Iterable[Entry]) -> dict[str, frozenset[str]]:
    terms = [entry.term for entry in entries]
    parents = {term.id: term.parents for term in terms}
    if repeated := [term_id for term_id, count in Counter(term.id for term in terms).items() if count > 1]:
        raise BadInput(f"The terminology defines {', '.join(repeated)} twice. Keep one line for each.")
    if missing := {parent for term in terms for parent in term.parents + term.maybe} - parents.keys():
        raise BadInput(
            f"The terminology has no line that begins with {', '.join(sorted(missing))}. Check the spelling."
        )
    lineages: dict[str, frozenset[str]] = {}
    try:
        for term_id in TopologicalSorter(parents).static_order():
            lineages[term_id] = frozenset({term_id}).union(*(lineages[parent] for parent in parents[term_id]))
    except CycleError as error:
        raise BadInput(f"These terms are each a case of the next: {', '.join(error.args[1])}. Remove one.") from error
    return lineages
