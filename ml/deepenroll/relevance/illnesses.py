"""Which illnesses a note suggests, by its words and by its meaning."""

import math
from collections import Counter

import numpy as np
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ml.deepenroll.bags import Bags
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.tensors import tensor
from ml.deepenroll.relevance.presentations import presentations
from ml.deepenroll.relevance.stems import Rarity, stems_of
from ml.deepenroll.relevance.topics import asserted_terms, shares_of
from ml.language.terminology import terminology

# What an illness's log odds gain: for each unit of likeness in meaning, and for being common.
MEANING = 15
COMMON = 0.5


def table_texts() -> list[str]:
    return [text for one in presentations() for text in (one.names, one.findings)]


class Illnesses:
    """Each attribute has a row for each line of the table of presentations."""

    def __init__(self, encoder: TextEncoder, rarity: Rarity) -> None:
        table, vectors = presentations(), encoder.encode(table_texts())
        self.vectors, self._described = vectors[0::2], functional.normalize(vectors[0::2] + vectors[1::2], dim=-1)
        self.names = Bags(shares_of(stems_of(one.names), rarity) for one in table)
        self.terms = Bags(set().union(*map(terminology().lineage, asserted_terms(one.names))) for one in table)
        self._priors = tensor(np.array([COMMON * one.is_common for one in table], np.float32))
        lines = [stems_of(f"{one.names} {one.findings}") for one in table]
        counts = Counter(stem for line in lines for stem in line)
        self._words = Bags(_weighted({stem: math.log(len(lines) / counts[stem]) for stem in line}) for line in lines)

    def chances(self, words: Bags, said: sparse.csc_array, meanings: Tensor) -> Tensor:
        """[patients, illnesses]. `said` pools `words` for each patient, and `meanings` are their unit vectors."""
        by_words = tensor(words.overlap(self._words, said).toarray())
        return (by_words + MEANING * meanings @ self._described.T + self._priors).softmax(dim=1)


def _weighted(rarities: dict[str, float]) -> dict[str, float]:
    """A long line has more words to match, so each counts for less."""
    length = math.sqrt(sum(rarities.values()))
    return {stem: rarity / length for stem, rarity in rarities.items()}
