"""Draft the Findings from a study's anchors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import exp

import numpy as np

from ml.clara.anchors import anchor_claims, is_written_as_given, with_modifiers_joined
from ml.clara.completion import Reading, Session
from ml.clara.datafiles import listed
from ml.clara.drafting.agreement import Agreement
from ml.clara.drafting.arranging import Placed, Selection, best_selection, clash, in_order, is_about_the_rest
from ml.clara.drafting.finishing import FEWEST_USES, finish
from ml.clara.drafting.templates import Line, lines
from ml.clara.drafting.usage import placed, usage_in
from ml.clara.guards.claims import asserted_in, asserting, claims, normal_anchor, routine_findings, sides_in
from ml.clara.guards.guard import Guard
from ml.clara.guards.word_kinds import DESCRIPTION_BLANK, FINDING_BLANK, NUMBER_BLANK, blank_for, denies, only_qualifies
from ml.clara.reports import Request, Section
from ml.clara.typed import Draft, Sentence
from ml.clara.words import NUMBER, STOP, Words, finished, words_of, written_words
from ml.studies import Modality

SENTENCES_TRIED, SENTENCES_SEARCHED, SENTENCES_REWRITTEN = 120, 600, 1
FEWEST_REPORTS = 3  # With fewer, a clinic has no usual wording yet.
PLACE_OF_FREE_ANCHORS = 0.4
WORTH_OF_AN_ANCHOR = 10  # More than any agreement.


class FindingsWriter:
    """Of the sentences that the guards admit, it writes those that agree best with the clinic's reports like this one.

    Templates then state whatever anchor is left, and a blank stands for each that nobody has assessed. The Findings
    typed so far are the request's `earlier`. Without `edits`, only indexed sentences that fit as they are get used.
    """

    def __init__(self, session: Session, request: Request, *, edits: bool = True) -> None:
        self._session, self._modality, self._request, self._edits = session, session.modality, request, edits
        draft, facts, anchors = session.read(request)
        # An author who has chosen anchors has passed over the encoder's other proposals.
        chosen = {claim.finding for claim in anchor_claims(self._modality, request.anchors)}
        self._facts = replace(facts, predicted=facts.predicted & chosen) if request.anchors else facts
        self._anchors, self._typed = request.anchors or anchors, [sentence.words for sentence in draft.earlier]
        self._start = Draft(Section.FINDINGS, (), (), (), (), "")
        self._guard = Guard(self._modality, self._start, self._facts)
        self._asserted = {claim.finding for claim in facts.held if claim.present} | self._facts.predicted
        self._is_vouched_for = request.rest_is_normal or normal_anchor(self._modality) in request.anchors

    def write(self) -> str:
        written = list(self._own_phrases())
        written = self._usual(written)
        for line in lines(self._modality):
            if line.finding not in self._mentioned(written) and (words := self._from_template(line, written)):
                written.append(Placed(line.place, words))
        written += self._blanks(self._mentioned(written))
        return " ".join(self._session.written(words, self._start, "") for words in in_order(self._modality, written))

    def _own_phrases(self) -> Iterator[Placed]:
        """A free anchor is written as given, since only its author knows what belongs to it."""
        said = {word for words in self._typed for word in words}
        for anchor in with_modifiers_joined(self._modality, self._request.anchors):
            if is_written_as_given(self._modality, anchor):
                phrase = words_of(anchor)
                if finished(phrase) and not (only_qualifies(phrase) or said.issuperset(phrase)):
                    as_given = [word.lower() for word in written_words(anchor)]
                    side = (",", blank_for("left")) if _lacks_a_side(self._modality, phrase) else ()
                    yield Placed(PLACE_OF_FREE_ANCHORS, finished([*as_given, *side]))

    def _usual(self, given: list[Placed]) -> list[Placed]:
        reports = self._session.predictor.candidates.reports
        if len(reports) < FEWEST_REPORTS:
            return given
        wordings: defaultdict[Words, float] = defaultdict(float)
        for sentences, likeness in reports:
            wordings[sum(sentences, ())] += exp(likeness)
        agreement = Agreement(wordings)
        usable = {words: its for words, its in self._usable().items() if self._adds_to(given, its.words)}
        # A template's sentence competes with the clinic's own, and counts towards the draft's length.
        wanting = (line for line in lines(self._modality) if line.finding in self._asserted - self._mentioned(given))
        templates = [Placed(line.place, words) for line in wanting if (words := self._from_template(line, given))]
        stock = [*{its.words: its for its in reversed(usable.values())}.values(), *templates]
        stated = {words: self._asserted & asserted_in(self._modality, words) for _, words in stock}

        def merits(selections: Sequence[Selection]) -> np.ndarray:
            texts = [sum([*self._typed, *in_order(self._modality, [*given, *one])], ()) for one in selections]
            anchors = [len(set().union(*(stated[words] for _, words in one))) for one in selections]
            return WORTH_OF_AN_ANCHOR * np.array(anchors) + agreement.as_reports(texts)

        past = (
            [Placed(place, usable[words].words) for place, words in placed(report.sentences) if words in usable]
            for report in reports
        )
        return [*given, *best_selection(self._modality, stock, past, merits)]

    def _usable(self) -> dict[Words, Placed]:
        """The commonest sentences of the similar reports, each as the guards admit it."""
        usage = usage_in(self._session.predictor.candidates.reports, SENTENCES_SEARCHED)
        stating = [*islice(asserting(self._modality, self._asserted, usage), SENTENCES_TRIED)]
        tried = dict.fromkeys([*islice(usage, SENTENCES_TRIED), *stating])
        admitted = {words: self._admitted(words) for words in tried}
        if self._edits:
            refused = (words for words in stating if not admitted[words] and usage[words].reports >= FEWEST_USES)
            admitted |= {words: self._rewritten(words) for words in islice(refused, SENTENCES_REWRITTEN)}
        uses_as_admitted: Counter[Words] = Counter()
        for words, its in admitted.items():
            uses_as_admitted[its] += usage[words].reports
        return {
            words: Placed(usage[words].place, its)
            for words, its in admitted.items()
            if its and uses_as_admitted[its] >= FEWEST_USES
        }

    def _admitted(self, words: Words) -> Words:
        whole = self._guard.admit_whole(words) if self._claims_are_founded(words) else ()
        return whole if whole and (self._edits or whole == words) and self._is_founded(whole) else ()

    def _rewritten(self, words: Words) -> Words:
        """The edit network ends a prototype in another way, from where the guards stop it."""
        opening = words[: len(self._guard.admit(words))]
        if len(opening) < 2 or NUMBER in opening:
            return ()
        draft = replace(self._start, previous=tuple(map(Sentence, self._typed)), words=opening)
        ending = finish(self._session, Reading(draft, self._facts, self._anchors), {}, whole=True)
        return self._admitted(opening + ending) if ending else ()

    def _is_founded(self, words: Words) -> bool:
        """More is asked of a draft than of a suggestion, for its author has begun none of it."""
        made, asserted = claims(self._modality, words), asserted_in(self._modality, words)
        if _lacks_a_side(self._modality, words) or listed("guards", "wording", "not_borrowed").intersection(words):
            return False
        if not self._claims_are_founded(words) or (is_about_the_rest(self._modality, words) and not self._asserted):
            return False
        if not {STOP, FINDING_BLANK, DESCRIPTION_BLANK}.isdisjoint(words[:-1]):
            return False
        if self._is_vouched_for:
            return bool(made) or denies(words) or not listed("guards", "plain", "normal").isdisjoint(words)
        is_only_claims = not listed("guards", "anatomy", "chest").intersection(words) or bool(asserted)
        return bool(made) and is_only_claims

    def _claims_are_founded(self, words: Words) -> bool:
        """No editing mends a claim, so this spares the guards most sentences."""
        made, cleared = claims(self._modality, words), self._facts.cleared
        if any(one.present and (one.hedged or one.finding not in self._asserted) for one in made):
            return False
        return self._is_vouched_for or (bool(made) and all(one.present or one.finding in cleared for one in made))

    def _adds_to(self, written: list[Placed], words: Words) -> bool:
        others = (*self._typed, *(other for _, other in written))
        return not any(clash(self._modality, words, other) for other in others)

    def _from_template(self, line: Line, written: list[Placed]) -> Words:
        is_there = line.finding in self._asserted
        if is_there or (line.finding in routine_findings(self._modality) and line.finding not in self._facts.cleared):
            measured = (self._guard.admit_whole(words) for words in line.measured)
            filled = next((words for words in measured if words and NUMBER_BLANK not in words), ())
            return filled or (self._guard.admit_whole(line.present) if is_there else ())
        has_usual_wording = len(self._session.predictor.candidates.reports) >= FEWEST_REPORTS and self._is_vouched_for
        denials = () if has_usual_wording else map(self._admitted, line.absent)
        return next((words for words in denials if words and self._adds_to(written, words)), ())

    def _blanks(self, mentioned: set[str]) -> Iterator[Placed]:
        parts: dict[str, list[Line]] = {}
        for line in lines(self._modality):
            is_settled = line.finding in self._facts.cleared and line.finding not in self._asserted
            if line.part and line.finding not in mentioned and not is_settled:
                parts.setdefault(line.part, []).append(line)
        for part, its in parts.items():
            if f"[{part}," not in self._request.earlier:
                yield Placed(its[-1].place, (f"[{part}, to assess: {', '.join(line.name for line in its)}]", STOP))

    def _mentioned(self, written: list[Placed]) -> set[str]:
        """An asserted anchor is mentioned only by asserting it, and not by "otherwise clear"."""
        sentences = (*self._typed, *(words for _, words in written))
        made = [claim for words in sentences for claim in claims(self._modality, words)]
        return {claim.finding for claim in made if claim.present or claim.finding not in self._asserted}


def _lacks_a_side(modality: Modality, words: Words) -> bool:
    asserted = asserted_in(modality, words)
    needs_one = any(line.is_sided and line.finding in asserted for line in lines(modality))
    asks = blank_for("left") in words or blank_for("left-sided") in words
    has_none = not listed("guards", "wording", "unsided").isdisjoint(words)
    return needs_one and not (asks or has_none or sides_in(words, range(len(words))))
