"""The tree that a criterion is read into: clauses at the leaves, logic above them. `str(node)` reads it aloud."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ml.deepenroll.bounds import Grade, Range, Tense, Window
from ml.deepenroll.qualifiers import qualifier_named
from ml.language.terminology import Term
from ml.records import Kind, Sex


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


def _joined(kind: type[Branch], parts: Iterable[Node]) -> Node:
    flat = tuple(dict.fromkeys(one for part in parts for one in (part.parts if isinstance(part, kind) else (part,))))
    return flat[0] if len(flat) == 1 else kind(flat)


def _name(term: Term) -> str:
    return term.name if term.known else f"“{term.name}”"


def _corrections(clause: Finding | Measure | Result) -> Iterator[str]:
    for lead, names in (("also", clause.also), ("never", clause.never)):
        yield f"{lead} “{'”, “'.join(names)}”" if names else ""


def _bracketed(node: Node) -> str:
    return f"({node})" if isinstance(node, Branch) and not isinstance(node, Not | Qualified | Defining) else str(node)


def _noted(text: str, *details: str) -> str:
    return f"{text} [{'; '.join(filter(None, details))}]" if any(details) else text
