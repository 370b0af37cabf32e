"""A vector for each word of trial text: what a pretrained encoder takes it to mean, and the company that it keeps."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.tagging.features import WORD, form_of

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
VOCABULARY_SIZE = 22_000
MEANING_WIDTH, COMPANY_WIDTH = 64, 48
_NEIGHBOURS = (-2, -1, 1, 2)
_COMMON_WORDS = 1_500


def lexicon_of(texts: Iterable[str]) -> tuple[list[str], Tensor]:
    """The commonest words, and their vectors. The first stands for any other word."""
    forms = [form_of(word) for text in texts for word in WORD.findall(text)]
    words = ["", *(word for word, _ in Counter(forms).most_common(VOCABULARY_SIZE))]
    rows = {word: row for row, word in enumerate(words)}
    meanings = TextEncoder(ENCODER).encode(words).cpu()
    company = _company(np.array([rows.get(form, 0) for form in forms]), len(words))
    vectors = torch.cat([_reduced(meanings - meanings.mean(0), MEANING_WIDTH), _reduced(company, COMPANY_WIDTH)], 1)
    vectors[0] = 0
    return words, vectors


def _company(text: np.ndarray, size: int) -> Tensor:
    """Positive pointwise mutual information with the common words at each nearby place."""
    blocks = []
    for offset in _NEIGHBOURS:
        neighbours = np.roll(text, -offset)
        pairs = sparse.coo_array((np.ones(len(text), np.float32), (text, neighbours)), (size, size))
        blocks.append(pairs.tocsc()[:, 1:_COMMON_WORDS])
    counts = sparse.hstack(blocks).tocoo()
    expected = counts.sum(axis=1)[counts.row] * counts.sum(axis=0)[counts.col] / counts.sum()
    counts.data = np.log(counts.data / expected).clip(min=0)
    return torch.from_numpy(counts.toarray())


def _reduced(matrix: Tensor, width: int) -> Tensor:
    left, strengths, _ = torch.svd_lowrank(torch.nn.functional.normalize(matrix), q=width + 16, niter=2)
    return torch.nn.functional.normalize((left * strengths.sqrt())[:, :width]) * width**0.5
