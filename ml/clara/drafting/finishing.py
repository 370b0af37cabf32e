"""Finish a sentence however unsure its end, with blanks for what the guards hold back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest
from itertools import dropwhile, takewhile
from math import exp
from random import Random

import numpy as np

from ml.clara.candidates import SimilarReport
from ml.clara.completion import Reading, Session
from ml.clara.datafiles import listed
from ml.clara.drafting.agreement import Agreement
from ml.clara.edit.prediction import Predictor, can_write
from ml.clara.guards.claims import asserted_in, claims, implied_by, names_again, says_nothing_new
from ml.clara.guards.guard import Guard
from ml.clara.guards.word_kinds import DESCRIPTION_BLANK, ENDING_BLANK, FINDING_BLANK
from ml.clara.suggesting.proposals import HELD_TO_THE_INDEX, LONGEST_SUGGESTION_WORDS
from ml.clara.typed import Draft
from ml.clara.words import BLANK, STOP, Words, opening, plain
from ml.studies import Modality

ENDINGS_DRAWN, ENDINGS_RECALLED = 12, 40
FEWEST_DRAWS = 2  # The network draws an ending only once where it is babbling.
FEWEST_USES = 3  # What fewer reports say may be a slip, or particular to a patient.
UNLIKELY = 0.05  # A word with less than this share of the best one's chance is never drawn.
# What a past sentence's place adds to its report's likeness. Rounded from a fit to Open-i's training reports.
SAME_BEFORE, SAME_AFTER, SAME_TURN = 2.0, 2.0, 0.6
SHARPNESS = 1.3  # Above one, so that the likest few reports outweigh a crowd of less like ones.
NETWORKS_WEIGHT = 6000  # On the scale of the precedents' weights.
SAYING_NOTHING_NEW, NAMING_AGAIN = 0.1, 0.3  # What is left of the weight of a sentence that repeats the draft.
COST_OF_AN_OPEN_END = 2.5  # On the scale of agreement. The author would have to write the point of the sentence.
_JOINING = frozenset({",", "and", "or"})


def precedents(draft: Draft, later: list[Words], reports: Iterable[SimilarReport]) -> dict[Words, float]:
    """The past sentences that begin as the one at the caret does, each with its weight.

    Authors keep to a few layouts, so the way that a report's other sentences open says how this one ends.
    """
    before, after = ([opening(words) for words in some] for some in ([one.words for one in draft.previous], later))
    weights: defaultdict[Words, float] = defaultdict(float)
    for sentences, likeness in reports:
        openings = [opening(words) for words in sentences]
        for place, words in enumerate(sentences):
            if draft.leads_to(words):
                fit = SAME_BEFORE * (openings[:place][-1:] == before[-1:])
                fit += SAME_AFTER * (bool(after) and openings[place + 1 : place + 2] == after[:1])
                fit += SAME_TURN * (openings[:place].count(openings[place]) == before.count(openings[place]))
                weights[words] += exp(SHARPNESS * (likeness + fit))
    return weights


def finish(session: Session, reading: Reading, past: Mapping[Words, float], *, whole: bool = False) -> Words:
    """The admitted words that end the sentence at the caret, or none. The session must have its candidates.

    Unless it must be `whole`, or a whole one states an anchor, an ending may stop where it is no longer safe.
    """
    modality, draft, predictor = session.modality, reading.draft, session.predictor
    predictor.read(draft, reading.anchors)
    indexed = {one.words: one.frequency for one in predictor.candidates.prototypes if draft.leads_to(one.words)}
    is_settled = modality in HELD_TO_THE_INDEX or UNLIKELY * sum(past.values()) > NETWORKS_WEIGHT
    drawn = Counter(() if is_settled else _drawn(predictor, draft))
    wordings = defaultdict(float, past or ({} if drawn else indexed))
    for words, times in drawn.items():
        wordings[words] += NETWORKS_WEIGHT * times / ENDINGS_DRAWN
    for words in wordings:
        if says_nothing_new(modality, words, predictor.said):
            wordings[words] *= SAYING_NOTHING_NEW
        elif names_again(modality, words, predictor.said):
            wordings[words] *= NAMING_AGAIN
    new = [words for words, times in drawn.items() if times >= FEWEST_DRAWS and not predictor.would_recite(words)]
    usual = [words for words, frequency in indexed.items() if frequency >= FEWEST_USES]
    guard = Guard(modality, draft, reading.facts, lambda words: any(one[: len(words)] == words for one in usual))
    proposed = dict.fromkeys([*_heaviest(past), *_heaviest(indexed), *new])
    rests = [words[len(draft.words) :] for words in proposed if words[-1] == STOP and words not in predictor.said]
    admitted = {words: guard.admit_whole(words) for words in rests}
    endings = [_without_guesses(modality, draft.words, words) for words in admitted.values() if words]
    if not (
        whole or any(asserted_in(modality, draft.words + words).intersection(reading.anchors) for words in endings)
    ):
        endings += filter(
            None, (_safe_beginning(modality, guard, draft.words, words) for words in rests if not admitted[words])
        )
    fresh = (one for one in dict.fromkeys(endings) if tuple(map(plain, draft.words + one)) not in predictor.said)
    if not (endings := [one for one in fresh if not _denies_amiss(modality, reading, one)]):
        return ()
    merits = Agreement(wordings).as_sentences([draft.words + words for words in endings])
    merits -= COST_OF_AN_OPEN_END * np.array([ENDING_BLANK in one or FINDING_BLANK in one for one in endings])
    return endings[merits.argmax()]


def _heaviest(weights: Mapping[Words, float]) -> list[Words]:
    return nlargest(ENDINGS_RECALLED, weights, weights.__getitem__)


def _safe_beginning(modality: Modality, guard: Guard, typed: Words, ending: Words) -> Words:
    """It stops before a denial, for "There is no" would tell the author what to put in the blank.

    A list that is cut after one of its findings just ends there.
    """
    leading = listed("guards", "wording", "denials") | listed("guards", "wording", "inviting") | {"normal", STOP}
    words = guard.admit(tuple(takewhile(lambda word: word not in leading, ending)))
    items = tuple(dropwhile(_JOINING.__contains__, words[::-1]))[::-1]
    if items != words and any(one.last == len(typed + items) - 1 for one in claims(modality, typed + items)):
        return guard.admit_whole((*items, STOP))
    return (*words, ENDING_BLANK, STOP) if words else ()


def _denies_amiss(modality: Modality, reading: Reading, ending: Words) -> bool:
    """An author who has begun a denial has not said that it is of what the encoder saw, or of what is denied above."""
    typed, predicted = reading.draft.words, reading.facts.predicted
    above = (claim for sentence in reading.draft.previous for claim in claims(modality, sentence.words))
    denied = {claim.finding for claim in above if claim.named and not claim.present and not claim.sides}
    added = (one for one in claims(modality, typed + ending) if one.named and one.first >= len(typed))
    denying = {one.finding for one in added if not one.present}
    return any(finding in denied or predicted & {*implied_by(modality, finding)} for finding in denying)


def _without_guesses(modality: Modality, typed: Words, ending: Words) -> Words:
    """Nothing is said about a finding that is itself a blank, as "[description] changes of the spine" would."""
    is_named = any(claim.present and claim.last >= len(typed) for claim in claims(modality, typed + ending))
    if FINDING_BLANK in ending or (DESCRIPTION_BLANK in ending and not is_named):
        return (*takewhile(lambda word: not BLANK.match(word), ending), FINDING_BLANK, STOP)
    return ending


def _drawn(predictor: Predictor, draft: Draft) -> Iterator[Words]:
    """Whole sentences by the network's chances. The same draft always draws the same."""
    random = Random(0)
    fitting = predictor.words_beginning(draft.words, draft.letters) if draft.letters else {}
    for _ in range(ENDINGS_DRAWN if fitting or not draft.letters else 0):
        words = draft.words
        if fitting:
            words += tuple(random.choices(sorted(fitting), [fitting[word] + 1e-12 for word in sorted(fitting)]))
        while words[-1:] != (STOP,) and len(words) < len(draft.words) + LONGEST_SUGGESTION_WORDS:
            following, chances, _ = predictor.next_words(words)
            numbers = np.flatnonzero(chances >= UNLIKELY * chances.max()).tolist()
            if not (likely := [one for one in numbers if can_write(following[one])]):
                break
            words += (following[random.choices(likely, chances[likely].tolist())[0]],)
        if words:
            yield words
