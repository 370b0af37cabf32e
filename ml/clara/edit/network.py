"""The sequence-to-sequence edit network (the paper's M4) and the mixer, as they are trained."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ml.clara.edit.mixer import FEATURES
from ml.clara.edit.shapes import PROTOTYPE_SIZE, STATE_SIZE, STUDY_SIZE, WORD_SCALE, WORD_SIZE
from ml.clara.words import WHOLE_PREFIX

HIDDEN_SIZE = 32


class Prediction(NamedTuple):
    """Probabilities that sum to one across both: [positions, vocabulary] and [positions, prototype words]."""

    generated: Tensor
    copied: Tensor


class EditNetwork(nn.Module):
    """A bidirectional encoder of the prototype, and a decoder that has read the whole draft.

    The decoder attends to the prototype after its recurrence, so its state outlives a change of prototype.
    """

    def __init__(self, vocabulary_size: int, embedding_size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, WORD_SIZE)
        self.anchors = nn.Linear(WORD_SIZE, STUDY_SIZE)
        self.embedding = nn.Linear(embedding_size, STUDY_SIZE, bias=False)
        self.encoder = nn.LSTM(WORD_SIZE, PROTOTYPE_SIZE // 2, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(WORD_SIZE + STUDY_SIZE, STATE_SIZE, batch_first=True)
        self.aligned = nn.Embedding(WHOLE_PREFIX + 1, PROTOTYPE_SIZE)
        self.query = nn.Linear(STATE_SIZE, PROTOTYPE_SIZE)
        self.output = nn.Linear(STATE_SIZE + PROTOTYPE_SIZE, WORD_SIZE + 1)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.alignment_bias = nn.Parameter(torch.arange(WHOLE_PREFIX + 1) * 2.0)
        nn.init.zeros_(self.embedding.weight)
        nn.init.normal_(self.words.weight, std=0.1)
        nn.init.normal_(self.aligned.weight, std=0.3)

    def study(self, anchors: Tensor, embedding: Tensor) -> Tensor:
        """`anchors` is [reports, any] word ids, padded with 0; `embedding` is all zero where there is none."""
        named = (self.words(anchors) * (anchors > 0).unsqueeze(-1)).sum(1)
        return torch.tanh(self.anchors(named) + self.embedding(self._dropped(embedding, 0.3)))

    def read(self, drafts: Tensor, study: Tensor) -> Tensor:
        """The decoder's output after each word of [reports, words], all at once."""
        kept = self._dropped(study.new_ones((*drafts.shape, 1)), 0.08)
        words = self._dropped(self.words(drafts) * kept, 0.25)
        inputs = torch.cat([words * WORD_SCALE, study.unsqueeze(1).expand(-1, drafts.shape[1], -1)], -1)
        # Dropping recurrent weights is what keeps a small corpus from being learnt by heart.
        thinned = {"weight_hh_l0": self._dropped(self.decoder.weight_hh_l0, 0.3)}  # type: ignore[arg-type]
        return functional_call(self.decoder, thinned, (inputs,))[0]

    def encode(self, prototypes: Tensor, lengths: Tensor) -> Tensor:
        words = self.words(prototypes) * WORD_SCALE
        packed = pack_padded_sequence(words, lengths.cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.encoder(packed)[0], batch_first=True)[0]

    def predict(self, outputs: Tensor, encoded: Tensor, alignments: Tensor) -> Prediction:
        """Each position has its own encoded prototype; `alignments` is -1 past that prototype's end."""
        outputs, known = self._dropped(outputs, 0.35), alignments.clamp(min=0)
        keys = encoded + self.aligned(known)
        scores = (keys @ self.query(outputs).unsqueeze(-1)).squeeze(-1) / PROTOTYPE_SIZE**0.5
        attention = (scores + self.alignment_bias[known]).masked_fill(alignments < 0, -torch.inf).softmax(-1)
        context = (attention.unsqueeze(1) @ keys).squeeze(1)
        hidden = self.output(torch.cat([outputs, context], -1))
        copying = torch.sigmoid(hidden[:, :1] - 1)
        generated = F.linear(hidden[:, 1:], self.words.weight, self.word_bias).softmax(-1)
        return Prediction((1 - copying) * generated, copying * attention)

    def _dropped(self, values: Tensor, share: float) -> Tensor:
        return F.dropout(values, share) if self.training else values


class Mixer(nn.Module):
    """Scales each tallied word's probability and adds to it. Other words keep theirs, before all are normalised."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(FEATURES, HIDDEN_SIZE), nn.Tanh(), nn.Linear(HIDDEN_SIZE, 2))

    def forward(self, rows: Tensor, chances: Tensor) -> Tensor:
        scale, extra = self.layers(rows).unbind(-1)
        return scale.exp() * chances + torch.exp(2 * extra - 5)


def weights_of(network: EditNetwork, mixer: Mixer) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy().copy() for name, values in _together(network, mixer).state_dict().items()}


def modules_of(weights: Mapping[str, np.ndarray]) -> tuple[EditNetwork, Mixer]:
    network = EditNetwork(len(weights["network.word_bias"]), weights["network.embedding.weight"].shape[1])
    _together(network, mixer := Mixer()).load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
    return network.eval(), mixer.eval()


def _together(network: EditNetwork, mixer: Mixer) -> nn.Module:
    return nn.ModuleDict({"network": network, "mixer": mixer})
