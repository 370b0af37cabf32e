"""The next word of one editor's sentence, keeping whatever work the next key can use again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.clara.anchors import free_phrases
from ml.clara.candidates import Candidates, Query, Source, best_prototype
from ml.clara.edit.inference import State
from ml.clara.edit.mixer import features, tally
from ml.clara.edit.model import EditModel
from ml.clara.edit.shapes import PROTOTYPE_WORDS, alignment
from ml.clara.edit.vocabulary import UNKNOWN, mark
from ml.clara.prototypes.names import spellings
from ml.clara.reports import Section
from ml.clara.typed import Draft
from ml.clara.words import GAP, Words, fingerprint, finished, matching, opening, parts

REMEMBERED_SENTENCES = 16  # The network reads at least so many of a long draft, and under twice as many.
QUERY_LETTERS = 3
KEPT_STATES = 1000
# The phrasebook's share of a prediction that no indexed sentence bears on, and how fast such sentences take it over.
PHRASEBOOKS_SHARE, BESIDE_AN_UNREAD_NETWORK, WEIGHT_OF_A_USE = 0.5, 0.85, 8
UNSEEN_WORD_CHANCE = 1e-5  # Of a word that the index, the draft or an anchor has, but not here.


class Evidence(NamedTuple):
    """The network's probability for each of `words`; the tallied ones stand at `tallied` and have `features`.

    `support` is how often the index has sentences that go on from the last two words.
    """

    words: Sequence[str]
    chances: np.ndarray
    tallied: np.ndarray
    features: np.ndarray
    support: float


class NextWords(NamedTuple):
    """`words` are the lexicon's, then any others that the index or the draft has here."""

    words: Sequence[str]
    chances: np.ndarray
    ending: float  # The network's chance that the section is over.


class Predictor:
    def __init__(self, model: EditModel, embedding: Sequence[float]) -> None:
        self.model, self.candidates = model, Candidates(Query(Section.FINDINGS))
        self._network, self._embedding = model.inference, embedding
        self._context: object = None
        self._anchors: tuple[str, ...] | None = None
        self._after_sentences: list[tuple[Words, State]] = []
        self._after_words: dict[Words, State] = {}
        self._next_words: dict[Words, NextWords] = {}

    def query(self, draft: Draft, anchors: tuple[str, ...], author: str) -> Query:
        """It changes about once a word: when the letters make a known word, or after every few of an unknown one."""
        letters = draft.letters
        last = (
            letters
            if letters in self.model.vocabulary.ids
            else letters[: len(letters) // QUERY_LETTERS * QUERY_LETTERS]
        )
        previous = tuple(fingerprint(sentence.words) for sentence in draft.earlier + draft.previous)
        openings = tuple(map(opening, draft.sentences))
        return Query(draft.section, draft.words + ((last,) if last else ()), previous, anchors, author, openings)

    def receive(self, candidates: Candidates) -> None:
        if candidates.prototypes != self.candidates.prototypes:
            self._next_words.clear()
        self.candidates = candidates

    def read(self, draft: Draft, anchors: tuple[str, ...]) -> None:
        """Take in everything before the sentence at the caret."""
        context = (draft.section, draft.earlier, draft.previous, anchors)
        if context == self._context and len(self._after_words) < KEPT_STATES:
            return
        vocabulary = self.model.vocabulary
        if anchors != self._anchors:
            self._anchors, self._after_sentences = anchors, []
            self._study = self._network.study(vocabulary.encode_anchors(anchors), self._embedding)
        earlier, previous = ([sentence.words for sentence in part] for part in (draft.earlier, draft.previous))
        findings = [(mark(Section.FINDINGS),), *_recent(earlier)] if earlier else []
        self._after_words = {(): self._state_after([*findings, (mark(draft.section),), *_recent(previous)])}
        self.said, self._written = frozenset(previous), earlier + previous
        free = {word for phrase in free_phrases(vocabulary.modality, anchors) for word in phrase if word[0].isalpha()}
        self._wanted = free.difference(*previous)
        self._own_words = free.union(*self._written)
        self._context = context
        self._next_words.clear()

    def words_beginning(self, before: Words, letters: str) -> dict[str, float]:
        """Each word that the author may be typing, and its chance."""
        lexicon, (words, chances, _) = self.model.lexicon, self.next_words(before)
        others = [number for number in range(len(lexicon.words), len(words)) if words[number].startswith(letters)]
        numbers = lexicon.beginning(letters) + others
        found = dict(zip((words[number] for number in numbers), chances[numbers].tolist(), strict=True))
        seen = sorted(word for word in self.candidates.words | self._own_words if word.startswith(letters))
        found |= {word: found.get(word, 0) + UNSEEN_WORD_CHANCE for word in seen}
        if letters != (part := parts(letters)[-1]) and len(part) > 1:  # As in "atelectasis/sc".
            for word, chance in self.words_beginning(before, part).items():
                found.setdefault(letters.removesuffix(part) + word, chance * UNSEEN_WORD_CHANCE)
        return found

    def spelling(self, word: str) -> str:
        """How a word is written inside a sentence."""
        return spellings().get(word) or self.candidates.spellings.get(word, word)

    def would_recite(self, words: Words) -> bool:
        """A sentence that one training report had is not ours to finish, unless this clinic has it too."""
        sentence = finished(words)
        return self.model.would_recite(sentence) and self.candidates.source_of(sentence) == Source.EDITED

    def next_words(self, words: Words) -> NextWords:
        if words not in self._next_words:
            found = self.evidence(words)
            ending = float(found.chances[self.model.vocabulary.sections].sum())
            found.chances[found.tallied] = self._network.mix(found.features, found.chances[found.tallied])
            share = PHRASEBOOKS_SHARE if self.model.has_read_reports else BESIDE_AN_UNREAD_NETWORK
            share /= (1 + WEIGHT_OF_A_USE * found.support) ** 0.5
            chances, usual = found.chances * ((1 - share) / found.chances.sum()), self.model.phrasebook.chances(words)
            chances[: len(usual)] += share * usual
            self._next_words[words] = NextWords(found.words, chances, ending)
        return self._next_words[words]

    def evidence(self, words: Words) -> Evidence:
        vocabulary, lexicon = self.model.vocabulary, self.model.lexicon
        continuations = list(self.candidates.continuations(words, self.said))
        prototype = best_prototype(continuations)[:PROTOTYPE_WORDS]
        in_draft = [
            (sentence[place], matching(sentence, place, words), sentence in self.said)
            for sentence in self._written[-2 * REMEMBERED_SENTENCES :]
            if not words or words[-1] in sentence
            for place in (range(1, len(sentence)) if words else (0,))
            if not words or sentence[place - 1] == words[-1]
        ]
        tallies = tally(continuations, in_draft, sorted(self._wanted.difference(words)))
        unknown = sorted({word for word in (*tallies.words, *prototype) if word not in lexicon.ids})
        extra = {word: number for number, word in enumerate(unknown, len(lexicon.words))}
        copied_to, tallied = (
            np.array([extra.get(word) or lexicon.ids[word] for word in some], int)
            for some in (prototype, tallies.words)
        )
        encoded = self._network.encode(tuple(vocabulary.encode(prototype)))
        chances, copied = self._network.predict(self._state(words), encoded, alignment(prototype, words))
        chances = np.concatenate([chances, np.zeros(len(lexicon.words) + len(unknown) - len(chances), np.float32)])
        np.add.at(chances, copied_to, copied)
        rows = features(tallies.counts, chances[tallied], tallied < len(vocabulary.words), chances.max())
        support = sum(one.frequency for one, _, match in continuations if match >= 2)
        return Evidence(lexicon.words + tuple(unknown), chances, tallied, rows, support)

    def _state(self, words: Words) -> State:
        if words not in self._after_words:
            word = self.model.vocabulary.ids.get(words[-1], UNKNOWN)
            self._after_words[words] = self._network.step(word, self._study, self._state(words[:-1]))
        return self._after_words[words]

    def _state_after(self, sentences: list[Words]) -> State:
        """The decoder goes on from the first sentence that has changed."""
        state, kept = self._network.start, self._after_sentences
        for number, sentence in enumerate(sentences):
            if number == len(kept) or kept[number][0] != sentence:
                for word in self.model.vocabulary.encode(sentence[-PROTOTYPE_WORDS * 3 :]):
                    state = self._network.step(word, self._study, state)
                kept[number:] = [(sentence, state)]
            state = kept[number][1]
        return state


def can_write(word: str) -> bool:
    return word != GAP and not word.startswith("<")


def _recent(sentences: list[Words]) -> list[Words]:
    """Old sentences are dropped in blocks, so that the decoder seldom has to start again."""
    return sentences[max(0, len(sentences) // REMEMBERED_SENTENCES - 1) * REMEMBERED_SENTENCES :]
