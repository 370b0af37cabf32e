"""Tags a sentence. It needs only numpy, because criteria are read in processes that never load torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.tagging.corpora import CHIA
from ml.deepenroll.tagging.features import WORD, features_of
from ml.language.terminology import Mention
from ml.runtime import load_arrays

WIDEST_SPAN = 8
FARTHEST_LINK = 24
MOST_WORDS = 200  # Any after these are left untagged.
LEAST_CHANCE = 0.45
# By how a label begins. Spans of one layer never overlap.
_LAYERS = {
    "Eq-Comparison": "whole",
    "Eq-": "part",
    "Negation": "logic",
    "Exception": "logic",
    "Age": "age",
    CHIA: "chia",
}

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Tag:
    """A span of characters. `detail` is an operator's direction, or what a comparison is to its owner."""

    start: int
    end: int
    label: str
    chance: float
    detail: str = ""


@dataclass(frozen=True)
class Tagged:
    tags: list[Tag]
    _starts: NDArray[np.int64]
    _ends: Floats
    _weights: Mapping[str, Floats]

    def belongs(self, dependent: int, owner: int) -> float:
        """The chance that a comparison, modifier, negation or exception is about a name.

        Each is given by the place of its last character.
        """
        first, second = np.searchsorted(self._starts, (dependent, owner), "right") - 1
        distance = min(max(second - first, -FARTHEST_LINK), FARTHEST_LINK) + FARTHEST_LINK
        hidden = self._ends[first, 0] + self._ends[second, 1] + self._weights["distances"][distance]
        return _sigmoid(_linear(self._weights, "link", np.maximum(hidden, 0))[0])


class Tagger:
    def __init__(self, arrays: Mapping[str, NDArray[Any]], settings: Mapping[str, Any]) -> None:
        self._weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        self._rows = {word: row for row, word in enumerate(settings["words"])}
        self._labels: list[str] = settings["labels"]
        self._details = {
            label: [number for number, finer in enumerate(self._labels) if finer.startswith(f"{label}=")]
            for label in self._labels
            if "=" not in label
        }

        def both_ways(name: str) -> Floats:
            return np.stack([self._weights[f"lstm.{name}_l0{way}"] for way in ("", "_reverse")])

        # A sigmoid is a scaled tanh. With the scale folded into the weights, one call opens all four gates.
        self._halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), len(self._weights["lstm.bias_ih_l0"]) // 4)
        self._input = np.ascontiguousarray(both_ways("weight_ih").transpose(0, 2, 1) * self._halves)
        self._recurrent = np.ascontiguousarray(both_ways("weight_hh").transpose(0, 2, 1) * self._halves)
        self._bias = (both_ways("bias_ih") + both_ways("bias_hh"))[:, None] * self._halves

    def tag(self, sentence: str, mentions: Sequence[Mention]) -> Tagged:
        """`mentions` are the terminology's, in the same sentence."""
        words = list(WORD.finditer(sentence if sentence.strip() else "."))[:MOST_WORDS]
        states = self.states(features_of(words, mentions, self._rows))
        firsts, lasts = spans_of(len(words))
        logits = self.span_logits(states)
        found = []
        for span, number in np.argwhere(logits > math.log(LEAST_CHANCE / (1 - LEAST_CHANCE))).tolist():
            if (finer := self._details.get(label := self._labels[number])) is not None:
                detail = self._labels[finer[logits[span, finer].argmax()]].partition("=")[2] if finer else ""
                start, end = words[firsts[span]].start(), words[lasts[span]].end()
                found.append(Tag(start, end, label, _sigmoid(logits[span, number]), detail))
        ends = _linear(self._weights, "ends", states).reshape(len(words), 2, -1)
        return Tagged(_likeliest(found), np.array([word.start() for word in words]), ends, self._weights)

    def states(self, features: NDArray[np.int64]) -> Floats:
        words = np.hstack(
            [self._weights["vectors"][features[:, 0]], self._weights["clues.weight"][features[:, 1:]].sum(1)]
        )
        edge = np.zeros_like(words[:1])
        around = np.hstack([np.vstack([edge, words[:-1]]), words, np.vstack([words[1:], edge])])
        near = np.maximum(_linear(self._weights, "near", around), 0)
        return np.hstack([self._lstm(np.hstack([near, words])), near])

    def span_logits(self, states: Floats) -> Floats:
        firsts, lasts = spans_of(len(states))
        first, last, within = np.split(_linear(self._weights, "edges", states), 3, axis=1)
        totals, extra = within.cumsum(0), lasts - firsts
        mean = (totals[lasts] - totals[firsts] + within[firsts]) / (extra[:, None] + 1).astype(np.float32)
        hidden = first[firsts] + last[lasts] + mean + self._weights["widths"][extra]
        return _linear(self._weights, "labels", np.maximum(hidden, 0))

    def _lstm(self, inputs: Floats) -> Floats:
        """One direction after the other, so that its weights stay in the processor's cache."""
        width, shift = self._recurrent.shape[1], 1 - self._halves
        states = np.empty((len(inputs), 2, width), np.float32)
        gates = np.empty(4 * width, np.float32)
        enter, keep, news, show = gates.reshape(4, width)
        for way, recurrent in enumerate(self._recurrent):
            given = inputs @ self._input[way] + self._bias[way]
            state = cell = np.zeros(width, np.float32)
            for step in reversed(range(len(inputs))) if way else range(len(inputs)):
                np.tanh(state @ recurrent + given[step], out=gates)
                gates *= self._halves
                gates += shift
                cell = keep * cell + enter * news
                states[step, way] = state = show * np.tanh(cell)
        return states.reshape(len(inputs), -1)


@cache
def tagger() -> Tagger:
    return Tagger(*load_arrays("tagger"))


@lru_cache(maxsize=MOST_WORDS)
def spans_of(length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first and the last word of every span, narrowest first."""
    firsts = [np.arange(length - extra) for extra in range(min(WIDEST_SPAN, length))]
    return np.concatenate(firsts), np.concatenate([first + extra for extra, first in enumerate(firsts)])


def _likeliest(tags: list[Tag]) -> list[Tag]:
    layers: dict[str, list[Tag]] = {}
    for tag in sorted(tags, key=lambda tag: -tag.chance):
        kept = layers.setdefault(_layer_of(tag.label), [])
        if all(tag.end <= other.start or other.end <= tag.start for other in kept):
            kept.append(tag)
    return sorted((tag for kept in layers.values() for tag in kept), key=lambda tag: (tag.start, tag.end))


def _layer_of(label: str) -> str:
    return next((layer for prefix, layer in _LAYERS.items() if label.startswith(prefix)), "names")


def _linear(weights: Mapping[str, Floats], name: str, inputs: Floats) -> Floats:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _sigmoid(logit: float) -> float:
    return math.tanh(logit / 2) / 2 + 0.5
