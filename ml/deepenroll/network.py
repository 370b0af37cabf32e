"""The DeepEnroll network. Equation numbers are those of Zhang, Xiao, Glass and Sun (2020).

Shapes: P patients, E entries of a record (padded), C criteria, T distinct texts in the records.
"""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.deepenroll.visits import DEMOGRAPHICS, TRAITS, Charts
from ml.records import Kind

WIDTH = 64
ADAPTER_WIDTH = 128
PATIENT_SLOT, NOTHING_SLOT = -2, -1  # They follow the entries in the attention weights.
_CUES = 4
_NEVER = -1e4


class Verdict(IntEnum):
    """What the record says about enrolling the patient, for inclusions and exclusions alike."""

    CONTRADICTION = 0
    NEUTRAL = 1
    ENTAILMENT = 2


class Premises(NamedTuple):
    """A trial's criteria."""

    vectors: Tensor  # [C, encoder width] adapted.
    excluding: Tensor  # [C] 1 where the criterion forbids what it names.
    counted: Tensor  # [C] false for those to ask at the visit, which take no part in the verdict on the trial.
    similarity: Tensor  # [C, T] cosine with each text.
    named: Tensor  # [C, T] 1 where a code is a case of a term that the criterion mentions.


class Embedded(NamedTuple):
    """Records, which do not depend on the trial and so can be cached."""

    entries: Tensor  # [P, E, WIDTH] each entry within its visit.
    patients: Tensor  # [P, WIDTH]


class Judged(NamedTuple):
    criteria: Tensor  # [P, C, 3] logits of `Verdict`.
    trial: Tensor  # [P, 3]
    alignment: Tensor  # [P, C, E + 2] log weights over the entries, the patient and "nothing relevant".

    @property
    def attention(self) -> Tensor:
        """[P, C] how much of a criterion's attention found something in the record."""
        return 1 - self.alignment[..., NOTHING_SLOT].exp()


class Adapter(nn.Module):
    """Moves the frozen encoder's vectors towards the language of trials. It starts as the identity."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(text_width, ADAPTER_WIDTH), nn.Linear(ADAPTER_WIDTH, text_width, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors + self.up(functional.gelu(self.down(vectors))), dim=-1)


class PatientEmbedding(nn.Module):
    """Codes into visits into a patient (equations 3 to 5), with the auxiliary task (6 and 7)."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.name, self.traits = nn.Linear(text_width, WIDTH), nn.Linear(TRAITS, WIDTH)
        self.interaction, self.visit = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.demographics, self.history = nn.Linear(DEMOGRAPHICS, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.diagnosis_head, self.treatment_head = nn.Linear(WIDTH, text_width), nn.Linear(WIDTH, text_width + 1)

    def forward(self, charts: Charts, texts: Tensor) -> tuple[Embedded, Tensor]:
        """The embedded records, and the visits' own vectors as [P, E, WIDTH] by visit number."""
        codes = functional.relu(self.name(texts)[charts.texts] + self.traits(charts.traits))
        is_diagnosis = charts.of_kind(Kind.CONDITION)
        diagnoses = _mean_by_visit(codes, charts, is_diagnosis)
        treatments = _mean_by_visit(codes, charts, charts.present & ~is_diagnosis)
        visits = functional.relu(self.visit(diagnoses + torch.sigmoid(self.interaction(diagnoses)) * treatments))
        history = _mean(visits, _visits_holding(charts, charts.present))
        patients = functional.relu(self.demographics(charts.demographics) + self.history(history))
        return Embedded(codes + visits.gather(1, _spread(charts.visits)), patients), visits

    def auxiliary_loss(self, charts: Charts, texts: Tensor, visits: Tensor) -> Tensor:
        """Names stand in for the paper's fixed table of codes: each visit must pick its own from the batch's."""
        held = torch.zeros(*charts.visits.shape, len(texts), device=texts.device)
        patient, entry = charts.present.nonzero(as_tuple=True)
        is_diagnosis = charts.of_kind(Kind.CONDITION)[patient, entry]
        held[patient, charts.visits[patient, entry], charts.texts[patient, entry]] = torch.where(is_diagnosis, 1.0, -1)
        real = _visits_holding(charts, charts.present)
        visits, diagnosed, treated = visits[real], (held[real] > 0).float(), (held[real] < 0).float()
        diagnosis_logits = functional.log_softmax(self.diagnosis_head(visits) @ texts.T, dim=-1)
        treatment_logits = self.treatment_head(visits) @ functional.pad(texts, (0, 1), value=1).T
        diagnosis_loss = -(diagnosis_logits * diagnosed).sum() / diagnosed.sum().clamp(min=1)
        treatment_loss = functional.binary_cross_entropy_with_logits(treatment_logits, treated, reduction="sum")
        return diagnosis_loss + treatment_loss / treated.sum().clamp(min=1)


class DeepEnroll(nn.Module):
    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.adapter = Adapter(text_width)
        self.embedding = PatientEmbedding(text_width)
        self.criterion, self.kind = nn.Linear(text_width, WIDTH), nn.Embedding(2, WIDTH)
        self.nothing = nn.Parameter(torch.zeros(WIDTH))
        self.align = nn.Linear(WIDTH, WIDTH)
        # Weights of similarity and of naming, and the logits of the two slots; in tens, so that they learn quickly.
        self.cue_weights, self.slot_logits = (
            nn.Parameter(torch.tensor([1.5, 0.4])),
            nn.Parameter(torch.tensor([0.4, 1])),
        )
        self.compare = nn.Linear(2 * WIDTH, WIDTH)
        self.criterion_head = nn.Sequential(
            nn.Linear(WIDTH + TRAITS + _CUES + 1, WIDTH), nn.ReLU(), nn.Linear(WIDTH, len(Verdict))
        )
        self.trial_head = nn.Linear(4 * WIDTH + len(Verdict), len(Verdict))
        self.dropout = nn.Dropout(0.1)

    def forward(self, premises: Premises, charts: Charts, embedded: Embedded) -> Judged:
        """Align, compare and aggregate (equations 8 to 15). There must be at least one criterion."""
        count = len(charts.present)
        criteria = self.dropout(functional.relu(self.criterion(premises.vectors) + self.kind(premises.excluding)))
        slots = torch.stack((embedded.patients, self.nothing.expand(count, -1)), dim=1)
        record = torch.cat((embedded.entries, slots), dim=1)
        present = functional.pad(charts.present, (0, 2), value=True)

        cues = torch.stack((premises.similarity, premises.named), dim=-1)[:, charts.texts].transpose(0, 1)
        logits = functional.relu(self.align(criteria)) @ functional.relu(self.align(record)).mT / WIDTH**0.5
        logits = logits + 10 * torch.cat(
            (cues @ self.cue_weights, self.slot_logits.expand(count, len(criteria), 2)), -1
        )
        logits = logits.masked_fill(~present[:, None], _NEVER)
        alignment = logits.log_softmax(dim=2)
        weights = alignment.exp()
        beta = weights @ record
        alpha = logits.masked_fill(~premises.counted[:, None], _NEVER).softmax(dim=1).mT @ criteria

        by_criterion = functional.relu(self.compare(torch.cat((criteria.expand(count, -1, -1), beta), dim=-1)))
        by_entry = functional.relu(self.compare(torch.cat((record, alpha), dim=-1)))
        on_entries = weights[..., :PATIENT_SLOT]
        found = (
            on_entries @ charts.traits,
            (on_entries[..., None] * cues).sum(dim=2),
            weights[..., PATIENT_SLOT:],
            premises.excluding.expand(count, -1)[..., None],
        )
        verdicts = self.criterion_head(torch.cat((self.dropout(by_criterion), *found), dim=-1))

        # Means stand in for the sums of equation 13, so that a long record does not saturate the output.
        counted = premises.counted.expand(count, -1)
        first, second = _mean(by_criterion, counted), _mean(by_entry, present)
        # One contradiction decides a trial, which a mean would hide.
        strongest = (verdicts.softmax(dim=-1) * counted[..., None]).amax(dim=1)
        merged = (first, second, first * second, first - second, 10 * strongest)
        return Judged(verdicts, self.trial_head(torch.cat(merged, dim=-1)), alignment)


def _spread(visits: Tensor) -> Tensor:
    return visits[..., None].expand(-1, -1, WIDTH)


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen[..., None]).sum(dim=1) / chosen.sum(dim=1, keepdim=True).clamp(min=1)


def _count_by_visit(charts: Charts, chosen: Tensor) -> Tensor:
    return torch.zeros_like(charts.visits).scatter_add(1, charts.visits, chosen.long())


def _visits_holding(charts: Charts, chosen: Tensor) -> Tensor:
    return _count_by_visit(charts, chosen) > 0


def _mean_by_visit(codes: Tensor, charts: Charts, chosen: Tensor) -> Tensor:
    sums = torch.zeros_like(codes).scatter_add(1, _spread(charts.visits), codes * chosen[..., None])
    return sums / _count_by_visit(charts, chosen).clamp(min=1)[..., None]
