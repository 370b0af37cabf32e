"""Anchor words: type-ahead, synonyms, and what a list of them says about a study."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from ml.clara.datafiles import listed
from ml.clara.guards.claims import Claim, abnormal_findings, claims, finding_rules, implied_by, normal_anchor
from ml.clara.guards.word_kinds import Kind, choices, kind_of, only_qualifies
from ml.clara.words import Words, words_of
from ml.studies import ANCHORS, Modality


@dataclass(frozen=True)
class AnchorChoice:
    """`matched_synonym` is empty where the anchor's own name matched."""

    anchor: str
    matched_synonym: str = ""


def look_up(modality: Modality, typed: str) -> list[AnchorChoice]:
    """Anchors with a name or synonym whose words begin like the typed ones, best first. All of them for no text."""
    wanted = typed.lower().replace("-", " ").split()
    ranked = []
    for order, (anchor, name) in enumerate(_names(modality)):
        words = name.lower().replace("-", " ").split()
        if all(any(word.startswith(start) for word in words) for start in wanted):
            opens = " ".join(words).startswith(" ".join(wanted))
            ranked.append((words != wanted, name != anchor, not opens, order, anchor, name))
    best: dict[str, AnchorChoice] = {}
    for *_, anchor, name in sorted(ranked):
        best.setdefault(anchor, AnchorChoice(anchor, "" if name == anchor else name))
    return list(best.values())


def named_anchors(modality: Modality, anchors: Iterable[str]) -> tuple[str, ...]:
    """The modality's own anchors among these, whether given by name, by synonym or inside a phrase."""
    named = {name for anchor in anchors for name in _meant_by(modality, anchor)}
    return tuple(anchor for anchor in ANCHORS[modality] if anchor in named)


def free_phrases(modality: Modality, anchors: Iterable[str]) -> list[Words]:
    """The author's own wording: every anchor that is not one of the modality's by name."""
    own = {anchor.lower() for anchor in ANCHORS[modality]}
    return [words for anchor in anchors if anchor.strip().lower() not in own and (words := words_of(anchor))]


def is_written_as_given(modality: Modality, anchor: str) -> bool:
    """Any free anchor is, but for a synonym that no rule reads: a template states what that stands for."""
    phrases = free_phrases(modality, [anchor])
    return bool(phrases) and (bool(claims(modality, phrases[0])) or not anchor_claims(modality, (anchor,)))


def with_modifiers_joined(modality: Modality, anchors: tuple[str, ...]) -> tuple[str, ...]:
    """One finding and words that only describe it become one phrase, unless a template's choices can hold them."""
    modifiers = [one for one in anchors if (words := words_of(one)) and _only_modifies(words)]
    others = [one for one in anchors if one not in modifiers]
    given = {word for one in modifiers for word in words_of(one)} - listed("guards", "wording", "places")
    questions = [choices().get(word) for word in given]
    if len(others) != 1 or normal_anchor(modality) in named_anchors(modality, others):
        return anchors
    has_room = is_written_as_given(modality, others[0]) and set(questions).isdisjoint(
        map(choices().get, words_of(others[0]))
    )
    if None not in questions and len(set(questions)) == len(questions) and not (questions and has_room):
        return anchors
    are_rivals = len(questions) > 1 and len(set(questions)) == 1 and None not in questions
    return (f"{(' and ' if are_rivals else ' ').join(modifiers)} {others[0]}",)


def anchors_read(modality: Modality, sentences: Iterable[Words]) -> tuple[str, ...]:
    """The modality's anchors that these sentences assert, now and without doubt."""
    found = {one.finding for words in sentences for one in claims(modality, words) if one.present and not one.hedged}
    return tuple(anchor for anchor in ANCHORS[modality] if anchor in found)


def anchor_claims(modality: Modality, anchors: tuple[str, ...]) -> list[Claim]:
    phrased = [claim for words in free_phrases(modality, anchors) for claim in claims(modality, words) if claim.named]
    named = named_anchors(modality, anchors)
    said = {claim.finding for claim in phrased}
    found = phrased + [Claim(name, True) for one in named for name in implied_by(modality, one) if name not in said]
    if normal_anchor(modality) in named:
        present = {claim.finding for claim in found if claim.present}
        found += [Claim(name, False) for name in abnormal_findings(modality) if name not in present]
    return found


def _only_modifies(words: Words) -> bool:
    hedges = listed("guards", "wording", "past") | listed("guards", "wording", "doubting")
    return only_qualifies(tuple(word for word in words if kind_of(word) is not Kind.DESCRIPTIVE and word not in hedges))


@lru_cache(maxsize=1024)
def _meant_by(modality: Modality, anchor: str) -> list[str]:
    exact = [name for name, synonym in _names(modality) if synonym.lower() == anchor.strip().lower()]
    return exact or [claim.finding for claim in claims(modality, words_of(anchor)) if claim.present]


@cache
def _names(modality: Modality) -> list[tuple[str, str]]:
    table = finding_rules(modality)
    return [(anchor, name) for anchor in ANCHORS[modality] for name in (anchor, *table[anchor]["synonyms"])]
