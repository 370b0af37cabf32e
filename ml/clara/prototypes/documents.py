"""The layout of the Whoosh index: a document for each distinct sentence, and one for each report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import log2
from typing import Any

from whoosh.fields import ID, KEYWORD, STORED, Schema

from ml.clara.guards.claims import asserted_in
from ml.clara.reports import Section
from ml.clara.words import Words, fingerprint, opening
from ml.studies import Modality

SCHEMA_VERSION = 3
INDEX_NAME = f"prototypes{SCHEMA_VERSION}"
INDEXED_OPENING_WORDS = 3

# Terms of different kinds share a field and differ in their first sign. A lone word has none.
RANK, OPENING, PAIR, FINDING, AUTHOR, SENTENCE, SECTION = "%", "^", "+", "!", "@", "=", "$"


def schema() -> Schema:
    return Schema(key=ID(unique=True), sentence=KEYWORD(), report=KEYWORD(), record=STORED())


def term(kind: str, *words: str) -> str:
    return kind + "·".join(words).replace(" ", "·")


def report_key(report_id: str) -> str:
    return f"report-{fingerprint([report_id])}"


def author_key(author: str) -> str:
    return fingerprint([author]) if author else ""


@dataclass
class IndexedSentence:
    """`uses` counts reports by section, and `authors` by author."""

    words: Words
    capitalised: Words = ()
    uses: dict[str, int] = field(default_factory=dict)
    authors: dict[str, int] = field(default_factory=dict)
    starter: dict[str, float] = field(default_factory=dict)

    def frequency(self, section: Section) -> float:
        weights: list[Mapping[str, float]] = [self.uses, self.starter]
        return sum(weight * (1 if name == section else 0.1) for one in weights for name, weight in one.items())

    def document(self, modality: Modality) -> dict[str, Any]:
        return {"key": fingerprint(self.words), "sentence": sorted(set(self._terms(modality))), "record": vars(self)}

    def _terms(self, modality: Modality) -> Iterator[str]:
        words = self.words[:-1]
        yield from (word for word in words if word[0].isalpha())
        yield from (term(PAIR, *pair) for pair in pairwise(words))
        yield from (term(OPENING, *words[:length]) for length in range(INDEXED_OPENING_WORDS + 1))
        yield from (term(FINDING, finding) for finding in asserted_in(modality, self.words))
        yield from (term(AUTHOR, author) for author in self.authors)
        # Frequency as a term, so that a search can rank every match without reading a stored field.
        for section in Section:
            if (frequency := self.frequency(section)) >= 0.25:
                yield term(RANK, section, str(round(2 * log2(frequency)) + 5))


@dataclass(frozen=True)
class IndexedReport:
    """Enough of a report to take it out again, to compare it with a draft and to draft from it."""

    sentences: tuple[tuple[str, str], ...]  # Each one's section and its plain words, joined by spaces.
    anchors: tuple[str, ...]
    author: str

    def fingerprints(self) -> list[tuple[str, str]]:
        """Each sentence's section and fingerprint."""
        return [(section, fingerprint([text])) for section, text in self.sentences]

    def words_in(self, section: str) -> tuple[Words, ...]:
        return tuple(_words(text) for its_section, text in self.sentences if its_section == section)

    def document(self, key: str) -> dict[str, Any]:
        terms = {term(SENTENCE, sentence) for _, sentence in self.fingerprints()}
        terms |= {term(FINDING, anchor) for anchor in self.anchors} | {term(AUTHOR, self.author)}
        for section in {section for section, _ in self.sentences}:
            terms.add(term(SECTION, section))
            openings = (one for words in self.words_in(section) for one in (words[:1], opening(words)))
            terms.update(term(OPENING, section, *one) for one in openings)
        return {"key": key, "report": sorted(terms), "record": vars(self)}


@lru_cache(maxsize=16_384)
def _words(text: str) -> Words:
    """Reports that share a sentence share its tuple, which is then quick to compare."""
    return tuple(text.split(" "))
