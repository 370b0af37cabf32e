"""Whether a sentence asserts what it mentions: of this patient, now, and for certain.

The method is ConText (Harkema et al. 2009): a cue reaches forwards or backwards until something ends its scope.
The cues are in data/cues.toml.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

from ml.language.datafiles import listed, settings
from ml.language.words import with_plain_letters

_QUALITIES = ("negated", "uncertain", "historical", "family", "hypothetical", "ended")
_TOKEN = re.compile(r"(?P<minus>\(-\)|(?<=[,;] )-(?=[a-z]{3}))|[a-z]+(?:['’/][a-z]\b)?|\d+|[,;:?()∨]")
# A large finding with no side is the kind that reports deny, so the slash in "large effusion/pneumothorax" is an "or".
_SLASH_FOR_OR = re.compile(r"(\blarge(?: (?!left|right|bilateral)[a-z]+){1,2} ?)/(?= ?[a-z]{3})")
# In "HER2-negative carcinoma" only the word that it is joined to is denied.
_A_SUFFIX, _OF_A_SUFFIX = re.compile(r"(?<=\w-)"), frozenset({("negated", "last_word")})
_FAR = 250  # In tokens. A list of past illnesses can be this long.
_FARTHEST_DENIAL = 45
_FARTHEST_BACK = 20
_NEAR = 3


@dataclass(frozen=True, slots=True)
class Context:
    negated: bool = False
    uncertain: bool = False
    historical: bool = False
    family: bool = False  # About anyone but the patient.
    hypothetical: bool = False  # Planned, feared, tested for or conditional.
    ended: bool = False  # Resolved or stopped, so true once and not now.


class _Cue(NamedTuple):
    first: int
    last: int  # Exclusive, in tokens.
    roles: frozenset[tuple[str, str]]  # (quality, list), as in cues.toml.


class _Sentence(NamedTuple):
    starts: list[int]
    tokens: list[str]
    cues: list[_Cue]
    qualities: frozenset[str]  # Those that any cue here could give.


def context_of(sentence: str, start: int, end: int) -> Context:
    """What the sentence says about the words from `start` to `end`."""
    parsed = _parse(sentence)
    if not parsed.qualities:
        return Context()
    first, last = bisect_left(parsed.starts, start), bisect_left(parsed.starts, end)
    split = bisect_left(parsed.cues, first, key=lambda cue: cue.first)
    nearby = parsed.cues[max(0, split - _FAR) : split + _FAR]
    before = [cue for cue in reversed(nearby) if first - _FAR <= cue.last <= first or _leads_into(cue, first, last)]
    after = [cue for cue in nearby if last <= cue.first <= last + _FARTHEST_BACK or _runs_on_from(cue, last)]
    found = {
        quality
        for quality in parsed.qualities
        if _reached_from_before(parsed.tokens, before, quality, first, last)
        or _reached_from_after(parsed.tokens, after, quality, last)
    }
    if (
        "uncertain" in found
        and _hedge_is_nearer(before)
        and not _reached_from_after(parsed.tokens, after, "negated", last)
    ):
        found.discard("negated")
    if "negated" in found:
        found -= {"uncertain", "ended"}
        if _is_weakened(parsed.tokens, before, first, last):
            found.add("uncertain")
    if "ended" in found:
        found.add("historical")
        if _leaves_a_loose_end(parsed.tokens[max(0, first - _FAR) : last + _FAR]):
            found.add("uncertain")
    return Context(**dict.fromkeys(found, True))


def _leads_into(cue: _Cue, first: int, last: int) -> bool:
    """In "no family history", the cue "no family history" overlaps the words asked about."""
    return cue.first < first < cue.last <= last + 1


def _runs_on_from(cue: _Cue, last: int) -> bool:
    """In "HIV-positive partner", the cue "positive partner" overlaps them."""
    return cue.first < last < cue.last and ("family", "last_word") in cue.roles


def _is_weakened(tokens: list[str], before: list[_Cue], first: int, last: int) -> bool:
    """As the last finding's denial is in "no rash from the statin" and "no fever until yesterday"."""
    nearest = (cue for cue in before[:1] if tokens[cue.last : first] in ([], ["the"]))
    return tokens[last : last + 1] == ["until"] or any(("negated", "weakens") in cue.roles for cue in nearest)


def _hedge_is_nearer(before: Iterable[_Cue]) -> bool:
    """Pneumonia is doubted in "no effusion, possible pneumonia", but denied in "nothing suggestive of pneumonia"."""
    hedged = False
    for cue in before:
        hedged = hedged or ("uncertain", "before") in cue.roles
        if ("negated", "before") in cue.roles:
            return False
        if hedged and ("scope", "comma") in cue.roles:
            return True
    return hedged


def _reached_from_before(tokens: list[str], cues: list[_Cue], quality: str, first: int, last: int) -> bool:
    depth = 0
    for cue in cues:
        # A cue inside brackets that have closed stays inside them.
        depth = max(0, depth + (tokens[cue.first] == ")") - (tokens[cue.first] == "("))
        if depth:
            continue
        between = tokens[cue.last : first]
        if (quality, "before") in cue.roles:
            following = tokens[last : last + _FARTHEST_DENIAL]
            return quality != "negated" or not (len(between) > _FARTHEST_DENIAL or _starts_anew(between, following))
        if (quality, "after_a_procedure") in cue.roles and not _is_left_behind(between):
            return True
        if (quality, "on_an_earlier_study") in cue.roles and not _is_still_there(tokens[last : last + _FARTHEST_BACK]):
            return True
        if (quality, "just_before") in cue.roles and _is_close(between):
            return True
        if (quality, "next_word") in cue.roles and not between:
            return True
        if _stops(cue, quality):
            return False
    return False


def _reached_from_after(tokens: list[str], cues: list[_Cue], quality: str, last: int) -> bool:
    for cue in cues:
        between = tokens[last : cue.first]
        # "Negative for ..." and "absent pulses" look ahead, so a cue that could do either must end its phrase.
        looks_ahead = any(role in ("before", "just_before") for _, role in cue.roles)
        ends_phrase = cue.last == len(tokens) or tokens[cue.last] in _words("after_a_phrase")
        if ends_phrase or not looks_ahead:
            if (quality, "after") in cue.roles:
                is_list = tokens[cue.first] in _words("plural_verbs") and not {"and", "or"}.isdisjoint(between)
                return is_list or (len(between) <= 2 * _NEAR and _words("between_phrases").isdisjoint(between))
            if (quality, "just_after") in cue.roles and _is_close([t for t in between if t not in ":()"]):
                return True
        if (quality, "last_word") in cue.roles and not between:
            return True
        if _stops(cue, quality) and ("scope", "verbs") not in cue.roles and tokens[cue.first] != ":":
            return False
    return False


def _stops(cue: _Cue, quality: str) -> bool:
    return not cue.roles.isdisjoint({("scope", "ends"), (quality, "ends")}) or (
        quality != "family" and ("scope", "verbs") in cue.roles
    )


def _is_close(between: list[str]) -> bool:
    return len(between) <= _NEAR and _words("between_phrases").isdisjoint(between)


def _leaves_a_loose_end(tokens: list[str]) -> bool:
    """As in "resolved with a small residual", but not "with no residual" or "stopped nearly two years ago"."""
    return not _words("loose_ends").isdisjoint(
        token
        for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
        if previous not in ("no", "not", "never", "without")
        and not (token in ("nearly", "almost") and _is_a_count(following))
    )


def _is_a_count(token: str) -> bool:
    return token.isdecimal() or token in _words("counts")


def _is_left_behind(between: list[str]) -> bool:
    """A comma counts only just before the finding: "s/p CABG, small bowel resection, hernia repair" is all past."""
    joints = (
        at for at, token in enumerate(between) if token == "with" or (token == "," and _is_close(between[at + 1 :]))
    )
    return any(not _words("left_by_a_procedure").isdisjoint(between[at : at + _NEAR]) for at in joints)


def _is_still_there(following: list[str]) -> bool:
    phrase = takewhile(lambda token: token not in (",", ";", "and", "with", "not", "no"), following)
    return not _words("still_there").isdisjoint(phrase)


def _starts_anew(between: list[str], following: list[str]) -> bool:
    """In "no pneumothorax, small left effusion" the denial stops at the comma, unless an "or" shows a list."""
    if between[:1] == [","]:
        return True  # The denial answered what came before it: "smoking: no, alcohol: yes".
    joints = [position for position, token in enumerate(between) if token in (",", "and")]
    if not joints or {"or", "nor"} & {*between[joints[-1] :], *following}:
        return False
    described = any(token in _words("describing") for token in between[joints[-1] + 1 :])
    return described or " ".join(following[:2]) in listed(settings("cues")["scope"]["asserting"])


@lru_cache(maxsize=256)
def _parse(sentence: str) -> _Sentence:
    found = list(_TOKEN.finditer(_SLASH_FOR_OR.sub(r"\1∨", with_plain_letters(sentence).lower())))
    tokens = ["neg" if token["minus"] else token[0].replace("’", "'").replace("∨", "or") for token in found]
    roles, longest = _cue_table()
    cues, position = [], 0
    while position < len(tokens):
        step = 1
        for length in range(min(longest.get(tokens[position], 0), len(tokens) - position), 0, -1):
            if (phrase := tuple(tokens[position : position + length])) in roles:
                # A colon ends other scopes, but not that of its own heading: "Denies: fever".
                step = length + (tokens[position + length : position + length + 1] == [":"] and ":" not in phrase)
                is_a_suffix = phrase == ("negative",) and _A_SUFFIX.match(sentence, found[position].start())
                cues.append(_Cue(position, position + step, _OF_A_SUFFIX if is_a_suffix else roles[phrase]))
                break
        position += step
    qualities = frozenset(quality for cue in cues for quality, role in cue.roles if role not in ("ends", "weakens"))
    return _Sentence([token.start() for token in found], tokens, cues, qualities - {"scope"})


@cache
def _cue_table() -> tuple[dict[tuple[str, ...], frozenset[tuple[str, str]]], dict[str, int]]:
    """Each cue's roles, and the length of the longest cue that begins with each token."""
    roles: dict[tuple[str, ...], frozenset[tuple[str, str]]] = {
        (mark,): frozenset({("scope", role)}) for mark, role in zip(";,()", ("ends", "comma", "(", ")"), strict=True)
    }
    longest = dict.fromkeys(";,()", 1)
    for quality in (*_QUALITIES, "scope"):
        for role, phrases in settings("cues")[quality].items():
            for phrase in listed(phrases) if role != "asserting" else ():
                for tokens in _spellings(phrase):
                    roles[tokens] = roles.get(tokens, frozenset()) | {(quality, role)}
                    longest[tokens[0]] = max(longest.get(tokens[0], 0), len(tokens))
    return roles, longest


def _spellings(phrase: str) -> list[tuple[str, ...]]:
    """Spell out "is|was ruled out"; a trailing bar makes a word optional."""
    spellings: list[tuple[str, ...]] = [()]
    for choices in phrase.split():
        spellings = [
            (*start, *(token[0] for token in _TOKEN.finditer(choice)))
            for start in spellings
            for choice in choices.split("|")
        ]
    return spellings


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(settings("cues")["words"][name].split())
