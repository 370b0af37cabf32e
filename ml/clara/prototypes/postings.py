"""Whoosh's documents as arrays of their numbers. Its own searcher scores each match in Python, which is too slow."""

from bisect import bisect_right
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3LeafMatcher
from whoosh.index import FileIndex
from whoosh.reading import SegmentReader, TermNotFound

NOTHING = np.empty(0, np.int32)


class _Segment:
    """A Whoosh segment never changes, except by deletion, so what was read from it outlives a commit."""

    def __init__(self, index: FileIndex, segment: Any) -> None:
        self.reader = SegmentReader(index.storage, index.schema, segment)
        self.matches = lru_cache(maxsize=50_000)(self._matches)
        self.record = lru_cache(maxsize=50_000)(lambda number: self.reader.stored_fields(number)["record"])

    def _matches(self, field: str, text: str) -> np.ndarray:
        """Deleted documents too."""
        try:
            about = self.reader.term_info(field, text)
        except TermNotFound:
            return NOTHING
        if about.doc_frequency() <= 2:  # As for most terms, and then there are no postings to read.
            return np.array(sorted({about.min_id(), about.max_id()}), np.int32)
        return _in_blocks(
            W3LeafMatcher(self.reader._terms._postfile, *about.extent(), self.reader.schema[field].format)
        )

    def terms_from(self, start: str, limit: int) -> list[str]:
        return [text.decode() for text in islice(self.reader.expand_prefix("sentence", start), limit)]


def _in_blocks(matcher: W3LeafMatcher) -> np.ndarray:
    """`matcher.all_ids()`, without its five calls for each document. A block holds the steps from one to the next."""
    steps: list[int] = []
    last = 0
    while matcher.is_active():
        matcher._read_data()
        first, *rest = matcher._data[0]
        steps += first - last, *rest
        last = matcher.block_max_id()
        matcher._next_block()
    return np.array(steps, np.int32).cumsum(dtype=np.int32)


class Postings:
    def __init__(self, index: FileIndex) -> None:
        self._index = index
        self._version: object = None
        self._segments: dict[str, _Segment] = {}
        self.matches = lru_cache(maxsize=20_000)(self._matches)

    def __len__(self) -> int:
        return len(self._live)

    def refresh(self) -> bool:
        """Whether there has been a commit, after which the documents have other numbers."""
        # A rebuild counts generations from nought again, so the time of the commit is part of its identity.
        if (version := (self._index.latest_generation(), self._index.last_modified())) == self._version:
            return False
        current = {segment.segment_id(): segment for segment in self._index._segments()}
        for gone in self._segments.keys() - current.keys():
            self._segments.pop(gone).reader.close()
        self._segments = {name: self._segments.get(name) or _Segment(self._index, one) for name, one in current.items()}
        *starts, total = np.cumsum([0, *(one.doc_count_all() for one in current.values())]).tolist()
        self._placed: list[tuple[int, _Segment]] = list(zip(starts, self._segments.values(), strict=True))
        self._live = np.ones(total, bool)
        for start, segment in zip(starts, current.values(), strict=True):
            self._live[np.fromiter(segment.deleted_docs(), np.int32) + start] = False
        self.matches.cache_clear()
        self._version = version
        return True

    def terms_from(self, start: str, limit: int) -> set[str]:
        """Terms of sentences that begin so, up to `limit` from each segment."""
        return {text for segment in self._segments.values() for text in segment.terms_from(start, limit)}

    def record(self, number: int) -> dict[str, Any]:
        start, segment = self._holding(number)
        return segment.record(number - start)

    def number_of(self, key: str, *, near: int) -> int:
        """A rare sentence was written along with its report, so the segment of the document `near` is tried first."""
        for start, segment in (self._holding(near), *reversed(self._placed)):
            for number in segment.matches("key", key).tolist():
                if self._live[start + number]:
                    return start + number
        raise KeyError(key)

    def close(self) -> None:
        for segment in self._segments.values():
            segment.reader.close()

    def _holding(self, number: int) -> tuple[int, _Segment]:
        return self._placed[bisect_right(self._placed, number, key=lambda placed: placed[0]) - 1]

    def _matches(self, field: str, text: str) -> np.ndarray:
        numbers = np.concatenate([NOTHING, *(segment.matches(field, text) + start for start, segment in self._placed)])
        return numbers[self._live[numbers]]


def best(numbers: np.ndarray, scores: np.ndarray, limit: int) -> np.ndarray:
    """Of equals, the one written last wins."""
    if len(numbers) <= limit:
        return numbers
    return numbers[np.argpartition(scores + numbers / (1e3 * numbers.max()), -limit)[-limit:]]
