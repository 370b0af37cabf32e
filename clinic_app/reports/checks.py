"""What a report is checked for before it is signed. No Django."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import product

from clinic_app.reports.sections import CLINICAL
from ml.clara.findings import Claim, claims
from ml.clara.words import words_of
from ml.datafiles import read_rules
from ml.language.sentences import sentence_spans
from ml.studies import Modality

# The editor's F2 uses this pattern too. Dictation systems and other editors leave underscores or stars.
BLANK = re.compile(r"\[[^\[\]\n]*\]|_{3,}|\*{3,}")
LEFT, RIGHT = frozenset({"left"}), frozenset({"right"})
MAX_SENTENCES = 200  # Of a section. Each is compared with every other.

_CLAUSE_BREAK = re.compile(r"[;,:]|\b(?:and|with|but|while|whereas)\b")


class Kind(StrEnum):
    EMPTY = "empty"
    BLANK = "blank"
    SIDE = "side"
    CONTRADICTION = "contradiction"
    MOVED = "moved"


@dataclass(frozen=True)
class Place:
    section: str
    start: int = 0
    end: int = 0
    text: str = ""


@dataclass(frozen=True)
class Concern:
    kind: Kind
    message: str
    places: tuple[Place, ...] = ()

    @property
    def blocks(self) -> bool:
        """The other kinds rest on a reading of the text, which the signer may overrule."""
        return self.kind in (Kind.EMPTY, Kind.BLANK)


@dataclass(frozen=True)
class _Statement:
    """A clause, with the sides that it names and the words for what lies there."""

    place: Place
    sides: frozenset[str]
    subject: frozenset[str]


def concerns(modality: Modality, sections: Mapping[str, str]) -> list[Concern]:
    findings, impression = (sentences_of(name, sections.get(name, ""))[:MAX_SENTENCES] for name in CLINICAL)
    found = [
        *_unwritten(sections),
        *_misplaced_names(modality, findings + impression),
        *_swapped_findings(modality, findings, impression),
        *_swapped_statements(findings, impression),
        *_contradictions(modality, findings, impression),
    ]
    return list(dict.fromkeys(found))


def sentences_of(section: str, text: str) -> list[Place]:
    return [Place(section, start, end, text[start:end]) for start, end in sentence_spans(text)]


def _unwritten(sections: Mapping[str, str]) -> Iterator[Concern]:
    for name in CLINICAL:
        if not sections.get(name, "").strip():
            yield Concern(Kind.EMPTY, "Write both the findings and the impression before you sign.", (Place(name),))
    blanks = [Place(name, *blank.span(), blank[0]) for name, text in sections.items() for blank in BLANK.finditer(text)]
    if blanks:
        count = "A blank is" if len(blanks) == 1 else f"{len(blanks)} blanks are"
        yield Concern(Kind.BLANK, f"{count} still to be filled or deleted.", tuple(blanks))


def _misplaced_names(modality: Modality, sentences: Sequence[Place]) -> Iterator[Concern]:
    """Such as "left temporal, at T4" or "right lingula"."""
    for sentence, (side, pattern) in product(sentences, _rules()["sided"][modality].items()):
        other = "right" if side == "left" else "left"
        text = re.sub(r"middle\s+lobe", "middle-lobe", sentence.text.lower())
        clauses = _CLAUSE_BREAK.split(text) if modality is Modality.XRAY else [text]
        for clause in clauses:
            if _sides(clause) == {other} and (named := re.search(rf"\b(?:{pattern})\b", clause)):
                name = named[0].upper() if modality is Modality.EEG else f"The {named[0].replace('-', ' ')}"
                yield Concern(Kind.SIDE, f"{name} is on the {side}, but the sentence says {other}.", (sentence,))


def _swapped_findings(modality: Modality, findings: Sequence[Place], impression: Sequence[Place]) -> Iterator[Concern]:
    """A finding that has a rule is known under any of its names."""
    described = [(place, claim) for place, claim in _claims(modality, findings) if claim.present and claim.sides]
    for place, claim in _claims(modality, impression):
        same = [(where, other) for where, other in described if other.finding == claim.finding]
        if claim.present and same and all(claim.is_across_from(other) for _, other in same):
            yield _swap(same[0][0], place)


def _swapped_statements(findings: Sequence[Place], impression: Sequence[Place]) -> Iterator[Concern]:
    """Anything else, such as a catheter, is known by the words that both sections use for it."""
    described = list(_statements(findings))
    for concluded in _statements(impression):
        same = [each for each in described if each.subject & concluded.subject] or described
        if same and all({each.sides, concluded.sides} == {LEFT, RIGHT} for each in same):
            yield _swap(same[0].place, concluded.place)


def _swap(described: Place, concluded: Place) -> Concern:
    return Concern(Kind.SIDE, "The findings and the impression name different sides.", (described, concluded))


def _contradictions(modality: Modality, findings: Sequence[Place], impression: Sequence[Place]) -> Iterator[Concern]:
    described, concluded = _claims(modality, findings), _claims(modality, impression)
    for (where, first), (place, second) in product(described, concluded):
        if _clash(first, second):
            yield Concern(Kind.CONTRADICTION, "The impression contradicts the findings.", (where, place))
    # A template's "no effusion" is easily left in when an effusion is added.
    for (where, first), (place, second) in product(described, described):
        if where.start < place.start and first.named and second.named and _clash(first, second):
            yield Concern(Kind.CONTRADICTION, "The findings contradict each other.", (where, place))


def _clash(first: Claim, second: Claim) -> bool:
    asserted, denied = (first, second) if first.present else (second, first)
    # "No acute disease" can stand beside a healed fracture or a doubtful shadow.
    return first.contradicts(second) and not (asserted is first and asserted.hedged and not denied.named)


def _claims(modality: Modality, sentences: Sequence[Place]) -> list[tuple[Place, Claim]]:
    return [(each, claim) for each in sentences for claim in claims(modality, words_of(BLANK.sub(" ", each.text)))]


def _statements(sentences: Sequence[Place]) -> Iterator[_Statement]:
    unspecific = _listed("filler") | _listed("left") | _listed("right") | _listed("both")
    for sentence in sentences:
        for clause in _CLAUSE_BREAK.split(sentence.text.lower()):
            if sides := _sides(clause):
                subject = {word.removesuffix("s") for word in _words(clause) - unspecific}
                yield _Statement(sentence, sides, frozenset(subject))


def _sides(text: str) -> frozenset[str]:
    words = _words(text)
    return frozenset(side for side in ("left", "right") if words & (_listed(side) | _listed("both")))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", BLANK.sub(" ", text)))


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(_rules()[name].split())


def _rules() -> dict:
    return read_rules("clinic_app.reports", "sides")
