from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job, State
from clinic_app.patients import revisions, undoing
from clinic_app.patients.fact_store import FactStore, Filing
from clinic_app.patients.formats.packing import packed_fact
from clinic_app.patients.formats.sheets.mapping import SheetMapping, layout_key
from clinic_app.patients.models import Identifier, Patient, Revision, SheetLayout
from clinic_app.patients.previews import samples_awaiting
from clinic_app.patients.registry import DoubtfulIdentity, Registry
from clinic_app.tables import column_key
from ml.errors import BadInput
from ml.language.notes import read_note
from ml.records import Days, Person, Sex

IMPORT_JOB, UNDO_JOB = "records", "undo records"


def imports_of(user: User) -> QuerySet[Job]:
    return Job.objects.visible_to(user).filter(kind=IMPORT_JOB)


def import_records(
    *,
    by: User,
    files: jobs.Files = (),
    paths: Iterable[Path] = (),
    origin: str = "",
    complete: bool = False,
    enqueue: bool = True,
) -> Job:
    """`origin` names the sending system, so that its ids are kept apart from other systems'."""
    arguments = {"origin": " ".join(origin.casefold().split()), "complete": complete}
    title = f"Import records from {origin}" if origin else "Import records"
    return jobs.submit(IMPORT_JOB, title=title, by=by, files=files, paths=paths, arguments=arguments, enqueue=enqueue)


def undo_import(*, job: Job, by: User, enqueue: bool = True) -> Job:
    if why := undoing.obstacle(job):
        raise BadInput(why)
    return jobs.submit(UNDO_JOB, title=f"Undo job {job.pk}", by=by, arguments={"job": job.pk}, enqueue=enqueue)


@transaction.atomic
def map_columns(*, header: Sequence[str], mapping: SheetMapping, by: User) -> SheetLayout:
    """Remembers what the columns hold, and lets each import that was waiting only for that go on."""
    if unknown := mapping.columns.keys() - set(map(column_key, header)):
        raise BadInput(f"The header has no column {', '.join(sorted(unknown))}.")
    if problem := mapping.problem():
        raise BadInput(problem)
    saved = {"header": list(header), "mapping": mapping.as_json(), "by": by}
    layout, _ = SheetLayout.objects.update_or_create(key=layout_key(header), defaults=saved)
    audit.record(audit.Action.CHANGED, str(layout), by=by)
    for job in Job.objects.filter(kind=IMPORT_JOB, state=State.WAITING):
        if not samples_awaiting(job):
            jobs.resume(job)
    return layout


@transaction.atomic
def forget_columns(*, layout: SheetLayout, by: User) -> None:
    audit.record(audit.Action.DELETED, str(layout), by=by)
    layout.delete()


@transaction.atomic
def find_or_register(*, issuer: str, identifier: str, name: str, sex: Sex, born: Days | None, by: User) -> Patient:
    """The patient that a study's header names. A known patient's details are left as they are.

    Raises BadInput if the header could be about someone else.
    """
    key = (issuer.strip(), identifier.strip())
    if not key[1]:
        raise DoubtfulIdentity("There is no patient id to go by.")
    person = Person(key[1], " ".join(name.split()), sex, born, identifiers=(key,))
    revision = Revision(by=by)  # It is saved only if there is something new.
    registry = Registry([person], revision)
    entry = registry.enter(person)
    patient, held = entry.patient, entry.identifiers[key]
    if held.pk and held.added_in.version:
        audit.record(audit.Action.READ, f"identity of patient {patient.pk}", by=by, patient_ids=[patient.pk])
        return patient
    revisions.publish(revision)
    if patient.pk:  # An import that is still running may have brought them. They must outlast it if it fails.
        Patient.objects.filter(pk=patient.pk, added_in__version__isnull=True).update(added_in=revision)
        Identifier.objects.filter(pk=held.pk).update(added_in=revision)
    registry.save_additions()
    revisions.log_changes(revision, [patient.pk])
    audit.record(audit.Action.CREATED, f"identifier of patient {patient.pk}", by=by, patient_ids=[patient.pk])
    return patient


@transaction.atomic
def file_note(*, patient: Patient, source: str, text: str, written: date, by: User) -> None:
    """Makes text written here, such as a signed report, part of the record.

    It replaces whatever was filed under the same `source` ("Report/12"), so empty text withdraws it.
    """
    revision = Revision.objects.create(by=by)
    facts = FactStore(revision)
    note = read_note(text, patient=str(patient.pk), written=written, source=source)
    facts.put(Filing(patient.pk), source, list(map(packed_fact, note.facts)))
    facts.finish()
    revisions.publish(revision)
    audit.record(audit.Action.CHANGED, f"record, from {source}", by=by, patient_ids=[patient.pk])
