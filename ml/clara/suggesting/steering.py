"""Edit a prototype down to what the anchors name and the section has not said yet."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from ml.clara.anchors import free_phrases, named_anchors
from ml.clara.candidates import Prototype
from ml.clara.datafiles import listed
from ml.clara.guards.claims import asserted_in, claims
from ml.clara.guards.guard import Guard
from ml.clara.guards.word_kinds import is_qualifier, only_qualifies, with_articles_agreeing
from ml.clara.typed import Draft
from ml.clara.words import STOP, Words, is_closing, words_of
from ml.studies import Modality

_ARTICLES = ("a", "an")


class Steering:
    """It writes only the anchors' words, the Findings' words and connecting ones, so it adds no detail of its own."""

    def __init__(self, modality: Modality, draft: Draft, anchors: tuple[str, ...], guard: Guard) -> None:
        self._modality, self._draft, self._guard = modality, draft, guard
        written = [*(sentence.words for sentence in draft.previous + draft.later), draft.words]
        mentioned = {claim.finding for words in written for claim in claims(modality, words) if claim.named}
        self._unsaid_findings = set(named_anchors(modality, anchors)) - mentioned
        self._phrases, self._connecting = free_phrases(modality, anchors), listed("guards", "wording", "connecting")
        typed = {word for phrase in self._phrases for word in phrase if word[0].isalpha()}
        self._unsaid_words = typed.difference(self._connecting, listed("guards", "wording", "denials"), *written)
        self._given = set().union(*map(words_of, anchors), *(sentence.words for sentence in draft.earlier))

    def by_own_words(self, prototypes: Iterable[Prototype]) -> Iterator[Words]:
        """Ways to go on that use the author's free anchors, best first. The last resort is the anchor as typed."""
        if not self._unsaid_words:
            return
        yield from self._ranked(words for words in self._edited(prototypes) if self._unsaid_words.intersection(words))
        if not self._draft.words or self._draft.words[-1] in _ARTICLES:
            for phrase in self._phrases:
                if phrase[-1] in self._unsaid_words and not only_qualifies(phrase) and self._safe(phrase) == phrase:
                    yield phrase

    def by_name(self, prototypes: Iterable[Prototype]) -> Iterator[Words]:
        """Sentences that assert a named anchor, best first. The last resort is to repeat the Findings."""
        if not self._unsaid_findings:
            return
        yield from self._ranked(filter(self._asserts_a_finding, self._edited(prototypes)))
        repeated = (self._safe(sentence.words) for sentence in self._draft.earlier)
        yield from filter(self._asserts_a_finding, repeated)

    def _asserts_a_finding(self, words: Words) -> bool:
        return not self._unsaid_findings.isdisjoint(asserted_in(self._modality, words))

    def _ranked(self, ways: Iterable[Words]) -> list[Words]:
        def merit(words: Words) -> tuple[int, bool]:
            return len(self._given.intersection(words) - self._connecting - {STOP}), words[-1] == STOP

        return sorted(ways, key=merit, reverse=True)

    def _edited(self, prototypes: Iterable[Prototype]) -> Iterator[Words]:
        """The safe rest of each prototype that begins as typed, the commonest first."""
        typed = self._draft.words
        relevant = sorted((one for one in prototypes if one.relevance), key=lambda one: -one.frequency)
        for words in dict.fromkeys(self._without_adjectives(one.words) for one in relevant):
            if words[: len(typed)] == typed:
                rest = self._safe(tuple(takewhile(self._is_given, words[len(typed) :])))
                while rest and rest[-1] != STOP and (rest[-1] in self._connecting or is_closing(rest[-1])):
                    rest = rest[:-1]
                yield rest

    def _without_adjectives(self, words: Words) -> Words:
        """For the anchor "granuloma", "a calcified granuloma" becomes "a granuloma"."""
        kept = list(words)
        for place in range(len(words) - 2, 0, -1):
            before, word, after = words[place - 1 : place + 2]
            names_it = after in self._given and after not in self._connecting and after != STOP
            is_typed = self._draft.words[place : place + 1] == (word,)
            ends_a_range = before == "to" and is_qualifier(words[place - 2])
            if before in self._connecting and names_it and not (self._is_given(word) or is_typed or ends_a_range):
                del kept[place]
        return with_articles_agreeing(tuple(kept)) if len(kept) < len(words) else words

    def _is_given(self, word: str) -> bool:
        return word in self._given or word in self._connecting or is_closing(word)

    def _safe(self, words: Words) -> Words:
        """The words as proposed, since their numbers are filled in only when they are written out."""
        return words[: len(self._guard.admit(words))]
