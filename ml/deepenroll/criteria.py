"""A trial's criteria: each an exact span of its text, with the tree that it was read into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from ml.deepenroll.clauses import (
    Age,
    AllOf,
    Ask,
    Finding,
    InCohort,
    IsSex,
    Measure,
    Node,
    Not,
    Remark,
    Result,
    Unknown,
    Unless,
    all_of,
    any_of,
)
from ml.deepenroll.reading.abbreviations import coined_in, spelled_out
from ml.deepenroll.reading.effort import TooTangled, bounded_effort
from ml.deepenroll.reading.headings import Context, Line, Section, read_heading, tokens_under
from ml.deepenroll.reading.modifiers import refined
from ml.deepenroll.reading.parsing import read_requirement
from ml.deepenroll.reading.registry_limits import reconciled, registry_limits
from ml.deepenroll.reading.splitting import Item, layout_pattern, outline
from ml.deepenroll.reading.studied import apart_from, subject_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, plain_text, without
from ml.deepenroll.rules import is_listed, says
from ml.deepenroll.trial import Trial
from ml.deepenroll.walks import clauses_in, is_understood, nodes_in
from ml.errors import BadInput

LONGEST_TEXT = 200_000
LONGEST_SENTENCE_TOKENS = 160  # A longer sentence is kept, as not understood.
LONGEST_ITEM_TOKENS = 1_000
MOST_COHORTS = 12

Span = tuple[int, int]

_BRACKETED_LEAD_IN = re.compile(r"\A\(([^()]*)\):\Z")
_ENDS_IN_OR = re.compile(r"\bor[\s,:]*\Z", re.I)


@dataclass(frozen=True)
class Criterion:
    """`tree` is what must be true to enrol, so an exclusion's is a negation.

    `span` is the place of `text` in `Trial.eligibility`, or None for the registry's age and sex fields.
    """

    kind: Section
    text: str
    span: Span | None
    tree: Node

    @cached_property
    def ask_at_visit(self) -> bool:
        """Whether it belongs on the visit's checklist, because a record can say no more than whom to ask."""
        clauses = clauses_in(self.tree)
        on_record = any(isinstance(one, Finding | Measure | Result) and one.term.known for one in clauses)
        limits_people = isinstance(self.tree, AllOf) and any(isinstance(part, Age | IsSex) for part in self.tree.parts)
        return any(isinstance(one, Ask) for one in clauses) and not on_record and not limits_people

    @cached_property
    def understood(self) -> bool:
        return is_understood(self.tree)

    def reading(self) -> str:
        if isinstance(self.tree, Remark | Ask):
            return "To ask at the visit" if self.ask_at_visit else "A remark that rules nobody out"
        return f"Rules out: {self.tree.parts[0]}" if isinstance(self.tree, Not) else f"Needs: {self.tree}"


def read_criteria(trial: Trial) -> tuple[Criterion, ...]:
    """The registry's age and sex limits, then the items of the text in order. Raises `BadInput` past `LONGEST_TEXT`."""
    return _read(trial)[0]


def headings_in(trial: Trial) -> tuple[Span, ...]:
    """What is left of the text besides its criteria: headings, and items such as "Not specified"."""
    return _read(trial)[1]


@lru_cache(maxsize=512)
def _read(trial: Trial) -> tuple[tuple[Criterion, ...], tuple[Span, ...]]:
    if len(trial.eligibility) > LONGEST_TEXT:
        raise BadInput(f"The criteria are longer than {LONGEST_TEXT:,} characters. Give the eligibility section only.")
    limits = [Criterion("inclusion", text, None, tree) for text, tree in registry_limits(trial)]
    reader = _Reader(trial)
    found = list(reader.read(outline(trial.eligibility)))
    subject = subject_of(trial, (criterion.tree for criterion, _ in found if criterion.kind == "inclusion"))
    criteria = list(
        with_cohorts([(replace(one, tree=refined(apart_from(subject, one.tree))), cohort) for one, cohort in found])
    )
    trees = reconciled([one.tree for one in criteria], [one.tree for one in limits])
    read = (replace(one, tree=tree) for one, tree in zip(criteria, trees, strict=True))
    return (*limits, *read), tuple(reader.headings)


def read_criterion(kind: Section, text: str) -> Criterion:
    """One criterion, read without splitting it."""
    against = kind == "exclusion"
    tree = _tree(tokens_under(text, against=against), text, against=against)
    return Criterion(kind, text, (0, len(text)), refined(tree))


class _Reader:
    """Walks an outline in order, since a heading holds until the next one whatever the indentation."""

    def __init__(self, trial: Trial) -> None:
        self._text = trial.eligibility
        self._coined = coined_in(trial)
        self._context = Context()
        self._said: dict[Span, str] = {}
        self.headings: list[Span] = []

    def read(self, items: list[Item]) -> Iterator[tuple[Criterion, str]]:
        """Each criterion, with the name of its cohort."""
        for group in self._alternatives(items):
            item, words = group[0], self._words(group[0])
            line, before = Line(item, words, self._tokens_of(words), item is items[-1]), self._context
            self._context, is_heading = read_heading(line, before) if len(group) == 1 else (before, False)
            if is_heading:
                self.headings.append((item.start, item.end))
                yield from self.read(item.children)
            elif not self._is_empty(item) or len(group) > 1:
                yield self._criterion(line, group[1:])
            else:
                self.headings.append(item.span)
            if item.marker and item.children and self._context.section == before.section:
                self._context = before

    def _words(self, item: Item) -> str:
        if (span := (item.start, item.end)) not in self._said:
            words = _BRACKETED_LEAD_IN.sub(r"\1:", plain_text(self._text[slice(*span)]).strip("*#_ "))
            self._said[span] = spelled_out(words, self._coined)
        return self._said[span]

    def _tokens_of(self, words: str) -> Tokens:
        return tokens_under(words, against=self._context.against)

    def _is_empty(self, item: Item) -> bool:
        says_nothing = re.fullmatch(
            rf"[\W_]*|(?:[\w ]{{1,25}}: )?{layout_pattern('empty')}\.?", self._words(item), re.I
        )
        return bool(says_nothing) and all(map(self._is_empty, item.children))

    def _alternatives(self, items: list[Item]) -> list[list[Item]]:
        """Items that are joined by "or" make one criterion."""
        groups: list[list[Item]] = []
        joins_next = False
        for item in items:
            if groups and (joins_next or re.match(r"or\b", self._words(item), re.I)):
                while len(groups) > 1 and self._words(groups[-2][-1]).endswith(","):
                    groups[-2:] = [groups[-2] + groups[-1]]
                groups[-1].append(item)
            else:
                groups.append([item])
            joins_next = bool(_ENDS_IN_OR.search(self._text, max(item.start, item.span[1] - 8), item.span[1]))
        return groups

    def _criterion(self, line: Line, alternatives: list[Item]) -> tuple[Criterion, str]:
        context, item, own = self._context, line.item, line.tokens
        start, end = item.start, (alternatives or [item])[-1].span[1]
        text, cohort = self._text[start:end], context.cohort
        if named := re.match(_cohort_label(), line.words, re.I):
            cohort, own = named[0].rstrip(":"), self._tokens_of(line.words[named.end() :])
        elif not cohort and re.match(rf"(?:the )?{layout_pattern('controls')}s?\b", line.words, re.I):
            cohort = "controls"
        members = [
            self._tokens(item, own),
            *(self._tokens(other) for other in alternatives if not self._is_empty(other)),
        ]
        trees = [_tree(member, text, against=context.against) for member in members]
        tree = all_of(trees) if context.against else any_of(trees)
        is_exclusion = context.against or (
            has(own, Role.FORBIDDEN) and any(isinstance(node, Not) for node in nodes_in(tree))
        )

        has_a_verdict = context.against and has(own, Role.FORBIDDEN)
        if context.doubt and context.may_end and (has_a_verdict or _stands_by_itself(tree, context.against)):
            self._context = context = replace(context, doubt="")
        has_lost_its_list = line.has_lost_its_list and not alternatives
        doubt = (
            "a list that is missing"
            if has_lost_its_list
            else context.doubt or ("a list that has lost its layout" if item.run_on and not _is_firm(tree) else "")
        )
        if doubt and not isinstance(tree, Ask | Remark | Unknown):
            tree = Unless((tree, Unknown(doubt))) if context.against else any_of([tree, Unknown(doubt)])
        if has_lost_its_list:
            # What follows may be its alternatives or its exceptions.
            against = context.against or has(own, Role.FORBIDDEN, Role.MUST_NOT)
            is_plain = line.leads_to_separate_criteria(against=against)
            self._context = replace(context, against=against, doubt="" if is_plain else line.words, may_end=True)
        elif line.has_lost_examples and not context.doubt:
            self._context = replace(context, doubt=line.words, may_end=True)
        return Criterion("exclusion" if is_exclusion else "inclusion", text, (start, end), tree), cohort

    def _tokens(self, item: Item, own: Tokens | None = None) -> Tokens:
        words = self._words(item)
        if topic := re.match(rf"{layout_pattern('topics')} ?: ?(?=[A-Za-z])", words, re.I):
            own = self._tokens_of(words[topic.end() :])
        own = self._tokens_of(words) if own is None else own
        kept = (
            child for child in item.children if self._words(child).lower() in ("or", "and") or not self._is_empty(child)
        )
        children = [tokens for child in kept if without(tokens := self._tokens(child), Role.STOP)]
        return [*own, Token(Role.ITEMS, "", children)] if children else own


@cache
def _cohort_label() -> str:
    """As in "Cohort A: ..." and "Asthma group: ..."."""
    return rf"(?:(?:for |in )?{layout_pattern('cohorts')}s?\b[^:.]{{0,30}}|[\w -]{{1,40}} (?:group|cohort|arm)):"


def _tree(tokens: Tokens, text: str, *, against: bool) -> Node:
    if len(tokens) > LONGEST_ITEM_TOKENS or _longest_sentence(tokens) > LONGEST_SENTENCE_TOKENS:
        return Unknown(plain_text(text))
    if not tokens:  # All was filler, as in "prior participation in this study".
        return Not((Unknown(plain_text(text)),)) if against else Unknown(plain_text(text))
    try:
        with bounded_effort():
            return read_requirement(tokens, against=against)
    except TooTangled:
        return Unknown(plain_text(text))


def _longest_sentence(tokens: Tokens) -> int:
    longest = length = 0
    for token in tokens:
        length = 0 if token.role is Role.STOP else length + 1
        inside = token.value if token.role is Role.ITEMS else [token.value] if token.role is Role.GROUP else []
        longest = max(longest, length, *map(_longest_sentence, inside))
    return longest


def _stands_by_itself(tree: Node, against: bool) -> bool:
    """Consent, performance status and pregnancy belong to no list, so one that came before has ended by then."""
    return all(
        isinstance(one, Ask)
        or (against and isinstance(one, IsSex))
        or (isinstance(one, Measure) and not against and says("never_an_alternative", one.term.id))
        or (isinstance(one, Finding) and against and is_listed(one.term, "stand_alone"))
        for one in clauses_in(tree)
    )


def _is_firm(tree: Node) -> bool:
    """Values and denials are requirements wherever they stand; a bare diagnosis may be one of several alternatives."""
    return isinstance(tree, Not) or not any(isinstance(clause, Finding) for clause in clauses_in(tree))


def with_cohorts(found: list[tuple[Criterion, str]]) -> Iterator[Criterion]:
    """Cohorts are alternatives: one cohort's criterion rules a patient out only if every other cohort does too."""
    trees: dict[str, list[Node]] = {}
    for criterion, name in found:
        if name and not criterion.ask_at_visit:
            trees.setdefault(name.lower(), []).append(criterion.tree)
    cohorts = {name: all_of(parts) for name, parts in trees.items()} if len(trees) <= MOST_COHORTS else {}
    for criterion, name in found:
        if name and not criterion.ask_at_visit:
            others = [tree for other, tree in cohorts.items() if other != name.lower()]
            if not others or name.lower().endswith(" only"):  # "Part 2 only" leaves a part with no criteria of its own.
                others = [Unknown("another cohort")]
            criterion = replace(criterion, tree=InCohort((criterion.tree, *others), name))
        yield criterion
