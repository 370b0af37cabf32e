"""The next word of one editor's sentence, keeping whatever work the next key can use again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ml.clara.anchors import free_phrases
from ml.clara.candidates import Candidates, Query, best_prototype
from ml.clara.draft import Draft
from ml.clara.mixer import features, tally
from ml.clara.model import EditModel
from ml.clara.network import PROTOTYPE_WORDS, State, alignment
from ml.clara.reports import Section
from ml.clara.vocabulary import mark
from ml.clara.words import Words, fingerprint, is_closing, matching
from ml.runtime import device

REMEMBERED_SENTENCES = 16  # The network reads at least so many of a long draft, and under twice as many.
QUERY_LETTERS = 3
KEPT_STATES = 500


class Evidence(NamedTuple):
    """The network's probability for each of `words`; the tallied ones stand at `tallied` and have `features`."""

    words: Sequence[str]
    chances: np.ndarray
    tallied: np.ndarray
    features: np.ndarray


class NextWords(NamedTuple):
    words: Sequence[str]
    chances: np.ndarray
    ending: float  # The network's chance that the section is over.


class Predictor:
    def __init__(self, model: EditModel, embedding: Sequence[float]) -> None:
        self.model, self.candidates = model, Candidates(Query(Section.FINDINGS))
        size = model.network.embedding.in_features
        self._embedding = torch.tensor([embedding if len(embedding) == size else [0.0] * size], device=device())
        self.closing = [number for word, number in model.vocabulary.ids.items() if is_closing(word)]
        self._context: object = None
        self._anchors: tuple[str, ...] | None = None
        self._states: dict[tuple[Words, ...], State] = {}
        self._encoded: dict[Words, Tensor] = {}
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
        return Query(draft.section, draft.words + ((last,) if last else ()), previous, anchors, author)

    def receive(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self._next_words.clear()

    @torch.inference_mode()
    def read(self, draft: Draft, anchors: tuple[str, ...]) -> None:
        """Take in everything before the sentence at the caret."""
        if (context := (draft.section, draft.earlier, draft.previous, anchors)) == self._context:
            return
        vocabulary = self.model.vocabulary
        if anchors != self._anchors:
            ids = torch.tensor([vocabulary.encode_anchors(anchors)], dtype=torch.long, device=device())
            self._anchors, self._study = anchors, self.model.network.study(ids, self._embedding)
            self._states.clear()
        earlier, previous = ([sentence.words for sentence in part] for part in (draft.earlier, draft.previous))
        self._history = (
            *([(mark(Section.FINDINGS),), *_recent(earlier)] if earlier else []),
            (mark(draft.section),),
            *_recent(previous),
        )
        self.said, self._written = frozenset(previous), earlier + previous
        free = {word for phrase in free_phrases(vocabulary.modality, anchors) for word in phrase if word[0].isalpha()}
        self._wanted = free.difference(*previous)
        self._context = context
        self._next_words.clear()
        self._encoded.clear()

    def known_words(self) -> set[str]:
        """Words outside the vocabulary that the author may be typing."""
        return {*self.candidates.spellings, *self._wanted}.union(*self._written) - self.model.vocabulary.ids.keys()

    @torch.inference_mode()
    def next_words(self, words: Words) -> NextWords:
        if words not in self._next_words:
            found = self.evidence(words)
            rows, tallied = (
                torch.from_numpy(one).to(device()) for one in (found.features, found.chances[found.tallied])
            )
            ending = float(found.chances[self.model.vocabulary.encode(map(mark, Section))].sum())
            found.chances[found.tallied] = self.model.mixer(rows, tallied).cpu().numpy()
            self._next_words[words] = NextWords(found.words, found.chances / found.chances.sum(), ending)
        return self._next_words[words]

    @torch.inference_mode()
    def evidence(self, words: Words) -> Evidence:
        vocabulary = self.model.vocabulary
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
        unknown = sorted({*tallies.words, *prototype} - vocabulary.ids.keys())
        extra = {word: number for number, word in enumerate(unknown, len(vocabulary.words))}
        copied_to, tallied = (
            np.array([extra.get(word) or vocabulary.ids[word] for word in some], int)
            for some in (prototype, tallies.words)
        )
        aligned = torch.tensor([alignment(prototype, words)], device=device())
        generated, copied = self.model.network.predict(self._state(words)[0], self._encode(prototype), aligned)
        chances = np.concatenate([generated[0].cpu().numpy(), np.zeros(len(unknown), np.float32)])
        np.add.at(chances, copied_to, copied[0].cpu().numpy())
        rows = features(tallies.counts, chances[tallied], tallied < len(vocabulary.words), chances.max())
        return Evidence(vocabulary.words + tuple(unknown), chances, tallied, rows)

    def _state(self, words: Words) -> State:
        """The decoder's state after the draft and `words`, from the latest one that is kept."""
        steps = [self._history[:count] for count in range(1, len(self._history) + 1)]
        steps += [(*self._history, words[:count]) for count in range(1, len(words) + 1)]
        if len(self._states) > KEPT_STATES + len(steps):
            self._states = {key: self._states[key] for key in steps if key in self._states}
        done = next((count for count in range(len(steps), 0, -1) if steps[count - 1] in self._states), 0)
        state = self._states[steps[done - 1]] if done else None
        for key in steps[done:]:
            for word in self.model.vocabulary.encode(key[-1] if len(key) <= len(self._history) else key[-1][-1:]):
                state = self.model.network.step(word, self._study, state)
                self._states[key] = state
        return self._states[steps[-1]]

    def _encode(self, prototype: Words) -> Tensor:
        if prototype not in self._encoded:
            ids = torch.tensor([self.model.vocabulary.encode(prototype)], device=device())
            self._encoded[prototype] = self.model.network.encode(ids, torch.tensor([len(prototype)]))
        return self._encoded[prototype]


def _recent(sentences: list[Words]) -> list[Words]:
    """Old sentences are dropped in blocks, so that the decoder seldom has to start again."""
    return sentences[max(0, len(sentences) // REMEMBERED_SENTENCES - 1) * REMEMBERED_SENTENCES :]
