from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job
from clinic_app.trials.models import Trial, Version
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

IMPORT_JOB = "import trials"


class Change(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


def import_trials(*, by: User, files: Sequence[File] = (), paths: Iterable[Path] = (), enqueue: bool = True) -> Job:
    return jobs.submit(IMPORT_JOB, title="Import trials", by=by, files=files, paths=paths, enqueue=enqueue)


@transaction.atomic
def store_imported(*, protocol: Protocol, by: User) -> tuple[Trial, Change]:
    """Add a trial, or amend the one that has its identifier."""
    trial = Trial.objects.named(protocol.id).select_related("version").first()
    if trial is None:
        return _add(protocol, by=by, is_typed=False), Change.ADDED
    stored = trial.current.protocol()
    if stored.eligibility and not protocol.eligibility:  # The registry's search results leave the criteria out.
        return trial, Change.UNCHANGED
    if protocol == Protocol(protocol.id, protocol.id, protocol.eligibility):  # A text file holds only criteria.
        protocol = replace(stored, eligibility=protocol.eligibility)
    return trial, _amend(trial, protocol, by=by, is_typed=False)


@transaction.atomic
def add_trial(*, protocol: Protocol, by: User) -> Trial:
    if Trial.objects.named(protocol.id).exists():
        raise BadInput(f"There is already a trial {protocol.id}; edit that one, or choose another identifier.")
    return _add(protocol, by=by, is_typed=True)


@transaction.atomic
def edit_trial(*, trial: Trial, protocol: Protocol, from_version: int | None, by: User) -> Change:
    """`from_version` is the number of the version that was edited, so that nobody overwrites a colleague unawares."""
    trial.refresh_from_db()
    if from_version not in (None, trial.current.number):
        raise BadInput(
            f"{trial.current.by} saved version {trial.current.number} while you were editing. "
            "Copy your changes, open the trial again and add them to that version."
        )
    return _amend(trial, protocol, by=by, is_typed=True)


@transaction.atomic
def delete_trial(*, trial: Trial, by: User) -> None:
    audit.record(audit.Action.DELETED, f"trial {trial.pk} ({trial.identifier})", by=by)
    trial.delete()


def screen_again(*, trial: Trial) -> None:
    Trial.objects.filter(pk=trial.pk).update(requested_at=timezone.now(), attempted_on="", error="")


def put_first_in_line(*, trial: Trial) -> None:
    Trial.objects.filter(pk=trial.pk).update(opened_at=timezone.now())


def _add(protocol: Protocol, *, by: User, is_typed: bool) -> Trial:
    trial = Trial.objects.create(identifier=protocol.id)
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
