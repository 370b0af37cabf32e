"""Find the prototypes for a query. Whoosh gives the matching documents; ranking them is array work."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from whoosh.index import FileIndex

from ml.clara.anchors import free_phrases, named_anchors
from ml.clara.candidates import Candidates, Prototype, Query, Source
from ml.clara.prototypes.documents import (
    AUTHOR,
    FINDING,
    INDEXED_OPENING_WORDS,
    OPENING,
    PAIR,
    RANK,
    IndexedSentence,
    author_key,
    term,
)
from ml.clara.prototypes.postings import NOTHING, Postings, best
from ml.clara.prototypes.similar_reports import OWN_WEIGHT, SimilarReports
from ml.clara.reports import Section
from ml.clara.starters import ANCHOR_SHARE
from ml.studies import Modality

BY_OPENING, BY_ENDING, BY_ANCHOR, BY_LETTERS = 48, 24, 16, 8


class Retriever:
    def __init__(self, index: FileIndex, modality: Modality) -> None:
        self._postings, self._modality = Postings(index), modality
        self._similar = SimilarReports(self._postings, modality)
        self._ranks = lru_cache(maxsize=64)(self._read_ranks)
        self._foretold = lru_cache(maxsize=64)(self._similar.foretold)

    def search(self, query: Query) -> Candidates:
        if self._postings.refresh():
            self._ranks.cache_clear()
            self._foretold.cache_clear()
        author = author_key(query.author)
        rank = self._ranks(query.section, author)
        anchored = [self._sentences(text) for text in self._anchor_terms(query.anchors)]
        relevance = np.bincount(np.concatenate([NOTHING, *anchored]), minlength=len(rank))
        kinship, follows = self._foretold(replace(query, words=()))
        chosen = set(kinship)
        for numbers, limit in (*self._by_wording(query), *((numbers, BY_ANCHOR) for numbers in anchored)):
            chosen.update(best(numbers, rank[numbers] + 3 * relevance[numbers], limit).tolist())
        prototypes = []
        for number in sorted(chosen):
            sentence = IndexedSentence(**self._postings.record(number))
            own = sentence.authors.get(author, 0)
            source = Source.OWN if own else Source.COLLEAGUE if sentence.uses else Source.STARTER
            weights = int(relevance[number]), kinship.get(number, 0), follows.get(number, 0)
            frequency = sentence.frequency(query.section) + OWN_WEIGHT * own
            if source == Source.STARTER and relevance[number]:
                frequency /= ANCHOR_SHARE
            prototypes.append(Prototype(sentence.words, sentence.capitalised, source, frequency, *weights))
        return Candidates(query, tuple(prototypes), self._similar.wanted_by(query))

    def close(self) -> None:
        self._postings.close()

    def _by_wording(self, query: Query) -> Iterator[tuple[np.ndarray, int]]:
        """Sentences that open or go on like the typed words, whether or not the last word is finished."""
        for words in {query.words, query.words[:-1]}:
            opening = self._sentences(term(OPENING, *words[:INDEXED_OPENING_WORDS]))
            for pair in pairwise(words[INDEXED_OPENING_WORDS - 1 :][-4:]):
                if len(opening):
                    opening = opening[np.isin(opening, self._sentences(term(PAIR, *pair)), kind="table")]
            yield opening, BY_OPENING
        if not query.words:
            return
        *before, last = query.words
        yield self._sentences(last), BY_ENDING
        starts = [last, term(OPENING, *query.words)] if last.isalpha() else []
        if before:
            yield self._sentences(pair_term := term(PAIR, before[-1], last)), BY_ENDING
            starts[1:] = [pair_term] if starts else []
        for start in starts:
            texts = self._postings.terms_from(start, 4 * BY_LETTERS)
            yield np.flatnonzero(np.bincount(np.concatenate([NOTHING, *map(self._sentences, texts)]))), BY_LETTERS

    def _anchor_terms(self, anchors: tuple[str, ...]) -> list[str]:
        words = {word for phrase in free_phrases(self._modality, anchors) for word in phrase}
        return [*words, *(term(FINDING, anchor) for anchor in named_anchors(self._modality, anchors))]

    def _read_ranks(self, section: Section, author: str) -> np.ndarray:
        """Twice the logarithm of each sentence's frequency, with more for the author's own."""
        ranks = np.zeros(len(self._postings), np.int16)
        for text in self._postings.terms_from(term(RANK, section), 99):
            ranks[self._sentences(text)] = int(text.rpartition("·")[2])
        ranks[self._sentences(term(AUTHOR, author))] += OWN_WEIGHT
        return ranks

    def _sentences(self, text: str) -> np.ndarray:
        return self._postings.matches("sentence", text)
