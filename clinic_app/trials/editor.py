"""Lays a criterion's controls out for the editor and the what-if page."""

from dataclasses import dataclass, replace
from itertools import groupby

from django.db.models.functions import Length

from clinic_app.patients.models import Concept
from clinic_app.trials.columns import Column
from ml.deepenroll import clauses
from ml.deepenroll.clauses import Branch, Node
from ml.deepenroll.planning.editing import Control, Values, actions_of, controls_of
from ml.deepenroll.planning.trees import ROOT, walk
from ml.records import Kind

MOST_NAMES_OFFERED = 20
ALWAYS_SHOWN = ("term", "range", "most_days", "positive", "sex")
HINTS = {"is_doubted": "Having it is then only a presumed fail. Untick this if it rules a patient out for certain."}
BRANCH_TITLES = {
    clauses.AllOf: "All of these",
    clauses.AnyOf: "Any of these",
    clauses.AtLeast: "At least some of",
    clauses.Not: "Not",
    clauses.IfThen: "If the first, then the second",
    clauses.Unless: "The first, unless the second",
    clauses.Ambiguous: "Two possible readings",
    clauses.Defining: "A condition, as these values define it",
    clauses.InCohort: "For one cohort only",
}


@dataclass(frozen=True)
class Row:
    label: str
    controls: list[Control]

    @property
    def hint(self) -> str:
        return HINTS.get(self.controls[0].field, "")

    @property
    def is_set(self) -> bool:
        return any(control.value for control in self.controls if control.kind != "choice" or len(self.controls) == 1)


@dataclass(frozen=True)
class Link:
    """A recorded concept. `choice` is "also" or "never" once someone has corrected it."""

    name: str
    is_sure: bool
    patients: int | None
    choice: str


@dataclass(frozen=True)
class Part:
    """One node of the tree. `links` is None for one that is not about recorded concepts."""

    path: str
    depth: int
    title: str
    rows: list[Row]
    more: list[Row]
    actions: dict[str, str]
    links: list[Link] | None
    needs_wording: bool

    @property
    def controls(self) -> list[Control]:
        return [control for row in (*self.rows, *self.more) for control in row.controls]


def parts_of(column: Column) -> list[Part]:
    return [_part(column, path, node) for path, node in walk(column.criterion.tree)]


def limits_of(column: Column) -> list[Row]:
    """The numbers that a what-if can move: each limit that the criterion sets, and each of its time windows."""
    found = []
    for path, node in walk(column.criterion.tree):
        name = node.term.name if hasattr(node, "term") else "Age" if isinstance(node, clauses.Age) else ""
        for row in _rows(node, path):
            numbers = [one for one in row.controls if one.kind == "number" and one.value and one.field != "count"]
            if numbers and len(row.controls) > 1:
                sign, _, unit = row.controls
                printed = replace(unit, value=f"{unit.value}s") if name == "Age" else unit
                found.append(Row(f"{name} {sign.value}", [*numbers, printed]))
            elif numbers and numbers[0].field.endswith("_days"):
                lead = "within" if numbers[0].field == "most_days" else "for at least"
                found.append(Row(f"{name} {lead}", [*numbers, Control("", "", "text", "days")]))
    return found


def values_in(posted: Values, prefix: str = "") -> dict[str, str]:
    """The editor's controls among a form's fields."""
    return {name.removeprefix(prefix): value for name, value in posted.items() if name.startswith(prefix + ROOT)}


def recorded_names(words: str) -> list[str]:
    """Of concepts in the records, for linking to a clause. A sentence of a note is no concept."""
    found = Concept.objects.exclude(kind=Kind.NOTE)
    for word in words.replace("\0", "")[:200].split():
        found = found.filter(name__icontains=word)
    names = found.order_by(Length("name"), "name").values_list("name", flat=True).distinct()
    return list(names[:MOST_NAMES_OFFERED]) if words.strip() else []


def _rows(node: Node, path: str) -> list[Row]:
    return [Row(label, list(group)) for label, group in groupby(controls_of(node, path), lambda one: one.label)]


def _part(column: Column, path: str, node: Node) -> Part:
    rows = _rows(node, path)
    shown = [row for row in rows if _is_basic(row, node)]
    title = BRANCH_TITLES.get(type(node)) or str(node)
    if isinstance(node, clauses.Qualified):
        title = f"Beside words that were not understood: “{node.words}”"
    return Part(
        path=path,
        depth=path.count("."),
        title="Rules out anyone with" if path == ROOT and isinstance(node, clauses.Not) else title,
        rows=shown,
        more=[row for row in rows if row not in shown and _applies(row, node)],
        actions=actions_of(node, path),
        links=_links(column, path, node) if hasattr(node, "also") else None,
        needs_wording=isinstance(node, clauses.Unknown),
    )


def _is_basic(row: Row, node: Node) -> bool:
    first = row.controls[0]
    if first.field == "count" and not isinstance(node, Branch):
        return first.value != "1"
    if first.field == "join":
        return False
    return row.is_set or any(f".{name}" in first.name for name in ALWAYS_SHOWN)


def _applies(row: Row, node: Node) -> bool:
    """Only a drug has a dose."""
    is_dose = ".dose." in row.controls[0].name
    return not is_dose or (isinstance(node, clauses.Finding) and node.term.kind is Kind.MEDICATION)


def _links(column: Column, path: str, node: Node) -> list[Link]:
    chosen = {name: side for side in ("also", "never") for name in getattr(node, side)}
    found = [Link(name, is_sure, count, chosen.pop(name, "")) for name, is_sure, count in column.links.get(path, [])]
    return [*found, *(Link(name, False, None, side) for name, side in chosen.items())]
