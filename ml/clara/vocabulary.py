"""The words that the edit network can write without copying."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ml.clara.anchors import free_phrases, named_anchors
from ml.clara.reports import Section
from ml.clara.words import GAP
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

    @classmethod
    def of(cls, modality: Modality, reports: Iterable[set[str]]) -> "Vocabulary":
        counts = Counter(word for words in reports for word in words)
        common = sorted(word for word, count in counts.items() if count >= FEWEST_REPORTS and word != GAP)
        return cls(modality, [GAP, *map(mark, (*Section, *ANCHORS[modality])), *common])

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def encode_anchors(self, anchors: Sequence[str]) -> list[int]:
        free = [word for words in free_phrases(self.modality, anchors) for word in words]
        return sorted({*self.encode([*map(mark, named_anchors(self.modality, anchors)), *free])} - {UNKNOWN})
