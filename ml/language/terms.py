"""Terms, and the outline files that define them. docs/reference/terminology.md describes the layout."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ml.errors import BadInput
from ml.language.datafiles import listed
from ml.records import Kind, Sex, System


class Usual(NamedTuple):
    """A number written without a unit is taken to be in `unit` when it lies in this range."""

    low: float
    high: float
    unit: str


class Scale(NamedTuple):
    """A unit that is not a plain multiple of the analyte's own: value * factor + offset."""

    unit: str
    factor: float
    offset: float


@dataclass(frozen=True, slots=True)
class Term:
    """Something a criterion can ask about. Two terms are equal when their id and kind are."""

    id: str
    name: str = field(compare=False)
    kind: Kind
    parents: tuple[str, ...] = field(default=(), compare=False)
    maybe: tuple[str, ...] = field(default=(), compare=False)  # Ids of terms that it is doubtfully a case of.
    known: bool = field(default=True, compare=False)  # False for a phrase that the vocabulary lacks.
    sex: Sex | None = field(default=None, compare=False)  # Set where only one sex can have it.
    broad: bool = field(default=False, compare=False)  # A heading, such as "infection", that hints at no one member.
    rare: bool = field(default=False, compare=False)  # A record that meant this would have said so.
    strict: bool = field(default=False, compare=False)  # An unfamiliar word before it may change its meaning.
    symptom: bool = field(default=False, compare=False)
    flare: bool = field(default=False, compare=False)  # It passes, but shows that its parent goes on.
    past: bool = field(default=False, compare=False)  # Over, and older than its record, as "old infarction" is.
    lapse_days: int | None = field(default=None, compare=False)  # How long an acute condition or a course lasts.
    long_term: bool = field(default=False, compare=False)  # A drug that is usually taken for years.
    route: str = field(default="", compare=False)  # A drug class that holds only for one route.
    unit: str = field(default="", compare=False)  # The unit that `units.convert` gives.
    specimen: str = field(default="", compare=False)
    stale_days: int | None = field(default=None, compare=False)  # None: a result never goes out of date.
    normal_low: float | None = field(default=None, compare=False)
    normal_high: float | None = field(default=None, compare=False)
    molar_mass: float | None = field(default=None, compare=False)
    valence: float | None = field(default=None, compare=False)
    usual: tuple[Usual, ...] = field(default=(), compare=False)
    scales: tuple[Scale, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Entry:
    """One line of an outline: a term, and the ways in which it is recognised."""

    term: Term
    names: list[str]
    codes: dict[System, list[str]]
    sites: list[str]
    stems: list[str]
    members: list[str]  # Each as a line of its own.


_FLAGS = {"broad", "rare", "strict", "symptom", "flare", "past"}
_INHERITED = ("sex", "lapse_days", "long_term", "specimen", "stale_days", "symptom")
_LISTS = {"is", "maybe", "members", "rarely", "site", "stem"}
_CODE_SYSTEMS = {system.value for system in System} - {System.TERM, System.OTHER}
_INDENT = 2


def read_outline(path: Path, kind: Kind) -> Iterator[Entry]:
    """The entries of a file in which each line is a case of the less indented line above it."""
    above: list[Term] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            depth, odd = divmod(len(line) - len(line.lstrip(" ")), _INDENT)
            if odd or depth > len(above) or "\t" in line:
                raise ValueError("indent by two spaces more than the line that it belongs to")
            entry = _read_line(line, kind, above[depth - 1] if depth else None)
            members = [_read_line(member, kind, entry.term) for member in entry.members]
        except ValueError as error:
            raise BadInput(f"{path.name}, line {number}: {error}.") from error
        above[depth:] = [entry.term]
        yield from (entry, *members)


def _read_line(line: str, kind: Kind, parent: Term | None) -> Entry:
    wording, *columns = line.split("|")
    name, *synonyms = listed(wording)
    is_heading = name.startswith("[")  # It only groups other terms, so its name is not looked for in text.
    name = name.strip("[]")
    fields = {key: getattr(parent, key) for key in _INHERITED} if parent else {}
    lists: dict[str, list[str]] = {key: [] for key in _LISTS}
    codes = {}
    for column in columns:
        label, _, value = column.strip().partition(" ")
        if label in _CODE_SYSTEMS:
            codes[System(label)] = value.split()
        elif label in _LISTS:
            lists[label] = listed(value)
        else:
            fields |= _read_property(label, value)
    parents = (*([parent.id] if parent else []), *(other.lower() for other in lists["is"]))
    term = Term(name.lower(), name, kind, parents, tuple(other.lower() for other in lists["maybe"]), **fields)
    members = [names.replace(",", ";") for names in (*lists["members"], *(f"{m} | rare" for m in lists["rarely"]))]
    return Entry(term, synonyms if is_heading else [name, *synonyms], codes, lists["site"], lists["stem"], members)


def _read_property(label: str, value: str) -> dict[str, Any]:
    match label:
        case _ if label in _FLAGS:
            return {label: True}
        case "female" | "male":
            return {"sex": Sex(label)}
        case "lapses":
            return {"lapse_days": int(value), "long_term": False}
        case "chronic":
            return {"lapse_days": None, "symptom": False}
        case "long-term":
            return {"lapse_days": None, "long_term": True}
        case "stale":
            return {"stale_days": None if value == "never" else int(value)}
        case "unit" | "specimen" | "route":
            return {label: value}
        case "molar":
            return {"molar_mass": float(value)}
        case "valence":
            return {"valence": float(value)}
        case "normal":
            low, high = (float(limit) if limit else None for limit in value.split(".."))
            return {"normal_low": low, "normal_high": high}
        case "usual":
            return {"usual": tuple(map(_read_usual, listed(value)))}
        case "scale":
            rows = (row.split() for row in listed(value))
            return {"scales": tuple(Scale(unit, float(factor), float(offset)) for unit, factor, offset in rows)}
    raise ValueError(f'"{label}" is not a known column; see docs/reference/terminology.md')


def _read_usual(text: str) -> Usual:
    limits, _, unit = text.partition(" ")
    low, high = limits.split("..")
    return Usual(float(low), float(high), unit)
