"""What a heading or lead-in says about the items below it."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from ml.deepenroll.reading.elaborations import SAYS_NOTHING
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.runs import is_checkable
from ml.deepenroll.reading.splitting import Item, layout_pattern
from ml.deepenroll.reading.tokens import Role, Tokens, has, without

Section = Literal["inclusion", "exclusion"]

_SECTION = re.compile(r"(?<!\w)(in|ex|non.?in)clusions?(?:ary)?\b", re.I)
_SECTION_WORDS = re.compile(r"\b(?:in|ex)clusion\b|\bcriteria\b|\bfor\b", re.I)
_OF_TESTS = re.compile("function|laborator", re.I)
_OF_A_FAULT = re.compile(r"abnormal|dysfunction|evidence|diagnos|risk|\bsigns?\b|marker", re.I)
_RELATED = r"(?:\w+ ){0,2}\w+[ -]related"
_NUMBERED = re.compile(r"\w+ (?:[A-Z]|I+|\d\w?)")
_INCLUDED = re.compile(
    r"(?<!who )\b(?:(?:will|shall|should|are to)(?: also| still)? (?:be (?:included|enrolled|recruited|studied)|remain)"
    r"|(?:is|are|were)(?: also| still)? included)(?: in(?:to)? th(?:e|is) (?:study|trial))?"
    r"(?= ?(?:[.,;:)]|\Z)| (?:if|provided|as long|only|regardless|but)\b)|\bwe (?:will )?(?:also )?include\b",
    re.I,
)
_FOR_EXAMPLE = r"\b(?:e\.? ?g\b\.?|such as|for (?:example|instance))"
_NO_EXAMPLE = re.compile(rf"{_FOR_EXAMPLE}[, ]*:?\Z", re.I)
_ONE_EXAMPLE = r"(?: ?(?!(?:or|and) )[\w'-]++){1,4}[,;]?"
_CUT_EXAMPLES = re.compile(rf"(?:{_FOR_EXAMPLE}[, ]*:{_ONE_EXAMPLE}|\({_FOR_EXAMPLE}[^().]{{0,60}})\Z", re.I)
_RULINGS = (Role.MUST, Role.MUST_NOT, Role.NOT, Role.FORBIDDEN, Role.ALLOWED, Role.IF)
_HEADING_WORDS = (*SAYS_NOTHING, *_RULINGS, Role.BETWEEN)
_LONGEST_HEADING_WORDS = 14
_MOST_UNLISTED_WORDS = 2


@dataclass(frozen=True)
class Context:
    section: Section = "inclusion"
    against: bool = False  # Items rule patients out, as they can even under "Inclusion": "Patients must not have:".
    cohort: str = ""
    doubt: str = ""  # Words above that may make an item an alternative or an exception.
    may_end: bool = False  # The doubt is that of a list, which may have ended unmarked.


@dataclass(frozen=True)
class Line:
    """An item's own words, without its children."""

    item: Item
    words: str
    tokens: Tokens
    is_last: bool

    @property
    def name(self) -> str:
        return self.words.strip(":.- ")

    @property
    def leads_in(self) -> bool:
        return self.words.endswith(":") or bool(self.item.children)

    @property
    def has_lost_its_list(self) -> bool:
        return not self.item.children and (self.words.endswith(":") or bool(_NO_EXAMPLE.search(self.words)))

    @property
    def has_lost_examples(self) -> bool:
        """After "e.g.: diabetes", or a bracket that is left open, the next items may be the other examples."""
        return not (self.item.children or self.item.run_on) and bool(_CUT_EXAMPLES.search(self.words))

    @property
    def is_a_banner(self) -> bool:
        """A few capitals and a colon, with no list under them: "ASTHMATICS:" may be for some participants only."""
        is_plain = not self.says_nothing and not has(self.tokens, *_RULINGS, Role.EXCEPT) and not self.item.children
        return is_plain and bool(re.fullmatch(r"[A-Z]{4,}(?: [A-Z]+){0,3}:", self.words))

    @property
    def names_a_topic(self) -> bool:
        """As "Renal" and "Disease-related" do. As an item of a list, "alcohol-related" may narrow what is below it."""
        may_narrow = self.item.marker and has(self.tokens, Role.TERM, Role.TREATMENT)
        is_related = not may_narrow and re.fullmatch(_RELATED, self.name, re.I) and not has(self.tokens, *_RULINGS)
        return bool(is_related or re.fullmatch(layout_pattern("topics"), self.name, re.I))

    @property
    def is_short(self) -> bool:
        return len(self.words.split()) <= _LONGEST_HEADING_WORDS

    @property
    def says_nothing(self) -> bool:
        return not without(self.tokens, *_HEADING_WORDS)

    @property
    def only_introduces(self) -> bool:
        """As "Subjects belonging to the following groups will be excluded" does, for all its unlisted words."""
        others = without(self.tokens, *_HEADING_WORDS)
        is_a_rule = has(self.tokens, Role.FORBIDDEN, Role.MUST) and has(self.tokens, Role.FOLLOWING, Role.COUNT)
        return is_a_rule and len(others) <= _MOST_UNLISTED_WORDS and not without(others, Role.WORD)

    @property
    def cohort(self) -> str:
        return self.name if self.is_short and re.search(rf"\b{layout_pattern('cohorts')}s?\b", self.words, re.I) else ""

    def leads_to_separate_criteria(self, *, against: bool) -> bool:
        """Whether each item after it is a criterion as it stands, as after "adequate organ function:"."""
        words = without(self.tokens, *_HEADING_WORDS, Role.MEANS, Role.NORMAL)
        if self.offers_a_choice(against=against) or has(self.tokens, Role.ALLOWED):
            return False
        if has(self.tokens, Role.IF):  # "They cannot be randomised if any of the following is true:".
            return against and has(self.tokens, Role.COUNT) and not without(words, Role.WORD, Role.ASK)
        if against and not without(words, Role.TREATMENT, Role.EVER, Role.NOW):
            return has(self.tokens, Role.COUNT, Role.FOLLOWING, Role.EXAMPLES) and not has(self.tokens, Role.NOT)
        if against:
            narrows = has(words, Role.WINDOW, Role.EXCEPT, Role.RANGE, Role.ALLERGY, Role.FAMILY, Role.RELATION)
            narrows |= has(words, Role.DESCRIBING)
            return has(self.tokens, Role.EXAMPLES) and not narrows and not has(words[:1], Role.DEGREE)
        return (
            has(self.tokens, Role.LABEL)
            and not without(words, Role.WINDOW, Role.WITHIN, Role.WORD, Role.GROUP, Role.TREATMENT, Role.BEFORE)
            and not _OF_A_FAULT.search(self.words)
            and bool(_OF_TESTS.search(self.words))
        )

    def offers_a_choice(self, *, against: bool) -> bool:
        """Whether its count is other than the usual one, which is all inclusions or any exclusion."""
        counts = [token.value for token in self.tokens if token.role is Role.COUNT]
        return bool(counts) and counts[0] != (1 if against else None)


def tokens_under(words: str, *, against: bool) -> Tokens:
    """ "Will be included" adds nothing to an inclusion, but among the exclusions it lets those patients in."""
    return tokens_of(_INCLUDED.sub("are allowed", words) if against else words)


def read_heading(line: Line, context: Context) -> tuple[Context, bool]:
    """The context from this line on, and whether the line is only a heading and so no criterion."""
    if section := _section(line):
        return section, not line.offers_a_choice(against=section.against)
    is_title = line.leads_in or not line.item.marker
    if is_title and line.names_a_topic:
        return replace(context, against=context.section == "exclusion", doubt=""), True
    if line.is_a_banner:
        return replace(context, cohort=line.name, doubt=""), True
    names_a_cohort = line.cohort and (line.leads_in or (is_title and _NUMBERED.fullmatch(line.name)))
    if names_a_cohort and not has(line.tokens, Role.COUNT, Role.ALLOWED, Role.MUST, Role.FORBIDDEN):
        # "Group 1: women with gout" is a criterion as well as a heading.
        return replace(context, cohort=line.cohort, doubt=""), not is_checkable(line.tokens)
    if (line.says_nothing or line.only_introduces) and (
        line.leads_in or (has(line.tokens, Role.FOLLOWING, Role.COUNT) and not line.is_last)
    ):
        return _lead_in(line, context)
    return context, False


def _section(line: Line) -> Context | None:
    named = {found[:2].lower() for found in _SECTION.findall(line.words)}
    if named == {"in"} and has(line.tokens, Role.FORBIDDEN):
        named = {"ex"}  # "Not eligible for inclusion if:".
    is_title = (
        line.leads_in or not (line.item.marker or line.words.endswith(".")) or (line.says_nothing and not line.is_last)
    )
    is_a_sentence = has(line.tokens, Role.NOT, Role.EXCEPT) or (
        has(line.tokens, Role.TERM) and "criteri" not in line.words.lower()
    )
    if not named or not is_title or is_a_sentence or not (line.is_short or line.says_nothing):
        return None
    section: Section = "inclusion" if "in" in named else "exclusion"
    is_for_all = line.says_nothing or re.search(r"\ball (?:subjects|patients|participants)\W*\Z", line.words, re.I)
    cohort = "" if is_for_all else _SECTION_WORDS.sub("", line.name).strip(" -–:()")
    if re.fullmatch(rf"{layout_pattern('topics')}|{_RELATED}|related to .*|the following .*", cohort, re.I):
        cohort = ""
    return Context(section, section == "exclusion", cohort, line.name * (len(named) > 1))


def _lead_in(line: Line, context: Context) -> tuple[Context, bool]:
    tokens, against = line.tokens, context.against
    is_eligible = "eligible" in line.words.lower() and context.section == "inclusion"
    is_required = has(tokens, Role.MUST) or (has(tokens, Role.ALLOWED) and (is_eligible or has(tokens, Role.IF)))
    if has(tokens, Role.FORBIDDEN, Role.MUST_NOT, Role.NOT):
        against = True
    elif is_required:
        against = False
    is_permission = has(tokens, Role.ALLOWED) and not is_required and not has(tokens, Role.NOT)
    is_a_list_item = bool(line.item.marker and line.item.children)
    illustrates = not against and _NO_EXAMPLE.search(line.words) and not _OF_TESTS.search(line.words)
    if is_permission or is_a_list_item or illustrates or line.offers_a_choice(against=against):
        return context, False
    return replace(context, against=against, doubt=""), True
