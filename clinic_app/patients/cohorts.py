"""The published records as plain values, and the change log that says when to load them again."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from django.db import connection
from django.db.models import Max, Value

from clinic_app.patients import kept_cells
from clinic_app.patients.fact_rows import COLUMNS, fact_from
from clinic_app.patients.models import Change, Concept, Fact, Patient, Revision, parse_days
from ml import records

if TYPE_CHECKING:
    from ml.deepenroll.cells import Cells
    from ml.deepenroll.cohort import Cohort

IDS_PER_QUERY = 10_000
Id = TypeVar("Id", int, str)


def records_version() -> int:
    """Rises with each published change."""
    return Revision.objects.aggregate(latest=Max("version"))["latest"] or 0


def changed_since(version: int) -> set[int]:
    """The patients whose details or facts have changed since `records_version()` gave `version`."""
    return set(Change.objects.filter(revision__version__gt=version).values_list("patient", flat=True))


def load_records(patient_ids: Iterable[int] | None = None) -> tuple[list[records.Person], list[records.Fact]]:
    """The people in order of id, with `Person.id == str(patient.pk)`, and their current facts.

    Read `records_version()` first: a change published meanwhile then shows in `changed_since`.
    """
    people = _people(patient_ids)
    return people, [fact for ids in chunks(int(person.id) for person in people) for fact in _facts_of(ids)]


def load_cohort(patient_ids: Iterable[int] | None = None, *, living: bool = False) -> "Cohort":
    """The same records as `load_records`, read straight into columns.

    A cohort of everyone leaves out `Fact.source`, which would outweigh the rest. Cite from one of chosen patients.
    """
    from ml.deepenroll.cells import Cells
    from ml.deepenroll.cohort import Cohort
    from ml.deepenroll.columns import Columns

    people = _people(patient_ids, living=living)
    rows = {int(person.id): row for row, person in enumerate(people)}
    cells = _everyones_cells(rows) if patient_ids is None else Cells.empty().extended(_batches(rows, with_sources=True))
    return Cohort(people, Columns.of_cells(cells, rows, _concepts, parse_days))


def chunks(ids: Iterable[Id], size: int = IDS_PER_QUERY) -> Iterator[list[Id]]:
    """Few enough at a time for one query."""
    remaining = iter(ids)
    return iter(lambda: list(islice(remaining, size)), [])


def _people(patient_ids: Iterable[int] | None, *, living: bool = False) -> list[records.Person]:
    published = Patient.objects.published().filter(**{"dead": False} if living else {}).order_by("pk")
    if patient_ids is None:
        return published.as_people()
    return [person for ids in chunks(sorted(set(patient_ids))) for person in published.filter(pk__in=ids).as_people()]


def _everyones_cells(patient_ids: Collection[int]) -> "Cells":
    """From the kept copy, but for the patients whom it lacks or who have changed since."""
    version = records_version()
    cells, kept_version = kept_cells.kept()
    cells.keep_only(set(patient_ids) - changed_since(kept_version) if cells else ())
    held, facts_held = set(cells.distinct["patient"]), len(cells)
    cells = cells.extended(_batches((pk for pk in patient_ids if pk not in held), with_sources=False))
    if kept_version != version or len(cells) > facts_held:
        kept_cells.keep(cells, version)
    return cells


def _batches(patient_ids: Iterable[int], *, with_sources: bool) -> Iterator[list[tuple]]:
    from ml.deepenroll.cells import CELLS, FACTS_PER_BATCH

    cells = [name if with_sources or name != "source" else Value("") for name in CELLS]
    for ids in chunks(patient_ids):
        # The index's own order, so it costs little, and equal facts are cited alike on every database.
        facts = Fact.objects.current().filter(patient__in=ids).order_by("patient_id", "source", "pk")
        with connection.chunked_cursor() as cursor:
            cursor.execute(*facts.values_list(*cells).query.sql_with_params())
            yield from iter(lambda: cursor.fetchmany(FACTS_PER_BATCH), [])


def _concepts(keys: list[int]) -> list[records.Concept]:
    stored = Concept.objects.in_bulk(keys)
    return [stored[key].as_value() for key in keys]


def _facts_of(patient_ids: list[int]) -> list[records.Fact]:
    query = Fact.objects.current().filter(patient__in=patient_ids).order_by("pk").values_list(*COLUMNS).query
    with connection.cursor() as cursor:  # The ORM's conversion of each field would take as long again.
        cursor.execute(*query.sql_with_params())
        rows = cursor.fetchall()
    keys = list({row[1] for row in rows})
    concepts = dict(zip(keys, _concepts(keys), strict=True))
    patients = {pk: str(pk) for pk in patient_ids}
    return [fact_from(row, patients[row[0]], concepts[row[1]]) for row in rows]
