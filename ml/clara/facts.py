"""What is known about a study: from its anchors, its measurements and the draft."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from ml.clara.anchors import anchor_claims, free_phrases
from ml.clara.datafiles import listed, rules
from ml.clara.draft import Sentence
from ml.clara.findings import Claim, claims, clause_around, left_to_author, word_claims
from ml.clara.words import NUMBER, Words, parts
from ml.studies import Modality


@dataclass(frozen=True)
class Description:
    """What one mention says of a finding. `numbers` pairs a unit with its value."""

    findings: frozenset[str]
    qualifiers: frozenset[str]
    numbers: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Facts:
    """`held` may not be contradicted. `predicted` may be asserted; only the author may begin to deny `unsettled`."""

    held: tuple[Claim, ...]
    predicted: frozenset[str]
    unsettled: frozenset[str]
    described: tuple[Description, ...]
    terms: frozenset[str]  # What the free anchors name, where no rule knows it.

    @classmethod
    def of(
        cls,
        modality: Modality,
        sentences: tuple[Sentence, ...],
        anchors: tuple[str, ...],
        predicted: tuple[str, ...],
        measurements: Mapping[str, float],
    ) -> "Facts":
        chosen = anchor_claims(modality, anchors)
        unruled = [words for words in free_phrases(modality, anchors) if not claims(modality, words)]
        terms = frozenset(words[-1] for words in unruled if not is_qualifier(words[-1]))
        held = (
            *chosen,
            *(claim for sentence in sentences for claim in claims(modality, sentence.words)),
            *(claim for words in (*unruled, *(one.words for one in sentences)) for claim in word_claims(words, terms)),
        )
        denied = {claim.finding for claim in held if not claim.present}
        trusted = tuple(name for name in predicted if name not in left_to_author(modality))
        expected = {claim.finding for claim in anchor_claims(modality, trusted) if claim.present} - denied
        written = [description for sentence in sentences for description in _descriptions(modality, sentence)]
        described = (*written, *_from_anchors(modality, anchors, chosen), *_measured(modality, measurements))
        return cls(held, frozenset(expected), (left_to_author(modality) - denied) | expected, described, terms)

    def supports(self, claim: Claim) -> bool:
        """A finding on one side is no ground for asserting it on the other, nor a doubt for a certainty."""
        if stated := [one for one in self.held if one.present and one.finding == claim.finding]:
            return any(not claim.is_across_from(one) and (claim.hedged or not one.hedged) for one in stated)
        return claim.finding in self.predicted or any(claim.finding in one.findings for one in self.described)


def is_qualifier(part: str) -> bool:
    """A side, region, severity or number. A word with digits is a vertebra or an electrode."""
    return part in _qualifiers() or any(map(str.isdigit, part))


def only_qualifies(words: Words) -> bool:
    """Whether a phrase names no finding, as "right lower lobe" does not."""
    return all(is_qualifier(word) or word in listed("guards", "wording", "places") for word in words)


def described_at(modality: Modality, words: Words, place: int) -> tuple[frozenset[str], range]:
    """The asserted finding (with those that it implies) that a word describes, and the clause that they share."""
    clause = clause_around(words, place)
    near = [claim for claim in claims(modality, words) if claim.named and claim.last in clause]

    def distance(claim: Claim) -> tuple[int, int]:
        return max(claim.first - place, place - claim.last, 0), -claim.last

    nearest = min(map(distance, near), default=None)
    return frozenset(claim.finding for claim in near if claim.present and distance(claim) == nearest), clause


@lru_cache(maxsize=1024)
def _descriptions(modality: Modality, sentence: Sentence) -> list[Description]:
    words = sentence.words
    places: dict[tuple[frozenset[str], range], list[int]] = {}
    for place in range(len(words)):
        places.setdefault(described_at(modality, words, place), []).append(place)
    return [
        Description(
            findings,
            frozenset(part for place in its for part in parts(words[place]) if is_qualifier(part)),
            frozenset((words[place + 1], text) for place, text in sentence.numbers if place in its),
        )
        for (findings, _), its in places.items()
        if findings
    ]


def _from_anchors(modality: Modality, anchors: tuple[str, ...], chosen: list[Claim]) -> Iterator[Description]:
    """A qualifier that stands alone ("left") belongs to a finding only if there is just one."""
    phrases = [words for words in free_phrases(modality, anchors) if NUMBER not in words]
    for words in phrases:
        yield from _descriptions(modality, Sentence(words))
    table = rules(f"{modality}_findings")["finding"]
    present = {claim.finding for claim in chosen if claim.present}
    others = [words for words in phrases if not claims(modality, words) and not only_qualifies(words)]
    if len(present - {table[name].get("kind_of") for name in present}) == 1 and not others:
        qualifiers = {word for words in phrases for word in words if is_qualifier(word)}
        yield Description(frozenset(present), frozenset(qualifiers))


def _measured(modality: Modality, measurements: Mapping[str, float]) -> Iterator[Description]:
    for name, rule in rules(f"{modality}_findings")["finding"].items():
        numbers = {
            (one["unit"], f"{round(measurements[key] / one['step']) * one['step']:g}")
            for key, one in rule.get("measured", {}).items()
            if key in measurements
        }
        if numbers:
            yield Description(frozenset({name}), frozenset(), frozenset(numbers))


@cache
def _qualifiers() -> frozenset[str]:
    return frozenset(" ".join(rules("guards")["qualifiers"].values()).split())
