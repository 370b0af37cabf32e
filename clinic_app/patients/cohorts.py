"""The published records as plain values, and the change log that says when to load them again."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from django.db import connection
from django.db.models import Max

from clinic_app.patients.fact_rows import COLUMNS, fact_from
from clinic_app.patients.models import Change, Concept, Fact, Patient, Revision
from ml import records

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
    published = Patient.objects.published().order_by("pk")
    if patient_ids is None:
        people = [patient.as_person() for patient in published]
    else:
        people = [p.as_person() for ids in chunks(sorted(set(patient_ids))) for p in published.filter(pk__in=ids)]
    return people, [fact for ids in chunks(int(person.id) for person in people) for fact in _facts_of(ids)]


def chunks(ids: Iterable[Id]) -> Iterator[list[Id]]:
    """Few enough at a time for one query."""
    remaining = iter(ids)
    return iter(lambda: list(islice(remaining, IDS_PER_QUERY)), [])


def _facts_of(patient_ids: list[int]) -> list[records.Fact]:
    query = Fact.objects.current().filter(patient__in=patient_ids).order_by("pk").values_list(*COLUMNS).query
    with connection.cursor() as cursor:  # The ORM's conversion of each field would take as long again.
        cursor.execute(*query.sql_with_params())
        rows = cursor.fetchall()
    stored = Concept.objects.in_bulk({row[1] for row in rows})
    concepts = {pk: concept.as_value() for pk, concept in stored.items()}
    patients = {pk: str(pk) for pk in patient_ids}
    return [fact_from(row, patients[row[0]], concepts[row[1]]) for row in rows]
