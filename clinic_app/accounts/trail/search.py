"""Finds events, newest first. A page starts from an event, never an offset, and nothing is counted: both are slow."""

from datetime import date, datetime, time
from typing import Any

from django import forms
from django.db.models import Case, F, JSONField, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import Action, AuditEvent, Mention
from ml.errors import BadInput

NOBODY = "(nobody)"  # Usernames have no brackets.
MOST_PATIENTS_SHOWN = 100
MOST_EXPORTED = 100_000
LARGEST_ID = 2**63 - 1
SEARCHED = {"who": "by", "did": "action", "when": "at"}


def _users() -> list[tuple[str, str]]:
    names = User.objects.values_list("username", flat=True)
    return [("", "Anyone"), *((name, name) for name in names), (NOBODY, "Not signed in")]


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class SearchForm(forms.Form):
    patient = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False, widget=forms.HiddenInput)
    user = forms.ChoiceField(
        choices=_users, required=False, error_messages={"invalid_choice": "There is no such user."}
    )
    action = forms.ChoiceField(choices=[("", "Anything"), *Action.choices], required=False)
    since = _day("From")
    until = _day("To")
    before = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)

    def clean(self) -> None:
        days = [day for name in ("since", "until") if (day := self.cleaned_data.get(name))]
        if days != sorted(days):
            raise forms.ValidationError("The first day is after the last.")
        if not all(1970 <= day.year < 9999 for day in days):
            raise forms.ValidationError("Give each year in full, as in 2031-04-23.")

    def asked(self) -> dict[str, Any]:
        if not self.is_valid():
            wrong = self.errors.items()
            raise BadInput(" ".join(f"{f'{name}: ' * (name in self.fields)}{why[0]}" for name, why in wrong))
        return self.cleaned_data


def page(asked: dict[str, Any], size: int, *, by: User) -> tuple[list[AuditEvent], int | None]:
    """The events, and what `before` is for the next page, if there is one."""
    events = list(matching(**asked)[: size + 1])
    audit.record(Action.READ, _described(asked), by=by, patient_ids=[asked["patient"]])
    return events[:size], events[size - 1].pk if len(events) > size else None


def table(asked: dict[str, Any], *, by: User) -> list[tuple[Any, ...]]:
    events = matching(**asked)
    if events[MOST_EXPORTED:].exists():
        raise BadInput(f"More than {MOST_EXPORTED:,} events match; export fewer days at a time.")
    rows = events.values_list("id", "at", "username", "address", "action", "what", "patient_count", "few_patients")
    found = [
        (pk, timezone.localtime(at).isoformat(timespec="seconds"), *rest, " ".join(map(str, patients)))
        for pk, at, *rest, patients in rows
    ]
    audit.record(Action.EXPORTED, _described(asked), by=by, patient_ids=[asked["patient"]])
    return [("Event", "When", "Who", "Address", "Did", "What", "Patients", "Patient ids"), *found]


def matching(
    *,
    patient: int | None = None,
    user: str = "",
    action: str = "",
    since: date | None = None,
    until: date | None = None,
    before: int | None = None,
) -> QuerySet[Any]:
    """Each has `few_patients`: its patients' ids, unless it names too many to show."""
    # A patient has few events, but SQLite would rather walk another index through millions. Coalesce hides those.
    columns = {alias: Coalesce(name, name) if patient else F(name) for alias, name in SEARCHED.items()}
    events: QuerySet[Any] = AuditEvent.objects.alias(**columns)
    if patient:
        events = events.filter(pk__in=Mention.objects.filter(Mention.naming(patient)).values("event"))
    if user:
        events = events.filter(who=None if user == NOBODY else User.objects.get(username=user).pk)
    if action:
        events = events.filter(did=action)
    if since:
        events = events.filter(when__gte=timezone.make_aware(datetime.combine(since, time.min)))
    if until:
        events = events.filter(when__lte=timezone.make_aware(datetime.combine(until, time.max)))
    if before:
        if not (at := AuditEvent.objects.filter(pk=before).values_list("at", flat=True).first()):
            raise BadInput(f"There is no event {before}; start from the newest.")
        events = events.filter(when__lte=at).exclude(when=at, pk__gte=before)
    few = Case(When(patient_count__lte=MOST_PATIENTS_SHOWN, then=F("patient_ids")), default=Value([], JSONField()))
    return events.defer("patient_ids").annotate(few_patients=few).order_by("-when", "-id")


def _described(asked: dict[str, Any]) -> str:
    return ", ".join(["audit trail", *(f"{name} {value}" for name, value in asked.items() if value)])
