"""A trial's criteria as its results have them: each with its lasting id, its code and any correction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from django.db import transaction

from clinic_app.trials import models
from clinic_app.trials.wording import as_printed
from ml.deepenroll.clauses import InCohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.planning.amendments import Wording, counterparts, is_same_text, merged
from ml.deepenroll.planning.foresight import tests_of
from ml.deepenroll.planning.trees import from_json, own_tree, to_json, with_trees

Tree = dict[str, Any]
Links = dict[str, list[tuple[str, bool, int]]]  # By a clause's path: recorded names, whether sure, and their patients.


@dataclass(frozen=True)
class Column:
    id: int
    index: int
    code: str  # "I3" is the third inclusion, "E1" the first exclusion, "V2" the second thing to ask at the visit.
    kind: str
    source_text: str
    span: Sequence[int] | None
    tree: Tree
    text: str
    reading: str
    understood: bool
    ask_at_visit: bool
    is_corrected: bool
    tests: list[str]
    links: Links = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return f"{self.code} {self.text}"

    @cached_property
    def criterion(self) -> Criterion:
        span = (self.span[0], self.span[1]) if self.span else None
        return Criterion(cast(Any, self.kind), self.source_text, span, from_json(self.tree))

    @cached_property
    def own_tree(self) -> Tree:
        """The form in which `models.Criterion` and a `Difference` hold it."""
        return self.tree["parts"][0] if self.tree["type"] == InCohort.__name__ else self.tree


@dataclass(frozen=True)
class Difference:
    """How one criterion differs between two readings. `before` is empty if it is added, and `after` if dropped."""

    id: int
    code: str
    text: str
    before: str
    after: str
    tree: Tree | None


def current_columns(trial: models.Trial) -> list[Column]:
    """Reads the current version, and carries each stored criterion over to what it has become."""
    read = read_criteria(trial.current.protocol())
    stored = list(trial.criteria.order_by("-is_current", "pk"))
    found = counterparts(
        [Wording(row.kind, row.text, from_json(row.as_read)) for row in stored],
        [Wording(criterion.kind, criterion.text, own_tree(criterion.tree)) for criterion in read],
    )
    with transaction.atomic():
        trial.lock()
        latest = trial.criteria.in_bulk()  # Someone may have corrected one meanwhile.
        rows = [
            _carried_over(models.Criterion(trial=trial) if number is None else latest[stored[number].pk], criterion)
            for number, criterion in zip(found, read, strict=True)
        ]
        trial.criteria.filter(is_current=True).exclude(pk__in=[row.pk for row in rows]).update(is_current=False)
    corrected = with_trees(read, [from_json(row.tree) for row in rows])
    return columns_of(corrected, [row.pk for row in rows], [bool(row.correction) for row in rows])


def columns_of(criteria: Sequence[Criterion], ids: Sequence[int], corrected: Sequence[bool]) -> list[Column]:
    letters = ["V" if criterion.ask_at_visit else criterion.kind[0].upper() for criterion in criteria]
    return [
        Column(
            id=ids[index],
            index=index,
            code=f"{letters[index]}{letters[: index + 1].count(letters[index])}",
            kind=criterion.kind,
            source_text=criterion.text,
            span=criterion.span and list(criterion.span),
            tree=to_json(criterion.tree),
            text=as_printed(criterion.text),
            reading=criterion.reading(),
            understood=criterion.understood,
            ask_at_visit=criterion.ask_at_visit,
            is_corrected=corrected[index],
            tests=list(tests_of(criterion)),
        )
        for index, criterion in enumerate(criteria)
    ]


def differences(before: Sequence[Column], after: Sequence[Column]) -> list[Difference]:
    old, new = ({column.id: column for column in columns} for columns in (before, after))
    changed = (column for column in after if column.id not in old or old[column.id].own_tree != column.own_tree)
    return [
        *(
            Difference(c.id, c.code, c.text, old[c.id].reading if c.id in old else "", c.reading, c.own_tree)
            for c in changed
        ),
        *(Difference(c.id, c.code, c.text, c.reading, "", None) for c in before if c.id not in new),
    ]


def _carried_over(row: models.Criterion, criterion: Criterion) -> models.Criterion:
    """A correction gives way only to an amendment of the same thing. Whenever its ground moves, a person is told."""
    as_read = to_json(read := own_tree(criterion.tree))
    if row.pk and row.is_current and (row.text, row.as_read) == (criterion.text, as_read):
        return row
    if row.correction:
        corrected = from_json(row.correction)
        if is_reworded := not is_same_text(row.text, criterion.text):
            corrected = merged(from_json(row.as_read), corrected, read)
        row.correction = None if to_json(corrected) == as_read else to_json(corrected)
        row.needs_check |= is_reworded or bool(row.correction and row.as_read != as_read)
    row.is_current, row.kind, row.text, row.as_read = True, criterion.kind, criterion.text, as_read
    row.save()
    return row
