"""The tree that a criterion is read into: clauses at the leaves, logic above them. `str(node)` reads it aloud."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from ml.deepenroll.qualifiers import qualifier_named
from ml.language.terminology import Term
from ml.records import Kind, Sex

DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}
SEVERITIES = ("mild", "moderate", "severe", "very severe")


class Tense(StrEnum):
    PLAIN = ""
    NOW = "current"
    EVER = "ever"


class Scale(StrEnum):
    """What a limit's number multiplies."""

    ABSOLUTE = ""
    UPPER = "× upper limit of normal"
    LOWER = "× lower limit of normal"


class Ladder(StrEnum):
    SEVERITY = "severity"
    STAGE = "stage"
    GRADE = "grade"
    CLASS = "class"


@dataclass(frozen=True)
class Grade:
    """Both ends are inclusive. A severity counts from 1 in `SEVERITIES`; stage IIIB is 3.2, and III is 3.0 to 3.9."""

    scale: Ladder
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        low, high = (None if step is None else self._named(step) for step in (self.low, self.high))
        span = f"{low} or worse" if not high else f"up to {high}" if not low else " to ".join({low: 0, high: 0})
        return span if self.scale is Ladder.SEVERITY else f"{self.scale} {span}"

    def _named(self, step: float) -> str:
        whole, part = divmod(round(step * 10), 10)
        if self.scale is Ladder.SEVERITY and 1 <= whole <= len(SEVERITIES):
            return SEVERITIES[whole - 1]
        return f"{whole}{'ABCD'[part - 1 : part]}"


@dataclass(frozen=True)
class Limit:
    value: float
    inclusive: bool = True
    unit: str = ""
    scale: Scale = Scale.ABSOLUTE

    def __str__(self) -> str:
        return f"{self.value:,.10g} {self.scale or self.unit}".strip()


@dataclass(frozen=True)
class Range:
    low: Limit | None = None
    high: Limit | None = None

    @property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in (self.low, self.high) if limit)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"= {self.low}"
        low, high = self.low, self.high
        if low and high and low.inclusive and high.inclusive:
            is_one_unit = (low.unit, low.scale) == (high.unit, high.scale)
            return f"{Limit(low.value) if is_one_unit else low} to {high}"
        above = f"{'≥' if low.inclusive else '>'} {low}" if low else ""
        below = f"{'≤' if high.inclusive else '<'} {high}" if high else ""
        return " and ".join(filter(None, (above, below)))


@dataclass(frozen=True)
class Window:
    """Days back from the as-of day. With `onset`, it is the beginning that must lie within `most_days`."""

    least_days: int | None = None
    most_days: int | None = None
    onset: bool = False

    def __str__(self) -> str:
        least = "" if self.least_days is None else f"begun at least {_period(self.least_days)} ago"
        most = (
            ""
            if self.most_days is None
            else f"{'begun ' * self.onset}in the last {_period(self.most_days).removeprefix('1 ')}"
        )
        return ", ".join(filter(None, (least, most)))


@dataclass(frozen=True)
class Finding:
    """A condition, drug, procedure or allergy. `qualifiers` are words that narrow it, one to an item.

    `also` and `never` are the names of recorded concepts that a coordinator has linked to it, or unlinked.
    """

    term: Term
    tense: Tense = Tense.PLAIN
    window: Window | None = None
    qualifiers: tuple[str, ...] = ()
    excepting: tuple[Term, ...] = ()
    family: bool = False
    is_acute: bool = False  # With no tense, "infarction" means ever and "acute infarction" now.
    grade: Grade | None = None
    dose: Range | None = None  # A day's.
    count: int = 1  # The fewest episodes, courses or stays.
    also: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    is_doubted: bool = False  # Other words of its sentence may narrow it, so having it is only presumed to rule out.

    @property
    def unread(self) -> list[str]:
        return [words for words in self.qualifiers if not qualifier_named(words)]

    def __str__(self) -> str:
        name = _name(self.term)
        details = (
            *(words.lower() for words in self.qualifiers if qualifier_named(words)),
            str(self.grade or ""),
            f"{self.dose} a day" if self.dose else "",
            f"at least {self.count} times" if self.count > 1 else "",
            "in the family" if self.family else "",
            str(self.window or self.tense or "acute" * self.is_acute),
            f"other than {', '.join(term.name for term in self.excepting)}" if self.excepting else "",
            f"not understood: “{'”, “'.join(self.unread)}”" if self.unread else "",
            "" if self.term.known else "matched by its words only",
            "other words may narrow it" if self.is_doubted else "",
            *_corrections(self),
        )
        return _noted(f"allergy to {name}" if self.term.kind is Kind.ALLERGY else name, *details)


@dataclass(frozen=True)
class Measure:
    """The latest value of an analyte or, with `Tense.EVER`, any value."""

    term: Term
    range: Range
    window: Window | None = None
    tense: Tense = Tense.PLAIN
    also: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    def __str__(self) -> str:
        return _noted(f"{_name(self.term)} {self.range}", str(self.window or self.tense), *_corrections(self))


@dataclass(frozen=True)
class Result:
    """The latest result of a test that is positive or negative."""

    term: Term
    positive: bool
    window: Window | None = None
    also: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    def __str__(self) -> str:
        result = f"{_name(self.term)} {'positive' if self.positive else 'negative'}"
        return _noted(result, str(self.window or ""), *_corrections(self))


@dataclass(frozen=True)
class Healthy:
    """As in "healthy volunteers" and "in good general health", apart from what the trial studies."""

    excepting: tuple[Term, ...] = ()

    def __str__(self) -> str:
        names = ", ".join(term.name for term in self.excepting)
        return _noted("good general health", names and f"other than {names}")


@dataclass(frozen=True)
class Age:
    """Each limit's unit is a key of `DAYS_IN`."""

    range: Range

    def __str__(self) -> str:
        low, high = (limit and replace(limit, unit=f"{limit.unit}s") for limit in (self.range.low, self.range.high))
        return f"age {Range(low, high)}"


@dataclass(frozen=True)
class IsSex:
    sex: Sex

    def __str__(self) -> str:
        return self.sex.value


@dataclass(frozen=True)
class Unknown:
    """Words that were not understood. With `needs_value`, they set a threshold, which silence cannot meet."""

    text: str
    needs_value: bool = False

    def __str__(self) -> str:
        return f"[not understood: “{self.text}”]"


@dataclass(frozen=True)
class Ask:
    """Consent, willingness, a plan or someone's opinion. With `is_presumed`, most patients will pass it."""

    text: str
    is_presumed: bool = False

    def __str__(self) -> str:
        return f"[ask at the visit: “{self.text}”]"


@dataclass(frozen=True)
class Remark:
    """A sentence that rules nobody out, such as "inhalers are allowed"."""

    text: str

    def __str__(self) -> str:
        return "a remark that rules nobody out"


@dataclass(frozen=True)
class Branch:
    parts: tuple["Node", ...]


class AllOf(Branch):
    def __str__(self) -> str:
        return " and ".join(map(_bracketed, self.parts))


class AnyOf(Branch):
    def __str__(self) -> str:
        return " or ".join(map(_bracketed, self.parts))


@dataclass(frozen=True)
class AtLeast(Branch):
    count: int

    def __str__(self) -> str:
        return f"at least {self.count} of: {'; '.join(map(_bracketed, self.parts))}"


class Not(Branch):
    def __str__(self) -> str:
        return f"not {_bracketed(self.parts[0])}"


class IfThen(Branch):
    def __str__(self) -> str:
        return f"if {_bracketed(self.parts[0])} then {_bracketed(self.parts[1])}"


class Unless(Branch):
    """A requirement, and an exception that can lift a failure but never grant a pass."""

    def __str__(self) -> str:
        return f"{_bracketed(self.parts[0])}, waived by {_bracketed(self.parts[1])}"


class Defining(Branch):
    """Values, and the condition that they define. With neither on record, the condition is presumed absent."""

    def __str__(self) -> str:
        return _bracketed(self.parts[0])


class Ambiguous(Branch):
    """Two readings of the same words. Only what both say is believed."""

    def __str__(self) -> str:
        return f"{_bracketed(self.parts[0])}, or it may mean {_bracketed(self.parts[1])}"


@dataclass(frozen=True)
class Qualified(Branch):
    """A clause beside words that were not understood, and which may change its meaning."""

    words: str

    def __str__(self) -> str:
        return _noted(_bracketed(self.parts[0]), f"not understood: “{self.words}”")


@dataclass(frozen=True)
class InCohort(Branch):
    """A requirement of one cohort. The other parts are the other cohorts, any of which would do instead."""

    name: str

    def __str__(self) -> str:
        return f"{_bracketed(self.parts[0])}, for {self.name} only"


Clause = Finding | Measure | Result | Healthy | Age | IsSex | Unknown | Ask | Remark
Node = Clause | Branch


def all_of(parts: Iterable[Node]) -> Node:
    return _joined(AllOf, parts)


def any_of(parts: Iterable[Node]) -> Node:
    return _joined(AnyOf, parts)


def negated(node: Node) -> Node:
    return node.parts[0] if isinstance(node, Not) else Not((node,))


def ambiguous(first: Node, second: Node) -> Node:
    return first if first == second else Ambiguous((first, second))


def nodes_in(node: Node) -> Iterator[Node]:
    """The node and all below it, less other cohorts' requirements and the names that values define."""
    yield node
    if isinstance(node, Branch):
        for part in node.parts[: 1 if isinstance(node, InCohort | Defining) else None]:
            yield from nodes_in(part)


def clauses_in(node: Node) -> list[Clause]:
    return [found for found in nodes_in(node) if not isinstance(found, Branch)]


def findings_in(node: Node) -> list[Finding]:
    return [found for found in nodes_in(node) if isinstance(found, Finding)]


def rewritten(node: Node, change: Callable[[Clause], Node]) -> Node:
    if isinstance(node, Branch):
        return replace(node, parts=tuple(rewritten(part, change) for part in node.parts))
    return change(node)


def with_findings(node: Node, change: Callable[[Finding, bool], Node], wanted: bool = True) -> Node:
    """Change each finding, knowing whether having it is in the patient's favour."""
    if isinstance(node, Branch):
        flips = isinstance(node, Not | IfThen)
        parts = (
            with_findings(part, change, wanted != (flips and not number)) for number, part in enumerate(node.parts)
        )
        return replace(node, parts=tuple(parts))
    return change(node, wanted) if isinstance(node, Finding) else node


def is_understood(node: Node) -> bool:
    return not any(
        isinstance(found, Unknown | Qualified)
        or (isinstance(found, Ambiguous) and not all(isinstance(part, Age) for part in found.parts))
        or (isinstance(found, Finding) and bool(found.unread))
        or (isinstance(found, Finding | Measure | Result) and not found.term.known)
        for found in nodes_in(node)
    )


def _joined(kind: type[Branch], parts: Iterable[Node]) -> Node:
    flat = tuple(dict.fromkeys(one for part in parts for one in (part.parts if isinstance(part, kind) else (part,))))
    return flat[0] if len(flat) == 1 else kind(flat)


def _period(days: int) -> str:
    """In the unit that it was most likely written in."""
    for unit in ("year", "month"):
        count = round(days / DAYS_IN[unit])
        if count and abs(days - count * DAYS_IN[unit]) < 1 and (unit == "year" or days not in (30, 60)):
            return f"{count} {unit}{'s' * (count != 1)}"
    count, unit = (days // 7, "week") if days and days % 7 == 0 else (days, "day")
    return f"{count} {unit}{'s' * (count != 1)}"


def _name(term: Term) -> str:
    return term.name if term.known else f"“{term.name}”"


def _corrections(clause: Finding | Measure | Result) -> Iterator[str]:
    for lead, names in (("also", clause.also), ("never", clause.never)):
        yield f"{lead} “{'”, “'.join(names)}”" if names else ""


def _bracketed(node: Node) -> str:
    return f"({node})" if isinstance(node, Branch) and not isinstance(node, Not | Qualified | Defining) else str(node)


def _noted(text: str, *details: str) -> str:
    return f"{text} [{'; '.join(filter(None, details))}]" if any(details) else text
