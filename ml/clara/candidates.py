"""What an editor asks the prototype index (the paper's M3), and the sentences that come back."""

from collections import defaultdict
from collections.abc import Collection, Iterator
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
    """`previous` has the fingerprints of the draft's sentences. The last of `words` may be unfinished."""

    section: Section
    words: Words = ()
    previous: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()
    author: str = ""


class Prototype(NamedTuple):
    words: Words
    capitalised: Words  # Its abbreviations and eponyms, as written.
    source: Source
    frequency: float  # In this section, with the author's own use counted several times.
    relevance: float = 0  # How many of the anchors it states.
    kinship: float = 0  # Its use in past reports like this draft,
    follows: float = 0  # and in them, straight after the sentence just written.


@dataclass(frozen=True)
class Candidates:
    query: Query
    prototypes: tuple[Prototype, ...] = ()

    def continuations(self, words: Words, said: Collection[Words]) -> Iterator[tuple[Prototype, str, int]]:
        """Each prototype not `said` yet that could go on from `words`, its next word, and how well it matches."""
        for prototype, place in self._places.get(words[-1] if words else "", ()):
            if prototype.words not in said:
                yield prototype, prototype.words[place], matching(prototype.words, place, words)

    def source_of(self, words: Words) -> Source:
        """Whose sentence begins with these words, the author's own first."""
        found = {prototype.source for prototype in self.prototypes if prototype.words[: len(words)] == words}
        return next((source for source in Source if source in found), Source.EDITED)

    def has_run(self, run: Words) -> bool:
        """Whether some sentence has these two or more words in a row. An empty first word stands for its start."""
        places = self._places.get(run[-2], ())
        return any(("", *one.words)[max(0, place + 2 - len(run)) : place + 2] == run for one, place in places)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Every word in these sentences, and how it is written."""
        spellings = {word: word for word in self._places if word}
        return spellings | {word.lower(): word for prototype in self.prototypes for word in prototype.capitalised}

    @cached_property
    def _places(self) -> dict[str, list[tuple[Prototype, int]]]:
        """Where each word is followed by another. The empty word comes before each sentence."""
        places = defaultdict(list)
        for prototype in self.prototypes:
            for place, before in enumerate(("", *prototype.words[:-1])):
                places[before].append((prototype, place))
        return places


def best_prototype(continuations: Collection[tuple[Prototype, str, int]]) -> Words:
    """The one sentence that the network edits."""

    def rank(continuation: tuple[Prototype, str, int]) -> tuple[float, ...]:
        prototype, _, match = continuation
        return match, prototype.follows if match == WHOLE_PREFIX else 0, prototype.frequency

    return max(continuations, key=rank)[0].words if continuations else NO_PROTOTYPE
