"""Choose the wording that agrees best with many likely ones (minimum Bayes risk).

The likeliest wording is nearly always the shortest. The one that agrees best is what an author would change least.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ml.clara.words import STOP, Words, is_closing

SIZES = np.arange(4)  # Of runs of words, less one.
WORTH_OF_RUNS, COST_OF_A_WORD = np.array([0.4, 0.55, 0.75, 0.95]), 0.2
STRETCH = 1.1  # A sentence aims a little long, because the guards admit short wording more often than long.
COST_OF_STRAYING = 0.1  # For each word by which a sentence misses that length.
LEAST_SHARE = 0.01  # So that a short text is not ruled out by its lack of long runs.
USUAL_SPREAD_WORDS = 6  # Wordings that differ in length by much more are hardly the same.
WORTH_OF_SAMENESS = 2.0
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class _Runs(NamedTuple):
    """Every run of words in some texts. A run's second coming in a text has another key than its first."""

    keys: np.ndarray
    texts: np.ndarray
    sizes: np.ndarray
    lengths: np.ndarray  # Of each text.

    def summed(self, values: np.ndarray) -> np.ndarray:
        """[texts, sizes], from a value for each run."""
        cells = self.texts * len(SIZES) + self.sizes
        return np.bincount(cells, values, len(self.lengths) * len(SIZES)).reshape(-1, len(SIZES))


class Agreement:
    """`wordings` are whole texts, each with its weight. The methods score many texts at once."""

    def __init__(self, wordings: Mapping[Words, float]) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count(1).__next__)
        self._weights = np.array([*wordings.values()]) / sum(wordings.values())
        runs = self._runs([*wordings])
        self._keys, rows, having = np.unique(runs.keys, return_inverse=True, return_counts=True)
        self._lengths, self._usual_length = runs.lengths, self._weights @ runs.lengths
        # The last row stands for any run that no wording has.
        self._chances = np.bincount(rows, self._weights[runs.texts], len(self._keys) + 1)
        self._rarities = np.log(len(wordings) / np.append(having, 1))
        self._directions = self._unit_vectors(runs, rows).T.tocsr()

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
        cosines = (self._unit_vectors(runs, rows) @ self._directions).toarray() / len(SIZES)
        alike_in_length = np.exp(-(((self._lengths - lengths) / USUAL_SPREAD_WORDS) ** 2) / 2)
        return overlap + WORTH_OF_SAMENESS * (cosines * alike_in_length) @ self._weights

    def _unit_vectors(self, runs: _Runs, rows: np.ndarray) -> csr_array:
        """[texts, rows], of unit length in each size of run."""
        norms = np.sqrt(runs.summed(self._rarities[rows] ** 2))[runs.texts, runs.sizes]
        shape = len(runs.lengths), len(self._rarities)
        return csr_array((self._rarities[rows] / (norms + 1e-9), (runs.texts, rows)), shape)

    def _rows(self, runs: _Runs) -> np.ndarray:
        rows = np.searchsorted(self._keys, runs.keys)
        return np.where(self._keys.take(rows, mode="clip") == runs.keys, rows, len(self._keys))

    def _runs(self, texts: Sequence[Words]) -> _Runs:
        numbered = [[self._numbers[word] for word in text if word == STOP or not is_closing(word)] for text in texts]
        lengths = np.array([len(text) for text in numbered])
        words = np.array([number for text in numbered for number in text], np.uint64)
        owners = np.repeat(np.arange(len(texts)), lengths)
        hashes, found = np.zeros_like(words), []
        for size in SIZES:
            hashes = (hashes[: len(words[size:])] + words[size:]) * _HASH_FACTOR
            is_inside = owners[: len(hashes)] == owners[size:]
            found.append((hashes[is_inside], owners[size:][is_inside], np.full(is_inside.sum(), size)))
        keys, its_texts, sizes = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(in_text := keys + its_texts.astype(np.uint64))
        earlier = np.arange(len(keys)) - np.searchsorted(in_text[order], in_text[order])
        return _Runs(keys[order] + earlier.astype(np.uint64), its_texts[order], sizes[order], lengths)
