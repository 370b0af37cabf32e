"""What an editor asks the prototype index (the paper's M3), and the sentences that come back."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from ml.clara.reports import Section
from ml.clara.words import GAP, WHOLE_PREFIX, Words, matching

NO_PROTOTYPE: Words = (GAP,)


class Source(StrEnum):
    OWN = "own"
    COLLEAGUE = "colleague"
    STARTER = "starter"
    EDITED = "edited"


@dataclass(frozen=True)
class Query:
    """The last of `words` may be unfinished. `previous` has the draft's sentences as fingerprints."""

    section: Section
    words: Words = ()
    previous: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()
    author: str = ""
    openings: tuple[Words, ...] = ()  # Of the section's sentences.
    wants_reports: bool = False  # Whole ones with these anchors, to draft from.
    unfinished: tuple[Words, ...] = ()  # Asks for whole reports like the draft that have one of these openings.


class Prototype(NamedTuple):
    words: Words
    capitalised: Words  # Its abbreviations and eponyms, as written.
    source: Source
    frequency: float  # In this section, with the author's own use counted several times.
    relevance: float = 0  # How many of the anchors it states.
    kinship: float = 0  # Its use in past reports like this draft,
    follows: float = 0  # and in them, straight after the sentence just written.


class SimilarReport(NamedTuple):
    sentences: tuple[Words, ...]  # Of the section that was asked for.
    likeness: float  # The logarithm of its weight.


@dataclass(frozen=True)
class Candidates:
    query: Query
    prototypes: tuple[Prototype, ...] = ()
    reports: tuple[SimilarReport, ...] = ()

    def continuations(self, words: Words, said: Collection[Words]) -> Iterator[tuple[Prototype, str, int]]:
        """Each prototype not `said` yet that could go on from `words`, its next word, and how well it matches."""
        for prototype, place in self._places_after(words[-1] if words else ""):
            if prototype.words not in said:
                yield prototype, prototype.words[place], matching(prototype.words, place, words)

    def source_of(self, words: Words) -> Source:
        """Whose sentence begins with these words, the author's own first."""
        found = {prototype.source for prototype in self.prototypes if prototype.words[: len(words)] == words}
        return next((source for source in Source if source in found), Source.EDITED)

    def has_run(self, run: Words) -> bool:
        """Whether some sentence has these two or more words in a row. An empty first word stands for its start."""
        places = self._places_after(run[-2])
        return any(("", *one.words)[max(0, place + 2 - len(run)) : place + 2] == run for one, place in places)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset().union(*(prototype.words for prototype in self.prototypes))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """How the abbreviations and eponyms in these sentences are written."""
        return {word.lower(): word for prototype in self.prototypes for word in prototype.capitalised}

    def _places_after(self, word: str) -> list[tuple[Prototype, int]]:
        """The empty word comes before each sentence."""
        if word not in self._places:
            having = [one for one in self.prototypes if word in one.words]
            self._places[word] = [
                (one, place) for one in having for place, before in enumerate(one.words[:-1], 1) if before == word
            ]
        return self._places[word]

    @cached_property
    def _places(self) -> dict[str, list[tuple[Prototype, int]]]:
        return {"": [(prototype, 0) for prototype in self.prototypes]}


Search = Callable[[Query], Candidates]


def best_prototype(continuations: Collection[tuple[Prototype, str, int]]) -> Words:
    """The one sentence that the network edits."""

    def rank(continuation: tuple[Prototype, str, int]) -> tuple[float, ...]:
        prototype, _, match = continuation
        return match, prototype.follows if match == WHOLE_PREFIX else 0, prototype.frequency

    return max(continuations, key=rank)[0].words if continuations else NO_PROTOTYPE
