"""Weigh the network's next word against counts over the clinic's own sentences."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ml.clara.candidates import Prototype
from ml.clara.words import WHOLE_PREFIX

TALLIES = 12
FEATURES = 3 * TALLIES + 3


class Tallies(NamedTuple):
    """For each word that some sentence goes on with, a row of `TALLIES` weighted counts."""

    words: list[str]
    counts: np.ndarray


def tally(
    continuations: Iterable[tuple[Prototype, str, int]],
    in_draft: Iterable[tuple[str, int, bool]],
    wanted: Collection[str],
) -> Tallies:
    """`in_draft` has the words that followed these ones earlier in the draft, and `wanted` the free anchor words."""
    rows: dict[str, list[float]] = {word: [0.0] * (TALLIES - 1) + [1.0] for word in wanted}
    for prototype, word, match in continuations:
        row = rows.get(word) or rows.setdefault(word, [0.0] * TALLIES)
        damped = prototype.frequency**0.5
        if match == WHOLE_PREFIX:
            row[0] += prototype.frequency
            row[1] += prototype.kinship
            row[2] += prototype.follows
            row[3] += prototype.relevance * damped
        row[4] += damped
        if match >= 2:
            row[5] += damped
            row[6] += prototype.kinship
            row[7] += damped * (match >= 3)
    for word, match, in_this_section in in_draft:
        row = rows.setdefault(word, [0.0] * TALLIES)
        row[8] += 1
        row[9] += match >= 2
        row[10] += match == WHOLE_PREFIX and in_this_section
    return Tallies(list(rows), np.array(list(rows.values()), np.float32).reshape(-1, TALLIES))


def features(counts: np.ndarray, chances: np.ndarray, known: np.ndarray, best_chance: float) -> np.ndarray:
    """[words, FEATURES], from the tallies and from what the network makes of the same words."""
    rows, totals = np.empty((len(counts), FEATURES), np.float32), counts.sum(0)
    rows[:, 0], rows[:, 1], rows[:, 2] = np.log(chances + 1e-6) / 4, known, best_chance
    rows[:, 3 : 3 + TALLIES] = counts / (totals + 1e-6)
    rows[:, 3 + TALLIES : -TALLIES] = np.log1p(counts)
    rows[:, -TALLIES:] = np.log1p(totals) / 2
    return rows
