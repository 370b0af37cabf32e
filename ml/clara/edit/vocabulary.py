"""The words that the edit network can write without copying."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence

from ml.clara.anchors import free_phrases, named_anchors
from ml.clara.reports import Section, Sentences
from ml.clara.starters import starters
from ml.clara.words import GAP, is_closing, words_of
from ml.studies import ANCHORS, Modality

FEWEST_REPORTS = 3  # A rarer word could point to one patient.
UNKNOWN = 0


def mark(name: str) -> str:
    """A section or an anchor as a word that nobody can type."""
    return f"<{name}>"


class Vocabulary:
    def __init__(self, modality: Modality, words: Sequence[str]) -> None:
        self.modality, self.words = modality, tuple(words)
        self.ids = {word: number for number, word in enumerate(words)}
        self.closing = [number for word, number in self.ids.items() if is_closing(word)]
        self.sections = self.encode(map(mark, Section))
        self._in_order = sorted(words)
        self._numbers_in_order = self.encode(self._in_order)

    @classmethod
    def of(cls, modality: Modality, reports: Iterable[Sentences]) -> "Vocabulary":
        counts = Counter(word for report in reports for word in {word for _, words in report for word in words})
        common = {word for word, count in counts.items() if count >= FEWEST_REPORTS and word != GAP}
        common.update(word for starter in starters(modality) for word in words_of(starter.text))
        return cls(modality, [GAP, *map(mark, (*Section, *ANCHORS[modality])), *sorted(common)])

    def beginning(self, letters: str) -> list[int]:
        """The numbers of the words that begin so."""
        start, end = (bisect_left(self._in_order, letters + last) for last in ("", "\U0010ffff"))
        return self._numbers_in_order[start:end]

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def encode_anchors(self, anchors: Sequence[str]) -> list[int]:
        free = [word for words in free_phrases(self.modality, anchors) for word in words]
        return sorted({*self.encode([*map(mark, named_anchors(self.modality, anchors)), *free])} - {UNKNOWN})
