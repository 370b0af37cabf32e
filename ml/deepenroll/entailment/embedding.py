"""Codes into visits into a patient (equations 3 to 5), with the auxiliary task (6 and 7)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.deepenroll.entailment.charts import DEMOGRAPHICS, TRAITS, Charts
from ml.deepenroll.entailment.tensors import averaged, rows_at, tensor
from ml.devices import device
from ml.records import Kind

WIDTH = 32
PATIENTS_PER_BLOCK = {"cpu": 256, "cuda": 16_384}


class Embedded(NamedTuple):
    """Records, which do not depend on the trial and so are embedded once."""

    visits: Tensor  # [visits, WIDTH]
    patients: Tensor  # [patients, WIDTH]


class PatientEmbedding(nn.Module):
    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.name, self.kind = nn.Linear(text_width, WIDTH), nn.Embedding(len(Kind), WIDTH)
        self.traits = nn.Linear(TRAITS.shape[1], WIDTH)
        self.interaction, self.visit = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.demographics, self.history = nn.Linear(DEMOGRAPHICS, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.diagnosis_head, self.treatment_head = nn.Linear(WIDTH, text_width), nn.Linear(WIDTH, text_width + 1)
        nn.init.normal_(self.kind.weight, std=0.1)

    def forward(self, charts: Charts) -> Embedded:
        names = self.name(charts.vectors) + self.kind(tensor(charts.kinds))
        states, is_diagnosis = self.traits(tensor(TRAITS)), charts.are(Kind.CONDITION)
        visits, histories = names.new_empty(charts.visits.max(initial=-1) + 1, WIDTH), []
        for rows in charts.blocks(PATIENTS_PER_BLOCK[device()]):
            entries = charts.entries_of(rows)
            texts, numbers = charts.texts[entries], charts.visits[entries]
            first = int(numbers[0]) if len(numbers) else 0
            owners = charts.rows[entries][np.diff(numbers, prepend=-1) > 0] - rows.start
            codes = functional.relu(rows_at(names, texts) + rows_at(states, charts.states[entries]))
            means = averaged(codes, 2 * (numbers - first) + is_diagnosis[texts], 2 * len(owners))
            treatments, diagnoses = means[0::2], means[1::2]
            block = functional.relu(self.visit(diagnoses + torch.sigmoid(self.interaction(diagnoses)) * treatments))
            visits[first : first + len(block)] = block
            histories.append(averaged(block, owners, len(rows)))
        patients = self.demographics(tensor(charts.demographics)) + self.history(torch.cat(histories))
        return Embedded(visits, functional.relu(patients))

    def auxiliary_loss(self, charts: Charts, visits: Tensor) -> Tensor:
        """Names stand in for the paper's fixed table of codes: each visit must pick its own from these charts'."""
        held = visits.new_zeros(len(visits), len(charts.vectors))
        held[tensor(charts.visits), tensor(charts.texts)] = 1
        is_diagnosis = tensor(charts.are(Kind.CONDITION))
        diagnosed, treated = held[:, is_diagnosis], held[:, ~is_diagnosis]
        diagnoses = _logits(self.diagnosis_head, visits, charts.vectors[is_diagnosis]).log_softmax(dim=-1)
        treatments = _logits(
            self.treatment_head, visits, functional.pad(charts.vectors[~is_diagnosis], (0, 1), value=1)
        )
        treatment_loss = functional.binary_cross_entropy_with_logits(treatments, treated, reduction="sum")
        diagnosis_loss = -(diagnoses * diagnosed).sum()
        return diagnosis_loss / diagnosed.sum().clamp(min=1) + treatment_loss / treated.sum().clamp(min=1)


def _logits(head: nn.Linear, visits: Tensor, codes: Tensor) -> Tensor:
    """`head(visits) @ codes.T`, multiplied in the order that costs less."""
    return visits @ (codes @ head.weight).T + codes @ head.bias
