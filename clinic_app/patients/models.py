from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from operator import attrgetter
from typing import Any

from django.db import connection, models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.backends.fields import OrderedJSONField
from clinic_app.jobs.models import Job
from clinic_app.patients.formats.sheets.mapping import SheetMapping, layout_key
from clinic_app.patients.searching import births_meant, plain_name, terms_in
from ml import records
from ml.records import Code, Days, Kind, Person, Sex, Status, Subject, System


@lru_cache(maxsize=100_000)
def parse_days(stored: str | None) -> Days | None:
    return Days(date.fromisoformat(stored[:10]), date.fromisoformat(stored[-10:])) if stored else None


class DaysField(models.Field):
    """A day or a range of days, stored as it prints, which also sorts by date."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Days | None:
        return parse_days(value)

    def get_prep_value(self, value: object) -> str | None:
        return str(value) if value else None


def _choices(values: type[Sex | Kind | Status | Subject]) -> list[tuple[str, str]]:
    return [(value.value, value.capitalize()) for value in values]


class Revision(models.Model):
    """One import or other change to the records. Nothing that it adds or retires counts until it has a version."""

    version = models.PositiveIntegerField(null=True, unique=True)
    origin = models.CharField(max_length=100, blank=True, help_text="The system that the records came from.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="The import that made it.")
    undoes = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"revision {self.pk}"


def _unpublished() -> models.QuerySet[Revision]:
    return Revision.objects.filter(version__isnull=True)


PERSON_FIELDS = ("pk", "name", "sex", "estimated", "born", "dead", "died", "as_of")


def _person(pk: int, name: str, sex: str, estimated: bool, *life: Any, identifiers: tuple = ()) -> Person:
    born, dead, died, as_of = life
    return Person(str(pk), name, Sex(sex), born, dead, died, as_of, identifiers, estimated)


class PatientQuerySet(models.QuerySet["Patient"]):
    def published(self) -> "PatientQuerySet":
        """For work that no user asked for, such as screening."""
        return self.exclude(added_in__in=_unpublished())

    def visible_to(self, user: User) -> "PatientQuerySet":
        return self.published() if user.can(Ability.READ_RECORDS) else self.none()

    def as_people(self) -> list[Person]:
        """Without the model instances, which take as long again."""
        return [_person(*row) for row in self.values_list(*PERSON_FIELDS).iterator()]

    def matching(self, words: str) -> "PatientQuerySet":
        """Each term is part of the name, begins an identifier, or is the birth date."""
        found = self
        for term in terms_in(words):
            numbered = Identifier.objects.published().filter(value__istartswith=term).values("patient")
            born = Q(*(Q(born__startswith=day) for day in births_meant(term)), _connector=Q.OR)
            found = found.filter(Q(search_name__contains=plain_name(term) or term) | born | Q(pk__in=numbered))
        return found


class Patient(models.Model):
    DETAILS = ("name", "search_name", "sex", "born", "estimated", "dead", "died", "as_of")

    name = models.TextField(blank=True)
    search_name = models.TextField(blank=True, db_index=True, editable=False)
    number = models.TextField(help_text="The identifier to show: the medical record number, where there is one.")
    sex = models.CharField(max_length=10, choices=_choices(Sex), default=Sex.UNKNOWN)
    born = DaysField(null=True)
    estimated = models.BooleanField(default=False, help_text="Sex and birth were read from a note.")
    dead = models.BooleanField(default=False)
    died = DaysField(null=True)
    as_of = models.DateField(null=True, help_text="Stands in for today where the record's dates are shifted.")
    added_in = models.ForeignKey(Revision, models.PROTECT, related_name="+")

    objects = PatientQuerySet.as_manager()

    class Meta:
        ordering = ["search_name", "id"]
        constraints = [models.CheckConstraint(condition=Q(died__isnull=True) | Q(dead=True), name="died_means_dead")]

    def __str__(self) -> str:
        return self.name or f"Patient {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("chart:patient", args=[self.pk])

    @property
    def age(self) -> str:
        return age_of(self.born, self.died, self.as_of or timezone.localdate())

    def as_person(self, identifiers: tuple[tuple[str, str], ...] = ()) -> Person:
        return _person(*attrgetter(*PERSON_FIELDS)(self), identifiers=identifiers)

    @classmethod
    def save_details(cls, details: Mapping[int, Mapping[str, Any]]) -> None:
        """By patient. It must be one transaction however many they are, and the ORM is far slower."""
        assignments = ", ".join(f"{name} = %s" for name in cls.DETAILS)
        rows = [(*map(each.get, cls.DETAILS), pk) for pk, each in details.items()]
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {cls._meta.db_table} SET {assignments} WHERE id = %s", rows)

    def details(self) -> dict[str, str | bool | None]:
        """As JSON, for `save_details`."""
        values = {name: getattr(self, name) for name in self.DETAILS}
        return {name: str(value) if isinstance(value, Days | date) else value for name, value in values.items()}

    def describe_as(self, person: Person) -> None:
        self.name, self.search_name, self.sex = person.name, plain_name(person.name), person.sex
        self.born, self.estimated, self.as_of = person.born, person.estimated, person.as_of
        self.dead, self.died = person.dead, person.died


def age_of(born: Days | None, died: Days | None, day: date) -> str:
    """In completed years, on that day or at death: "64", "63–64" where the birth date is a range, or ""."""
    if not born:
        return ""
    youngest, oldest = (_years(birth, died.latest if died else day) for birth in (born.latest, born.earliest))
    return str(youngest) if youngest == oldest else f"{youngest}+" if oldest > 120 else f"{youngest}–{oldest}"


def _years(born: date, day: date) -> int:
    return max(0, day.year - born.year - ((day.month, day.day) < (born.month, born.day)))


class IdentifierQuerySet(models.QuerySet["Identifier"]):
    def published(self) -> "IdentifierQuerySet":
        return self.exclude(added_in__in=_unpublished())


class Identifier(models.Model):
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="identifiers")
    issuer = models.TextField(blank=True)
    value = models.TextField()
    added_in = models.ForeignKey(Revision, models.PROTECT, related_name="+")

    objects = IdentifierQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["value", "issuer"], name="identifier_names_one_patient")]

    def __str__(self) -> str:
        return self.value


class Concept(models.Model):
    digest = models.BigIntegerField(unique=True)
    kind = models.CharField(max_length=12, choices=_choices(Kind))
    name = models.TextField()
    codes = models.JSONField(default=list, help_text="Pairs of system and code.")

    def __str__(self) -> str:
        return self.name

    def as_value(self) -> records.Concept:
        return records.Concept(Kind(self.kind), self.name, tuple(Code(System(s), code) for s, code in self.codes))


class FactQuerySet(models.QuerySet["Fact"]):
    def current(self) -> "FactQuerySet":
        not_retired = Q(retired_in__isnull=True) | Q(retired_in__in=_unpublished())
        return self.exclude(added_in__in=_unpublished()).filter(not_retired)


class Fact(models.Model):
    """The stored form of `ml.records.Fact`. A correction retires the row and adds another."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="facts", db_index=False)
    concept = models.ForeignKey(Concept, models.PROTECT, related_name="+", db_index=False)
    status = models.CharField(max_length=10, choices=_choices(Status))
    certain = models.BooleanField()
    subject = models.CharField(max_length=10, choices=_choices(Subject))
    start = DaysField(null=True)
    end = DaysField(null=True)
    recorded = DaysField(null=True)
    instant = models.BigIntegerField(null=True, help_text="When a value was measured, in seconds since 1970.")
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    unit = models.TextField(blank=True)
    normal_low = models.FloatField(null=True)
    normal_high = models.FloatField(null=True)
    result = models.TextField(blank=True)
    specimen = models.TextField(blank=True)
    route = models.TextField(blank=True)
    inpatient = models.BooleanField()
    visit = models.TextField(blank=True)
    quote = models.TextField(blank=True)
    source = models.TextField()
    # Two systems may each have a "Condition/1" for one patient, and neither corrects the other's.
    filed_under = models.ForeignKey(
        Identifier, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    added_in = models.ForeignKey(Revision, models.DO_NOTHING, related_name="+")
    retired_in = models.ForeignKey(Revision, models.DO_NOTHING, null=True, related_name="+", db_index=False)

    objects = FactQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["patient", "source"], name="facts_of_a_record"),
            models.Index(fields=["retired_in"], condition=Q(retired_in__isnull=False), name="retired_facts"),
        ]

    def __str__(self) -> str:
        return f"fact {self.pk}"


class Change(models.Model):
    """The change log: this revision changed something about this patient."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="changes", db_index=False)
    # It outlives a patient whose import is undone, so that screening learns that they have gone.
    patient = models.ForeignKey(Patient, models.DO_NOTHING, related_name="changes", db_constraint=False)
    before = models.JSONField(null=True, help_text="The patient's details, if it changed those.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "patient"], name="change_is_logged_once")]

    def __str__(self) -> str:
        return f"patient {self.patient_id} in revision {self.revision_id}"


class SheetLayoutQuerySet(models.QuerySet["SheetLayout"]):
    def mapping_for(self, header: Sequence[str]) -> SheetMapping | None:
        layout = self.filter(key=layout_key(header)).first()
        return SheetMapping.from_json(layout.mapping) if layout else None


class SheetLayout(models.Model):
    """What somebody said the columns under these headings hold. It serves every later table with the same headings."""

    key = models.CharField(max_length=64, unique=True)
    header = models.JSONField()
    mapping = OrderedJSONField()
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    saved_at = models.DateTimeField(auto_now=True)

    objects = SheetLayoutQuerySet.as_manager()

    class Meta:
        ordering = ["-saved_at"]

    def __str__(self) -> str:
        return f"sheet layout {self.pk}"
