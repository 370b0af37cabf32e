"""What a report is checked for before it is signed. No Django."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import combinations, islice, product

from clinic_app.reports.sections import CLINICAL
from ml.clara.guards.claims import Claim, claims
from ml.clara.words import TRAILING_OFF, Words, words_of
from ml.datafiles import read_rules
from ml.language.sentences import sentence_spans
from ml.studies import Modality

# The editor's F2 uses this pattern too. Dictation systems and other editors leave underscores or stars.
BLANK = re.compile(r"\[[^\[\]\n]*\]|_{3,}|\*{3,}")
LEFT, RIGHT = frozenset({"left"}), frozenset({"right"})
MAX_SENTENCES, MAX_FINDINGS, MAX_CONCERNS = 300, 600, 20  # In a section, each is compared with every other.

_CLAUSE_BREAK = re.compile(r"[;,:]|\b(?:and|with|but|while|whereas)\b")


class Kind(StrEnum):
    EMPTY = "empty"
    BLANK = "blank"
    UNFINISHED = "unfinished"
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
class _Finding:
    place: Place
    words: Words
    claim: Claim

    @property
    def noun(self) -> str:
        return self.words[self.claim.last].removesuffix("s")


@dataclass(frozen=True)
class _Statement:
    """A clause, with the sides that it names and the words for what lies there."""

    place: Place
    sides: frozenset[str]
    subject: frozenset[str]


def concerns(modality: Modality, sections: Mapping[str, str]) -> list[Concern]:
    findings, impression = (sentences_of(name, sections.get(name, ""))[:MAX_SENTENCES] for name in CLINICAL)
    described, concluded = _findings_in(modality, findings), _findings_in(modality, impression)
    found = [
        *_unwritten(sections),
        *_unfinished(sections),
        *_misplaced_names(modality, findings + impression),
        *_swapped_findings(described, concluded),
        *_swapped_statements(modality, findings, impression),
        *_contradictions(described, concluded),
    ]
    return list(dict.fromkeys(found))[:MAX_CONCERNS]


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


def _unfinished(sections: Mapping[str, str]) -> Iterator[Concern]:
    places = [place for name in CLINICAL for place in _trailing_off(name, sections.get(name, ""))]
    if places:
        yield Concern(Kind.UNFINISHED, "A sentence trails off in dots.", tuple(places))


def _trailing_off(section: str, text: str) -> Iterator[Place]:
    """Each is looked for after the last one's dots, which need not have ended a sentence."""
    after = 0
    for dots in islice(TRAILING_OFF.finditer(text), MAX_SENTENCES):
        start = after + max((start for start, _ in sentence_spans(text[after : dots.start()])), default=0)
        yield Place(section, start, dots.end(), text[start : dots.end()])
        after = dots.end()


def _misplaced_names(modality: Modality, sentences: Sequence[Place]) -> Iterator[Concern]:
    """Such as "left temporal, at T4" or "right lingula"."""
    for sentence in sentences:
        text = sentence.text.lower()
        for clause in _CLAUSE_BREAK.split(text) if modality is Modality.XRAY else [text]:
            for side, name in _sided_names(modality, clause):
                if _sides(clause) == {other := "right" if side == "left" else "left"}:
                    name = name.upper() if modality is Modality.EEG else f"The {name}"
                    yield Concern(Kind.SIDE, f"{name} is on the {side}, but the sentence says {other}.", (sentence,))


def _swapped_findings(described: Sequence[_Finding], concluded: Sequence[_Finding]) -> Iterator[Concern]:
    """A finding that has a rule is known under any of its names."""
    for each in concluded:
        same = [one for one in described if one.claim.finding == each.claim.finding and one.claim.present]
        same = [one for one in same if one.claim.sides]
        if each.claim.present and same and all(each.claim.is_across_from(one.claim) for one in same):
            yield _swap(same[0].place, each.place)


def _swapped_statements(
    modality: Modality, findings: Sequence[Place], impression: Sequence[Place]
) -> Iterator[Concern]:
    """Anything else, such as a catheter, is known by the words that both sections use for it.

    With no word in common, it is enough that the findings speak only of the other side.
    """
    described = list(_statements(modality, findings))
    for concluded in _statements(modality, impression):
        same = [each for each in described if each.subject & concluded.subject] or described
        if same and all({each.sides, concluded.sides} == {LEFT, RIGHT} for each in same):
            yield _swap(same[0].place, concluded.place)


def _swap(described: Place, concluded: Place) -> Concern:
    return Concern(Kind.SIDE, "The findings and the impression name different sides.", (described, concluded))


def _contradictions(described: Sequence[_Finding], concluded: Sequence[_Finding]) -> Iterator[Concern]:
    for first, second in product(described, concluded):
        if _clash(first, second):
            yield Concern(Kind.CONTRADICTION, "The impression contradicts the findings.", (first.place, second.place))
    # A template's "no effusion" is easily left in when an effusion is added.
    firm = [each for each in described if each.claim.named and not each.claim.hedged]
    for first, second in combinations(firm, 2):
        if first.place != second.place and first.noun == second.noun and _clash(first, second):
            yield Concern(Kind.CONTRADICTION, "The findings contradict each other.", (first.place, second.place))


def _clash(first: _Finding, second: _Finding) -> bool:
    if not first.claim.contradicts(second.claim):
        return False
    asserted, denied = (first, second) if first.claim.present else (second, first)
    if denied.claim.named:
        before = denied.words[max(0, denied.claim.first - 2) : denied.claim.first]
        return _listed("narrowing").intersection(before) <= set(asserted.words)
    is_lasting = asserted.claim.finding not in _rules()["acute"] and not _listed("lasting").isdisjoint(asserted.words)
    return not ((is_lasting or asserted.claim.hedged) and asserted is first and "acute" in denied.words)


def _findings_in(modality: Modality, sentences: Sequence[Place]) -> list[_Finding]:
    read = ((sentence, words_of(BLANK.sub(" ", sentence.text))) for sentence in sentences)
    return [
        _Finding(sentence, words, claim)
        for sentence, words in read
        for claim in claims(modality, words)
        if not claim.present or _listed("gone").isdisjoint(words)
    ][:MAX_FINDINGS]


def _statements(modality: Modality, sentences: Sequence[Place]) -> Iterator[_Statement]:
    unspecific = _listed("filler") | _listed("left") | _listed("right") | _listed("both")
    for sentence in sentences:
        for clause in _CLAUSE_BREAK.split(sentence.text.lower()):
            sides = _sides(clause) or frozenset(side for side, _ in _sided_names(modality, clause))
            if sides and _listed("gone").isdisjoint(_words(clause)):
                subject = {word.removesuffix("s") for word in _words(clause) - unspecific}
                yield _Statement(sentence, sides, frozenset(subject))


def _sided_names(modality: Modality, text: str) -> Iterator[tuple[str, str]]:
    for side, pattern in _rules()["sided"][modality].items():
        if named := re.search(rf"\b(?:{pattern})\b", text):
            yield side, named[0]


def _sides(text: str) -> frozenset[str]:
    words = _words(text)
    return frozenset(side for side in ("left", "right") if words & (_listed(side) | _listed("both")))


def _words(text: str) -> set[str]:
    """Neither "L1" nor "r/o" names a side."""
    return set(re.findall(r"\b(?!r/o)[^\W\d_]+\b", BLANK.sub(" ", text)))


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(_rules()[name].split())


def _rules() -> dict:
    return read_rules("clinic_app.reports", "checks")
