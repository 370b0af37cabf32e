"""Trains the EEG encoder to tell which simulated events were added to a healthy background.

No open set pairs recordings with findings, and across sets a network would learn the equipment.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.signal import resample
from torch import Tensor, nn
from tqdm import trange

from ml.auroc import auroc
from ml.datasets import unpacked_eegs
from ml.devices import device
from ml.eeg.edf import read_edf
from ml.eeg.epochs import EPOCH_SECONDS, RATE_HZ, epochs
from ml.eeg.network import with_head
from ml.eeg.waveforms import EVENTS, Waveforms
from ml.eeg.whole_head import nearest_average
from ml.errors import BadInput
from ml.runtime import save_checkpoint

STEPS, BATCH = 800, 16
EXAMPLES_OF_EACH_EVENT = 60
HOLD_OUT_ONE_PERSON_IN = 6
EVENT_CHANCE = 0.2
SAMPLES = EPOCH_SECONDS * RATE_HZ
# These replace the waking rhythm instead of adding to it.
FADES_BACKGROUND = np.array([name in ("Generalized Slowing", "Sleep", "Drowsiness") for name in EVENTS])
SLOWING = list(EVENTS).index("Generalized Slowing")


class Mixer:
    """Draws epochs: a background, at some gain, with each kind of event added by chance."""

    def __init__(self, backgrounds: list[NDArray], waves: Waveforms, examples: int) -> None:
        self.random, self.backgrounds = waves.random, backgrounds
        self.slowed = [resample(epoch, self.random.integers(75, 100) * 100, axis=1) for epoch in backgrounds]
        self.events = [[_against_average(event(waves)) for _ in range(examples)] for event in EVENTS.values()]

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        labels = self.random.random((size, len(EVENTS))) < EVENT_CHANCE
        mixed = np.stack([self._epoch(present) for present in labels], dtype=np.float32)
        return torch.from_numpy(mixed).to(device()), torch.tensor(labels, dtype=torch.float32, device=device())

    def _epoch(self, present: NDArray) -> NDArray:
        # Mild slowing adds no waves: the person's own rhythms run slower.
        mild = present[SLOWING] and self.random.random() < 0.5
        added = present & ~(mild & (np.arange(len(present)) == SLOWING))
        fade = self.random.uniform(0.4, 0.9) if (added & FADES_BACKGROUND).any() else 1
        epoch = self._drawn(self.slowed if mild else self.backgrounds, 0.5, 2) * fade
        for kind in np.flatnonzero(added):
            epoch += self._drawn(self.events[kind], 0.6, 1.4)
        return epoch

    def _drawn(self, pool: list[NDArray], least_gain: float, most_gain: float) -> NDArray:
        shifted = np.roll(pool[self.random.integers(len(pool))][:, :SAMPLES], self.random.integers(SAMPLES), axis=1)
        return shifted * self.random.uniform(least_gain, most_gain)


def train(data: Path, output: Path, steps: int = STEPS, examples: int = EXAMPLES_OF_EACH_EVENT) -> None:
    """Writes the checkpoint, whose settings hold its AUROCs on held-out people with fresh events."""
    torch.manual_seed(0)
    waves = Waveforms(np.random.default_rng(0), EPOCH_SECONDS, RATE_HZ)
    people = _healthy_people(data)
    held_out = [epoch for person in people[::HOLD_OUT_ONE_PERSON_IN] for epoch in person]
    real = [epoch for number, person in enumerate(people) if number % HOLD_OUT_ONE_PERSON_IN for epoch in person]
    if not real or not held_out:
        raise BadInput("Training needs a minute or more from each of several people in eeg/eegmat.tar.xz.")
    # The real recordings were cleaned of blinks, which the encoder must still learn to ignore.
    simulated = [
        _against_average(waves.background() + waves.blinks() + waves.posterior_rhythm(waves.random.uniform(8.5, 12)))
        for _ in range(len(real) // 3)
    ]
    mixer = Mixer(real + simulated, waves, examples)

    model = with_head(len(EVENTS))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.012, total_steps=steps)
    for _ in trange(steps, desc="Training the EEG encoder"):
        mixed, labels = mixer.batch(BATCH)
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(mixed), labels).backward()
        optimiser.step()
        schedule.step()

    figures = _aurocs(model.eval(), Mixer(held_out, waves, examples), batches=examples // 2)
    save_checkpoint("eeg", output, model.state_dict(), {"anchors": list(EVENTS), "held_out_auroc": figures})


@torch.inference_mode()
def _aurocs(model: nn.Module, mixer: Mixer, batches: int) -> dict[str, float]:
    results = [(labels, model(mixed)) for mixed, labels in (mixer.batch(BATCH) for _ in range(batches))]
    labels, scores = (torch.cat(column).cpu().numpy() for column in zip(*results, strict=True))
    return {name: round(auroc(labels[:, kind], scores[:, kind]), 3) for kind, name in enumerate(EVENTS)}


def _healthy_people(data: Path) -> list[list[NDArray]]:
    """Each recording's whole epochs."""
    with unpacked_eegs(data, "eegmat") as folder:
        return [
            [epoch for _, epoch in epochs(recording, nearest_average(recording)) if epoch.shape[1] == SAMPLES]
            for recording in map(read_edf, sorted(folder.rglob("*.edf")))
        ]


def _against_average(microvolts: NDArray) -> NDArray:
    return (microvolts - microvolts.mean(axis=0)).astype(np.float32)
