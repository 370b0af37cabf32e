"""The trained parts of completion for one modality, and their checkpoint."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits
from torch import nn

from ml.clara.edit.inference import Inference
from ml.clara.edit.mixer import Mixer
from ml.clara.edit.network import EditNetwork
from ml.clara.edit.vocabulary import Vocabulary
from ml.clara.words import Words, fingerprint
from ml.runtime import load_checkpoint, save_checkpoint
from ml.studies import Modality


@dataclass(frozen=True)
class EditModel:
    """`one_offs` has the fingerprints of the training sentences that only one report had."""

    vocabulary: Vocabulary
    network: EditNetwork
    mixer: Mixer
    one_offs: frozenset[str] = frozenset()

    @cached_property
    def inference(self) -> Inference:
        """The weights as they are on first use."""
        return Inference({name: values.cpu().numpy().copy() for name, values in self.modules().state_dict().items()})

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
    threadpool_limits(1, "blas")  # One word's arithmetic is too small to share between threads.
    tensors, settings = load_checkpoint(f"edit-{modality}")
    network = EditNetwork(len(settings["words"]), settings["embedding_size"])
    model = EditModel(Vocabulary(modality, settings["words"]), network, Mixer(), frozenset(settings["one_offs"]))
    model.modules().load_state_dict(tensors)
    model.modules().eval()
    return model
