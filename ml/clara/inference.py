"""The edit network and the mixer for one word at a time, in numpy.

At this size torch spends more on each call than on its arithmetic, and a GPU more still.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from ml.clara.network import PROTOTYPE_SIZE, STATE_SIZE, WORD_SCALE, WORD_SIZE

State = tuple[np.ndarray, np.ndarray]
KEPT_PROTOTYPES = 10_000


class Inference:
    """`weights` are the checkpoint's tensors by name. The methods mirror `EditNetwork`'s and `Mixer`'s."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = {name.removeprefix("network."): values for name, values in weights.items()}
        self._words = self._weights["words.weight"]
        self._decoder = _Cell(self._weights, "decoder.{}_l0")
        self._encoders = _Cell(self._weights, "encoder.{}_l0"), _Cell(self._weights, "encoder.{}_l0_reverse")
        self.embedding_size = self._weights["embedding.weight"].shape[1]
        self.start: State = (np.zeros(STATE_SIZE, np.float32),) * 2
        self.encode = lru_cache(KEPT_PROTOTYPES)(self._encode)

    def study(self, anchors: Sequence[int], embedding: Sequence[float]) -> np.ndarray:
        """What the study adds to the decoder's gates at every word. An embedding of another size is left out."""
        summary = self._linear("anchors", self._words[list(anchors)].sum(0))
        if len(embedding) == self.embedding_size:
            summary += self._weights["embedding.weight"] @ np.array(embedding, np.float32)
        return self._decoder.other_inputs @ np.tanh(summary)

    def step(self, word: int, study: np.ndarray, state: State) -> State:
        return self._decoder.step(self._decoder.word_gates[word] + study, state)

    def predict(self, state: State, encoded: np.ndarray, alignments: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The chance of generating each word of the vocabulary, and of copying each word of the prototype."""
        keys = encoded + self._weights["aligned.weight"][alignments]
        scores = keys @ self._linear("query", state[0]) / PROTOTYPE_SIZE**0.5
        attention = _softmax(scores + self._weights["alignment_bias"][alignments])
        hidden = self._linear("output", np.concatenate([state[0], attention @ keys]))
        copying = 1 / (1 + np.exp(1 - hidden[0]))
        return (1 - copying) * _softmax(self._words @ hidden[1:] + self._weights["word_bias"]), copying * attention

    def mix(self, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
        scale, extra = self._linear("mixer.layers.2", np.tanh(self._linear("mixer.layers.0", rows))).T
        return np.exp(scale) * chances + np.exp(2 * extra - 5)

    def _encode(self, prototype: tuple[int, ...]) -> np.ndarray:
        forwards, backwards = self._encoders
        return np.hstack([forwards.read(prototype), backwards.read(prototype[::-1])[::-1]])

    def _linear(self, layer: str, values: np.ndarray) -> np.ndarray:
        return values @ self._weights[f"{layer}.weight"].T + self._weights[f"{layer}.bias"]


class _Cell:
    """An LSTM cell, with each word's part in its gates worked out beforehand."""

    def __init__(self, weights: Mapping[str, np.ndarray], name: str) -> None:
        self._size = len(weights[name.format("bias_ih")]) // 4

        def arranged(part: str) -> np.ndarray:
            """A sigmoid is a shifted tanh of half its input, so one call serves all four gates."""
            enter, forget, candidate, leave = np.split(weights[name.format(part)], 4)
            return np.concatenate([enter / 2, forget / 2, leave / 2, candidate])

        word_inputs, self.other_inputs = np.hsplit(arranged("weight_ih"), [WORD_SIZE])
        bias = arranged("bias_ih") + arranged("bias_hh")
        self.word_gates = WORD_SCALE * weights["words.weight"] @ word_inputs.T + bias
        self._recurrent = arranged("weight_hh")

    def step(self, inputs: np.ndarray, state: State) -> State:
        gates = np.tanh(self._recurrent @ state[0] + inputs).reshape(4, self._size)
        enter, forget, leave = gates[:3] * 0.5 + 0.5
        memory = forget * state[1] + enter * gates[3]
        return leave * np.tanh(memory), memory

    def read(self, words: Sequence[int]) -> list[np.ndarray]:
        state: State = (np.zeros(self._size, np.float32),) * 2
        return [(state := self.step(self.word_gates[word], state))[0] for word in words]


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max())
    return powers / powers.sum()
