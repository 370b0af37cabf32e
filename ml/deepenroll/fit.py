"""Is this trial about something that the patient has? The answer orders the list, and decides no criterion."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.trial import Trial
from ml.deepenroll.visits import Records, batches
from ml.language.negation import context_of
from ml.language.terminology import Term, terminology
from ml.language.words import keys_in
from ml.records import Fact, Kind, Status, Subject
from ml.runtime import device

SIGNALS = ("has_condition", "has_subjects", "has_background", "like_record", "like_entry", "like_presentation")
STEM_LETTERS = 6
SHARPNESS = 2.5  # How strongly the best-matching presentations are preferred to the rest.


@dataclass(frozen=True)
class Topic:
    """The terms that a trial names as its condition, in its title too, and in its summary too."""

    conditions: frozenset[Term]
    subjects: frozenset[Term]
    background: frozenset[Term]

    @classmethod
    def of(cls, trial: Trial) -> "Topic":
        listed, titled = _asserted_terms(trial.conditions), _asserted_terms([trial.title])
        background = _asserted_terms([trial.summary[:2000]])
        illnesses = frozenset(term for term in titled if term.kind is Kind.CONDITION)
        return cls(listed or illnesses, listed | titled, listed | titled | background)


def topic_texts(trial: Trial) -> list[str]:
    return [trial.title, ", ".join(trial.conditions) or trial.title, trial.summary or trial.title]


class Profiles:
    """What each record of a cohort is about, as two vectors: all that it says, and the illnesses that it suggests."""

    def __init__(self, records: Records, encoder: TextEncoder) -> None:
        self._records, self._encoder = records, encoder
        patients = np.arange(len(records.lengths))
        self._whole = torch.zeros(len(patients), encoder.width, device=device())
        for rows, charts in batches(records, patients):
            weights = (records.affirmed[charts.entries] & ~charts.of_kind(Kind.MEASUREMENT)).float()
            summed = functional.embedding_bag(charts.texts, records.vectors, per_sample_weights=weights, mode="sum")
            self._whole[rows] = functional.normalize(summed, dim=-1)
        names, presentations = _presentations()
        overlaps = np.array([_overlaps(_stems(records.facts_of(row)), presentations) for row in patients], np.float32)
        likely = torch.from_numpy(SHARPNESS * overlaps.reshape(len(patients), len(names))).to(device()).softmax(dim=-1)
        self._suggested = functional.normalize(likely @ encoder.encode(names), dim=-1)

    def fit(self, trial: Trial, topic: Topic, rows: NDArray[np.intp]) -> dict[str, NDArray[np.float32]]:
        """Each of `SIGNALS` as [len(rows)], at most 1. None depends on who else is in the cohort."""
        records, terms = self._records, sorted(topic.background, key=lambda term: term.id)
        about = functional.normalize(self._encoder.encode(topic_texts(trial)).sum(dim=0), dim=0)
        named, similarity = records.cases_of([frozenset({term.id}) for term in terms]), records.vectors @ about
        signals = torch.zeros(len(rows), len(SIGNALS), device=device())
        conditions, subjects, background = (_weights(terms, chosen) for chosen in vars(topic).values())
        for places, charts in batches(records, rows):
            affirmed = records.affirmed[charts.entries]
            held = (named[:, charts.texts] * affirmed).amax(dim=2).T
            columns = (
                functional.pad(held * conditions, (0, 1)).amax(dim=1),
                held @ subjects / subjects.sum().clamp(min=1),
                held @ background / background.sum().clamp(min=1),
                self._whole[rows[places]] @ about,
                (similarity[charts.texts] * (affirmed & ~charts.of_kind(Kind.MEASUREMENT))).amax(dim=1),
                self._suggested[rows[places]] @ about,
            )
            signals[places] = torch.stack(columns, dim=1)
        return dict(zip(SIGNALS, signals.T.cpu().numpy(), strict=True))


def _weights(terms: Sequence[Term], chosen: frozenset[Term]) -> Tensor:
    """Having "pain", or "an infection", says less than having a named disease."""
    weights = [(term in chosen) * (0.5 if term.broad or term.symptom else 1.0) for term in terms]
    return torch.tensor(weights, dtype=torch.float32, device=device())


def _asserted_terms(texts: Iterable[str]) -> frozenset[Term]:
    return frozenset(
        mention.term
        for text in texts
        for mention in terminology().mentions(text)
        if mention.term.kind is not Kind.MEASUREMENT and not context_of(text, mention.start, mention.end).negated
    )


def _stems(facts: Sequence[Fact]) -> set[str]:
    said, denied = set[str](), set[str]()
    for fact in facts:
        if fact.status is Status.ABSENT or fact.subject is Subject.FAMILY:
            denied |= _stems_of(fact.concept.name)
        elif fact.concept.kind in (Kind.NOTE, Kind.CONDITION):
            said |= _stems_of(fact.quote) | _stems_of(fact.concept.name)
    return said - denied


def _stems_of(text: str) -> frozenset[str]:
    return frozenset(key[:STEM_LETTERS] for key in keys_in(text) if len(key) > 2)


def _overlaps(stems: set[str], presentations: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    return sum((presentations[stem] for stem in sorted(stems & presentations.keys())), presentations[""])


@cache
def _presentations() -> tuple[list[str], dict[str, NDArray[np.float32]]]:
    """The conditions' names, and each stem's weight for each of them. A rare word weighs more."""
    text = (Path(__file__).parent / "data" / "presentations.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    stems = [_stems_of(line) for line in lines]
    counts = Counter(stem for line in stems for stem in line)
    weights = {stem: np.zeros(len(lines), np.float32) for stem in ("", *counts)}
    for number, line in enumerate(stems):
        rarity = {stem: math.log(len(lines) / counts[stem]) for stem in line}
        for stem, value in rarity.items():
            weights[stem][number] = value / math.sqrt(sum(rarity.values()))
    return [line.partition(":")[0] for line in lines], weights
