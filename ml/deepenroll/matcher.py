"""The trained network, loaded once and run over a cohort in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.deepenroll.clauses import AllOf, Not, Unless, nodes_in
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.encoder import text_encoder
from ml.deepenroll.fit import Profiles
from ml.deepenroll.judging.verdicts import evidence_of
from ml.deepenroll.network import PATIENT_SLOT, WIDTH, DeepEnroll, Embedded, Judged, Premises, Verdict
from ml.deepenroll.visits import Charts, Records, batches
from ml.language.terminology import terminology
from ml.runtime import device, load_checkpoint, save_checkpoint

CHECKPOINT = "deepenroll"
MOST_ATTENDED = 3
LEAST_WEIGHT = 0.05
NAMES_SHOWN = 4


@dataclass(frozen=True)
class Opinion:
    """What the network alone makes of P patients and C criteria. The last axis is `Verdict`."""

    criteria: NDArray[np.float32]  # [P, C, 3] probabilities.
    trial: NDArray[np.float32]  # [P, 3]
    attention: NDArray[np.float32]  # [P, C]


@dataclass(frozen=True)
class Attended:
    """A visit or a note's sentence that the network looked at, with its share of a criterion's attention."""

    text: str
    day: date | None
    weight: float


@dataclass(frozen=True)
class Reading:
    """All that the network knows of a cohort before it sees a trial."""

    as_of: date
    records: Records
    profiles: Profiles
    texts: Tensor  # [T, encoder width] adapted.
    entries: Tensor  # [entries + 1, WIDTH]; padding points at the last.
    patients: Tensor  # [patients, WIDTH]


class Matcher:
    def __init__(self, encoder_name: str) -> None:
        self.encoder_name, self.encoder = encoder_name, text_encoder(encoder_name)
        self.network = DeepEnroll(self.encoder.width).to(device()).eval()
        self.score_weights = {"relevant": {"": 0.0}, "eligible": {"": 0.0}}
        self._readings: WeakKeyDictionary[Cohort, Reading] = WeakKeyDictionary()
        self._lock = Lock()

    def save(self, folder: Path, figures: dict[str, float]) -> Path:
        settings = {"encoder": self.encoder_name, "score_weights": self.score_weights, "figures": figures}
        return save_checkpoint(CHECKPOINT, folder, self.network.state_dict(), settings)

    def read(self, cohort: Cohort, as_of: date) -> Reading:
        """Kept for as long as the cohort is, so that each further trial costs only alignment and comparison."""
        with self._lock:
            if cohort not in self._readings or self._readings[cohort].as_of != as_of:
                self._readings[cohort] = self._embed(cohort, as_of)
            return self._readings[cohort]

    @torch.no_grad()
    def opinion(self, criteria: Sequence[Criterion], reading: Reading, rows: NDArray[np.intp]) -> Opinion:
        by_criterion = np.zeros((len(rows), len(criteria), len(Verdict)), np.float32)
        by_trial = np.full((len(rows), len(Verdict)), 1 / len(Verdict), np.float32)
        attention = np.zeros((len(rows), len(criteria)), np.float32)
        for places, _, judged in self._judge(criteria, reading, rows) if criteria else ():
            by_criterion[places] = judged.criteria.softmax(dim=-1).cpu().numpy()
            by_trial[places] = judged.trial.softmax(dim=-1).cpu().numpy()
            attention[places] = judged.attention.cpu().numpy()
        return Opinion(by_criterion, by_trial, attention)

    def attended(self, criteria: Sequence[Criterion], reading: Reading, row: int) -> list[tuple[Attended, ...]]:
        """For each criterion, the few parts of one record that drew most attention."""
        if not criteria:
            return []
        ((_, charts, judged),) = self._judge(criteria, reading, np.array([row]))
        entries, visits = (column[charts.present].tolist() for column in (charts.entries, charts.visits))
        return [_attended(reading.records, entries, visits, weights) for weights in judged.alignment[0].exp().tolist()]

    @torch.no_grad()
    def _judge(
        self, criteria: Sequence[Criterion], reading: Reading, rows: NDArray[np.intp]
    ) -> Iterator[tuple[NDArray[np.intp], Charts, Judged]]:
        """Batches, each with the places in `rows` that it answers for."""
        premises = self.premises(criteria, reading.texts, reading.records.cases_of(terms_named(criteria)))
        for places, charts in batches(reading.records, rows):
            embedded = Embedded(reading.entries[charts.entries], reading.patients[rows[places]])
            yield places, charts, self.network(premises, charts, embedded)

    def premises(self, criteria: Sequence[Criterion], texts: Tensor, named: Tensor) -> Premises:
        vectors = self.network.adapter(self.encoder.encode([criterion.text for criterion in criteria]))
        excluding = torch.tensor([prohibits(criterion) for criterion in criteria], device=device()).long()
        counted = torch.tensor([not criterion.ask_at_visit for criterion in criteria], device=device())
        return Premises(vectors, excluding, counted, vectors @ texts.T, named)

    @torch.no_grad()
    def _embed(self, cohort: Cohort, as_of: date) -> Reading:
        records = Records(cohort, as_of, self.encoder)
        texts = self.network.adapter(records.vectors)
        entries = torch.zeros(len(records.facts) + 1, WIDTH, device=device())
        patients = torch.zeros(len(cohort.people), WIDTH, device=device())
        for rows, charts in batches(records, np.arange(len(cohort.people))):
            used, renumbered = charts.with_own_texts()
            embedded, _ = self.network.embedding(renumbered, texts[used])
            entries[charts.entries[charts.present]] = embedded.entries[charts.present]
            patients[rows] = embedded.patients
        return Reading(as_of, records, Profiles(records, self.encoder), texts, entries, patients)


def _attended(records: Records, entries: list[int], visits: list[int], weights: list[float]) -> tuple[Attended, ...]:
    by_visit: dict[int, list[tuple[float, int]]] = {}
    for weight, entry, visit in sorted(zip(weights, entries, visits, strict=False), reverse=True):
        by_visit.setdefault(visit, []).append((weight, entry))
    found = [Attended("Age, sex and the record as a whole", None, weights[PATIENT_SLOT])]
    for weighted in by_visit.values():
        facts = [records.facts[entry] for _, entry in weighted]
        names = "; ".join(evidence_of(fact).text for fact in facts[:NAMES_SHOWN]) + "; …" * (len(facts) > NAMES_SHOWN)
        found.append(Attended(facts[0].quote or names, records.day_of(weighted[0][1]), sum(w for w, _ in weighted)))
    strongest = sorted(found, key=lambda one: -one.weight)[:MOST_ATTENDED]
    return tuple(one for one in strongest if one.weight >= LEAST_WEIGHT)


def prohibits(criterion: Criterion) -> bool:
    """As an exclusion does, and an inclusion such as "no prior chemotherapy"."""
    parts = criterion.tree.parts if isinstance(criterion.tree, AllOf) else (criterion.tree,)
    return criterion.kind == "exclusion" or all(isinstance(part, Not | Unless) for part in parts)


def prohibits_in_part(criterion: Criterion) -> bool:
    """As "healthy and free of mental illness" does. That a record has something it names may be good or bad."""
    return not prohibits(criterion) and any(isinstance(node, Not) for node in nodes_in(criterion.tree))


def terms_named(criteria: Sequence[Criterion]) -> list[frozenset[str]]:
    return [_terms_in(criterion.text) for criterion in criteria]


@lru_cache(maxsize=4096)
def _terms_in(text: str) -> frozenset[str]:
    return frozenset(term.id for found in terminology().mentions(text) for term in (found.term, *found.others))


@cache
def trained_matcher() -> Matcher:
    tensors, settings = load_checkpoint(CHECKPOINT)
    matcher = Matcher(settings["encoder"])
    matcher.network.load_state_dict(tensors)
    matcher.score_weights = settings["score_weights"]
    return matcher
