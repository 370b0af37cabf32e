"""Find the prototypes for a query. Whoosh gives the matching documents; ranking them is array work."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from math import log
from typing import Any

import numpy as np
from whoosh.index import FileIndex
from whoosh.reading import SegmentReader

from ml.clara.anchors import free_phrases, named_anchors
from ml.clara.candidates import Candidates, Prototype, Query, SimilarReport, Source
from ml.clara.reports import Section
from ml.clara.starters import ANCHOR_SHARE
from ml.clara.terms import (
    AUTHOR,
    FINDING,
    OPENING,
    OPENING_WORDS,
    PAIR,
    RANK,
    SECTION,
    SENTENCE,
    IndexedReport,
    IndexedSentence,
    author_key,
    term,
)
from ml.clara.words import Words
from ml.studies import ANCHORS, Modality

BY_OPENING, BY_ENDING, BY_ANCHOR, BY_LETTERS = 48, 24, 16, 8
SIMILAR_REPORTS, REPORTS_TO_DRAFT_FROM = 32, 500
OWN_WEIGHT = 4  # An author's own use of a sentence, against a colleague's.

_NOTHING = np.empty(0, np.int32)


class _Segment:
    """A Whoosh segment never changes, except by deletion, so what was read from it outlives a commit."""

    def __init__(self, index: FileIndex, segment: Any) -> None:
        self.reader = SegmentReader(index.storage, index.schema, segment)
        self.matches = lru_cache(maxsize=50_000)(self._matches)
        self.record = lru_cache(maxsize=50_000)(lambda number: self.reader.stored_fields(number)["record"])

    def _matches(self, field: str, text: str) -> np.ndarray:
        if (field, text) not in self.reader:
            return _NOTHING
        return np.fromiter(self.reader.postings(field, text).all_ids(), np.int32)

    def terms_from(self, start: str, limit: int) -> list[str]:
        return [text.decode() for text in islice(self.reader.expand_prefix("sentence", start), limit)]


class Retriever:
    def __init__(self, index: FileIndex, modality: Modality) -> None:
        self._index, self._modality = index, modality
        self._version: object = None
        self._segments: dict[str, _Segment] = {}

    def search(self, query: Query) -> Candidates:
        self._refresh()
        author = author_key(query.author)
        rank = self._ranks(query.section, author)
        anchored = [self._matches("sentence", text) for text in self._anchor_terms(query.anchors)]
        relevance = np.bincount(np.concatenate([_NOTHING, *anchored]), minlength=len(rank))
        kinship, follows = self._in_similar_reports(query.section, query.previous, query.anchors, author)
        chosen = set(kinship)
        for numbers, limit in (*self._by_wording(query), *((numbers, BY_ANCHOR) for numbers in anchored)):
            chosen.update(_best(numbers, rank[numbers] + 3 * relevance[numbers], limit).tolist())
        prototypes = []
        for number in sorted(chosen):
            sentence = IndexedSentence(**self._record(number))
            own = sentence.authors.get(author, 0)
            source = Source.OWN if own else Source.COLLEAGUE if sentence.uses else Source.STARTER
            weights = int(relevance[number]), kinship.get(number, 0), follows.get(number, 0)
            frequency = sentence.frequency(query.section) + OWN_WEIGHT * own
            if source == Source.STARTER and relevance[number]:
                frequency /= ANCHOR_SHARE
            prototypes.append(Prototype(sentence.words, sentence.capitalised, source, frequency, *weights))
        return Candidates(query, tuple(prototypes), self._with_anchors(query, author) if query.wants_reports else ())

    def close(self) -> None:
        for segment in self._segments.values():
            segment.reader.close()

    def _by_wording(self, query: Query) -> Iterator[tuple[np.ndarray, int]]:
        """Sentences that open or go on like the typed words, whether or not the last word is finished."""
        for words in {query.words, query.words[:-1]}:
            opening = self._matches("sentence", term(OPENING, *words[:OPENING_WORDS]))
            for pair in pairwise(words[OPENING_WORDS - 1 :][-4:]):
                if len(opening):
                    opening = opening[np.isin(opening, self._matches("sentence", term(PAIR, *pair)), kind="table")]
            yield opening, BY_OPENING
        if not query.words:
            return
        *before, last = query.words
        yield self._matches("sentence", last), BY_ENDING
        starts = [last, term(OPENING, *query.words)] if last.isalpha() else []
        if before:
            yield self._matches("sentence", pair_term := term(PAIR, before[-1], last)), BY_ENDING
            starts[1:] = [pair_term] if starts else []
        for start in starts:
            texts = {text for segment in self._segments.values() for text in segment.terms_from(start, 4 * BY_LETTERS)}
            yield (
                np.unique(np.concatenate([_NOTHING, *(self._matches("sentence", text) for text in texts)])),
                BY_LETTERS,
            )

    def _with_anchors(self, query: Query, author: str) -> tuple[SimilarReport, ...]:
        """The reports whose anchors differ least from the query's, and of those the author's own and the latest."""
        wanted = named_anchors(self._modality, query.anchors)
        likeness = np.zeros(len(self._live))
        for anchor in ANCHORS[self._modality]:
            likeness[self._matches("report", term(FINDING, anchor))] += 2 if anchor in wanted else -1
        if author:
            likeness[self._matches("report", term(AUTHOR, author))] += log(OWN_WEIGHT)
        written = self._matches("report", term(SECTION, query.section))
        chosen = np.sort(_best(written, likeness[written], REPORTS_TO_DRAFT_FROM))
        weights = np.exp(likeness[chosen] - likeness[chosen].max(initial=-np.inf))
        return tuple(
            SimilarReport(self._sentences_of(number, query.section), weight)
            for number, weight in zip(chosen.tolist(), weights.tolist(), strict=True)
        )

    def _sentences_of(self, report: int, section: Section) -> tuple[Words, ...]:
        keys = (key for its_section, key in self._record(report)["sentences"] if its_section == section)
        return tuple(self._record(number)["words"] for key in keys for number in self._matches("key", key).tolist())

    def _anchor_terms(self, anchors: tuple[str, ...]) -> list[str]:
        words = {word for phrase in free_phrases(self._modality, anchors) for word in phrase}
        return [*words, *(term(FINDING, anchor) for anchor in named_anchors(self._modality, anchors))]

    def _read_similar_reports(
        self, section: Section, previous: tuple[str, ...], anchors: tuple[str, ...], author: str
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Authors repeat themselves, so reports that share rare sentences with the draft foretell the rest of it."""
        clues = {term(SENTENCE, sentence): 1.0 for sentence in previous}
        clues |= {term(SENTENCE, sentence): 1.5 for sentence in previous[-1:]}
        clues |= {term(FINDING, anchor): 0.5 for anchor in named_anchors(self._modality, anchors)}
        clues |= {term(AUTHOR, author): 2.0} if author else {}
        similarity = np.zeros(len(self._live))
        for text, weight in clues.items():
            if len(reports := self._matches("report", text)):
                similarity[reports] += weight * log(len(self._live) / len(reports))
        kinship: defaultdict[int, float] = defaultdict(float)
        follows: defaultdict[int, float] = defaultdict(float)
        similar = np.flatnonzero(similarity)
        greatest = similarity.max()
        for number in _best(similar, similarity[similar], SIMILAR_REPORTS).tolist():
            weight = float(np.exp((similarity[number] - greatest) / 3))
            for (_, before), (its_section, key) in pairwise(
                [("", ""), *IndexedReport(**self._record(number)).sentences]
            ):
                for sentence in self._matches("key", key).tolist() if its_section == section else ():
                    kinship[sentence] += weight
                    follows[sentence] += weight * (before == (previous[-1] if previous else ""))
        return kinship, follows

    def _read_ranks(self, section: Section, author: str) -> np.ndarray:
        """Twice the logarithm of each sentence's frequency, with more for the author's own."""
        ranks = np.zeros(len(self._live), np.int16)
        for text in {
            text for segment in self._segments.values() for text in segment.terms_from(term(RANK, section), 99)
        }:
            ranks[self._matches("sentence", text)] = int(text.rpartition("·")[2])
        ranks[self._matches("sentence", term(AUTHOR, author))] += OWN_WEIGHT
        return ranks

    def _read_matches(self, field: str, text: str) -> np.ndarray:
        parts = zip(self._segments.values(), self._starts, strict=False)
        numbers = np.concatenate([_NOTHING, *(segment.matches(field, text) + start for segment, start in parts)])
        return numbers[self._live[numbers]]

    def _record(self, number: int) -> dict[str, Any]:
        for segment, start in zip(reversed(self._segments.values()), self._starts[-2::-1], strict=True):
            if number >= start:
                return segment.record(number - start)
        raise IndexError(number)

    def _refresh(self) -> None:
        # A rebuild counts generations from nought again, so the time of the commit is part of its identity.
        if (version := (self._index.latest_generation(), self._index.last_modified())) == self._version:
            return
        current = {segment.segment_id(): segment for segment in self._index._segments()}
        for gone in self._segments.keys() - current.keys():
            self._segments.pop(gone).reader.close()
        self._segments = {name: self._segments.get(name) or _Segment(self._index, one) for name, one in current.items()}
        self._starts: list[int] = np.cumsum([0, *(one.doc_count_all() for one in current.values())]).tolist()
        self._live = np.ones(self._starts[-1], bool)
        for segment, start in zip(current.values(), self._starts, strict=False):
            self._live[np.fromiter(segment.deleted_docs(), np.int32) + start] = False
        self._matches = lru_cache(maxsize=20_000)(self._read_matches)
        self._ranks = lru_cache(maxsize=64)(self._read_ranks)
        self._in_similar_reports = lru_cache(maxsize=64)(self._read_similar_reports)
        self._version = version


def _best(numbers: np.ndarray, scores: np.ndarray, limit: int) -> np.ndarray:
    """Of equals, the one written last wins."""
    if len(numbers) <= limit:
        return numbers
    return numbers[np.argpartition(scores + numbers / (1e3 * numbers.max()), -limit)[-limit:]]
