"""What is known about a study: from its anchors, its analysis and the draft."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from ml.clara.anchors import anchor_claims, free_phrases
from ml.clara.datafiles import listed
from ml.clara.guards.claims import (
    Claim,
    abnormal_findings,
    claims,
    clause_around,
    finding_rules,
    is_denied,
    left_to_author,
    lookalikes,
    normal_anchor,
    parts_in,
    routine_findings,
    word_claims,
)
from ml.clara.guards.word_kinds import Kind, denies, in_every_form, is_qualifier, kind_of, only_qualifies
from ml.clara.typed import Sentence
from ml.clara.words import NUMBER, Words, parts, words_of
from ml.studies import Analysis, Modality

ABSENT_BELOW = 0.1  # An encoder's score for an anchor that may be denied.


class Amount(NamedTuple):
    unit: str
    value: str
    after: frozenset[str] = frozenset()  # One of these must lead to it, as "lasts" does to a duration.


@dataclass(frozen=True)
class Description:
    """What one mention says of a finding. With no `findings`, it is of something that no rule knows."""

    findings: frozenset[str]
    details: frozenset[str]
    amounts: frozenset[Amount] = frozenset()


@dataclass(frozen=True)
class Facts:
    held: tuple[Claim, ...]  # Said by the author, and not to be contradicted.
    predicted: frozenset[str]  # May be asserted.
    cleared: frozenset[str]  # May be denied: the author or the encoder has looked, and not found it.
    unsettled: frozenset[str]  # Only the author may begin to deny it.
    described: tuple[Description, ...]
    terms: frozenset[str]  # What the free anchors name, where no rule knows it.
    described_parts: tuple[Claim, ...]
    possible: tuple[Claim, ...]  # What the author's findings may well be. Only the author may begin to name it denied.

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        sentences: tuple[Sentence, ...],
        anchors: tuple[str, ...],
        *,
        rest_is_normal: bool = False,
    ) -> "Facts":
        modality = analysis.modality
        chosen = anchor_claims(modality, (*anchors, normal_anchor(modality)) if rest_is_normal else anchors)
        phrases = free_phrases(modality, anchors)
        unruled = [words for words in phrases if not claims(modality, words)]
        terms = frozenset(words[-1] for words in unruled if not only_qualifies(words[-1:]))
        held = (
            *chosen,
            *(Claim(name, True) for name in analysis.procedures),
            *(claim for sentence in sentences for claim in claims(modality, sentence.words)),
            *(claim for words in (*unruled, *(one.words for one in sentences)) for claim in word_claims(words, terms)),
        )
        asserted, denied = ({claim.finding for claim in held if claim.present == it} for it in (True, False))
        seen, unseen = _assessed(analysis)
        expected = seen - denied
        described = (
            *(description for sentence in sentences for description in _repeatable(modality, sentence)),
            *_from_anchors(modality, anchors, chosen),
            *(Description(frozenset({name}), frozenset({*name.split(), "performed"})) for name in analysis.procedures),
            *_measured(analysis, asserted | expected | routine_findings(modality)),
        )
        held += tuple(_shown_by_numbers(modality, described))
        written = [*(words for words in phrases if not only_qualifies(words)), *(one.words for one in sentences)]
        its_parts = tuple(part for words in written for part in _described_parts(modality, words))
        ruled_out = [claim for words in written for claim in claims(modality, words) if claim.named]
        possible = tuple(
            one for one in lookalikes(modality, (*held, *its_parts)) if not any(map(one.contradicts, ruled_out))
        )
        suspected = expected | {one.finding for one in lookalikes(modality, (Claim(name, True) for name in expected))}
        unsettled = (left_to_author(modality) | suspected) - denied
        cleared = frozenset(denied | (unseen - suspected - {one.finding for one in possible}))
        return cls(held, expected, cleared, unsettled, described, terms, its_parts, possible)

    def supports(self, claim: Claim) -> bool:
        """A finding on one side is no ground for asserting it on the other, nor a doubt for a certainty."""
        if stated := [one for one in self.held if one.present and one.finding == claim.finding]:
            return any(not claim.is_across_from(one) and (claim.hedged or not one.hedged) for one in stated)
        return claim.finding in self.predicted


def described_at(modality: Modality, words: Words, place: int) -> tuple[frozenset[str], range]:
    """The asserted finding (with those that it implies) that a word describes, and the clause that they share."""
    clause = clause_around(words, place)
    near = [claim for claim in claims(modality, words) if claim.named and claim.last in clause]

    def distance(claim: Claim) -> tuple[int, int]:
        return max(claim.first - place, place - claim.last, 0), -claim.last

    nearest = min(map(distance, near), default=None)
    return frozenset(claim.finding for claim in near if claim.present and distance(claim) == nearest), clause


def _described_parts(modality: Modality, words: Words) -> list[Claim]:
    is_reassuring = denies(words) or not listed("guards", "plain", "normal").isdisjoint(words)
    tables = ("parts",) if claims(modality, words) else ("parts", "parts_with_rules")
    return [] if is_reassuring else parts_in(words, range(len(words)), *tables)


def _shown_by_numbers(modality: Modality, described: tuple[Description, ...]) -> Iterator[Claim]:
    for name, rule in finding_rules(modality).items():
        if sign := rule.get("shown_by"):
            amounts = (amount for one in described if sign["of"] in one.findings for amount in one.amounts)
            if any(one.unit == sign["unit"] and re.match(sign["pattern"], one.value) for one in amounts):
                yield Claim(name, True)


def _assessed(analysis: Analysis) -> tuple[frozenset[str], frozenset[str]]:
    """The findings that the encoder saw, and the abnormalities that it looked for and did not see."""
    modality, untrusted = analysis.modality, left_to_author(analysis.modality)
    suggested = tuple(name for name in analysis.suggested if name not in untrusted)
    seen = {claim.finding for claim in anchor_claims(modality, suggested) if claim.present}
    scores = ((name, analysis.anchors.get(name)) for name in abnormal_findings(modality))
    unseen = {name for name, score in scores if score is not None and score < ABSENT_BELOW}
    for name, rule in finding_rules(modality).items():
        if (sign := rule.get("sign")) and sign["key"] in analysis.words:
            (seen if analysis.words[sign["key"]] == sign["present"] else unseen).add(name)
    return frozenset(seen), frozenset(unseen - untrusted - set(analysis.candidates))


@lru_cache(maxsize=1024)
def _repeatable(modality: Modality, sentence: Sentence) -> list[Description]:
    """Even the draft's own comparisons, dates and devices are for its author to repeat."""
    return [
        replace(one, details=frozenset(word for word in one.details if kind_of(word) is not Kind.NEVER_UNPROMPTED))
        for one in _descriptions(modality, sentence)
    ]


def _descriptions(modality: Modality, sentence: Sentence) -> list[Description]:
    words = sentence.words
    places: dict[tuple[frozenset[str], range], list[int]] = {}
    for place, word in enumerate(words):
        if word == NUMBER or (kind_of(word) is not Kind.PLAIN and not is_denied(words, place)):
            places.setdefault(described_at(modality, words, place), []).append(place)
    return [
        Description(
            findings,
            in_every_form(part for place in its for part in parts(words[place])),
            frozenset(Amount(words[at + 1], text) for at, text in sentence.numbers if at in its and words[at + 1 :]),
        )
        for (findings, clause), its in places.items()
        if listed("guards", "wording", "former").isdisjoint(words[clause.start : clause.stop])
    ]


def _from_anchors(modality: Modality, anchors: tuple[str, ...], chosen: list[Claim]) -> Iterator[Description]:
    """A qualifier that stands alone ("left") belongs to a finding only if there is just one."""
    phrases = free_phrases(modality, anchors)
    for anchor in anchors:
        if words_of(anchor) in phrases:
            yield from _descriptions(modality, Sentence.of(anchor))
    table = finding_rules(modality)
    present = {claim.finding for claim in chosen if claim.present} - {normal_anchor(modality)}
    others = [words for words in phrases if not claims(modality, words) and not only_qualifies(words)]
    if len(present - {table[name].get("kind_of") for name in present}) == 1 and not others:
        qualifiers = {word for words in phrases for word in words if is_qualifier(word)}
        yield Description(frozenset(present), in_every_form(qualifiers))


def _measured(analysis: Analysis, findings: set[str]) -> Iterator[Description]:
    """A candidate's side and numbers count only once its finding is among `findings`."""
    for name, rule in finding_rules(analysis.modality).items():
        amounts = {
            Amount(
                one["unit"],
                f"{round(analysis.measurements[key] / one['step']) * one['step']:g}",
                frozenset(one.get("after", "").split()),
            )
            for key, one in rule.get("measured", {}).items()
            if key in analysis.measurements
        }
        details = {analysis.words[key].lower() for key in rule.get("worded", ()) if key in analysis.words}
        if name in findings and (amounts or details):
            yield Description(frozenset({name, rule.get("kind_of", name)}), in_every_form(details), frozenset(amounts))
