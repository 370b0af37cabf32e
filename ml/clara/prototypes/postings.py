"""Whoosh's documents as arrays of their numbers. Its own searcher scores each match in Python, which is too slow."""

from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from whoosh.index import FileIndex
from whoosh.reading import SegmentReader

NOTHING = np.empty(0, np.int32)


class _Segment:
    """A Whoosh segment never changes, except by deletion, so what was read from it outlives a commit."""

    def __init__(self, index: FileIndex, segment: Any) -> None:
        self.reader = SegmentReader(index.storage, index.schema, segment)
        self.matches = lru_cache(maxsize=50_000)(self._matches)
        self.record = lru_cache(maxsize=50_000)(lambda number: self.reader.stored_fields(number)["record"])

    def _matches(self, field: str, text: str) -> np.ndarray:
        if (field, text) not in self.reader:
            return NOTHING
        return np.fromiter(self.reader.postings(field, text).all_ids(), np.int32)

    def terms_from(self, start: str, limit: int) -> list[str]:
        return [text.decode() for text in islice(self.reader.expand_prefix("sentence", start), limit)]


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
        self._starts: list[int] = np.cumsum([0, *(one.doc_count_all() for one in current.values())]).tolist()
        self._live = np.ones(self._starts[-1], bool)
        for segment, start in zip(current.values(), self._starts, strict=False):
            self._live[np.fromiter(segment.deleted_docs(), np.int32) + start] = False
        self.matches.cache_clear()
        self._version = version
        return True

    def terms_from(self, start: str, limit: int) -> set[str]:
        """Terms of sentences that begin so, up to `limit` from each segment."""
        return {text for segment in self._segments.values() for text in segment.terms_from(start, limit)}

    def record(self, number: int) -> dict[str, Any]:
        for segment, start in zip(reversed(self._segments.values()), self._starts[-2::-1], strict=True):
            if number >= start:
                return segment.record(number - start)
        raise IndexError(number)

    def close(self) -> None:
        for segment in self._segments.values():
            segment.reader.close()

    def _matches(self, field: str, text: str) -> np.ndarray:
        parts = zip(self._segments.values(), self._starts, strict=False)
        numbers = np.concatenate([NOTHING, *(segment.matches(field, text) + start for segment, start in parts)])
        return numbers[self._live[numbers]]


def best(numbers: np.ndarray, scores: np.ndarray, limit: int) -> np.ndarray:
    """Of equals, the one written last wins."""
    if len(numbers) <= limit:
        return numbers
    return numbers[np.argpartition(scores + numbers / (1e3 * numbers.max()), -limit)[-limit:]]
