"""Ways to go on from the caret, best first, each only as long as it is likely to be right."""

from collections.abc import Iterator

import numpy as np

from ml.clara.datafiles import listed
from ml.clara.edit.prediction import Predictor, can_write
from ml.clara.guards.claims import asserted_in, says_nothing_new
from ml.clara.guards.guard import Guard
from ml.clara.guards.word_kinds import denies
from ml.clara.reports import Section
from ml.clara.suggesting.steering import Steering
from ml.clara.typed import Draft
from ml.clara.words import STOP, Words, finished, is_closing, is_in_capitals, joined, parts, words_of
from ml.studies import Modality

FIRST_WORDS_TRIED = 6
LEAST_CONFIDENCE = 0.02  # In the first word.
LEAST_CONFIDENCE_AHEAD = 0.15  # In all the words after it.
LONGEST_SUGGESTION_WORDS = 24
# A suggestion is worth its further words to this power, less this cost for each key that it may waste.
LENGTH_REWARD, WASTED_KEY_COST = 0.5, 4
WORTH_OF_GOING_ON = 4
WORTH_OF_BEING_RIGHT = 0.3  # In keys, even where taking the suggestion saves none.
# A word that has been on offer for so many keys keeps this share of its chance, and so gives way to a close rival.
KEYS_ON_OFFER, PASSED_OVER = 2, 0.2
IN_ANOTHER_CASE = 0.02  # The share kept by "EEG" after "e", and by "eyes" after "E" inside a sentence.
SURE_OF_ENDING = 0.85
NEAR_ENDING = 0.5  # From here on, an anchor that the section has not stated comes first.
TELLING_LETTERS = 6  # A sentence seldom has such a word twice.
# The EEG network has read only the starter sentences, and splices them into nonsense if it may leave them.
HELD_TO_THE_INDEX = frozenset({Modality.EEG})
# So many typed words must lead to an indexed sentence that it follows. Failing that, it gets a phrase of a few words.
WORDS_THAT_RECALL, LONGEST_PHRASE_WORDS = 4, 2


class Proposals:
    """The predictor must have read the draft. The guard is asked here only to judge what is worth proposing."""

    def __init__(self, predictor: Predictor, draft: Draft, anchors: tuple[str, ...], guard: Guard, text: str) -> None:
        self._predictor, self._draft, self._anchors, self._guard = predictor, draft, anchors, guard
        self._modality, self._candidates = predictor.model.vocabulary.modality, predictor.candidates
        self._text, self._is_spaced = text, text[-1:].isspace() or not text

    def __iter__(self) -> Iterator[Words]:
        """The network places named anchors itself. They are pressed only where it would end or go against them."""
        draft, guard, prototypes = self._draft, self._guard, self._candidates.prototypes
        steering = Steering(self._modality, draft, self._anchors, guard)
        yield from (one for one in steering.by_own_words(prototypes) if not (self._is_spaced and is_closing(one[0])))
        at_start = not draft.words and not draft.letters
        if at_start and (draft.section == Section.IMPRESSION or self._predictor.next_words(()).ending > NEAR_ENDING):
            yield from steering.by_name(prototypes)
        for opening in self._openings():
            words, chances = self._continued(opening)
            if at_start and guard.is_contradicted(words):
                yield from steering.by_name(prototypes)
            if at_start and says_nothing_new(self._modality, words, self._predictor.said):
                continue
            if draft.words + words in self._predictor.said:
                words = words[: len(opening) if len(words) > len(opening) + 1 else 0]
            words = words[: self._trusted(words)]
            safe = words[: len(guard.admit(words))]
            length = self._best_length(opening, safe, chances)
            length -= safe[length - 1 : length] == ("(",)
            if len(shown := safe[: len(guard.admit(safe[:length]))]) >= len(opening):
                yield shown

    def _trusted(self, words: Words) -> int:
        """How many of the words come before the network babbles, as it does after wording that it does not know."""
        begun = int(bool(self._draft.letters))
        sentence, start = ("", *self._draft.words, *words), 1 + len(self._draft.words) + begun
        known = self._predictor.model.vocabulary.ids
        is_lost = any(word not in known for word in sentence[max(1, start - 2) : start])
        for place in range(start, len(sentence)):
            if self._modality in HELD_TO_THE_INDEX:
                run = sentence[max(0, start - WORDS_THAT_RECALL) : place + 1]
            elif len(sentence[place]) >= TELLING_LETTERS and sentence[place] in sentence[:place]:
                run = sentence[place - 2 : place + 1]
            else:
                run = sentence[place - 1 : place + 1] if is_lost else ()
            is_a_phrase = place - start < LONGEST_PHRASE_WORDS and self._is_a_phrase(sentence[: place + 1])
            if run and not (is_a_phrase or self._candidates.has_run(run)):
                return place - start + begun
        return len(words)

    def _is_a_phrase(self, words: Words) -> bool:
        """So few words in a row are too little ground for a denial, a history, or calling something normal."""
        good_news = listed("guards", "plain", "normal") | listed("guards", "wording", "reassuring")
        reassures = denies(words[-1:]) or not good_news.isdisjoint(parts(words[-1]))
        grammar = listed("guards", "plain", "grammar")
        if not listed("guards", "never_unprompted", "history").isdisjoint(words[-3:-1]):
            return False
        if reassures or (words[-1] not in grammar and grammar.issuperset(words[-3:-1])):  # Anything follows "by the".
            return False
        return self._predictor.model.phrasebook.has_run(words[-2:] if words[-1] in grammar else words[-3:])

    def _openings(self) -> list[Words]:
        """The likeliest ways to begin: a word, or the word just typed and the one after it."""
        typed, letters = self._draft.words, self._draft.letters
        if not letters:
            if not typed and self._predictor.next_words(()).ending > SURE_OF_ENDING:
                return []
            choices = self._likeliest(typed, spaced=not typed or self._is_spaced)
            return self._by_worth([(chance, (word,)) for chance, word in choices if chance >= LEAST_CONFIDENCE])
        fitting = self._fitting()
        least = LEAST_CONFIDENCE * sum(fitting.values())
        ways: list[tuple[float, Words]] = [(chance, (word,)) for word, chance in fitting.items() if word != letters]
        if fitting.get(letters, 0) > least:
            after = self._likeliest((*typed, letters), spaced=False)
            # A word that is probably whole stays as it is, however unsure the next one may be.
            whole = fitting[letters] > sum(fitting.values()) / 2
            worth = [(chance * self._worth((*typed, letters, word)), word) for chance, word in after]
            ways = [*([] if whole else ways), *((fitting[letters] * share, (letters, word)) for share, word in worth)]
        return self._by_worth([way for way in sorted(ways, reverse=True)[:FIRST_WORDS_TRIED] if way[0] >= least])

    def _fitting(self) -> dict[str, float]:
        """Each word that the author may be typing, and its chance, given how they have typed it."""
        typed, letters = self._draft.words, self._draft.letters
        fitting = self._predictor.words_beginning(typed, letters)
        if len(letters) > KEYS_ON_OFFER:
            before = self._predictor.words_beginning(typed, letters[:-KEYS_ON_OFFER])
            offered = max(before, key=before.__getitem__, default=letters)
            if offered != letters and offered in fitting and not self._names_an_anchor(offered):
                fitting[offered] *= PASSED_OVER
        as_typed, skipped = self._text[-len(letters) :], int(not typed)
        for word in fitting if not is_in_capitals(self._text) else ():
            if not self._predictor.spelling(word).startswith(as_typed[skipped:], skipped):
                fitting[word] *= IN_ANOTHER_CASE
        return fitting

    def _names_an_anchor(self, word: str) -> bool:
        """Such a word never gives way, or "pneumothorax" would turn into "pneumonia" under the author's fingers."""
        is_given = any(word in words_of(anchor) for anchor in self._anchors)
        return is_given or not asserted_in(self._modality, (word,)).isdisjoint(self._anchors)

    def _by_worth(self, ways: list[tuple[float, Words]]) -> list[Words]:
        """`ways` are the likeliest first. Each saves the keys that it would take to tell it from the likelier ones."""
        letters = self._draft.letters
        texts = [joined(words, "" if letters or self._is_spaced else STOP)[len(letters) :] for _, words in ways]

        def worth(number: int) -> float:
            text = texts[number]
            shared = max((_letters_in_common(text, other) for other in texts[:number]), default=int(text[0] == " "))
            # A likely full stop saves no key, but gives way only to a word that is nearly as likely.
            saved = 1 if text == STOP else min(len(text) - 1, shared + 1, KEYS_ON_OFFER + 1)
            return ways[number][0] * (saved + WORTH_OF_BEING_RIGHT)

        return [ways[number][1] for number in sorted(range(len(ways)), key=worth, reverse=True)]

    def _worth(self, words: Words) -> float:
        """Taking a lone full stop saves no key, so the rest of an indexed sentence may go before it."""
        goes_on = not is_closing(words[-1]) and self._candidates.has_run(("", *words))
        return WORTH_OF_GOING_ON if goes_on else 1

    def _likeliest(self, before: Words, *, spaced: bool) -> list[tuple[float, str]]:
        words, chances, _ = self._predictor.next_words(before)
        best = np.argpartition(chances, -2 * FIRST_WORDS_TRIED)[-2 * FIRST_WORDS_TRIED :]
        choices = sorted(((float(chances[number]), words[number]) for number in best), reverse=True)
        choices = [(chance, word) for chance, word in choices if can_write(word) and (word,) != before[-1:]]
        return [(chance, word) for chance, word in choices if not (spaced and is_closing(word))][:FIRST_WORDS_TRIED]

    def _continued(self, opening: Words) -> tuple[Words, list[float]]:
        """The likeliest way on, and the chance that it is right up to each word, given that the opening is."""
        typed, words, chances = self._draft.words, opening, [1.0] * len(opening)
        while words[-1] != STOP and len(words) < LONGEST_SUGGESTION_WORDS:
            following, its_chances, _ = self._predictor.next_words(typed + words)
            best = int(its_chances.argmax())
            chance = chances[-1] * float(its_chances[best])
            if chance < LEAST_CONFIDENCE_AHEAD or not can_write(following[best]) or following[best] == words[-1]:
                break
            words, chances = (*words, following[best]), [*chances, chance]
        if self._predictor.would_recite(typed + words):
            next_word = 1 + (words[0] == self._draft.letters)
            words = words[: max(0, min(next_word, len(finished(typed + words)) - len(typed) - 2))]
        return words, chances

    def _best_length(self, opening: Words, words: Words, chances: list[float]) -> int:
        """A longer suggestion saves more keys if it is right. If not, its first word can still be taken."""
        first, letters = len(opening), self._draft.letters
        if len(words) <= first:
            return len(words)
        # That fails where punctuation clings to the word in only one of the two, and the author must spell it out.
        following = self._predictor.next_words(self._draft.words + opening).chances
        punctuated = float(following[self._predictor.model.vocabulary.closing].sum())
        risk = 1 - chances[first] if is_closing(words[first]) else punctuated
        unspelt = len(opening[-1]) - len(letters) - 1 if letters and first == 1 else min(len(opening[-1]) - 1, 1.5)
        gains = [chance * further**LENGTH_REWARD for further, chance in enumerate(chances[first : len(words)], 1)]
        return first + 1 + int(np.argmax(gains)) if max(gains) > WASTED_KEY_COST * risk * unspelt else first


def _letters_in_common(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
