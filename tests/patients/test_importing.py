from dataclasses import replace
from datetime import date, timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.patients import importing, revisions, turns
from clinic_app.patients.actions import find_or_register
from clinic_app.patients.cohorts import changed_since, load_records, records_version
from clinic_app.patients.formats.outcomes import filed
from clinic_app.patients.models import Fact, Identifier, Patient
from tests.patients.fhir_samples import (
    about,
    attachment,
    bundle,
    coded,
    condition,
    deletion,
    lines,
    observation,
    order,
    patient,
)

RECORD = [
    patient(),
    condition(onsetDateTime="2019", recordedDate="2019-06-01"),
    observation(
        valueQuantity={"value": 9, "comparator": ">", "unit": "mg/dL"}, referenceRange=[{"high": {"value": 7}}]
    ),
    order(dosageInstruction=[{"route": {"text": "oral"}}]),
]
AGE = timezone.localdate().year - 1958
NOTE = f"A {AGE}-year-old woman. Her toe is swollen. She walks to work each day. She sleeps well."


def names():
    return sorted(fact.concept.name for fact in load_records()[1])


def quotes():
    return {fact.quote for fact in load_records()[1]}


def numbered(id, number, **fields):
    return patient(id, identifier=[{"system": "urn:ward", "value": number}], **fields)


def test_what_is_loaded_is_what_was_read(imported, read):
    assert imported(bundle(*RECORD)).counts == {"files read": 1, "new patients": 1, "facts stored": 3}
    key, expected = str(Patient.objects.get().pk), read(bundle(*RECORD))
    people, facts = load_records()
    assert people == [replace(expected.people[0], id=key, identifiers=())]
    assert facts == [replace(fact, patient=key) for fact in expected.facts]


def test_importing_again_changes_nothing(imported):
    imported(bundle(*RECORD))
    version = records_version()
    assert imported(bundle(*RECORD)).counts == {"files read": 1, "unchanged patients": 1, "facts unchanged": 3}
    assert (records_version(), Fact.objects.count()) == (version, 3)


def test_a_file_given_twice_is_stored_once(imported):
    counts = imported({"a.json": bundle(*RECORD), "b.json": bundle(*RECORD)}).counts
    assert counts == {"files read": 2, "new patients": 1, "facts stored": 3, "facts unchanged": 3}


def test_a_note_given_twice_is_kept_once(imported):
    note = about("DocumentReference", date="2026-01-05", content=[{"attachment": attachment("Walks daily.")}])
    for _ in range(2):
        imported({"a.ndjson": lines(patient(), note, note)})
    assert (quotes(), Fact.objects.count()) == ({"Walks daily."}, 1)


def test_a_correction_retires_the_old_fact_and_is_logged_for_that_patient_alone(imported):
    imported(bundle(patient(), patient("p2"), observation(valueInteger=70)))
    version = records_version()
    job = imported(bundle(patient(), patient("p2"), observation(valueInteger=7)))
    assert (job.counts["facts retired"], job.counts["updated patients"], job.counts["unchanged patients"]) == (1, 1, 1)
    assert [fact.quantity.low for fact in load_records()[1]] == [7]
    assert Fact.objects.get(low=70).retired_in is not None
    assert changed_since(version) == {Patient.objects.get(number="p1").pk}
    assert AuditEvent.objects.first().patient_ids == list(changed_since(version))


@pytest.mark.parametrize(
    "later", [lines(condition(verificationStatus=coded("entered-in-error"))), deletion("Condition/c1")]
)
def test_a_withdrawn_record_goes(imported, later):
    imported(bundle(*RECORD))
    imported({"later.ndjson": later})
    assert names() == ["Allopurinol", "Urate"]


def test_a_deletion_touches_only_its_own_system_and_never_guesses_between_patients(imported):
    imported(bundle(patient(), condition()), origin="north")
    imported(bundle(patient("a"), patient("b"), condition(patient="a"), condition(patient="b")), origin="south")
    imported({"deleted.ndjson": deletion("Condition/c1")}, origin="east")
    job = imported({"deleted.ndjson": deletion("Condition/c1")}, origin="south")
    assert "several patients" in job.receipt["outcomes"][0]["text"]
    assert names() == ["Gout"] * 3


def test_details_are_corrected_but_a_death_is_never_undone(imported):
    imported(bundle(numbered("p1", "W1", birthDate="1958")))
    imported(bundle(numbered("p1", "W1", deceasedDateTime="2025-01-02")))
    imported(bundle(numbered("p1", "W1", name="Eleanor Brandt")))
    stored = Patient.objects.get()
    assert (stored.name, str(stored.born), stored.dead, stored.age) == ("Eleanor Brandt", "1958-03-09", True, "66")


@pytest.mark.parametrize(
    "stranger",
    [
        numbered("1", "W1", birthDate="1971-11-30"),
        numbered("1", "W2"),
        patient("1", gender="male"),
        patient("1", name="Ines Abara"),
        {"resourceType": "Patient", "id": "1"},
        None,
    ],
    ids=["birth date", "twin", "sex", "name", "no details", "only a reference"],
)
def test_another_person_with_a_known_id_is_refused(imported, stranger):
    imported(bundle(numbered("1", "W1"), condition(patient="1")))
    before = load_records()
    job = imported(bundle(*filter(None, [stranger, condition("Asthma", patient="1")])))
    assert job.counts == {"files read": 1, "refused patients": 1, "facts refused": 1}
    assert load_records() == before


def test_naming_the_systems_keeps_their_ids_apart(imported):
    imported(bundle(patient("1"), condition(patient="1")))
    imported(bundle(patient("1", "Ines Abara", birthDate="1971-11-30")), origin="South")
    imported(bundle(condition("Asthma", patient="1")), origin="south")
    assert {f.patient.name: f.concept.name for f in Fact.objects.current()} == {
        "Nora Quist": "Gout",
        "Ines Abara": "Asthma",
    }


def test_a_record_number_joins_two_systems_and_neither_corrects_the_other(imported):
    imported(bundle(numbered("1", "W1"), condition("Gout", patient="1")))
    imported(bundle(numbered("88", "W1"), condition("Asthma", patient="88")))
    assert (Patient.objects.count(), names()) == (1, ["Asthma", "Gout"])


@pytest.mark.parametrize("file_name", ["p1.txt", "W1.txt"])
@pytest.mark.parametrize("note_comes_first", [False, True])
def test_a_note_joins_its_patient_whose_birth_date_stands(imported, file_name, note_comes_first):
    for files in [bundle(numbered("p1", "W1")), {file_name: NOTE}][:: -1 if note_comes_first else 1]:
        imported(files)
    stored = Patient.objects.get()
    assert (str(stored.born), stored.estimated, stored.name) == ("1958-03-09", False, "Nora Quist")
    assert "She sleeps well." in quotes()


@pytest.mark.parametrize("opening", ["A 20-year-old woman", f"A {AGE}-year-old man"])
def test_a_note_about_someone_else_is_refused(imported, opening):
    imported(bundle(patient()))
    assert imported({"p1.txt": f"{opening} with a cough."}).counts["refused patients"] == 1
    assert not quotes()


def test_an_old_note_imported_again_does_not_become_recent(imported, monkeypatch):
    imported({"p1.txt": NOTE})
    before, next_month = load_records(), timezone.localdate() + timedelta(30)
    monkeypatch.setattr(timezone, "localdate", lambda: next_month)
    imported({"p1.txt": NOTE})
    assert load_records() == before


def test_an_edited_note_replaces_the_old_and_another_note_joins_it(imported):
    imported({"p1.txt": NOTE})
    imported({"p1.txt": NOTE.replace("toe", "knee")})
    imported({"p1.txt": "Phoned about parking."})
    assert {"Her knee is swollen.", "Phoned about parking."} <= quotes()
    assert "Her toe is swollen." not in quotes()


def test_a_note_copied_forward_to_a_later_visit_leaves_the_earlier_one(imported):
    for day in ("2026-01-05", "2026-02-05"):
        imported({"p1.txt": f"Date: {day}\n{NOTE}"})
    assert {str(fact.recorded) for fact in load_records()[1]} == {"2026-01-05", "2026-02-05"}


def test_a_note_read_on_an_assumption_counts_as_read(imported):
    job = imported({"p1.txt": f"Date: 04/03/2020\n{NOTE}"})
    assert (job.counts["files read"], job.receipt["outcomes"][0]["is_problem"]) == (1, True)


def test_a_document_retires_the_one_that_it_replaces(imported):
    def letter(id, text, **fields):
        return about("DocumentReference", id, date="2026-01-05", content=[{"attachment": attachment(text)}], **fields)

    imported(bundle(patient(), letter("d1", "Walks daily.")))
    replaces = [{"code": "replaces", "target": {"reference": "DocumentReference/d1"}}]
    imported(bundle(patient(), letter("d2", "Swims daily.", relatesTo=replaces)))
    assert quotes() == {"Swims daily."}


@pytest.mark.parametrize(("version", "holders"), [("2", ["p2"]), ("1", ["p1", "p2"])])
def test_a_result_moved_to_the_right_patient_leaves_the_wrong_one(imported, version, holders):
    imported(bundle(patient(), patient("p2", "Ines Abara"), observation(valueInteger=7)))
    imported(bundle(observation(patient="p2", valueInteger=7, meta={"versionId": version})))
    assert sorted(fact.patient.number for fact in Fact.objects.current()) == holders


@pytest.mark.parametrize("shared", [{"value": "POL7", "type": coded("MB")}, {"value": "UNKNOWN"}, {"value": "F7"}])
def test_twins_who_share_a_number_are_never_one_patient(imported, shared):
    twins = [
        patient(id, name, identifier=[{"system": "urn:plan"} | shared])
        for id, name in [("p1", "Nora Quist"), ("p2", "Edda Quist")]
    ]
    imported(bundle(*twins, condition(patient="p2")))
    assert not Patient.objects.get(name="Nora Quist").facts.exists()
    assert Patient.objects.count() == (1 if shared["value"] == "F7" else 2)


def test_a_mistyped_year_sent_alone_does_not_shift_a_known_record(imported):
    imported(bundle(patient()))
    imported(bundle(observation(effectiveDateTime="2205-02-03", valueInteger=7)))
    assert Patient.objects.get().as_of is None


@pytest.fixture
def interrupted(imported, read, coordinator, monkeypatch):
    """Starts on a second import, calls `meanwhile` with most of it written, and then fails."""
    monkeypatch.setattr(turns, "MOST_ROWS", 1)
    imported(bundle(*RECORD))
    changes = [
        patient(deceasedBoolean=True),
        patient("p2"),
        condition("Asthma"),
        *(order(id, patient="p2") for id in "abc"),
    ]
    later = read(bundle(*changes))

    def run(meanwhile=lambda: None):
        def items():
            yield from (*later.people, *filed(later.facts))
            assert Fact.objects.count() > 3
            meanwhile()
            raise OSError("The disk is full.")

        with pytest.raises(OSError, match="disk"):
            importing.store(items(), origin="", by=coordinator)

    return run


def test_an_import_is_invisible_while_it_runs_and_leaves_nothing_if_it_fails(interrupted, coordinator):
    def state():
        return load_records(), records_version(), changed_since(0), Patient.objects.visible_to(coordinator).count()

    before, during = state(), []
    interrupted(lambda: during.append(state()))
    assert [*during, state()] == [before, before]
    assert (Patient.objects.count(), Identifier.objects.count(), Fact.objects.filter(retired_in=None).count()) == (
        1,
        1,
        3,
    )


def test_what_a_killed_import_left_stays_hidden_and_is_cleared_by_the_next(interrupted, imported, monkeypatch):
    before = load_records()
    with monkeypatch.context() as killed:
        killed.setattr(revisions, "_discard_unpublished", lambda revisions: None)
        interrupted()
    assert load_records() == before
    assert imported(bundle(*RECORD, patient("p2"))).counts["new patients"] == 1
    assert (load_records()[1], Fact.objects.count()) == (before[1], 3)


def test_a_patient_claimed_by_a_study_outlasts_the_import_that_brought_them(interrupted, coordinator):
    header = {"issuer": "", "identifier": "p2", "name": "Nora Quist", "sex": "female", "born": None}
    interrupted(lambda: find_or_register(**header, by=coordinator))
    assert not Patient.objects.visible_to(coordinator).get(number="p2").facts.exists()


def test_small_batches_store_the_same_as_one(imported, monkeypatch):
    monkeypatch.setattr(turns, "MOST_ROWS", 2)
    monkeypatch.setattr(importing, "PEOPLE_PER_TRANSACTION", 2)
    people = [patient(f"p{n}", birthDate=str(date(1950 + n, 1, 1))) for n in range(5)]
    values = [observation(f"o{n}", patient=f"p{n % 5}", valueInteger=n) for n in range(23)]
    imported({"a.ndjson": lines(*values), "b.ndjson": lines(*people)})
    people, facts = load_records()
    born = {person.id: person.born.earliest.year for person in people}
    assert [(born[fact.patient], fact.quantity.low) for fact in facts] == [(1950 + n % 5, n) for n in range(23)]


def test_the_command_prints_a_receipt(folder_of, transactional_db, data_dir):
    printed = StringIO()
    call_command("import_records", folder_of({"a.json": bundle(*RECORD), "b.csv": "x"}), stdout=printed)
    assert {"3  facts stored", "1  files skipped"} <= {line.strip() for line in printed.getvalue().splitlines()}
