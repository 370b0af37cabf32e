"""Which word follows which in reports at large, for wherever the network and the clinic's own sentences know little."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from string import Template

import numpy as np

from ml.clara.datafiles import alternatives, listed, rules, spelled_out
from ml.clara.reports import Section
from ml.clara.words import Words, words_of
from ml.studies import Modality

START = ("", "")
DAMPING = 0.5  # The lines were written to cover wordings, so how many have one says little of how common it is.
NOVELTY = (4.0, 1.0)  # The count that stands for all the words not yet seen after one word, and after two.
COMMON_WORD, RARE_WORD = 2.0, 0.25  # As counts.


class Phrasebook:
    """A trigram model of the starter sentences and data/*_phrases.toml. Its `words` begin with the given ones."""

    def __init__(self, modality: Modality, words: Words) -> None:
        self._after: defaultdict[Words, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for line in _lines(modality):
            self._count(line)
        alone = defaultdict(float, dict.fromkeys(listed("english", "common"), COMMON_WORD))
        for entry in listed("english", "words") | listed(f"{modality}_phrases", "words"):
            for word in spelled_out(entry.lower()):
                alone[word] += RARE_WORD
        for before, counts in self._after.items():
            for word, count in counts.items() if len(before) == 1 else ():
                alone[word] += count**DAMPING
        self.words = (*words, *sorted(alone.keys() - set(words)))
        self._ids = {word: number for number, word in enumerate(self.words)}
        self._alone = np.array([alone[word] for word in self.words], np.float32) / sum(alone.values())

    def chances(self, before: Words) -> np.ndarray:
        """For each of `words`, after these words of a sentence."""
        chances = self._alone.copy()
        for length, novelty in enumerate(NOVELTY, 1):
            if after := self._after.get((START + before)[-length:]):
                counts = np.fromiter(after.values(), np.float32) ** DAMPING
                chances *= novelty
                chances[[self._ids[word] for word in after]] += counts
                chances /= novelty + counts.sum()
        return chances

    def has_run(self, run: Words) -> bool:
        """Whether a line has these two or three words in a row. An empty first word stands for its start."""
        return run[-1] in self._after.get(run[:-1], ())

    def _count(self, line: str) -> None:
        """Without spelling the line out, which can be done in a million ways."""
        reached: dict[Words, float] = {START: 1.0}
        for part in alternatives(line.replace("} {", "}{")):
            choices, following = _weighed(part), defaultdict[Words, float](float)
            for start, its_share in reached.items():
                for words, weight in choices:
                    before, share = start, its_share * weight
                    for word in words:
                        self._after[before][word] += share
                        self._after[before[1:]][word] += share
                        before = before[1], word
                    following[before] += share
            reached = following


@cache
def _weighed(choices: tuple[str, ...]) -> list[tuple[Words, float]]:
    total = sum(1 / rank for rank in range(1, len(choices) + 1))
    return [(words_of(choice), 1 / rank / total) for rank, choice in enumerate(choices, 1)]


def _lines(modality: Modality) -> Iterator[str]:
    for topic in rules(f"{modality}_starters")["topic"]:
        yield from (line for section in Section for line in topic.get(section, "").splitlines())
    table = rules(f"{modality}_phrases")
    named = {name: f"{{{choices}}}" for name, choices in table["choices"].items()}
    yield from Template(table["phrases"]).substitute(named).splitlines()
