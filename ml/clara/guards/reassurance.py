"""Where a suggestion would deny something, or call it normal, without the author's lead."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from ml.clara.datafiles import listed, rules
from ml.clara.guards.claims import (
    abnormal_findings,
    asserted_in,
    claims,
    clause_around,
    is_denied,
    normal_anchor,
    parts_in,
    procedures,
    routine_findings,
    word_claims,
)
from ml.clara.guards.facts import Facts
from ml.clara.guards.word_kinds import denies
from ml.clara.typed import Draft
from ml.clara.words import Words, parts
from ml.studies import Modality

_WORDS_A_DENIAL_CAN_TURN = 8
_UNKNOWN_ANCHOR = "?"


class Reassurance:
    """Each check takes a whole sentence, of which the draft has the beginning, and yields places to cut it."""

    def __init__(self, modality: Modality, draft: Draft, facts: Facts) -> None:
        self._modality, self._facts, self._start, self._authored = modality, facts, len(draft.words), draft.authored

    def cuts(self, sentence: Words) -> Iterator[int]:
        yield from self._begins_to_reverse(sentence)
        yield from self._reassures_unasked(sentence)
        yield from self._answers_for_a_procedure(sentence)
        yield from self._reassures_in_doubt(sentence)
        for check in (self._calls_a_described_part_normal, self._calls_a_finding_normal, self._turns_a_denial):
            yield from (uninviting(sentence, place, self._authored) for place in check(sentence))

    def _begins_to_reverse(self, sentence: Words) -> Iterator[int]:
        """After an asserted finding, "is not" leads nowhere but to its denial."""
        for place in range(self._authored, len(sentence)):
            if sentence[place] in listed("guards", "wording", "reversing"):
                made = claims(self._modality, sentence[: self._authored]) + claims(self._modality, sentence)
                named = (one for one in made if one.present and one.last < place)
                if any(one.finding not in routine_findings(self._modality) for one in named):
                    yield place

    def _reassures_unasked(self, sentence: Words) -> Iterator[int]:
        """What nobody has looked at is called normal, or denied, only once the author has brought it up."""
        authored, facts = sentence[: self._authored], self._facts
        if denies(authored) or not listed("guards", "plain", "grammar").issuperset(authored):
            return
        if any(claim.finding == normal_anchor(self._modality) for claim in facts.held):
            return
        made = (*claims(self._modality, sentence), *word_claims(sentence, facts.terms))
        if any(claim.present or claim.finding in facts.cleared for claim in made):
            return
        for place in range(self._authored, len(sentence)):
            if sentence[place] in listed("guards", "plain", "normal") or is_denied(sentence, place):
                # All of "there is no" is read as denied, but its first two words deny nothing.
                yield max(place, 2) if sentence[:3] == ("there", "is", "no") else place

    def _answers_for_a_procedure(self, sentence: Words) -> Iterator[int]:
        """Whether it was done, and what came of it, are for the author to begin."""
        named = [one.last for one in claims(self._modality, sentence) if one.finding in procedures(self._modality)]
        if named and not denies(sentence[: self._authored]):
            telling = listed("guards", "wording", "outcomes") | listed("guards", "wording", "confirming")
            telling |= listed("guards", "plain", "normal")
            for place in range(max(self._authored, min(named)), len(sentence)):
                if sentence[place] in telling or denies(sentence[place : place + 1]):
                    yield place

    def _reassures_in_doubt(self, sentence: Words) -> Iterator[int]:
        """Good news that another finding makes unlikely, though not impossible, is for the author to begin."""
        if not listed("guards", "wording", "exempting").isdisjoint(sentence):
            return
        for doubt in self._doubts(sentence):
            if "subjects" not in doubt or set(doubt["subjects"].split()).intersection(sentence):
                good_news = set(doubt["words"].split()) if "words" in doubt else listed("guards", "plain", "normal")
                for place in range(self._authored, len(sentence)):
                    if good_news.intersection(parts(sentence[place])) and sentence[place - 1 : place] != ("not",):
                        yield uninviting(sentence, place, self._authored)

    def _doubts(self, sentence: Words) -> list[dict[str, Any]]:
        """What most studies have raises a doubt by its absence."""
        made, routine = (*self._facts.held, *claims(self._modality, sentence)), routine_findings(self._modality)
        found = self._facts.predicted | {one.finding for one in made if one.present != (one.finding in routine)}
        found |= {_UNKNOWN_ANCHOR} if self._facts.terms else set()
        raised = (one for one in rules(f"{self._modality}_findings")["doubt"] if found.intersection(one["beside"]))
        return [one for one in raised if "unless" not in one or not self._facts.cleared.issuperset(one["unless"])]

    def _calls_a_described_part_normal(self, sentence: Words) -> Iterator[int]:
        if not self._facts.described_parts or not listed("guards", "wording", "exempting").isdisjoint(sentence):
            return
        reassuring = listed("guards", "wording", "calling_normal") | listed("guards", "wording", "reversing")
        first = next((place for place, word in enumerate(sentence) if word in reassuring), len(sentence))
        for place in range(max(self._start, first), len(sentence)):
            named = parts_in(sentence, range(place + 1), "parts", "parts_with_rules")
            pairs = product(named, self._facts.described_parts)
            if any(one.finding == other.finding and not one.is_across_from(other) for one, other in pairs):
                yield place

    def _calls_a_finding_normal(self, sentence: Words) -> Iterator[int]:
        for place in range(self._authored, len(sentence)):
            if sentence[place] in listed("guards", "wording", "calling_normal"):
                subject = sentence[clause_around(sentence, place).start : place]
                if not asserted_in(self._modality, subject).isdisjoint(abnormal_findings(self._modality)):
                    yield place

    def _turns_a_denial(self, sentence: Words) -> Iterator[int]:
        """The suggestion makes a typed word denied, or no longer so. The author may begin a denial."""
        authored = sentence[: self._authored]
        # After a comma, "no" opens the next clause. It only looks like the answer to a question while nothing follows.
        said = authored[:-1] if authored[-2:] == (",", "no") else authored
        for place in range(max(0, len(authored) - _WORDS_A_DENIAL_CAN_TURN), len(said)):
            if authored[place] not in listed("guards", "plain", "grammar"):
                was, now = is_denied(said, place), is_denied(sentence, place)
                if was != now and (was or not denies(authored)):
                    yield len(sentence) - 1


def uninviting(sentence: Words, cut: int, authored: int) -> int:
    """Left at the end, a denial would invite the very word that was cut."""
    last = sentence[cut - 1 : cut] if cut > authored else ()
    return cut - (denies(last) or not listed("guards", "wording", "inviting").isdisjoint(last))
