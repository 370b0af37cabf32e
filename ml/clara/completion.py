"""One editor's completion: from what has been typed to the text to offer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ml.clara.anchors import anchors_read
from ml.clara.candidates import Candidates, Query, Search, Source
from ml.clara.edit.model import EditModel, edit_model
from ml.clara.edit.prediction import Predictor
from ml.clara.guards.facts import Facts
from ml.clara.guards.guard import Guard
from ml.clara.prototypes.names import LONGEST_SENTENCE_WORDS
from ml.clara.reports import Request
from ml.clara.suggesting.proposals import Proposals
from ml.clara.typed import Draft
from ml.clara.words import Words, as_a_sentence, is_in_capitals, joined, plain
from ml.studies import Analysis, Modality

MOST_ALTERNATIVES = 3
_UNFINISHED_NUMBER = re.compile(r"\d(?:\.|-[A-Za-z]{0,2})\Z")  # As on the way to "9.5", "8-9" or "F7-T3".


@dataclass(frozen=True)
class Suggestion:
    """`text` is to be appended at the caret, and is empty when there is nothing safe and likely to say."""

    text: str = ""
    source: Source = Source.EDITED


class Reading(NamedTuple):
    """`anchors` are those in force: chosen, predicted and not overruled, or asserted in the Findings."""

    draft: Draft
    facts: Facts
    anchors: tuple[str, ...]


class Session:
    """It never reads the index itself: `query_for` says what to fetch, and `receive` takes the answer when it comes."""

    def __init__(
        self, modality: Modality, *, author: str = "", analysis: Analysis | None = None, model: EditModel | None = None
    ) -> None:
        self.modality, self.author, self.analysis = modality, author, analysis or Analysis(modality, {})
        self.predictor = Predictor(model or edit_model(modality), self.analysis.embedding)
        self._received: Query | None = None
        self._last_read: tuple[Request, Reading] | None = None
        self._known: tuple[object, Facts, tuple[str, ...]] | None = None

    def query_for(self, request: Request) -> Query | None:
        """What to ask the index, or `None` if the candidates in hand are the answer."""
        draft, _, anchors = self.read(request)
        query = self.predictor.query(draft, anchors, self.author)
        return None if query == self._received else query

    def receive(self, candidates: Candidates) -> None:
        self._received = candidates.query
        self.predictor.receive(candidates)

    def fetch(self, request: Request, search: Search) -> None:
        """For a caller that would rather wait for the index than be answered twice."""
        if query := self.query_for(request):
            self.receive(search(query))

    def suggest(self, request: Request) -> Suggestion:
        return next(self._suggestions(request), Suggestion())

    def alternatives(self, request: Request, most: int = MOST_ALTERNATIVES) -> list[Suggestion]:
        """Best first, beginning with the suggestion."""
        return list(islice(self._suggestions(request), most))

    def read(self, request: Request) -> Reading:
        """Raises `BadInput` if the request is past the limits in `typed.py`."""
        if self._last_read and self._last_read[0] == request:
            return self._last_read[1]
        draft = Draft.of(request)
        known = (draft.earlier, draft.previous, draft.later, request.anchors, request.rest_is_normal)
        if not self._known or self._known[0] != known:
            sentences = draft.earlier + draft.previous + draft.later
            facts = Facts.of(self.analysis, sentences, request.anchors, rest_is_normal=request.rest_is_normal)
            predicted = (name for name in self.analysis.suggested if name in facts.predicted)
            # The Impression sums up the Findings, so the anchors that they assert are in force there.
            found = anchors_read(self.modality, (sentence.words for sentence in draft.earlier))
            self._known = known, facts, tuple(dict.fromkeys((*request.anchors, *predicted, *found)))
        self._last_read = request, Reading(draft, *self._known[1:])
        return self._last_read[1]

    def guard(self, reading: Reading) -> Guard:
        source_of = self.predictor.candidates.source_of
        return Guard(self.modality, reading.draft, reading.facts, lambda words: source_of(words) != Source.EDITED)

    def written(self, words: Words, draft: Draft, text: str) -> str:
        """Admitted words as text to append to `text`, which `draft` was read from."""
        first, *rest = (_spaced(self.predictor.spelling(word)) for word in words)
        if draft.letters:
            first = first.lower() if text[-len(draft.letters) :].islower() else first
            written = first[len(draft.letters) :] + joined(rest, after=first)
        else:
            written = joined([first if draft.words else as_a_sentence(first), *rest], after=text)
        return written.upper() if is_in_capitals(text) else written

    def _suggestions(self, request: Request) -> Iterator[Suggestion]:
        draft, _, anchors = reading = self.read(request)
        if len(draft.words) > LONGEST_SENTENCE_WORDS or (draft.is_inside and request.later[:1].isalnum()):
            return
        if _UNFINISHED_NUMBER.search(request.text[-4:]):
            return
        self.predictor.read(draft, anchors)
        guard = self.guard(reading)
        offered = set()
        for proposed in Proposals(self.predictor, draft, anchors, guard, request.text):
            words = guard.admit(proposed)
            if words and (text := self.written(words, draft, request.text)) and text not in offered:
                offered.add(text)
                yield Suggestion(text, self.predictor.candidates.source_of(draft.words + tuple(map(plain, words))))


def _spaced(word: str) -> str:
    """The editor offers a blank written `[left | right]` as a list."""
    return word.replace("|", " | ") if word.startswith("[") else word
