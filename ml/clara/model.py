"""The trained parts of completion for one modality, and their checkpoint."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import nn

from ml.clara.mixer import Mixer
from ml.clara.network import EditNetwork
from ml.clara.vocabulary import Vocabulary
from ml.clara.words import Words, fingerprint
from ml.runtime import device, load_checkpoint, save_checkpoint
from ml.studies import Modality


@dataclass(frozen=True)
class EditModel:
    """`one_offs` has the fingerprints of the training sentences that only one report had."""

    vocabulary: Vocabulary
    network: EditNetwork
    mixer: Mixer
    one_offs: frozenset[str] = frozenset()

    def would_recite(self, sentence: Words) -> bool:
        return fingerprint(sentence) in self.one_offs

    def save(self, folder: Path) -> Path:
        settings = {
            "words": self.vocabulary.words,
            "embedding_size": self.network.embedding.in_features,
            "one_offs": sorted(self.one_offs),
        }
        return save_checkpoint(f"edit-{self.vocabulary.modality}", folder, self.modules().state_dict(), settings)

    def modules(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network, "mixer": self.mixer})


@cache
def edit_model(modality: Modality) -> EditModel:
    tensors, settings = load_checkpoint(f"edit-{modality}")
    network = EditNetwork(len(settings["words"]), settings["embedding_size"])
    model = EditModel(Vocabulary(modality, settings["words"]), network, Mixer(), frozenset(settings["one_offs"]))
    model.modules().load_state_dict(tensors)
    model.modules().to(device(), torch.float32).eval().requires_grad_(False)
    return model
