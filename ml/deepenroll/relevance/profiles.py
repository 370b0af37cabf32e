"""What each record of a cohort is about, and how well that fits a trial."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ml.deepenroll.bags import Bags
from ml.deepenroll.columns import Flags
from ml.deepenroll.entailment.charts import Charts
from ml.deepenroll.entailment.tensors import tensor
from ml.deepenroll.relevance.illnesses import Illnesses
from ml.deepenroll.relevance.stems import stems_of
from ml.deepenroll.relevance.topics import Topics
from ml.records import Kind

PATIENTS_PER_BLOCK = 2048
LEAST_CHANCE = 0.02

Signals = dict[str, NDArray[np.float32]]


class Profiles:
    def __init__(self, charts: Charts, quoted: Flags, illnesses: Illnesses) -> None:
        """`quoted` marks the entries that come from notes."""
        self._charts, self._illnesses = charts, illnesses
        self._words = Bags(map(stems_of, charts.names))
        telling = ~charts.are(Kind.MEASUREMENT)[charts.texts]  # Everybody has their blood pressure measured.
        self._held = self._matrix(telling & charts.affirmed)
        self._held_by_text = self._held.tocsc()
        self._diagnosed = self._matrix(charts.affirmed & ~quoted & charts.are(Kind.CONDITION)[charts.texts])
        # "Denies fever" is a sentence with the word in it, and a denial that takes the word away again.
        denied = self._matrix(telling & quoted & ~charts.affirmed)
        self._said = (self._held - denied).tocsc()

        written = self._matrix(telling & quoted & charts.affirmed)
        self._noted = np.diff(written.indptr).nonzero()[0]
        blocks = np.array_split(self._noted, 1 + len(self._noted) // PATIENTS_PER_BLOCK)
        vectors, chances = zip(*(self._suggested(written[rows], denied[rows]) for rows in blocks), strict=True)
        self._suggestions, self._chances = torch.cat(vectors), sparse.vstack(chances)

    def fit(self, topics: Topics) -> Signals:
        """Each is [trials, patients], from about 0 to 1. None depends on who else is in the cohort."""
        charts, illnesses = self._charts, self._illnesses

        def held(bags: Bags) -> NDArray[np.float32]:
            return charts.terms.overlap(bags, self._held_by_text).T.toarray()

        def said(bags: Bags) -> NDArray[np.float32]:
            return self._words.overlap(bags, self._said).T.toarray()

        def suggested(of_illnesses: Bags, bags: Bags) -> NDArray[np.float32]:
            return self._spread((self._chances @ of_illnesses.overlap(bags)).T.toarray())

        likeness = (charts.vectors @ topics.vectors.T).cpu().numpy()
        lacking = topics.subject_counts[:, None] - held(topics.subjects) - suggested(illnesses.terms, topics.subjects)
        return {
            "has_condition": held(topics.conditions).clip(max=1),
            "lacks_subject": lacking.clip(0, 1),
            "shares_words": np.sqrt(said(topics.word_shares)),
            "observes": np.broadcast_to(topics.observing[:, None], lacking.shape),
            "is_urgent": said(topics.presenting).clip(max=1),
            "narrows": (topics.narrowing_counts[:, None] - said(topics.narrowing)).clip(max=1),
            "names_illness": suggested(illnesses.names, topics.words),
            "like_illness": np.maximum(self.like_suggested(topics.vectors), _closest(self._diagnosed, likeness)),
            "like_entry": _closest(self._held, likeness),
        }

    def like_suggested(self, vectors: Tensor) -> NDArray[np.float32]:
        """[vectors, patients] the cosine with the illnesses that each one's notes suggest, or 0 without a note."""
        return self._spread((vectors @ self._suggestions.T).cpu().numpy())

    def _suggested(self, written: sparse.csr_array, denied: sparse.csr_array) -> tuple[Tensor, sparse.csr_array]:
        meanings = functional.normalize(tensor(written @ self._charts.vectors.cpu().numpy()), dim=-1)
        chances = self._illnesses.chances(self._words, (written - denied).tocsc(), meanings)
        likely = sparse.csr_array(functional.threshold(chances, LEAST_CHANCE, 0).cpu().numpy())
        return functional.normalize(chances @ self._illnesses.vectors, dim=-1), likely

    def _spread(self, of_noted: NDArray) -> NDArray[np.float32]:
        values = np.zeros((len(of_noted), len(self._charts)), np.float32)
        values[:, self._noted] = of_noted
        return values

    def _matrix(self, entries: Flags) -> sparse.csr_array:
        """[patients, texts]"""
        charts = self._charts
        bounds = np.append(0, np.bincount(charts.rows[entries], minlength=len(charts)).cumsum()).astype(np.int32)
        marks = np.ones(bounds[-1], np.float32), charts.texts[entries], bounds
        return sparse.csr_array(marks, (len(charts), len(charts.names)))


def _closest(held: sparse.csr_array, likeness: NDArray[np.float32]) -> NDArray[np.float32]:
    """From [texts, trials] to [trials, patients]. One entry decides, so that other illnesses do not dilute it."""
    closest, rows = np.zeros((likeness.shape[1], held.shape[0]), np.float32), np.diff(held.indptr).nonzero()[0]
    closest[:, rows] = np.maximum.reduceat(likeness.T.take(held.indices, axis=1), held.indptr[rows], axis=1)
    return closest.clip(min=0)
