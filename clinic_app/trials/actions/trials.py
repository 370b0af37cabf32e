"""Adding, amending and removing trials, and their teams."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from enum import StrEnum
from pathlib import Path

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability, Role
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job
from clinic_app.trials.models import Case, Entry, Look, Override, Question, Screening, Trial, TrialQuerySet, Version
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

IMPORT_JOB = "import trials"
LOOK_PRECISION = timedelta(minutes=1)  # Spares most pages a write.
STAMP_PRECISION = 1e-6


class Change(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


def import_trials(
    *,
    by: User,
    files: jobs.Files = (),
    paths: Iterable[Path] = (),
    team: Iterable[User] = (),
    enqueue: bool = True,
) -> Job:
    arguments = {"team": [member.pk for member in team]}
    return jobs.submit(
        IMPORT_JOB, title="Import trials", by=by, files=files, paths=paths, arguments=arguments, enqueue=enqueue
    )


@transaction.atomic
def store_imported(*, protocol: Protocol, by: User, team: Iterable[User] = ()) -> tuple[Trial, Change]:
    """Add a trial with this team, or amend the one that has its identifier. Raises `BadInput` if it is not theirs."""
    Trial.objects.lock_list()
    trial = Trial.objects.named(protocol.id).select_for_update(no_key=True).first()
    if trial is None:
        return _add(protocol, by=by, is_typed=False, team=team), Change.ADDED
    _refuse_outsider(trial, by)
    stored = trial.current.protocol()
    if stored.eligibility and not protocol.eligibility:  # The registry's search results leave the criteria out.
        return trial, Change.UNCHANGED
    if protocol == Protocol(protocol.id, protocol.id, protocol.eligibility):  # A text file holds only criteria.
        protocol = replace(stored, eligibility=protocol.eligibility)
    return trial, _amend(trial, protocol, by=by, is_typed=False)


@transaction.atomic
def add_trial(*, protocol: Protocol, by: User) -> Trial:
    Trial.objects.lock_list()
    if taken := Trial.objects.named(protocol.id).first():
        _refuse_outsider(taken, by)
        raise BadInput(f"There is already a trial {protocol.id}; edit that one, or choose another identifier.")
    return _add(protocol, by=by, is_typed=True)


@transaction.atomic
def edit_trial(*, trial: Trial, protocol: Protocol, from_version: int | None, by: User) -> Change:
    """`from_version` is the number of the version that was edited, so that nobody overwrites a colleague unawares."""
    trial.lock()
    trial.refresh_from_db()
    if from_version not in (None, trial.current.number):
        raise BadInput(
            f"{trial.current.by} saved version {trial.current.number} while you were editing. "
            "Copy your changes, open the trial again and add them to that version."
        )
    return _amend(trial, protocol, by=by, is_typed=True)


@transaction.atomic
def delete_trial(*, trial: Trial, by: User) -> None:
    trial.lock()
    if trial.cases.exists() and not by.can(Ability.ADMINISTER):
        raise BadInput(f"{trial} has a screening log, so only an administrator can delete it. Export the log first.")
    audit.record(audit.Action.DELETED, f"trial {trial.pk} ({trial.identifier})", by=by)
    for model in (Entry, Override, Question):
        model.objects.filter(case__trial=trial).delete()
    with connection.cursor() as cursor:  # The ORM would load every case, and delete a hundred at a time.
        cursor.execute(f"DELETE FROM {Case._meta.db_table} WHERE trial_id = %s", [trial.pk])
    trial.delete()


def screen_again(*, trial: Trial) -> None:
    Trial.objects.filter(pk=trial.pk).mark_due()


def put_first_in_line(*, trial: Trial) -> None:
    Trial.objects.filter(pk=trial.pk).update(opened_at=timezone.now())


def possible_members() -> QuerySet[User]:
    return User.objects.filter(is_active=True, role=Role.COORDINATOR)


@transaction.atomic
def add_to_teams(*, trials: TrialQuerySet, member: User, by: User) -> int:
    """Returns how many teams they were not on yet."""
    if not possible_members().filter(pk=member.pk).exists():
        raise BadInput("Only an active coordinator can join a team. Administrators see every trial already.")
    Trial.objects.lock_list()
    joining = list(trials.exclude(team=member).values_list("pk", flat=True))
    Trial.team.through.objects.bulk_create(Trial.team.through(trial_id=pk, user_id=member.pk) for pk in joining)
    if joining:
        listed = ", ".join(map(str, joining))
        audit.record(audit.Action.CHANGED, f"user {member.username} joined the team of trial {listed}", by=by)
    return len(joining)


@transaction.atomic
def remove_from_team(*, trial: Trial, member: User, by: User) -> None:
    trial.team.remove(member)
    audit.record(audit.Action.CHANGED, f"user {member.username} left the team of trial {trial.pk}", by=by)


def look_at(*, screening: Screening, by: User) -> None:
    """Note that they have these results before them."""
    look, _ = Look.objects.get_or_create(trial_id=screening.pk, user=by)
    if look.latest != screening.moment or timezone.now() - look.at > LOOK_PRECISION:
        look.earlier, look.latest, look.at = look.new_after, screening.moment, timezone.now()
        look.save()


def mark_seen(*, screening: Screening, up_to: float | None = None, by: User) -> None:
    """`up_to` is the moment of the results that they saw, so that whoever has come since stays new."""
    seen = screening.moment if up_to is None else min(screening.moment, up_to + STAMP_PRECISION)
    defaults = {"earlier": seen, "latest": seen, "at": timezone.now()}
    Look.objects.update_or_create(trial_id=screening.pk, user=by, defaults=defaults)


def _refuse_outsider(trial: Trial, user: User) -> None:
    if not Trial.objects.visible_to(user).filter(pk=trial.pk).exists():
        raise BadInput(f"Another team has {trial}. Ask one of them, or an administrator, to add you to it.")


def _add(protocol: Protocol, *, by: User, is_typed: bool, team: Iterable[User] = ()) -> Trial:
    trial = Trial.objects.create(identifier=protocol.id)
    trial.team.add(*(member for member in (by, *team) if member.role == Role.COORDINATOR))
    _add_version(trial, protocol, number=1, by=by, is_typed=is_typed)
    audit.record(audit.Action.CREATED, f"trial {trial.pk} ({trial.identifier})", by=by)
    return trial


def _amend(trial: Trial, protocol: Protocol, *, by: User, is_typed: bool) -> Change:
    if replace(protocol, id=trial.identifier) == trial.current.protocol():
        return Change.UNCHANGED
    _add_version(trial, protocol, number=trial.current.number + 1, by=by, is_typed=is_typed)
    screen_again(trial=trial)
    audit.record(audit.Action.CHANGED, f"trial {trial.pk} to {trial.current}", by=by)
    return Change.UPDATED


def _add_version(trial: Trial, protocol: Protocol, *, number: int, by: User, is_typed: bool) -> None:
    trial.version = trial.versions.create(number=number, by=by, is_typed=is_typed, **Version.fields_of(protocol))
    trial.save(update_fields=["version"])
