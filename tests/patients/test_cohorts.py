import os
from collections import Counter
from dataclasses import replace
from datetime import date

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from clinic_app.demo import patients
from clinic_app.patients import actions, cohorts, kept_cells, undoing
from clinic_app.patients.cohorts import load_cohort, load_records
from clinic_app.patients.models import Fact, Patient, Revision


@pytest.fixture
def stored(coordinator):
    patients.fill(by=coordinator, today=date(2026, 6, 1), count=6)
    return list(Patient.objects.order_by("pk").values_list("pk", flat=True))


def facts_in(cohort):
    return Counter(
        fact for row in range(len(cohort.people)) for fact in cohort.facts_at((cohort.row == row).nonzero()[0])
    )


def test_a_cohort_of_chosen_patients_holds_exactly_their_records(stored):
    people, facts = load_records(stored[1:4])
    cohort = load_cohort(stored[1:4])
    assert facts
    assert (list(cohort.people), facts_in(cohort)) == (people, Counter(facts))


def test_a_cohort_of_everyone_lacks_only_the_record_ids(stored):
    assert_holds_every_record(load_cohort())


def test_a_cohort_of_the_living_leaves_out_the_dead_and_their_facts(stored):
    Patient.objects.exclude(pk=stored[2]).update(dead=True)
    assert {fact.patient for fact in facts_in(load_cohort(living=True))} == {str(stored[2])}


def test_a_cohort_of_nobody_is_empty(stored):
    assert load_cohort([]).people == ()


@pytest.fixture
def kept(stored, data_dir, monkeypatch):
    monkeypatch.setattr(kept_cells, "FEWEST_FACTS", 1)
    load_cohort()
    return data_dir / "cache" / kept_cells.FOLDER


def copy_in(folder):
    [copy] = folder.iterdir()
    return copy


def assert_holds_every_record(cohort):
    assert facts_in(cohort) == Counter(replace(fact, source="") for fact in load_records()[1])


def note(patient_id, by):
    patient = Patient.objects.get(pk=patient_id)
    actions.file_note(patient=patient, source="Note/late", text="She has gout.", written=date(2026, 6, 2), by=by)


def test_everyone_is_loaded_again_without_reading_a_fact_from_the_database(kept):
    with CaptureQueriesContext(connection) as queries:
        cohort = load_cohort()
    assert not [query for query in queries if Fact._meta.db_table in query["sql"]]
    assert_holds_every_record(cohort)


def test_the_copy_is_for_its_owners_eyes_only(kept):
    assert (kept.stat().st_mode & 0o777, copy_in(kept).stat().st_mode & 0o777) == (0o700, 0o600)


def test_the_copy_follows_additions_and_every_worker_drops_it_when_an_import_is_undone(
    kept, stored, imported, coordinator, work
):
    job = imported({"Z99.txt": "A woman with a zebra bite."})
    note(stored[0], coordinator)
    assert_holds_every_record(load_cohort())
    work()
    assert b"zebra" in copy_in(kept).read_bytes()
    undoing.undo(job, by=coordinator)
    work()
    assert not list(kept.iterdir())
    assert_holds_every_record(load_cohort())
    assert b"zebra" not in copy_in(kept).read_bytes()


def test_half_a_copy_is_dropped_once_nobody_is_writing_it(kept):
    (half := kept / "0.partial").touch()
    kept_cells.drop_if_outdated()
    assert half.exists()
    os.utime(half, (0, half.stat().st_mtime - kept_cells.SECONDS_TO_WRITE - 1))
    kept_cells.drop_if_outdated()
    assert copy_in(kept) != half


def test_facts_that_came_during_a_load_and_were_lost_to_a_restore_do_not_come_back(kept, stored, coordinator):
    backed_up = cohorts.records_version()
    note(stored[0], coordinator)
    load_cohort()
    kept_cells.keep(kept_cells.kept()[0], backed_up)  # As a load that began before the note does.
    Fact.objects.filter(added_in__version__gt=backed_up).delete()
    Revision.objects.filter(version__gt=backed_up).delete()
    assert_holds_every_record(load_cohort())


def test_a_copy_from_before_a_migration_is_not_used(kept):
    Fact.objects.update(route="oral")
    MigrationRecorder(connection).record_applied("patients", "9999_routes")
    assert_holds_every_record(load_cohort())


def test_a_copy_with_other_cells_is_not_used(kept):
    cells, version = kept_cells.kept()
    del cells.arrays["route"]
    kept_cells.keep(cells, version)
    assert_holds_every_record(load_cohort())


def test_a_copy_of_the_living_is_completed_for_a_cohort_of_everyone(kept, stored, coordinator):
    Patient.objects.filter(pk=stored[1]).update(dead=True)
    note(stored[0], coordinator)
    assert str(stored[1]) not in {fact.patient for fact in facts_in(load_cohort(living=True))}
    assert_holds_every_record(load_cohort())


def test_a_copy_of_other_records_with_the_same_version_is_not_used(kept):
    Revision.objects.update(created_at=timezone.now())
    Fact.objects.update(route="oral")
    assert_holds_every_record(load_cohort())


DAMAGES = {
    "emptied": lambda whole: b"",
    "cut short": lambda whole: whole[:-200],
    "garbled": bytes.swapcase,
    "in a header": lambda whole: whole.replace(b"'<f8'", b"'<f2'"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_copy_is_not_used_even_if_its_date_is_unchanged(kept, damage):
    sealed = (copy := copy_in(kept)).stat()
    copy.write_bytes(DAMAGES[damage](copy.read_bytes()))
    os.utime(copy, (sealed.st_atime, sealed.st_mtime))
    assert not kept_cells.kept()[0]
    assert_holds_every_record(load_cohort())
