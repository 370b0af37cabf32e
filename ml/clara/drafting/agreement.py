"""Choose the wording that agrees best with many likely ones (minimum Bayes risk).

The likeliest wording is nearly always the shortest. The one that agrees best is what an author would change least.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ml.clara.words import STOP, Words, is_closing

SIZES = np.arange(4)  # Of runs of words, less one.
WORTH_OF_RUNS, COST_OF_A_WORD = np.array([0.4, 0.55, 0.75, 0.95]), 0.2
STRETCH = 1.1  # A sentence aims a little long, because the guards admit short wording more often than long.
COST_OF_STRAYING = 0.25  # For each word by which a sentence misses that length.
LEAST_SHARE = 0.01  # So that a short text is not ruled out by its lack of long runs.
USUAL_SPREAD_WORDS = 6  # Wordings that differ in length by much more are hardly the same.
WORTH_OF_SAMENESS = 2.0
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_CELL_BITS = np.uint64(2**18 - 1)  # A hash gives these up, to say which text and size its run is of.


class _Runs(NamedTuple):
    """Every run of words in some texts. A run's second coming in a text has another key than its first."""

    keys: np.ndarray
    cells: np.ndarray  # Each one's place in a flattened [texts, sizes].
    lengths: np.ndarray  # Of each text.

    @property
    def texts(self) -> np.ndarray:
        return self.cells // len(SIZES)

    def summed(self, values: np.ndarray) -> np.ndarray:
        """[texts, sizes], from a value for each run."""
        return np.bincount(self.cells, values, len(self.lengths) * len(SIZES)).reshape(-1, len(SIZES))


class _WordNumbers(dict[str, int]):
    """Nought for a mark that is left out."""

    def __missing__(self, word: str) -> int:
        return self.setdefault(word, len(self) + 1 if word == STOP or not is_closing(word) else 0)


class Agreement:
    """`wordings` are whole texts, each with its weight. The methods score many texts at once, up to 65,536."""

    def __init__(self, wordings: Mapping[Words, float]) -> None:
        self._numbers = _WordNumbers()
        weights = np.array([*wordings.values()]) / sum(wordings.values())
        runs = self._runs([*wordings])
        self._keys, having = np.unique(runs.keys, return_counts=True)
        rows, texts = self._rows(runs), runs.texts
        self._usual_length = weights @ runs.lengths
        # The last row stands for any run that no wording has.
        self._chances = np.bincount(rows, weights[texts], len(self._keys) + 1)
        self._rarities = np.log(len(wordings) / np.append(having, 1))
        # Wordings of one length count alike for any text, so their vectors are added up beforehand.
        self._lengths, columns = np.unique(runs.lengths, return_inverse=True)
        weighted, shape = self._unit_vectors(runs, rows) * weights[texts], (len(self._rarities), len(self._lengths))
        self._directions = csr_array((weighted, (rows, columns[texts])), shape)

    def as_sentences(self, texts: Sequence[Words]) -> np.ndarray:
        """What each would add to a longer text: its shared runs, less a cost for its length."""
        runs = self._runs(texts)
        straying = abs(runs.lengths - STRETCH * self._usual_length)
        shared = runs.summed(self._chances[self._rows(runs)])
        return shared @ WORTH_OF_RUNS - COST_OF_A_WORD * runs.lengths - COST_OF_STRAYING * straying

    def as_reports(self, texts: Sequence[Words]) -> np.ndarray:
        """How much of each a likely wording has too, and how nearly it is one of them in what sets them apart."""
        runs = self._runs(texts)
        rows, lengths = self._rows(runs), runs.lengths[:, None]
        shares = runs.summed(self._chances[rows]) / (np.maximum(lengths, self._usual_length) - SIZES).clip(1)
        overlap = np.prod(shares + LEAST_SHARE, axis=1) ** (1 / len(SIZES))
        return overlap + WORTH_OF_SAMENESS * self._sameness(runs, rows)

    def _sameness(self, runs: _Runs, rows: np.ndarray) -> np.ndarray:
        """Each text's mean cosine with the wordings, of which those of about its length count most."""
        lengths, columns = np.unique(runs.lengths, return_inverse=True)
        alike_in_length = np.exp(-(((self._lengths[:, None] - lengths) / USUAL_SPREAD_WORDS) ** 2) / 2)
        is_used = np.bincount(rows) > 0
        directions = self._directions[np.flatnonzero(is_used)] @ alike_in_length
        directions = directions[is_used.cumsum()[rows] - 1, columns[runs.texts]]
        return runs.summed(self._unit_vectors(runs, rows) * directions).mean(axis=1)

    def _unit_vectors(self, runs: _Runs, rows: np.ndarray) -> np.ndarray:
        """Each run's part in its text's vector, which is of unit length in each size of run."""
        rarities = self._rarities[rows]
        return rarities / (np.sqrt(runs.summed(rarities**2)).ravel() + 1e-9)[runs.cells]

    def _rows(self, runs: _Runs) -> np.ndarray:
        rows = np.searchsorted(self._keys, runs.keys)
        return np.where(self._keys.take(rows, mode="clip") == runs.keys, rows, len(self._keys))

    def _runs(self, texts: Sequence[Words]) -> _Runs:
        words = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(texts)), np.uint64)
        owners = np.repeat(np.arange(len(texts)), [*map(len, texts)])
        words, owners = words[words > 0], owners[words > 0]
        hashes, found = np.zeros_like(words), []
        for size in SIZES:
            hashes = (hashes[: len(words[size:])] + words[size:]) * _HASH_FACTOR
            cells = (owners[size:] * len(SIZES) + size).astype(np.uint64)
            found.append((hashes & ~_CELL_BITS | cells)[owners[: len(hashes)] == owners[size:]])
        runs = np.sort(np.concatenate(found))
        places = np.arange(len(runs), dtype=np.uint64)
        earlier = places - np.maximum.accumulate(places * (runs != np.roll(runs, 1)))
        lengths = np.bincount(owners, minlength=len(texts))
        return _Runs(runs & ~_CELL_BITS | earlier, (runs & _CELL_BITS).astype(int), lengths)
