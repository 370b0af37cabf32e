"""Simulated rhythms and events, each [19 electrodes, samples] in microvolts, after their textbook descriptions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.eeg.montages import ELECTRODES
from ml.eeg.positions import DISTANCES

FOCI = ("F7", "F8", "T3", "T4", "T5", "T6", "F3", "F4", "C3", "C4")


def field(electrode: str, reach: float) -> NDArray:
    """[19, 1]: how strongly each electrode sees a source beneath this one."""
    return np.exp(-((DISTANCES[ELECTRODES.index(electrode)] / reach) ** 2))[:, None]


@dataclass(frozen=True)
class Waveforms:
    random: np.random.Generator
    seconds: int
    rate_hz: int

    @property
    def times(self) -> NDArray:
        return np.arange(self.seconds * self.rate_hz) / self.rate_hz

    def background(self) -> NDArray:
        """Power falling with frequency, a little frontal beta, and amplifier noise."""
        falling = self._diffuse(lambda hz: hz / (0.5 + hz) ** 1.9 * (hz < 45))
        beta = self._diffuse(_around(20, 4)) * (0.6 + field("Fz", 0.9))
        return 8 * falling + 1.5 * beta + self.random.normal(0, 0.5, falling.shape)

    def posterior_rhythm(self, hz: float) -> NDArray:
        shared, left, right = self._noise(_around(hz, 0.45), 3)
        sides = field("O1", 0.75) * (shared + left / 2) + field("O2", 0.75) * (shared + right / 2)
        return self.random.uniform(9, 14) * sides + 2.5 * self._diffuse(_around(hz, 0.6))

    def blinks(self) -> NDArray:
        shape = self._repeated(lambda t: np.exp(-(((t - 0.3) / 0.11) ** 2)), 1, every_seconds=14)
        return 90 * (field("Fp1", 0.5) + field("Fp2", 0.5)) * shape

    def heartbeat(self) -> NDArray:
        """[samples]: P, Q, R, S and T waves."""
        since_beat = (self.times + 0.03 * np.sin(1.6 * self.times)) % self.random.uniform(0.75, 1)
        waves = ((90, 0.1, 0.035), (-80, 0.23, 0.01), (850, 0.26, 0.014), (-180, 0.29, 0.012), (190, 0.52, 0.06))
        return np.sum([height * np.exp(-(((since_beat - at) / width) ** 2)) for height, at, width in waves], axis=0)

    def generalized_slowing(self) -> NDArray:
        theta, delta = self._diffuse(_around(self.random.uniform(4.5, 6.5), 1.2)), self._diffuse(_around(2, 0.9))
        return self.random.uniform(7, 14) * theta + self.random.uniform(6, 16) * delta

    def focal_slowing(self) -> NDArray:
        delta = self._noise(_around(self.random.uniform(1.5, 3.5), 0.9))
        return self.random.uniform(18, 35) * self._focus() * delta

    def discharges(self) -> NDArray:
        """Surface-negative spikes, each with its slow wave."""

        def spike_and_wave(t: NDArray) -> NDArray:
            spike = np.exp(-(((t - 0.1) / 0.018) ** 2)) - 0.35 * np.exp(-(((t - 0.15) / 0.03) ** 2))
            return -spike - 0.5 * np.exp(-(((t - 0.33) / 0.1) ** 2))

        return self.random.uniform(90, 180) * self._focus() * self._repeated(spike_and_wave, 0.8, every_seconds=5)

    def seizure(self) -> NDArray:
        """A sharp rhythm that grows, slows and spreads from one focus."""
        length = min(self.random.uniform(25, 45), self.seconds * 0.7)
        progress = np.clip((self.times - self.random.uniform(0.3, 0.9) * (self.seconds - length)) / length, 0, 1)
        hz = self.random.uniform(6, 8) * (1 - 0.6 * progress) + 0.15 * self._noise(_around(0, 1))[0]
        phase = 2 * np.pi * np.cumsum(hz) / self.rate_hz - 1.5 * self.random.random((len(ELECTRODES), 1))
        envelope = np.minimum(4 * progress, 1) * np.minimum(25 * (1 - progress), 1)
        sharp = -np.cos(phase) - 0.4 * np.cos(2 * phase) - 0.2 * np.cos(3 * phase)
        focus = str(self.random.choice(FOCI))
        spread = field(focus, 0.7) * (1 - progress) + field(focus, 1.4) * progress
        return self.random.uniform(80, 130) * spread * envelope * sharp

    def sleep_background(self) -> NDArray:
        return 11 * self._diffuse(_around(1, 1.2)) * (0.6 + field("Fz", 1)) + 4 * self._diffuse(_around(4, 2))

    def drowsiness(self) -> NDArray:
        """Low central theta, and eyes that rove slowly from side to side."""
        theta = self.random.uniform(4, 7) * self._diffuse(_around(5.5, 1.3)) * (0.5 + field("Cz", 0.9))
        return theta + 22 * (field("F7", 0.45) - field("F8", 0.45)) * self._noise(_around(0.35, 0.15))

    def spindles(self) -> NDArray:
        hz = self.random.uniform(12.3, 14)
        shape = self._repeated(lambda t: np.sin(np.pi * t / 1.5) ** 2 * np.sin(2 * np.pi * hz * t), 1.5, 9)
        return self.random.uniform(28, 42) * field("Cz", 0.75) * shape

    def vertex_waves(self) -> NDArray:
        def sharp_wave(t: NDArray) -> NDArray:
            return 0.4 * np.exp(-(((t - 0.36) / 0.09) ** 2)) - np.exp(-(((t - 0.2) / 0.055) ** 2))

        return self.random.uniform(70, 120) * field("Cz", 0.6) * self._repeated(sharp_wave, 0.7, every_seconds=13)

    def _focus(self) -> NDArray:
        return field(str(self.random.choice(FOCI)), 0.6)

    def _noise(self, amplitude_at: Callable[[NDArray], NDArray], count: int = 1) -> NDArray:
        """[count, samples] of unit power, with this spectrum."""
        samples = self.seconds * self.rate_hz
        amplitudes = amplitude_at(np.fft.rfftfreq(samples, 1 / self.rate_hz))
        coefficients = self.random.standard_normal((count, 2 * len(amplitudes))).view(complex)
        noise = np.fft.irfft(amplitudes * coefficients, samples)
        return noise / noise.std(axis=1, keepdims=True)

    def _diffuse(self, amplitude_at: Callable[[NDArray], NDArray]) -> NDArray:
        """A source under every electrode, blurred by the skull."""
        blur = np.exp(-DISTANCES / 0.4)
        return blur / np.linalg.norm(blur, axis=1, keepdims=True) @ self._noise(amplitude_at, len(ELECTRODES))

    def _repeated(self, shape: Callable[[NDArray], NDArray], seconds: float, every_seconds: float) -> NDArray:
        once = shape(np.arange(round(seconds * self.rate_hz)) / self.rate_hz)
        train = np.zeros(self.seconds * self.rate_hz + len(once))
        at = self.random.uniform(0.1, 0.6) * every_seconds
        while at < self.seconds:
            train[round(at * self.rate_hz) :][: len(once)] += self.random.uniform(0.7, 1.2) * once
            at += self.random.uniform(0.4, 1.6) * every_seconds
        return train[: -len(once)]


def _around(centre_hz: float, width_hz: float) -> Callable[[NDArray], NDArray]:
    return lambda hz: np.exp(-(((hz - centre_hz) / width_hz) ** 2) / 2) * (hz > 0.2)


EVENTS: dict[str, Callable[[Waveforms], NDArray]] = {
    "Generalized Slowing": Waveforms.generalized_slowing,
    "Focal Slowing": Waveforms.focal_slowing,
    "Epileptiform Discharges": Waveforms.discharges,
    "Seizure": Waveforms.seizure,
    "Sleep": Waveforms.sleep_background,
    "Drowsiness": Waveforms.drowsiness,
    "Spindles": Waveforms.spindles,
    "Vertex Waves": Waveforms.vertex_waves,
}
