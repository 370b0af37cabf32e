"""The models that the paper compares DeepEnroll with. They read the same encoder's vectors, and the same traits."""

import re

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.charts import DEMOGRAPHICS, TRAITS
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.entailment.tensors import averaged, rows_at, tensor
from ml.deepenroll.learning.lessons import Lesson

HIDDEN = 200
LSTM_WIDTH = 32
MOST_WORDS = 16
MOST_ENTRIES = 48

Cells = tuple[np.ndarray, ...]  # The criterion and the patient of each.


class CriterionOnly(nn.Module):
    """Never sees the patient. What it scores is what the labels give away."""

    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(encoder.width + 1, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, len(Verdict)))

    def forward(self, lesson: Lesson, cells: Cells) -> Tensor:
        return rows_at(self.layers(_criteria(lesson)), cells[0])


class LogisticRegression(nn.Module):
    """On the criterion's vector beside the record's, which is the mean of its entries with the age and sex."""

    def __init__(self, encoder: TextEncoder, outputs: int = len(Verdict)) -> None:
        super().__init__()
        self.criterion = nn.Linear(encoder.width + 1, outputs)
        self.record = nn.Linear(encoder.width + TRAITS.shape[1] + DEMOGRAPHICS, outputs)

    def forward(self, lesson: Lesson, cells: Cells) -> Tensor:
        charts = lesson.charts
        entries = torch.cat((rows_at(charts.vectors, charts.texts), tensor(TRAITS[charts.states])), dim=1)
        records = torch.cat((averaged(entries, charts.rows, len(charts)), tensor(charts.demographics)), dim=1)
        return rows_at(self.criterion(_criteria(lesson)), cells[0]) + rows_at(self.record(records), cells[1])


class Perceptron(nn.Module):
    """The same input, through three tanh layers."""

    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self.first = LogisticRegression(encoder, HIDDEN)
        layers = [each for width in (HIDDEN, HIDDEN, len(Verdict)) for each in (nn.Tanh(), nn.Linear(HIDDEN, width))]
        self.rest = nn.Sequential(*layers)

    def forward(self, lesson: Lesson, cells: Cells) -> Tensor:
        return self.rest(self.first(lesson, cells))


class MatchLSTM(nn.Module):
    """Wang and Jiang's: each word of the criterion attends over the record, and a third LSTM reads the matches."""

    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self._encoder = encoder
        # One projection serves both sides, so that like words start out alike.
        self.words, self.traits = nn.Linear(encoder.width, LSTM_WIDTH), nn.Linear(TRAITS.shape[1], LSTM_WIDTH)
        self.premise, self.hypothesis = (nn.LSTM(LSTM_WIDTH, LSTM_WIDTH, batch_first=True) for _ in range(2))
        self.query, self.match = nn.Linear(LSTM_WIDTH, LSTM_WIDTH), nn.LSTMCell(3 * LSTM_WIDTH, LSTM_WIDTH)
        self.start = nn.Linear(DEMOGRAPHICS + 1, LSTM_WIDTH)
        self.head = nn.Linear(LSTM_WIDTH, len(Verdict))
        nn.init.normal_(self.words.weight, std=0.5)

    def forward(self, lesson: Lesson, cells: Cells) -> Tensor:
        charts, roles, (criteria, patients) = lesson.charts, lesson.premises.roles, cells
        entries = rows_at(self.words(charts.vectors), charts.texts) + self.traits(tensor(TRAITS[charts.states]))
        # A blank entry leads each record, for words that match nothing.
        records = [
            functional.pad(one[-MOST_ENTRIES:], (0, 0, 1, 0)) for one in entries.split(np.diff(charts.bounds).tolist())
        ]
        record, in_record = _read(self.premise, records, patients)
        used, places = np.unique(criteria, return_inverse=True)
        spelled = [re.findall(r"[^\W\d]\w+", roles.criteria[number].text)[:MOST_WORDS] or [""] for number in used]
        vectors = self.words(self._encoder.encode([word for words in spelled for word in words]))
        words, in_criterion = _read(self.hypothesis, list(vectors.split(list(map(len, spelled)))), places)

        given = np.column_stack((charts.demographics[patients], roles.prohibiting[criteria]))
        state = memory = torch.tanh(self.start(tensor(given)))
        for word, is_word in zip(words.unbind(dim=1), in_criterion.unbind(dim=1), strict=True):
            logits = (record @ (word + self.query(state))[..., None])[..., 0].masked_fill(~in_record, -1e4)
            found = (logits.softmax(dim=1)[:, None] @ record)[:, 0]
            following, memory = self.match(torch.cat((word, found, word * found), dim=1), (state, memory))
            state = torch.where(is_word[:, None], following, state)
        return self.head(state)


def _criteria(lesson: Lesson) -> Tensor:
    return torch.cat((lesson.premises.vectors, tensor(lesson.premises.roles.prohibiting)[:, None]), dim=1)


def _read(lstm: nn.LSTM, sequences: list[Tensor], chosen: np.ndarray) -> tuple[Tensor, Tensor]:
    """The chosen sequences in context, padded, and which of their places are real."""
    padded, lengths = pad_sequence(sequences, batch_first=True), np.array(list(map(len, sequences)))
    return rows_at(padded + lstm(padded)[0], chosen), tensor(np.arange(padded.shape[1]) < lengths[chosen, None])
