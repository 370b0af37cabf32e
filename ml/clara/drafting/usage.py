"""How often, and where, the reports like a study have each sentence."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from math import exp
from typing import NamedTuple

from ml.clara.candidates import SimilarReport
from ml.clara.words import Words


class Usage(NamedTuple):
    reports: int
    place: float


def usage_in(reports: Iterable[SimilarReport], limit: int) -> dict[Words, Usage]:
    """The commonest first, counting each report by its likeness."""
    sums: dict[Words, tuple[float, float, int]] = {}
    for sentences, likeness in reports:
        weight = exp(likeness)
        for place, words in placed(sentences):
            weights, places, uses = sums.get(words, (0, 0, 0))
            sums[words] = weights + weight, places + weight * place, uses + 1
    ranked = sorted(sums.items(), key=lambda item: -item[1][0])[:limit]
    return {words: Usage(uses, places / weight) for words, (weight, places, uses) in ranked}


def placed(sentences: Sequence[Words]) -> Iterator[tuple[float, Words]]:
    """Each with its place, from 0 at the start of a report to 1 at its end."""
    return zip(_places(len(sentences)), sentences, strict=True)


@cache
def _places(count: int) -> list[float]:
    return [(number + 0.5) / count for number in range(count)]
