"""The trained model: the adapted encoder, the network and the score's weights, loaded once."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.charts import Charts
from ml.deepenroll.entailment.embedding import Embedded
from ml.deepenroll.entailment.links import Links, Pairs
from ml.deepenroll.entailment.network import DeepEnroll, Judged, Verdict, chances
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.relevance.illnesses import Illnesses, table_texts
from ml.deepenroll.relevance.profiles import Profiles
from ml.deepenroll.relevance.stems import Rarity
from ml.devices import PerDevice, device, falls_back
from ml.errors import BadInput
from ml.runtime import load_checkpoint, save_checkpoint

CHECKPOINT = "deepenroll"
LAYOUT = 2
CELLS_PER_BLOCK = {"cpu": 16_384, "cuda": 2**21}  # To stay in a CPU's cache, and to keep a GPU busy.

Weights = dict[str, dict[str, float]]  # For each of the score's two models, the weight of each signal.
Result = TypeVar("Result")


@dataclass
class Settings:
    least_likeness: float = 0.0  # A criterion is aligned with texts at least this like it.
    rarity: Rarity = field(default_factory=lambda: {"": 1.0})
    score_weights: dict[str, Weights] = field(default_factory=dict)  # By which signals they use: see `scoring.SOURCES`.


@dataclass(frozen=True)
class Opinion:
    """What the network makes of P patients and the C criteria of T trials. A last axis of 3 is `Verdict`."""

    criteria: NDArray[np.float32]  # [C, P, 3] probabilities.
    trials: NDArray[np.float32]  # [T, P, 3]
    attention: NDArray[np.float32]  # [C, P] the share that found something in the record.
    having: NDArray[np.bool_]  # [C, P] whether the patient has something that the criterion names.


@dataclass(frozen=True)
class Reading:
    """All that the model knows of a cohort before it sees a trial."""

    as_of: date
    charts: Charts
    embedded: Embedded
    profiles: Profiles


class Matcher:
    def __init__(self, encoder: TextEncoder, settings: Settings) -> None:
        self.encoder, self.settings = encoder, settings
        self.network = DeepEnroll(encoder.width).to(device()).eval()
        self._readings: WeakKeyDictionary[Cohort, Reading] = WeakKeyDictionary()
        self._lock = Lock()

    @classmethod
    def load(cls) -> "Matcher":
        tensors, stored = load_checkpoint(CHECKPOINT)
        if stored.get("layout") != LAYOUT:
            raise BadInput(
                f"This site's {CHECKPOINT}.safetensors was trained by another version. Delete it, or train it again."
            )

        def part(prefix: str) -> dict[str, torch.Tensor]:
            return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

        matcher = cls(TextEncoder(stored["encoder"]), Settings(**stored["settings"]))
        matcher.encoder.adopt(part("encoder."))
        matcher.encoder.remember(stored["texts"], tensors["vectors"])
        matcher.network.load_state_dict(part("network."))
        return matcher

    def save(self, folder: Path) -> Path:
        """With the vectors of the table of presentations, which would take seconds to work out at each start."""
        tensors = self.network.state_dict(prefix="network.") | self.encoder.top.state_dict(prefix="encoder.")
        stored = {"layout": LAYOUT, "encoder": self.encoder.name, "texts": table_texts()}
        tensors["vectors"] = self.encoder.encode(table_texts())
        return save_checkpoint(CHECKPOINT, folder, tensors, stored | {"settings": asdict(self.settings)})

    def copy(self) -> "Matcher":
        """One that can be trained further without changing this one. The encoder is shared."""
        copied = Matcher(self.encoder, Settings(**asdict(self.settings)))
        copied.network.load_state_dict(self.network.state_dict())
        return copied

    @cached_property
    def illnesses(self) -> Illnesses:
        return Illnesses(self.encoder, self.settings.rarity)

    @torch.no_grad()
    def read(self, cohort: Cohort, as_of: date) -> Reading:
        """Kept for as long as the cohort is, so that each further trial costs only alignment and comparison."""
        with self._lock:
            if cohort not in self._readings or self._readings[cohort].as_of != as_of:
                self._readings.pop(cohort, None)
                charts = Charts(cohort, as_of, self.encoder)
                profiles = Profiles(charts, cohort.quoted[charts.facts], self.illnesses)
                self._readings[cohort] = Reading(as_of, charts, self.network.embedding(charts), profiles)
            return self._readings[cohort]

    def opinion(self, premises: Premises, reading: Reading) -> Opinion:
        cells, trials = (len(premises), len(reading.charts)), (premises.roles.trial_count, len(reading.charts))
        shapes = (*cells, len(Verdict)), (*trials, len(Verdict)), cells
        by_criterion, by_trial, attention = (np.empty(shape, np.float32) for shape in shapes)
        having = np.empty(cells, bool)
        for pairs, links, judged in self.judge(premises, reading):
            rows = np.s_[:, links.rows.start : links.rows.stop]
            by_criterion[rows], by_trial[rows] = (chances(each).cpu().numpy() for each in judged[:2])
            attention[rows], having[rows] = (1 - judged.on_nothing).cpu().numpy(), pairs.having(links).cpu().numpy()
        return Opinion(by_criterion, by_trial, attention, having)

    @torch.no_grad()
    def judge(self, premises: Premises, reading: Reading) -> Iterator[tuple[Pairs, Links, Judged]]:
        """A block of patients at a time."""
        pairs = Pairs(premises, reading.charts, self.settings.least_likeness)
        prepared = self.network.prepare(pairs)
        for rows in reading.charts.blocks(1 + CELLS_PER_BLOCK[device()] // (1 + len(premises))):
            links = pairs.links(rows)
            yield pairs, links, self.network(prepared, reading.embedded, pairs, links)


trained_matcher = PerDevice(Matcher.load)


def with_matcher(work: Callable[[Matcher], Result], matcher: Matcher | None = None) -> Result:
    """Do `work` with the trained matcher, on the CPU if need be. One that is being trained stays where it is."""
    return work(matcher) if matcher else _with_trained_matcher(work)


@falls_back
def _with_trained_matcher(work: Callable[[Matcher], Result]) -> Result:
    return work(trained_matcher())
