"""Choose the wording that agrees best with many likely ones (minimum Bayes risk).

The likeliest wording is nearly always the shortest. The one that agrees best is what an author would change least.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ml.clara.words import Words, is_closing

LONGEST_RUN = 4
WORTH_OF_RUNS, COST_OF_A_WORD = np.array([0.4, 0.55, 0.75, 0.95]), 0.3
# Real sentences run a little longer than drawn ones, and each word of difference costs this much.
STRETCH, COST_OF_STRAYING = 1.1, 0.2
LEAST_SHARE = 0.01  # So that a short text is not ruled out by its lack of long runs.
USUAL_SPREAD_WORDS = 6  # Wordings that differ in length by much more are hardly the same.

Run = tuple[Words, int]  # Some words in a row, and how many times the text has had them before.


class Agreement:
    """`wordings` are whole texts as words, each with its weight."""

    def __init__(self, wordings: Iterable[tuple[Words, float]]) -> None:
        texts, weights = zip(*wordings, strict=True)
        self._weights, self._lengths = np.array(weights) / sum(weights), np.array([len(_bare(text)) for text in texts])
        runs = [_runs_in(text) for text in texts]
        # Row 0 stands for any run that no wording has.
        self._rows = {run: row for row, run in enumerate(dict.fromkeys(run for its in runs for run in its), 1)}
        self._has = np.zeros((len(self._rows) + 1, len(texts)), np.float32)
        for column, its in enumerate(runs):
            self._has[[self._rows[run] for run in its], column] = 1
        self._usual_length = self._weights @ self._lengths
        self._chances = self._has @ self._weights
        self._rarities = np.log(len(texts) / self._has.sum(1).clip(1)) ** 2
        self._norms = np.sqrt(self._by_size([(("",), 0), *self._rows], self._rarities) @ self._has)

    def overlap(self, words: Words) -> float:
        """The share of its runs that a likely wording has too. A short text counts as one of the usual length."""
        length = max(len(_bare(words)), self._usual_length)
        shares = self._shared(words) / (length - np.arange(LONGEST_RUN)).clip(1)
        return float(np.prod(shares + LEAST_SHARE) ** (1 / LONGEST_RUN))

    def gain(self, words: Words) -> float:
        """What a sentence adds to a longer text: its shared runs, less a cost for its length."""
        length = len(_bare(words))
        cost = COST_OF_A_WORD * length + COST_OF_STRAYING * abs(length - STRETCH * self._usual_length)
        return float(self._shared(words) @ WORTH_OF_RUNS - cost)

    def sameness(self, words: Words) -> float:
        """How nearly it is one of the wordings, judged by the runs that set them apart."""
        runs = _runs_in(words)
        rarities = self._by_size(runs, self._rarities[rows := self._rows_of(runs)])
        cosines = rarities @ self._has[rows] / (np.sqrt(rarities.sum(1, keepdims=True)) * self._norms + 1e-9)
        alike_in_length = np.exp(-(((self._lengths - len(_bare(words))) / USUAL_SPREAD_WORDS) ** 2) / 2)
        return float(cosines.mean(0) * alike_in_length @ self._weights)

    def _shared(self, words: Words) -> np.ndarray:
        """How many of its runs of each size a likely wording has too."""
        runs = _runs_in(words)
        return self._by_size(runs, self._chances[self._rows_of(runs)]).sum(1)

    def _rows_of(self, runs: list[Run]) -> list[int]:
        return [self._rows.get(run, 0) for run in runs]

    @staticmethod
    def _by_size(runs: list[Run], values: np.ndarray) -> np.ndarray:
        """[sizes, runs], with each value in its run's row."""
        sizes = np.array([len(run) for run, _ in runs], int)
        return ((sizes == np.arange(1, LONGEST_RUN + 1)[:, None]) * values).astype(np.float32)


def _bare(words: Words) -> Words:
    return tuple(word for word in words if not is_closing(word))


@lru_cache(maxsize=1024)
def _runs_in(words: Words) -> list[Run]:
    words, sizes = _bare(words), range(1, LONGEST_RUN + 1)
    counts = Counter(words[at : at + size] for size in sizes for at in range(len(words) - size + 1))
    return [(run, nth) for run, count in counts.items() for nth in range(count)]
