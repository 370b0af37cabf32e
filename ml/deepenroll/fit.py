"""Is this trial about something that the patient has? The answer orders the list, and decides no criterion."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.trial import Trial
from ml.deepenroll.visits import Charts, Records, batches
from ml.language.negation import context_of
from ml.language.terminology import Term, terminology
from ml.language.words import keys_in
from ml.records import Fact, Kind, Status, Subject
from ml.runtime import device

LIKENESS_OF_A_CASE = 0.55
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
        listed, titled = [_asserted_terms(name) for name in trial.conditions], _asserted_terms(trial.title)
        # In "anemia following surgery", the rest only narrows the first.
        conditions = [terms[0] for terms in listed if terms] or [t for t in titled if t.kind is Kind.CONDITION]
        subjects = frozenset(titled).union(*listed)
        return cls(frozenset(conditions), subjects, subjects.union(_asserted_terms(trial.summary[:2000])))


def topic_texts(trial: Trial) -> list[str]:
    return [trial.title, ", ".join(trial.conditions) or trial.title, trial.summary or trial.title]


class Profiles:
    """What each record of a cohort is about, as two vectors: all that it says, and the illnesses that it suggests."""

    def __init__(self, records: Records, encoder: TextEncoder) -> None:
        self._records, self._encoder = records, encoder
        patients = np.arange(len(records.lengths))
        self._whole = torch.zeros(len(patients), encoder.width, device=device())
        for rows, charts in batches(records, patients):
            weights = _telling(records, charts)
            summed = functional.embedding_bag(charts.texts, records.vectors, per_sample_weights=weights, mode="sum")
            self._whole[rows] = functional.normalize(summed, dim=-1)
        names, presentations = _presentations()
        overlaps = np.array(
            [_overlaps(_stems(records.facts_of(row)), presentations) for row in patients.tolist()], np.float32
        )
        likely = torch.from_numpy(SHARPNESS * overlaps.reshape(len(patients), len(names))).to(device()).softmax(dim=-1)
        self._suggested = functional.normalize(likely @ encoder.encode(names), dim=-1)

    def fit(self, trial: Trial, topic: Topic, rows: NDArray[np.intp]) -> dict[str, NDArray[np.float32]]:
        """Signals for the score, each [len(rows)] and at most 1. None depends on who else is in the cohort."""
        records, terms = self._records, sorted(topic.background, key=lambda term: term.id)
        held = records.having([frozenset({term.id}) for term in terms], rows)
        about = functional.normalize(self._encoder.encode(topic_texts(trial)).sum(dim=0), dim=0)
        similarity, closest = records.vectors @ about, torch.zeros(len(rows), device=device())
        for places, charts in batches(records, rows):
            closest[places] = (similarity[charts.texts] * _telling(records, charts)).amax(dim=1)
        conditions, subjects, background = (_weights(terms, chosen) for chosen in vars(topic).values())
        has_condition = (held * conditions).max(axis=1, initial=0)

        def likeness(cosines: Tensor) -> NDArray[np.float32]:
            """A recorded diagnosis replaces the guess, so that other illnesses do not dilute it."""
            return has_condition * LIKENESS_OF_A_CASE + (1 - has_condition) * cosines.cpu().numpy()

        return {
            "has_condition": has_condition,
            "has_subjects": held @ subjects / max(1, subjects.sum()),
            "has_background": held @ background / max(1, background.sum()),
            "like_record": likeness(self._whole[rows] @ about),
            "like_entry": likeness(closest),
            "like_presentation": likeness(self._suggested[rows] @ about),
        }


def _telling(records: Records, charts: Charts) -> Tensor:
    """[P, E] 1 for the entries that say what someone has. Everybody has their blood pressure measured."""
    return (records.affirmed[charts.entries] & ~charts.of_kind(Kind.MEASUREMENT)).float()


def _weights(terms: Sequence[Term], chosen: frozenset[Term]) -> NDArray[np.float32]:
    """Having "pain", or "an infection", says less than having a named disease."""
    return np.array([(term in chosen) * (0.5 if term.broad or term.symptom else 1) for term in terms], np.float32)


def _asserted_terms(text: str) -> list[Term]:
    return [
        mention.term
        for mention in terminology().mentions(text)
        if mention.term.kind is not Kind.MEASUREMENT and not context_of(text, mention.start, mention.end).negated
    ]


def _stems(facts: Sequence[Fact]) -> set[str]:
    said, denied = set[str](), set[str]()
    for fact in facts:
        if fact.status is Status.ABSENT or fact.subject is Subject.FAMILY:
            denied |= _stems_of(fact.concept.name)
        elif fact.concept.kind in (Kind.NOTE, Kind.CONDITION):
            said |= _stems_of(fact.quote) | _stems_of(fact.concept.name)
    return said - denied


@lru_cache(maxsize=50_000)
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
