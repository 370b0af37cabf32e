"""The sequence-to-sequence edit network (the paper's M4)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ml.clara.words import WHOLE_PREFIX, Words, matching

WORD_SIZE, STUDY_SIZE, STATE_SIZE, PROTOTYPE_SIZE = 160, 48, 352, 64
PROTOTYPE_WORDS = 28
WORD_SCALE = 3  # The word vectors also score the output, which keeps them too small for an input.


class Prediction(NamedTuple):
    """Probabilities that sum to one across both: [positions, vocabulary] and [positions, prototype words]."""

    generated: Tensor
    copied: Tensor


def alignment(prototype: Words, words: Words) -> list[int]:
    """For each word of the prototype, how well what precedes it matches the end of `words`."""
    return [matching(prototype, place, words) for place in range(min(len(prototype), PROTOTYPE_WORDS))]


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
