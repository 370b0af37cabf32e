"""A trial's criteria: each an exact span of its text, with the tree that it was read into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from ml.deepenroll.clauses import (
    DAYS_IN,
    Age,
    Ask,
    Finding,
    InCohort,
    IsSex,
    Limit,
    Measure,
    Node,
    Not,
    Range,
    Remark,
    Result,
    Unknown,
    Unless,
    all_of,
    any_of,
    clauses_in,
    is_understood,
)
from ml.deepenroll.elaborations import SAYS_NOTHING
from ml.deepenroll.parsing import read_requirement
from ml.deepenroll.quantities import tokens_of
from ml.deepenroll.splitting import Item, layout_pattern, outline
from ml.deepenroll.tokens import Role, Token, Tokens, has, plain_text, without
from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.records import Sex

CriterionKind = Literal["inclusion", "exclusion"]

LONGEST_TEXT = 200_000  # Ten times the longest in a sample of 7,024 registry trials.
LONGEST_SENTENCE_TOKENS = 250

_SECTION = re.compile(r"(?<!\w)(in|ex|non.?in)clusion(?:ary)?\b", re.I)
_HEADING_WORDS = (*SAYS_NOTHING, Role.MUST, Role.MUST_NOT, Role.NOT, Role.FORBIDDEN, Role.ALLOWED, Role.IF)
_LONGEST_HEADING_WORDS = 14
_REGISTRY_AGE = re.compile(rf"(\d{{1,5}}(?:\.\d+)?) ?({'|'.join(DAYS_IN)})?s?", re.I)
_BARE_AGE = re.compile("n/?a|none|", re.I)


@dataclass(frozen=True)
class Criterion:
    """`tree` is what must be true to enrol, so an exclusion's is a negation.

    `span` is the place of `text` in `Trial.eligibility`, or None for the registry's age and sex fields.
    """

    kind: CriterionKind
    text: str
    span: tuple[int, int] | None
    tree: Node

    @cached_property
    def ask_at_visit(self) -> bool:
        """Whether it belongs on the visit's checklist, because nothing in it but who is asked can come from a record."""
        clauses = clauses_in(self.tree)
        on_record = any(
            isinstance(one, Measure | Result) or (isinstance(one, Finding) and one.term.known) for one in clauses
        )
        needs_an_age = any(isinstance(part, Age) for part in getattr(self.tree, "parts", ()))
        return any(isinstance(one, Ask) for one in clauses) and not on_record and not needs_an_age

    @cached_property
    def understood(self) -> bool:
        return is_understood(self.tree)

    def reading(self) -> str:
        if isinstance(self.tree, Remark):
            return f"{self.tree}".capitalize()
        return f"Rules out: {self.tree.parts[0]}" if isinstance(self.tree, Not) else f"Needs: {self.tree}"


@dataclass(frozen=True)
class _Context:
    """What the headings above an item say about it."""

    section: CriterionKind = "inclusion"
    against: bool = False
    cohort: str = ""
    doubt: str = ""  # Words above it that may make it an alternative or an exception.


@lru_cache(maxsize=512)
def read_criteria(trial: Trial) -> tuple[Criterion, ...]:
    """The registry's age and sex limits, then the items of the text in order. Raises `BadInput` past `LONGEST_TEXT`."""
    if len(trial.eligibility) > LONGEST_TEXT:
        raise BadInput(f"The criteria are longer than {LONGEST_TEXT:,} characters. Give the eligibility section only.")
    reader = _Reader(trial.eligibility)
    found = list(reader.read(outline(trial.eligibility)))
    return (*_registry_limits(trial), *_with_cohorts(found))


def read_criterion(kind: CriterionKind, text: str) -> Criterion:
    """One criterion, read without splitting it."""
    return Criterion(kind, text, (0, len(text)), _tree(tokens_of(text), text, against=kind == "exclusion"))


def _tree(tokens: Tokens, text: str, *, against: bool) -> Node:
    if _longest_sentence(tokens) > LONGEST_SENTENCE_TOKENS:
        return Unknown(plain_text(text))
    return read_requirement(tokens, against=against)


def _longest_sentence(tokens: Tokens) -> int:
    longest = length = 0
    for token in tokens:
        length = 0 if token.role is Role.STOP else length + 1
        inside = token.value if token.role is Role.ITEMS else [token.value] if token.role is Role.GROUP else []
        longest = max(longest, length, *map(_longest_sentence, inside))
    return longest


class _Reader:
    """Walks an outline in order, since a heading holds until the next one whatever the indentation."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._context = _Context()

    def read(self, items: list[Item]) -> Iterator[tuple[Criterion, str]]:
        """Each criterion, with the name of its cohort."""
        for group in self._alternatives(items):
            item, words = group[0], self._words(group[0])
            tokens = tokens_of(words)
            if len(group) == 1 and (heading := self._heading(item, words, tokens, is_last=item is items[-1])):
                before, self._context = self._context, heading
                yield from self.read(item.children)
                if item.marker and item.children and heading.section == before.section:
                    self._context = before
            elif item.children or not _is_empty(words):
                yield self._criterion(group, tokens)

    def _words(self, item: Item) -> str:
        return plain_text(self._text[item.start : item.end]).strip("*#_ ")

    def _alternatives(self, items: list[Item]) -> list[list[Item]]:
        """Inclusions that are joined by "or" make one criterion."""
        groups: list[list[Item]] = []
        joins_next = False
        for item in items:
            words = self._words(item)
            if groups and (joins_next or re.match(r"or\b", words, re.I)):
                while len(groups) > 1 and all(self._words(group[0]).endswith(",") for group in groups[-2:-1]):
                    groups[-2:] = [groups[-2] + groups[-1]]
                groups[-1].append(item)
            else:
                groups.append([item])
            joins_next = bool(re.search(r"\bor[\s,:]*\Z", self._text[item.span[1] - 8 : item.span[1]], re.I))
        return groups

    def _heading(self, item: Item, words: str, tokens: Tokens, *, is_last: bool) -> _Context | None:
        """The context that the item sets up, or None if it is a criterion."""
        context = self._context
        leads_in = words.endswith(":") or bool(item.children)
        is_short = len(words.split()) <= _LONGEST_HEADING_WORDS
        name = words.strip(":.- ")
        sections = {found[:2].lower() for found in _SECTION.findall(words)}
        cohort = name if is_short and re.search(rf"\b{layout_pattern('cohorts')}s?\b", words, re.I) else ""
        says_nothing = not without(tokens, *_HEADING_WORDS)
        if (
            sections
            and is_short
            and (leads_in or (not item.marker and not words.endswith(".")) or (says_nothing and not is_last))
        ):
            if not has(tokens, Role.NOT, Role.EXCEPT) and (
                not has(tokens, Role.TERM) or re.search("criteria", words, re.I)
            ):
                section: CriterionKind = "inclusion" if "in" in sections else "exclusion"
                subgroup = cohort or (name if re.search(r"\bfor\b", words) and without(tokens, *_HEADING_WORDS) else "")
                if not self._offers_a_choice(item, tokens, section == "exclusion"):
                    doubt = name if len(sections) > 1 else ""
                    return _Context(section, section == "exclusion", subgroup, doubt)
                self._context = _Context(section, section == "exclusion")
                return None
        if re.fullmatch(layout_pattern("topics"), name, re.I) and (leads_in or not item.marker):
            return replace(context, against=context.section == "exclusion", doubt="")
        if cohort and (leads_in or not item.marker) and not has(tokens, Role.RANGE, Role.COUNT, Role.ALLOWED):
            if leads_in or len(words.split()) <= 3 and re.search(r"\b(?:[A-Z]|I+|\d\w?)\Z", name):
                return replace(context, cohort=cohort, doubt="")
        if not says_nothing or not (leads_in or (has(tokens, Role.FOLLOWING, Role.COUNT) and not is_last)):
            return None
        against = context.against
        if has(tokens, Role.FORBIDDEN, Role.MUST_NOT, Role.NOT):
            against = True
        elif has(tokens, Role.MUST) or (has(tokens, Role.ALLOWED) and has(tokens, Role.IF, Role.MUST)):
            against = False
        is_permission = has(tokens, Role.ALLOWED) and not has(tokens, Role.IF, Role.MUST)
        if is_permission or self._offers_a_choice(item, tokens, against) or (item.marker and item.children):
            return None
        return replace(context, against=against, doubt="")

    @staticmethod
    def _offers_a_choice(item: Item, tokens: Tokens, against: bool) -> bool:
        """Whether the count in a lead-in is other than the usual: all inclusions, or any exclusion."""
        counts = [token.value for token in tokens if token.role is Role.COUNT]
        return bool(counts) and counts[0] != (1 if against else None)

    def _criterion(self, group: list[Item], tokens: Tokens) -> tuple[Criterion, str]:
        context, item = self._context, group[0]
        start, end = item.start, group[-1].span[1]
        text, words = self._text[start:end], self._words(item)
        cohort = context.cohort
        if named := re.match(rf"(?:for |in )?{layout_pattern('cohorts')}s?\b[^:.]{{0,30}}:", words, re.I):
            cohort = named[0].rstrip(":")
            tokens = tokens_of(words[named.end() :])
        members = [self._tokens(item, tokens), *(self._tokens(other) for other in group[1:])]
        members = [member for member in members if without(member, Role.OR)] or [tokens]
        trees = [_tree(member, text, against=context.against) for member in members]
        tree = all_of(trees) if context.against else any_of(trees)
        doubt = context.doubt or ("a list that has lost its layout" if item.run_on and not _is_firm(tree) else "")
        if doubt and not isinstance(tree, Ask | Remark | Unknown):
            tree = Unless((tree, Unknown(doubt)))
            tree = tree if context.against else any_of([tree.parts[0], Unknown(doubt)])
        if words.endswith(":") and not item.children and len(group) == 1:
            # Its list has lost its nesting, so what follows may be alternatives or exceptions.
            against = context.against or has(tokens, Role.FORBIDDEN, Role.MUST_NOT)
            self._context = replace(context, against=against, doubt=words)
        is_exclusion = context.against or (has(tokens, Role.FORBIDDEN) and isinstance(tree, Not))
        return Criterion("exclusion" if is_exclusion else context.section, text, (start, end), tree), cohort

    def _tokens(self, item: Item, own: Tokens | None = None) -> Tokens:
        words = self._words(item)
        if own is None:
            own = tokens_of(words)
        if topic := re.match(rf"{layout_pattern('topics')} ?: ?(?=[A-Za-z])", words, re.I):
            own = tokens_of(words[topic.end() :])
        children = [
            self._tokens(child)
            for child in item.children
            if child.children or not _is_empty(self._words(child), keep_or=True)
        ]
        children = [child for child in children if without(child, Role.STOP)]
        return [*own, Token(Role.ITEMS, "", children)] if children else own


def _is_empty(words: str, *, keep_or: bool = False) -> bool:
    if keep_or and words.lower() in ("or", "and"):
        return False
    return not re.search(r"[^\W_]", words) or bool(
        re.fullmatch(rf"(?:[\w ]+: )?{layout_pattern('empty')}\.?", words, re.I)
    )


def _is_firm(tree: Node) -> bool:
    """Values and denials are requirements wherever they stand; a bare diagnosis may be one of several alternatives."""
    return isinstance(tree, Not) or not any(isinstance(clause, Finding) for clause in clauses_in(tree))


def _with_cohorts(found: list[tuple[Criterion, str]]) -> Iterator[Criterion]:
    """Cohorts are alternatives: one cohort's criterion rules a patient out only if every other cohort does too."""
    cohorts: dict[str, list[Node]] = {}
    for criterion, name in found:
        if name and not criterion.ask_at_visit:
            cohorts.setdefault(name.lower(), []).append(criterion.tree)
    for criterion, name in found:
        if not name or criterion.ask_at_visit:
            yield criterion
            continue
        others = [all_of(trees) for other, trees in cohorts.items() if other != name.lower()]
        yield replace(criterion, tree=InCohort((criterion.tree, *(others or [Unknown("another cohort")])), name))


def _registry_limits(trial: Trial) -> Iterator[Criterion]:
    given = [age.strip() for age in (trial.minimum_age, trial.maximum_age)]
    low, high = ("" if _BARE_AGE.fullmatch(age) else age for age in given)
    if low or high:
        text = f"Age {low} to {high}" if low and high else f"Age {low} or older" if low else f"Age {high} or younger"
        matches = [_REGISTRY_AGE.fullmatch(age) for age in (low, high)]
        limits = (found and Limit(float(found[1]), unit=(found[2] or "year").lower()) for found in matches)
        readable = all(found or not age for found, age in zip(matches, (low, high), strict=True))
        yield Criterion("inclusion", text, None, Age(Range(*limits)) if readable else Unknown(text, needs_value=True))
    if trial.sex in (Sex.FEMALE, Sex.MALE):
        yield Criterion("inclusion", f"Sex: {trial.sex}", None, IsSex(trial.sex))
