"""Two changes at once. The second starts while the first is uncommitted, which SQLite's one writer never allows."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from functools import partial

import pytest
from django.db import connection, transaction

from clinic_app.backends import locks
from clinic_app.jobs import running
from clinic_app.jobs.models import Job
from clinic_app.patients import actions as patients
from clinic_app.patients.cohorts import changed_since, records_version
from clinic_app.patients.models import Patient
from clinic_app.reports import actions as reports
from clinic_app.reports.intake import filing
from clinic_app.reports.models import Precedent, Report, Study
from clinic_app.reports.suggestions import sentence_batches
from clinic_app.trials import actions as trials
from clinic_app.trials import schedule
from clinic_app.trials.models import Screening, Status, Trial
from clinic_app.trials.registry import pacing
from clinic_app.trials.results import results_of
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput
from ml.records import Sex
from ml.studies import Modality
from ml.study_files import Header

pytestmark = pytest.mark.django_db(transaction=True)
PROTOCOL = Protocol("SITE-7", "Gout study", "Inclusion criteria:\n- Gout")
DRAFT = {"findings": "The lungs are clear.", "impression": "No acute disease."}


def overlap(first, second):
    """Gives what `second` returns or raises. `first` commits only once `second` has ended, or is waiting for it."""

    def rival():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            first()
            outcome = thread.submit(rival)
            while not (outcome.done() or is_keeping_someone_waiting()):
                time.sleep(0.01)
        return outcome.result()


def is_keeping_someone_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return bool(cursor.fetchall())


@pytest.fixture
def register(clinician):
    def find(number="MRN-48817"):
        details = {"name": "Noor Haddad", "sex": Sex.FEMALE, "born": None}
        return patients.find_or_register(issuer="", identifier=number, **details, by=clinician)

    return find


@pytest.fixture
def study(register, clinician):
    """`study()` loads it afresh, as each request does. It has a draft, at revision 1."""
    Report.objects.create(study=Study.objects.create(modality="xray", patient=register(), uid="1.2"))
    reports.save_draft(study=Study.objects.get(), revision=0, **DRAFT, by=clinician)
    return Study.objects.first


@pytest.fixture
def sign(study, clinician):
    return lambda: reports.sign(study=study(), revision=1, edition=1, despite_warnings=True, by=clinician)


@pytest.fixture
def screened(register, coordinator, work):
    register(), register("MRN-90265")
    trials.add_trial(protocol=PROTOCOL, by=coordinator)
    work()
    return Trial.objects.get


def test_two_uploads_register_a_new_patient_once(register):
    assert overlap(register, register) == Patient.objects.get()


def test_two_revisions_get_a_version_each(register, clinician):
    people = [register(), register("MRN-90265")]
    note = {"source": "Report/1", "written": date(2026, 1, 5), "by": clinician}
    before = records_version()
    file = partial(patients.file_note, **note)
    overlap(partial(file, patient=people[0], text="Gout."), partial(file, patient=people[1], text="Asthma."))
    assert (records_version(), changed_since(before + 1)) == (before + 2, {people[1].pk})


def test_an_autosave_overwrites_no_other(study, clinician):
    def save():
        reports.save_draft(study=study(), revision=1, findings="Changed.", by=clinician)

    with pytest.raises(reports.Conflict, match="Another version"):
        overlap(save, save)


def test_a_report_is_signed_once(sign):
    with pytest.raises(reports.Conflict, match="has been signed"):
        overlap(sign, sign)


def test_a_report_is_not_signed_for_a_patient_whom_the_signer_never_saw(study, sign, register, clinician):
    other = register("MRN-90265")
    with pytest.raises(reports.Conflict, match="patient or views changed"):
        overlap(lambda: reports.assign_patient(study=study(), patient=other, by=clinician), sign)


def test_a_view_does_not_join_a_study_that_is_being_signed(study, sign, clinician):
    label = filing.Label(Header("MRN-48817", name="Noor Haddad", study_uid="1.2"))
    assert overlap(sign, transaction.atomic(lambda: filing.study_for(Modality.XRAY, label, by=clinician))) != study()


def test_nothing_is_added_to_a_report_that_is_being_retracted(study, sign, clinician):
    sign()
    with pytest.raises(BadInput, match="this one is retracted"):
        overlap(
            lambda: reports.retract(study=study(), reason="Wrong film.", by=clinician),
            lambda: reports.add_addendum(study=study(), text="A small nodule.", by=clinician),
        )


def test_no_index_skips_a_report_that_was_committed_after_a_later_one(sign):
    def add_another():
        Precedent.objects.create(key="later", modality="xray")
        return sentence_batches.batches(Modality.XRAY, is_urgent=True).last()

    last_seen = overlap(sign, add_another)
    unseen = sentence_batches.batches(Modality.XRAY, is_urgent=True).filter(pk__gt=last_seen.pk)
    assert Precedent.objects.get(batch__in=unseen).report


def test_a_trial_imported_twice_at_once_is_added_once(coordinator):
    store = partial(trials.store_imported, protocol=PROTOCOL, by=coordinator)
    assert overlap(store, store) == (Trial.objects.get(), trials.Change.UNCHANGED)


def test_an_amendment_overwrites_no_other(coordinator):
    trials.add_trial(protocol=PROTOCOL, by=coordinator)

    def edit():
        amended = replace(PROTOCOL, title="Amended")
        trials.edit_trial(trial=Trial.objects.get(), protocol=amended, from_version=1, by=coordinator)

    with pytest.raises(BadInput, match="saved version 2 while you were editing"):
        overlap(edit, edit)


def test_decisions_made_at_once_are_all_counted_and_none_is_overwritten(screened, coordinator):
    first, second = Patient.objects.all()
    cell = {"criterion_id": results_of(screened()).columns[0].id, "standing": Standing.PASSES, "reason": "Seen."}
    override = partial(trials.override_cell, trial=screened(), **cell, by=coordinator)
    overlap(partial(override, patient=first), partial(override, patient=second))
    assert Screening.objects.get().eligible == 2

    decide = partial(trials.log_outcome, trial=screened(), patient=first, was=Status.TO_REVIEW, by=coordinator)
    with pytest.raises(BadInput, match="Declined"):
        overlap(partial(decide, status=Status.DECLINED), partial(decide, status=Status.CONTACTED))


def test_workers_share_the_trials_that_are_due_and_double_none(coordinator):
    taken, free = (trials.add_trial(protocol=replace(PROTOCOL, id=name), by=coordinator) for name in "AB")
    overlap(schedule.submit_if_due, schedule.submit_if_due)
    Job.objects.filter(pk=Job.objects.get().pk).update(state="running")
    with locks.held(f"screening of trial {taken.pk}"):  # By the worker that runs that job.
        schedule.submit_if_due()
        running.run(Job.objects.get(state="queued").pk)
        schedule.submit_if_due()
    assert Screening.objects.get().trial == free
    assert not Job.objects.filter(state="queued").exists()


def test_two_callers_never_get_the_same_turn_at_the_registry():
    assert not overlap(partial(pacing.wait_for_turn, 0), partial(pacing.wait_for_turn, 0))
