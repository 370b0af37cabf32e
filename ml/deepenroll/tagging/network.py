"""The tagger as it is trained. `tagger.py` runs the same weights without torch."""

import torch
from torch import Tensor, nn

from ml.deepenroll.tagging.features import CLUE_ROWS
from ml.deepenroll.tagging.tagger import FARTHEST_LINK, WIDEST_SPAN

_CLUE_WIDTH, _WIDTH, _STATE_WIDTH, _SPAN_WIDTH, _LINK_WIDTH = 48, 160, 128, 96, 48
_DROPOUT = 0.25


class Network(nn.Module):
    """A convolution and a two-way LSTM over the words. Any span may take any labels, so entities can nest."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, labels: int) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors)
        self.clues = nn.Embedding(CLUE_ROWS, _CLUE_WIDTH)
        self.near = nn.Linear(3 * (vectors.shape[1] + _CLUE_WIDTH), _WIDTH)
        self.lstm = nn.LSTM(_WIDTH + vectors.shape[1] + _CLUE_WIDTH, _STATE_WIDTH, batch_first=True, bidirectional=True)
        self.edges = nn.Linear(2 * _STATE_WIDTH + _WIDTH, 3 * _SPAN_WIDTH)
        self.widths = nn.Parameter(torch.zeros(WIDEST_SPAN, _SPAN_WIDTH))
        self.labels = nn.Linear(_SPAN_WIDTH, labels)
        self.inside = nn.Linear(2 * _STATE_WIDTH + _WIDTH, labels)
        self.ends = nn.Linear(2 * _STATE_WIDTH + _WIDTH, 2 * _LINK_WIDTH)
        self.distances = nn.Parameter(torch.zeros(2 * FARTHEST_LINK + 1, _LINK_WIDTH))
        self.link = nn.Linear(_LINK_WIDTH, 1)
        nn.init.normal_(self.clues.weight, std=0.1)
        nn.init.constant_(self.labels.bias, -6)
        nn.init.constant_(self.inside.bias, -4)

    def forward(self, features: Tensor) -> Tensor:
        """From [lines, words, 7] to a state for each word."""
        words = self._dropped(torch.cat([self.vectors[features[..., 0]], self.clues(features[..., 1:]).sum(2)], -1))
        padded = nn.functional.pad(words, (0, 0, 1, 1))
        near = self._dropped(self.near(torch.cat([padded[:, :-2], words, padded[:, 2:]], -1)).relu())
        return torch.cat([self._dropped(self.lstm(torch.cat([near, words], -1))[0]), near], -1)

    def spans(self, states: Tensor) -> Tensor:
        """[lines, spans, span width], in the order of `spans_of`."""
        first, last, within = self.edges(states).chunk(3, -1)
        hidden, total, length = [], within, states.shape[1]
        for extra in range(min(WIDEST_SPAN, length)):
            total = total[:, :-1] + within[:, extra:] if extra else total
            hidden.append(first[:, : length - extra] + last[:, extra:] + total / (extra + 1) + self.widths[extra])
        return torch.cat(hidden, 1).relu()

    def links(self, states: Tensor, line: Tensor, dependent: Tensor, owner: Tensor) -> Tensor:
        """A logit for each pair of words."""
        dependents, owners = self.ends(states).chunk(2, -1)
        distance = (owner - dependent).clamp(-FARTHEST_LINK, FARTHEST_LINK) + FARTHEST_LINK
        return self.link((dependents[line, dependent] + owners[line, owner] + self.distances[distance]).relu())[:, 0]

    def _dropped(self, states: Tensor) -> Tensor:
        """One mask for a whole line, which is far cheaper to draw than one for each word."""
        return states * nn.functional.dropout(torch.ones_like(states[:, :1]), _DROPOUT, self.training)
