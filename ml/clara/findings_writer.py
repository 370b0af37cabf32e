"""Draft the Findings from a study's anchors."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from ml.clara.agreement import Agreement
from ml.clara.anchors import anchor_claims, free_phrases, with_modifiers_joined
from ml.clara.completion import Reading, Session
from ml.clara.datafiles import listed, rules
from ml.clara.draft import Draft, Sentence
from ml.clara.findings import claims, normal_anchor, routine_findings, sides_in
from ml.clara.finishing import finish
from ml.clara.guards import Guard
from ml.clara.reports import Request, Section
from ml.clara.templates import Line, lines
from ml.clara.wording import DESCRIPTION_BLANK, FINDING_BLANK, NUMBER_BLANK, blank_for, denies, only_qualifies
from ml.clara.words import NUMBER, STOP, Words, finished, written_words
from ml.studies import Modality

SENTENCES_TRIED, SENTENCES_REWRITTEN, REPORTS_GROWN = 120, 3, 2
FEWEST_REPORTS = 3  # With fewer, a clinic has no usual wording yet.
FEWEST_USES = 3  # What fewer reports say may be a slip, or particular to a patient.
PLACE_OF_FREE_ANCHORS = 0.4


class _Placed(NamedTuple):
    place: float  # Where it usually stands in a report, from 0 to 1.
    words: Words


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
                written.append(_Placed(line.place, words))
        written += self._blanks(self._mentioned(written))
        return " ".join(self._session.written(words, self._start, "") for _, words in sorted(written))

    def _own_phrases(self) -> Iterator[_Placed]:
        """A free anchor is written as given, since only its author knows what belongs to it."""
        said = {word for words in self._typed for word in words}
        for anchor in with_modifiers_joined(self._modality, self._request.anchors):
            for phrase in free_phrases(self._modality, [anchor]):
                is_synonym = not claims(self._modality, phrase) and anchor_claims(self._modality, (anchor,))
                if finished(phrase) and not (only_qualifies(phrase) or is_synonym or said.issuperset(phrase)):
                    as_given = [word.lower() for word in written_words(anchor)]
                    side = (",", blank_for("left")) if _lacks_a_side(self._modality, phrase) else ()
                    yield _Placed(PLACE_OF_FREE_ANCHORS, finished([*as_given, *side]))

    def _usual(self, given: list[_Placed]) -> list[_Placed]:
        """Start from nothing, and from the most typical reports. Then change one sentence at a time while it helps."""
        reports = self._session.predictor.candidates.reports
        if len(reports) < FEWEST_REPORTS:
            return given
        agreement = Agreement((sum(report.sentences, ()), report.weight) for report in reports)
        usable = self._usable()

        @cache
        def merit(sentences: tuple[_Placed, ...]) -> tuple[int, float]:
            """Stating the anchors comes first."""
            text = sum((words for _, words in sorted([*given, *sentences])), sum(self._typed, ()))
            stated = self._asserted.intersection(
                name for _, its in sentences for name in _asserted_in(self._modality, its)
            )
            return len(stated), agreement.overlap(text) + agreement.sameness(text)

        def changes(sentences: tuple[_Placed, ...]) -> Iterator[tuple[_Placed, ...]]:
            for one in usable.values():
                if self._adds_to(given, one.words):
                    kept = [other for other in sentences if not _clash(self._modality, one.words, other.words)]
                    for place in {one.place, *(other.place for other in sentences if other not in kept)}:
                        yield tuple(sorted([*kept, _Placed(place, one.words)]))
            yield from (sentences[:number] + sentences[number + 1 :] for number in range(len(sentences)))

        def improved(sentences: tuple[_Placed, ...]) -> tuple[_Placed, ...]:
            while merit(best := max(changes(sentences), key=merit, default=sentences)) > merit(sentences):
                sentences = best
            return sentences

        def admitted(sentences: tuple[Words, ...]) -> tuple[_Placed, ...]:
            kept: list[_Placed] = []
            for number, words in enumerate(sentences):
                if words in usable and self._adds_to([*given, *kept], usable[words].words):
                    kept.append(_Placed((number + 0.5) / len(sentences), usable[words].words))
            return tuple(kept)

        typical = sorted(sorted({admitted(report.sentences) for report in reports}), key=merit, reverse=True)
        return [*given, *max(map(improved, [(), *typical[:REPORTS_GROWN]]), key=merit)]

    def _usable(self) -> dict[Words, _Placed]:
        """The commonest sentences of the similar reports, each as the guards admit it."""
        weights: defaultdict[Words, float] = defaultdict(float)
        places: defaultdict[Words, float] = defaultdict(float)
        uses: Counter[Words] = Counter()
        for sentences, weight in self._session.predictor.candidates.reports:
            for number, words in enumerate(sentences):
                uses[words] += 1
                weights[words] += weight
                places[words] += weight * (number + 0.5) / len(sentences)
        commonest = sorted(weights, key=lambda words: -weights[words])
        stating = [words for words in commonest if self._asserted & _asserted_in(self._modality, words)]
        tried = dict.fromkeys([*commonest[:SENTENCES_TRIED], *stating[:SENTENCES_TRIED]])
        admitted = {words: self._admitted(words) for words in tried}
        if self._edits:
            refused = [words for words in tried if not admitted[words] and uses[words] >= FEWEST_USES]
            admitted |= {words: self._rewritten(words) for words in refused[:SENTENCES_REWRITTEN]}
        uses_as_admitted: Counter[Words] = Counter()
        for words, its in admitted.items():
            uses_as_admitted[its] += uses[words]
        return {
            words: _Placed(places[words] / weights[words], its)
            for words, its in admitted.items()
            if its and uses_as_admitted[its] >= FEWEST_USES
        }

    def _admitted(self, words: Words) -> Words:
        whole = self._guard.admit_whole(words)
        return whole if whole and (self._edits or whole == words) and self._is_founded(whole) else ()

    def _rewritten(self, words: Words) -> Words:
        """The edit network ends a prototype in another way, from where the guards stop it."""
        opening = words[: len(self._guard.admit(words))]
        if len(opening) < 2 or NUMBER in opening:
            return ()
        draft = replace(self._start, previous=tuple(map(Sentence, self._typed)), words=opening)
        ending = finish(self._session, Reading(draft, self._facts, self._anchors))
        return self._admitted(opening + ending) if ending else ()

    def _is_founded(self, words: Words) -> bool:
        """More is asked of a draft than of a suggestion, for its author has begun none of it."""
        made, facts = claims(self._modality, words), self._facts
        asserted = _asserted_in(self._modality, words)
        lookalikes = {line.finding for line in lines(self._modality) if line.unless & self._asserted}
        if _lacks_a_side(self._modality, words) or any(
            claim.named and not claim.present and claim.finding in lookalikes for claim in made
        ):
            return False
        if any(claim.hedged or (claim.partial and not self._asserted) for claim in made):
            return False
        if asserted - self._asserted or not {STOP, FINDING_BLANK, DESCRIPTION_BLANK}.isdisjoint(words[:-1]):
            return False
        if self._is_vouched_for:
            return bool(made) or denies(words) or not listed("guards", "plain", "normal").isdisjoint(words)
        is_only_claims = not listed("guards", "anatomy", "chest").intersection(words) or bool(asserted)
        return bool(made) and is_only_claims and all(one.present or one.finding in facts.cleared for one in made)

    def _adds_to(self, written: list[_Placed], words: Words) -> bool:
        others = (*self._typed, *(other for _, other in written))
        return not any(_clash(self._modality, words, other) for other in others)

    def _from_template(self, line: Line, written: list[_Placed]) -> Words:
        is_there = line.finding in self._asserted
        if is_there or (line.finding in routine_findings(self._modality) and line.finding not in self._facts.cleared):
            measured = (self._guard.admit_whole(words) for words in line.measured)
            filled = next((words for words in measured if words and NUMBER_BLANK not in words), ())
            return filled or (self._guard.admit_whole(line.present) if is_there else ())
        has_usual_wording = len(self._session.predictor.candidates.reports) >= FEWEST_REPORTS and self._is_vouched_for
        denials = () if has_usual_wording else map(self._admitted, line.absent)
        return next((words for words in denials if words and self._adds_to(written, words)), ())

    def _blanks(self, mentioned: set[str]) -> Iterator[_Placed]:
        parts: dict[str, list[Line]] = {}
        for line in lines(self._modality):
            is_settled = line.finding in self._facts.cleared and line.finding not in self._asserted
            if line.part and line.finding not in mentioned and not is_settled:
                parts.setdefault(line.part, []).append(line)
        for part, its in parts.items():
            if f"[{part}," not in self._request.earlier:
                yield _Placed(its[-1].place, (f"[{part}, to assess: {', '.join(line.name for line in its)}]", STOP))

    def _mentioned(self, written: list[_Placed]) -> set[str]:
        """An asserted anchor is mentioned only by asserting it, and not by "otherwise clear"."""
        sentences = (*self._typed, *(words for _, words in written))
        made = [claim for words in sentences for claim in claims(self._modality, words)]
        return {claim.finding for claim in made if claim.present or claim.finding not in self._asserted}


def _asserted_in(modality: Modality, words: Words) -> set[str]:
    return {claim.finding for claim in claims(modality, words) if claim.present}


def _lacks_a_side(modality: Modality, words: Words) -> bool:
    asserted = _asserted_in(modality, words)
    needs_one = any(line.is_sided and line.finding in asserted for line in lines(modality))
    asks = blank_for("left") in words or blank_for("left-sided") in words
    has_none = not listed("guards", "wording", "unsided").isdisjoint(words)
    return needs_one and not (asks or has_none or sides_in(words, range(len(words))))


@lru_cache(maxsize=65_536)
def _clash(modality: Modality, one: Words, other: Words) -> bool:
    """Whether two sentences contradict or repeat each other."""
    contradict = any(a.contradicts(b) for a in claims(modality, one) for b in claims(modality, other))
    return one == other or contradict or bool(_subjects(modality, one) & _subjects(modality, other))


@lru_cache(maxsize=4096)
def _subjects(modality: Modality, words: Words) -> frozenset[str]:
    """The findings that it names and the parts that it calls normal. "The lungs are clear" names no finding."""
    made = claims(modality, words)
    spans = [(claim.first, claim.last) for claim in made]
    named = {claim.finding for claim in made if claim.named or spans.count((claim.first, claim.last)) == 1}
    if any(claim.present for claim in made):
        return frozenset(named)
    parts = rules("templates")[modality].get("parts", {})
    return frozenset(named | {part for part, its in parts.items() if set(its.split()).intersection(words)})
