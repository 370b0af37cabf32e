"""The trained parts of completion for one modality, and their checkpoint. Using them on a CPU needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ml.clara.edit.inference import Inference
from ml.clara.edit.phrasebook import Phrasebook
from ml.clara.edit.vocabulary import Vocabulary
from ml.clara.words import Words, fingerprint
from ml.runtime import load_arrays, save_checkpoint
from ml.studies import Modality


@dataclass(frozen=True)
class EditModel:
    """`weights` are the network's and the mixer's, as `network.weights_of` gives them.

    `one_offs` has the fingerprints of the training sentences that only one report had.
    """

    vocabulary: Vocabulary
    weights: Mapping[str, np.ndarray]
    one_offs: frozenset[str] = frozenset()

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.weights)

    @cached_property
    def phrasebook(self) -> Phrasebook:
        return Phrasebook(self.vocabulary.modality, self.vocabulary.words)

    @cached_property
    def lexicon(self) -> Vocabulary:
        """The network's words, at the same numbers, and then the phrasebook's."""
        return Vocabulary(self.vocabulary.modality, self.phrasebook.words)

    @property
    def has_read_reports(self) -> bool:
        """Real ones. Reports composed from the starter sentences have no sentence of their own."""
        return bool(self.one_offs)

    def would_recite(self, sentence: Words) -> bool:
        return fingerprint(sentence) in self.one_offs

    def save(self, folder: Path) -> Path:
        import torch

        tensors = {name: torch.tensor(values) for name, values in self.weights.items()}
        settings = {"words": self.vocabulary.words, "one_offs": sorted(self.one_offs)}
        return save_checkpoint(f"edit-{self.vocabulary.modality}", folder, tensors, settings)


@cache
def edit_model(modality: Modality) -> EditModel:
    threadpool_limits(1, "blas")  # One word's arithmetic is too small to share between threads.
    halved, settings = load_arrays(f"edit-{modality}")
    weights = {name: values.astype(np.float32) for name, values in halved.items()}
    return EditModel(Vocabulary(modality, settings["words"]), weights, frozenset(settings["one_offs"]))
