"""What a sentence asserts or denies, by the rules in data/*_findings.toml."""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from ml.clara.datafiles import listed, rules
from ml.clara.words import GAP, STOP, Words, parts
from ml.language.negation import context_of
from ml.studies import Modality

_VERBS = "is|are|was|were|appears?|remains?"
_ENDS = f"{_VERBS}|but|with|without|no|;|enlarged|widened|normal|unremarkable"
# What `~` stands for: the rest of a list ("heart, hila and vessels are normal"), but not a second statement.
_FEW_WORDS = rf"(?: (?!(?:{_ENDS}) )\S+){{0,9}}?(?: (?:{_VERBS})(?: (?!(?:{_ENDS}) |(?:and|,) the )\S+){{0,6}}?)? "


@dataclass(frozen=True)
class Claim:
    """The words from `first` to `last` (inclusive) assert or deny a finding, by name or else by implication."""

    finding: str
    present: bool
    first: int = 0
    last: int = 0
    named: bool = True
    sides: frozenset[str] = frozenset()
    partial: bool = False  # "Otherwise clear" denies nothing that was said before it.
    hedged: bool = False  # Doubted or past, as in "possible pneumonia" and "healed fracture".

    def contradicts(self, other: "Claim") -> bool:
        if self.finding != other.finding or self.present == other.present:
            return False
        denial = other if self.present else self
        return not denial.partial and not self.is_across_from(other)

    def is_across_from(self, other: "Claim") -> bool:
        return {self.sides, other.sides} == {frozenset({"left"}), frozenset({"right"})}


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    findings: tuple[str, ...]
    names_them: bool
    by_a_lack: bool = False


def finding_rules(modality: Modality) -> dict[str, dict[str, Any]]:
    return rules(f"{modality}_findings")["finding"]


def normal_anchor(modality: Modality) -> str:
    return rules(f"{modality}_findings")["normal_anchor"]


@cache
def abnormal_findings(modality: Modality) -> tuple[str, ...]:
    return tuple(name for name, rule in finding_rules(modality).items() if rule.get("abnormal", True))


@cache
def _marked(mark: str, modality: Modality) -> frozenset[str]:
    return frozenset(name for name, rule in finding_rules(modality).items() if rule.get(mark))


left_to_author = partial(_marked, "left_to_author")
routine_findings = partial(_marked, "routine")
procedures = partial(_marked, "procedure")


def implied_by(modality: Modality, finding: str) -> tuple[str, ...]:
    """The finding, and the one that it is a kind of."""
    broader = finding_rules(modality)[finding].get("kind_of")
    return (finding, broader) if broader else (finding,)


def lookalikes(modality: Modality, made: Iterable[Claim]) -> list[Claim]:
    """What the asserted findings may well be, or include, each on its finding's side."""
    table = rules(f"{modality}_findings")["may_be"]
    asserted = (one for one in made if one.present)
    return [
        Claim(name, True, named=one.named, sides=one.sides) for one in asserted for name in table.get(one.finding, ())
    ]


def open_denial(modality: Modality, words: Words) -> tuple[int, list[Words]]:
    """Where a sentence that stops short of a name, as "no focal airspace" does, points to it, and how it may go on."""
    table = rules(f"{modality}_findings")["leads_to"]
    for place in reversed(range(len(words))):
        if words[place] in (STOP, "or") or words[place] in listed("guards", "wording", "clause_breaks"):
            break
        if words[place] in table:
            if is_denied(words, place) and all(one.last < place for one in claims(modality, words)):
                return place, [(*words[: place + 1], name) for name in table[words[place]]]
            break
    return 0, []


@lru_cache(maxsize=16_384)
def claims(modality: Modality, words: Words) -> tuple[Claim, ...]:
    """`words` are plain, and may be the start of a sentence."""
    text, found = _as_text(words), []
    for rule in _rules(modality):
        for match in rule.pattern.finditer(text) if rule.pattern.search(text) else ():
            first, last = text.count(" ", 1, match.start() + 1), text.count(" ", 1, match.end())
            turned = "not" in words[max(0, first - 1) : last]  # As in "the heart is not enlarged".
            if turned and not rule.names_them:
                continue
            context = context_of(text, match.end() - len(words[last]), match.end())
            present = rule.by_a_lack or (rule.names_them and not turned and not context.negated)
            is_old = not listed("guards", "wording", "past").isdisjoint(words[max(0, first - 4) : last])
            hedged = present and (context.uncertain or context.historical or context.hypothetical or is_old)
            sides = sides_in(words, clause_around(words, last))
            findings = implied_by(modality, rule.findings[0]) if present else rule.findings
            of_rest = _is_partial(words, by_name=rule.names_them)
            found += [Claim(name, present, first, last, rule.names_them, sides, of_rest, hedged) for name in findings]
    return tuple(found)


def asserted_in(modality: Modality, words: Words) -> set[str]:
    return {claim.finding for claim in claims(modality, words) if claim.present}


def asserting(modality: Modality, findings: Set[str], sentences: Iterable[Words]) -> Iterator[Words]:
    """The sentences that assert one of `findings`. Most do not name any, which is quicker to see than their claims."""
    naming = [
        rule for rule in _rules(modality) if rule.names_them and findings & {*implied_by(modality, *rule.findings)}
    ]
    for words in sentences:
        if any(rule.pattern.search(_as_text(words)) for rule in naming) and findings & asserted_in(modality, words):
            yield words


def names_again(modality: Modality, sentence: Words, earlier: Iterable[Words]) -> bool:
    named = {(claim.finding, claim.present) for claim in claims(modality, sentence) if claim.named}
    said = (claim for words in earlier for claim in claims(modality, words) if claim.named)
    return any((claim.finding, claim.present) in named for claim in said)


def says_nothing_new(modality: Modality, sentence: Words, earlier: Iterable[Words]) -> bool:
    made = {(claim.finding, claim.present) for claim in claims(modality, sentence)}
    return bool(made) and made <= {(one.finding, one.present) for words in earlier for one in claims(modality, words)}


@lru_cache(maxsize=16_384)
def word_claims(words: Words, terms: frozenset[str]) -> list[Claim]:
    """Claims about findings that have no rule: `terms`, and words that end like the name of a disease."""
    endings = tuple(listed("guards", "wording", "finding_endings"))
    found = []
    for place, word in enumerate(words):
        if word in terms or word.endswith(endings):
            present = not is_denied(words, place)
            sides = sides_in(words, clause_around(words, place))
            found.append(Claim(f'"{word}"', present, place, place, False, sides, _is_partial(words, by_name=True)))
    return found


def parts_in(words: Words, clause: range, *tables: str) -> list[Claim]:
    """Each listed part of the body in the clause, as if something were wrong with it."""
    named = set(words[clause.start : clause.stop])
    found = [part for table in tables for part in rules("guards")[table] if named & listed("guards", table, part)]
    return [Claim(part, True, named=False, sides=sides_in(words, clause)) for part in found]


@lru_cache(maxsize=16_384)
def is_denied(words: Words, place: int) -> bool:
    end = len(" ".join(words[: place + 1])) + 1
    return context_of(f" {' '.join(words)} ", end - len(words[place]), end).negated


def clause_around(words: Words, place: int) -> range:
    breaks = listed("guards", "wording", "clause_breaks")
    start = next((i + 1 for i in range(place - 1, -1, -1) if words[i] in breaks), 0)
    return range(start, next((i for i in range(place + 1, len(words)) if words[i] in breaks), len(words)))


def sides_in(words: Words, clause: range) -> frozenset[str]:
    return frozenset(part for place in clause for part in parts(words[place])) & listed("guards", "qualifiers", "side")


def _as_text(words: Words) -> str:
    return f" {' '.join(GAP if ' ' in word else word for word in words)} "  # Only a blank has spaces.


def _is_partial(words: Words, *, by_name: bool) -> bool:
    return not listed("guards", "wording", "exempting_by_name" if by_name else "exempting").isdisjoint(words)


@cache
def _rules(modality: Modality) -> list[_Rule]:
    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(rf"[ /](?:{pattern.replace(' ~ ', _FEW_WORDS)})(?=[ /])")

    table = rules(f"{modality}_findings")
    return [
        *(
            _Rule(compiled(rule[key]), (name,), key != "denied", key == "lacking")
            for name, rule in table["finding"].items()
            for key in ("named", "lacking", "denied")
            if key in rule
        ),
        *(
            _Rule(compiled(denial["pattern"]), tuple(denial.get("findings", abnormal_findings(modality))), False)
            for denial in table["denial"]
        ),
    ]
