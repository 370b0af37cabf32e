"""One editor's completion: from what has been typed to the text to offer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ml.clara.candidates import Candidates, Query, Source
from ml.clara.draft import Draft
from ml.clara.facts import Facts
from ml.clara.findings import claims
from ml.clara.guards import Guard
from ml.clara.model import EditModel, edit_model
from ml.clara.names import LONGEST_SENTENCE_WORDS, spellings
from ml.clara.prediction import Predictor
from ml.clara.reports import Request, Section
from ml.clara.steering import Steering
from ml.clara.words import GAP, NUMBER, STOP, Words, finished, is_closing, joined, plain
from ml.studies import ANCHORS, Modality

FIRST_WORDS_TRIED = 6
LEAST_CONFIDENCE = 0.02  # In the first word.
LEAST_CONFIDENCE_AHEAD = 0.15  # In all the words after it.
LONGEST_SUGGESTION_WORDS = 24
# A suggestion is worth its further words to this power, less this cost for each key that it may waste.
LENGTH_REWARD, WASTED_KEY_COST = 0.5, 4
WORTH_OF_GOING_ON = 4
SURE_OF_ENDING = 0.85
NEAR_ENDING = 0.5  # From here on, an anchor that the section has not stated comes first.
UNSEEN_WORD_CHANCE = 1e-5
TELLING_LETTERS = 6  # A sentence seldom has such a word twice.
# The EEG network has read only the starter sentences, and splices them into nonsense if it may leave them.
HELD_TO_THE_INDEX = frozenset({Modality.EEG})


@dataclass(frozen=True)
class Suggestion:
    """`text` is to be appended at the caret, and is empty when there is nothing safe and likely to say."""

    text: str = ""
    source: Source = Source.EDITED


class Session:
    """It never reads the index itself: `query_for` says what to fetch, and `receive` takes the answer when it comes."""

    def __init__(
        self,
        modality: Modality,
        *,
        author: str = "",
        embedding: Sequence[float] = (),
        measurements: Mapping[str, float] | None = None,
        model: EditModel | None = None,
    ) -> None:
        self._modality, self._author, self._measurements = modality, author, measurements or {}
        self._predictor = Predictor(model or edit_model(modality), embedding)
        self._received: Query | None = None
        self._known: tuple[object, Facts] | None = None

    def query_for(self, request: Request) -> Query | None:
        """What to ask the index, or `None` if the candidates in hand are the answer."""
        draft, _, anchors = self._read(request)
        query = self._predictor.query(draft, anchors, self._author)
        return None if query == self._received else query

    def receive(self, candidates: Candidates) -> None:
        self._received = candidates.query
        self._predictor.receive(candidates)

    def suggest(self, request: Request) -> Suggestion:
        return next(self._suggestions(request), Suggestion())

    def alternatives(self, request: Request) -> list[Suggestion]:
        """Up to three, best first."""
        return list(islice(self._suggestions(request), 3))

    def _read(self, request: Request) -> tuple[Draft, Facts, tuple[str, ...]]:
        """The draft, what is known, and the anchors in force: chosen ones, and predicted ones not overruled."""
        draft = Draft.of(request)
        if draft.letters and plain(draft.letters) == NUMBER:
            draft = replace(draft, words=(*draft.words, NUMBER), letters="")
        known = (draft.earlier + draft.previous + draft.later, request.anchors, request.predicted)
        if not self._known or self._known[0] != known:
            self._known = known, Facts.of(self._modality, *known, self._measurements)
        facts = self._known[1]
        anchors = request.anchors + tuple(name for name in request.predicted if name in facts.predicted)
        return draft, facts, anchors + tuple(name for name in self._found_in(draft) if name not in anchors)

    def _found_in(self, draft: Draft) -> list[str]:
        """The Impression sums up the Findings, so the anchors that they assert are in force there."""
        found = {
            one.finding
            for sentence in draft.earlier
            for one in claims(self._modality, sentence.words)
            if one.present and not one.hedged
        }
        return [name for name in ANCHORS[self._modality] if name in found]

    def _suggestions(self, request: Request) -> Iterator[Suggestion]:
        draft, facts, anchors = self._read(request)
        if len(draft.words) > LONGEST_SENTENCE_WORDS:
            return
        self._predictor.read(draft, anchors)
        guard = Guard(self._modality, draft, facts)
        offered = set()
        for words in self._ways_on(draft, anchors, guard, request.text):
            text = self._written(guard.admit(words), draft, request.text)
            if text and text not in offered:
                offered.add(text)
                yield Suggestion(text, self._predictor.candidates.source_of(draft.words + words))

    def _ways_on(self, draft: Draft, anchors: tuple[str, ...], guard: Guard, text: str) -> Iterator[Words]:
        """The network places named anchors itself. They are pressed only where it would end or go against them."""
        steering, prototypes = Steering(self._modality, draft, anchors, guard), self._predictor.candidates.prototypes
        yield from (
            one for one in steering.by_own_words(prototypes) if not (text[-1:].isspace() and is_closing(one[0]))
        )
        at_start = not draft.words and not draft.letters
        if at_start and (draft.section == Section.IMPRESSION or self._predictor.next_words(()).ending > NEAR_ENDING):
            yield from steering.by_name(prototypes)
        for opening in self._openings(draft, text):
            words, chances = self._continued(draft, opening)
            if at_start and guard.is_contradicted(words):
                yield from steering.by_name(prototypes)
            if at_start and self._says_nothing_new(draft, words):
                continue
            if draft.words + words in self._predictor.said:
                words = words[: len(opening) if len(words) > len(opening) + 1 else 0]
            words = words[: self._trusted(draft, words)]
            safe = words[: len(guard.admit(words))]
            length = self._best_length(draft, opening, safe, chances)
            length -= safe[length - 1 : length] == ("(",)
            if len(shown := safe[: len(guard.admit(safe[:length]))]) >= len(opening):
                yield shown

    def _says_nothing_new(self, draft: Draft, sentence: Words) -> bool:
        def statements(*sentences: Words) -> set[tuple[str, bool]]:
            return {(claim.finding, claim.present) for words in sentences for claim in claims(self._modality, words)}

        made = statements(sentence)
        return bool(made) and made <= statements(*(one.words for one in draft.previous))

    def _trusted(self, draft: Draft, words: Words) -> int:
        """How many of the words come before the network babbles, as it does after wording that the index lacks."""
        candidates, begun = self._predictor.candidates, int(bool(draft.letters))
        sentence, start = ("", *draft.words, *words), 1 + len(draft.words) + begun
        is_lost = len(typed := sentence[:start]) > 1 and candidates.prototypes and not candidates.has_run(typed[-3:])
        for place in range(start, len(sentence)):
            if self._modality in HELD_TO_THE_INDEX:
                run = sentence[max(0, start - 2) : place + 1]
            elif len(sentence[place]) >= TELLING_LETTERS and sentence[place] in sentence[:place]:
                run = sentence[place - 2 : place + 1]
            else:
                run = sentence[place - 1 : place + 1] if is_lost else ()
            if run and not candidates.has_run(run):
                return place - start + begun
        return len(words)

    def _openings(self, draft: Draft, text: str) -> list[Words]:
        """The likeliest ways to begin: a word, or the word just typed and the one after it."""
        letters = draft.letters
        if not letters:
            if not draft.words and self._predictor.next_words(()).ending > SURE_OF_ENDING:
                return []
            choices = self._likeliest(draft.words, spaced=not draft.words or text[-1].isspace())
            return [(word,) for chance, word in choices if chance >= LEAST_CONFIDENCE]
        words, chances, _ = self._predictor.next_words(draft.words)
        fitting = {word: UNSEEN_WORD_CHANCE for word in self._predictor.known_words() if word.startswith(letters)}
        fitting |= {word: float(chances[number]) for number, word in enumerate(words) if word.startswith(letters)}
        least = LEAST_CONFIDENCE * sum(fitting.values())
        ways: list[tuple[float, Words]] = [(chance, (word,)) for word, chance in fitting.items() if word != letters]
        if fitting.get(letters, 0) > least:
            after = self._likeliest((*draft.words, letters), spaced=False)
            # A word that is probably whole stays as it is, however unsure the next one may be.
            whole = fitting[letters] > sum(fitting.values()) / 2
            worth = [(chance * self._worth((*draft.words, letters, word)), word) for chance, word in after]
            ways = [*([] if whole else ways), *((fitting[letters] * share, (letters, word)) for share, word in worth)]
        return [opening for chance, opening in sorted(ways, reverse=True)[:FIRST_WORDS_TRIED] if chance >= least]

    def _worth(self, words: Words) -> float:
        """Taking a lone full stop saves no key, so the rest of an indexed sentence may go before it."""
        goes_on = not is_closing(words[-1]) and self._predictor.candidates.has_run(("", *words))
        return WORTH_OF_GOING_ON if goes_on else 1

    def _likeliest(self, before: Words, *, spaced: bool) -> list[tuple[float, str]]:
        words, chances, _ = self._predictor.next_words(before)
        best = np.argpartition(chances, -2 * FIRST_WORDS_TRIED)[-2 * FIRST_WORDS_TRIED :]
        choices = sorted(((float(chances[number]), words[number]) for number in best), reverse=True)
        choices = [(chance, word) for chance, word in choices if _can_write(word) and (word,) != before[-1:]]
        return [(chance, word) for chance, word in choices if not (spaced and is_closing(word))][:FIRST_WORDS_TRIED]

    def _continued(self, draft: Draft, opening: Words) -> tuple[Words, list[float]]:
        """The likeliest way on, and the chance that it is right up to each word, given that the opening is."""
        words, chances = opening, [1.0] * len(opening)
        while words[-1] != STOP and len(words) < LONGEST_SUGGESTION_WORDS:
            following, its_chances, _ = self._predictor.next_words(draft.words + words)
            best = int(its_chances.argmax())
            chance = chances[-1] * float(its_chances[best])
            if chance < LEAST_CONFIDENCE_AHEAD or not _can_write(following[best]) or following[best] == words[-1]:
                break
            words, chances = (*words, following[best]), [*chances, chance]
        return words[: self._before_reciting(draft, words)], chances

    def _best_length(self, draft: Draft, opening: Words, words: Words, chances: list[float]) -> int:
        """A longer suggestion saves more keys if it is right. If not, its first word can still be taken."""
        first = len(opening)
        if len(words) <= first:
            return len(words)
        # That fails where punctuation clings to the word in only one of the two, and the author must spell it out.
        punctuated = float(self._predictor.next_words(draft.words + opening).chances[self._predictor.closing].sum())
        risk = 1 - chances[first] if is_closing(words[first]) else punctuated
        unspelt = (
            len(opening[-1]) - len(draft.letters) - 1
            if draft.letters and first == 1
            else min(len(opening[-1]) - 1, 1.5)
        )
        gains = [chance * further**LENGTH_REWARD for further, chance in enumerate(chances[first : len(words)], 1)]
        return first + 1 + int(np.argmax(gains)) if max(gains) > WASTED_KEY_COST * risk * unspelt else first

    def _before_reciting(self, draft: Draft, words: Words) -> int:
        """A sentence that one training report had is not ours to finish, unless this clinic has it too."""
        sentence = finished(draft.words + words)
        if not self._predictor.model.would_recite(sentence):
            return len(words)
        if self._predictor.candidates.source_of(sentence) != Source.EDITED:
            return len(words)
        return max(0, min(1 + (words[0] == draft.letters), len(sentence) - len(draft.words) - 2))

    def _written(self, words: Words, draft: Draft, text: str) -> str:
        first, *rest = (spellings().get(word) or self._predictor.candidates.spellings.get(word, word) for word in words)
        if draft.letters:
            written = first[len(draft.letters) :] + joined(rest, after=first)
        else:
            written = joined([first if draft.words else first[0].upper() + first[1:], *rest], after=text)
        in_capitals = text.isupper() and len(text.split()) > 2
        return written.upper() if in_capitals else written


def _can_write(word: str) -> bool:
    return word != GAP and not word.startswith("<")
