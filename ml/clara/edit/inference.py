"""The edit network and the mixer for one word at a time: in numpy on a CPU, and in half precision on a GPU.

At this size torch would spend more of a CPU's time on each call than on its arithmetic.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from ml.clara.edit.shapes import PROTOTYPE_SIZE, STATE_SIZE, WORD_SCALE, WORD_SIZE
from ml.devices import PerDevice, device, falls_back, on_gpu

Array = Any  # Numpy's or torch's, by where it was made. Callers only hand it back.
State = tuple[Array, Array]
KEPT_PROTOTYPES = 10_000


class Inference:
    """`weights` are the checkpoint's tensors by name. The methods mirror `EditNetwork`'s and `Mixer`'s."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights = {name.removeprefix("network."): values for name, values in weights.items()}
        self._layers = PerDevice(lambda: _Layers(weights))
        self.embedding_size = weights["embedding.weight"].shape[1]
        self.start: State = (np.zeros(STATE_SIZE, np.float32),) * 2
        self.encode = lru_cache(KEPT_PROTOTYPES)(self._encode)

    @falls_back
    def study(self, anchors: Sequence[int], embedding: Sequence[float]) -> Array:
        """What the study adds to the decoder's gates at every word. An embedding of another size is left out."""
        summary = _linear(self._weights, "anchors", self._weights["words.weight"][list(anchors)].sum(0))
        if len(embedding) == self.embedding_size:
            summary += self._weights["embedding.weight"] @ np.array(embedding, np.float32)
        return self._layers().decoder.other_inputs @ _placed(np.tanh(summary))

    @falls_back
    def step(self, word: int, study: Array, state: State) -> State:
        decoder = self._layers().decoder
        return decoder.step(decoder.word_gates[word] + _placed(study), (_placed(state[0]), _placed(state[1])))

    @falls_back
    def predict(self, state: State, encoded: Array, alignments: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The chance of generating each word of the vocabulary, and of copying each word of the prototype."""
        layers, output, places = self._layers(), _placed(state[0]), np.array(alignments)
        weights, xp = layers.weights, layers.xp
        keys = _placed(encoded) + weights["aligned.weight"][places]
        scores = keys @ _linear(weights, "query", output) / PROTOTYPE_SIZE**0.5
        attention = _softmax(scores + weights["alignment_bias"][places], xp)
        hidden = _linear(weights, "output", xp.concatenate([output, attention @ keys]))
        # A rare word's chance is too small for half precision, so the CPU takes over at the logits.
        found = _fetched(xp.concatenate([hidden[:1], attention, weights["words.weight"] @ hidden[1:]]))
        copying, logits = 1 / (1 + np.exp(1 - found[0])), found[1 + len(places) :] + self._weights["word_bias"]
        return (1 - copying) * _softmax(logits, np), copying * found[1 : 1 + len(places)]

    def mix(self, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
        hidden = np.tanh(_linear(self._weights, "mixer.layers.0", rows))
        scale, extra = _linear(self._weights, "mixer.layers.2", hidden).T
        return np.exp(scale) * chances + np.exp(2 * extra - 5)

    @falls_back
    def _encode(self, prototype: tuple[int, ...]) -> Array:
        layers = self._layers()
        forwards, backwards = layers.forwards.read(prototype), layers.backwards.read(prototype[::-1])[::-1]
        return layers.xp.hstack([layers.xp.stack(forwards), layers.xp.stack(backwards)])


class _Layers:
    """The weights on one device, and `xp`, the library that computes there."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.xp: Any = import_module("torch") if on_gpu() else np
        self.weights = {name: _placed(values) for name, values in weights.items() if "_l0" not in name}
        names = "decoder.{}_l0", "encoder.{}_l0", "encoder.{}_l0_reverse"
        self.decoder, self.forwards, self.backwards = (_Cell(weights, name, self.xp) for name in names)


class _Cell:
    """An LSTM cell, with each word's part in its gates worked out beforehand."""

    def __init__(self, weights: Mapping[str, np.ndarray], name: str, xp: Any) -> None:
        self._size, self._tanh = len(weights[name.format("bias_ih")]) // 4, xp.tanh

        def arranged(part: str) -> np.ndarray:
            """A sigmoid is a shifted tanh of half its input, so one call serves all four gates."""
            enter, forget, candidate, leave = np.split(weights[name.format(part)], 4)
            return np.concatenate([enter / 2, forget / 2, leave / 2, candidate])

        word_inputs, other_inputs = np.hsplit(arranged("weight_ih"), [WORD_SIZE])
        bias = arranged("bias_ih") + arranged("bias_hh")
        self.word_gates = _placed(WORD_SCALE * weights["words.weight"] @ word_inputs.T + bias)
        self.other_inputs, self._recurrent = _placed(other_inputs), _placed(arranged("weight_hh"))
        self._start: State = (_placed(np.zeros(self._size, np.float32)),) * 2

    def step(self, inputs: Array, state: State) -> State:
        gates = self._tanh(self._recurrent @ state[0] + inputs).reshape(4, self._size)
        enter, forget, leave = gates[:3] * 0.5 + 0.5
        memory = forget * state[1] + enter * gates[3]
        return leave * self._tanh(memory), memory

    def read(self, words: Sequence[int]) -> list[Array]:
        state = self._start
        return [(state := self.step(self.word_gates[word], state))[0] for word in words]


def _placed(values: Array) -> Array:
    """A session's state may have been made on the other device, before the GPU's memory ran out."""
    if not on_gpu():
        return _fetched(values)
    import torch

    return torch.as_tensor(values, dtype=torch.float16, device=device())


def _fetched(values: Array) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.cpu().float().numpy()


def _linear(weights: Mapping[str, Array], layer: str, values: Array) -> Array:
    return values @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]


def _softmax(scores: Array, xp: Any) -> Array:
    powers = xp.exp(scores - scores.max())
    return powers / powers.sum()
