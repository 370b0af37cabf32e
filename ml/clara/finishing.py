"""Finish a sentence however unsure its end, with blanks for what the guards hold back."""

from collections import Counter
from random import Random

import numpy as np

from ml.clara.agreement import Agreement
from ml.clara.completion import Reading, Session
from ml.clara.prediction import Predictor, can_write
from ml.clara.proposals import HELD_TO_THE_INDEX, LONGEST_SUGGESTION_WORDS, UNSEEN_WORD_CHANCE
from ml.clara.words import STOP, Words

ENDINGS_DRAWN = 24
UNLIKELY = 0.05  # A word with less than this share of the best one's chance is never drawn.


def finish(session: Session, reading: Reading) -> Words:
    """The admitted words that end the sentence at the caret, or none. The session must have its candidates."""
    draft, predictor, random = reading.draft, session.predictor, Random(0)
    predictor.read(draft, reading.anchors)
    guard, start = session.guard(reading), len(draft.words)
    endings: Counter[Words] = Counter()
    if session.modality not in HELD_TO_THE_INDEX:
        endings.update(_drawn(predictor, draft.words, draft.letters, random) for _ in range(ENDINGS_DRAWN))
    indexed = [one for one in predictor.candidates.prototypes if one.words[:start] == draft.words and one.words[start:]]
    indexed = [one for one in indexed if one.words[start].startswith(draft.letters)]
    indexed.sort(key=lambda one: -one.frequency)
    weights: list[tuple[Words, float]] = [*endings.items()] or [(one.words[start:], one.frequency) for one in indexed]
    if not weights:
        return ()
    agreement = Agreement((draft.words + words, weight) for words, weight in weights)
    proposed = dict.fromkeys([*endings, *(one.words[start:] for one in indexed[:ENDINGS_DRAWN])])
    admitted = (
        guard.admit_whole(words)
        for words in proposed
        if words[-1:] == (STOP,)
        and draft.words + words not in predictor.said
        and not predictor.would_recite(draft.words + words)
    )
    return max(filter(None, admitted), key=lambda words: agreement.gain(draft.words + words), default=())


def _drawn(predictor: Predictor, typed: Words, letters: str, random: Random) -> Words:
    words: Words = ()
    if letters:
        if not (fitting := predictor.words_beginning(typed, letters, UNSEEN_WORD_CHANCE)):
            return ()
        words = tuple(random.choices(sorted(fitting), [fitting[word] + 1e-12 for word in sorted(fitting)]))
    while words[-1:] != (STOP,) and len(words) < LONGEST_SUGGESTION_WORDS:
        following, chances, _ = predictor.next_words(typed + words)
        numbers = np.flatnonzero(chances >= UNLIKELY * chances.max()).tolist()
        likely = [one for one in numbers if can_write(following[one])]
        if not likely:
            break
        words += (following[random.choices(likely, chances[likely].tolist())[0]],)
    return words
