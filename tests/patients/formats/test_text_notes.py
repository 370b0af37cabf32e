from datetime import date

import pytest

from ml.records import Kind, Sex
from tests.patients.fhir_samples import bundle, patient

NOTE = "A 68-year-old woman with gout.\nShe runs a café."


def test_a_note_is_a_patient_named_by_its_file(read):
    found = read({"007.txt": NOTE})
    [person] = found.people
    assert (person.id, person.sex, person.estimated) == ("007", Sex.FEMALE, True)
    assert person.born.earliest <= date(1958, 1, 1) <= person.born.latest
    assert [fact.quote for fact in found.facts if fact.concept.kind == Kind.NOTE] == NOTE.splitlines()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_note_saved_on_windows_reads_the_same(read, encoding):
    assert read({"n.TXT": NOTE.replace("\n", "\r\n").encode(encoding)}) == read({"n.txt": NOTE})


@pytest.mark.parametrize(
    ("name", "content"),
    [("LICENSE.txt", "Use freely."), ("a.txt", " \n"), ("a.txt", bundle(patient())), ("a.txt", "word " * 300_000)],
    ids=["paperwork", "empty", "FHIR", "too long"],
)
def test_what_is_not_a_note_makes_no_patient(read, name, content):
    found = read({name: content, "n.txt": NOTE})
    assert ([person.id for person in found.people], [file.name for file in found.skipped]) == (["n"], [name])


def test_a_note_beside_a_bundle_joins_its_patient_and_leaves_the_birth_date(read):
    found = read({"p1.txt": NOTE, "z.json": bundle(patient())})
    assert found.people == read(bundle(patient())).people
    assert {fact.patient for fact in found.facts} == {"p1"}


def test_a_note_about_someone_else_is_skipped_and_the_bundle_stands(read):
    found = read({"p1.txt": "A 30-year-old man with a cough.", "z.json": bundle(patient())})
    assert (len(found.people), found.facts, [file.name for file in found.skipped]) == (1, [], ["p1.txt"])


def test_a_note_follows_its_patient_into_a_linked_registration(read):
    old = patient("p0", link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}])
    assert {fact.patient for fact in read({"p0.txt": NOTE, "z.json": bundle(old, patient())}).facts} == {"p1"}


def test_a_dated_note_gives_facts_and_an_age_as_of_its_own_day(read):
    found = read({"n.txt": f"Date: 12 March 2019\n{NOTE}"})
    assert {fact.recorded for fact in found.facts} == {date(2019, 3, 12)}
    assert found.people[0].born.latest == date(1951, 3, 12)


def test_a_date_that_can_be_read_two_ways_is_taken_as_the_earlier_with_a_word(read):
    found = read({"n.txt": f"Date: 04/03/2020\n{NOTE}"})
    assert {fact.recorded for fact in found.facts} == {date(2020, 3, 4)}
    assert "2020-03-04 or 2020-04-03" in found.skipped[0].why


def test_letters_that_share_a_file_name_are_not_one_patients(read, tmp_path):
    for folder, ailment in [("A17", "gout"), ("B52", "asthma")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "letter.txt").write_text(f"She has {ailment}.")
    found = read(tmp_path)
    assert (found.people, found.facts) == ([], [])
    assert "after its patient's id" in found.skipped[0].why


@pytest.mark.parametrize("separator", "\t,;")
def test_a_sheet_saved_as_text_is_not_taken_for_one_patients_note(read, separator):
    sheet = "Results\n\nMRN|Test|Result\nA1|HbA1c|7.5\nA2|HbA1c|9.1\n".replace("|", separator).encode("utf-16")
    note = "MRN|Name|Ward\nA1|Quist|4\nShe has gout.\nShe takes allopurinol.\n".replace("|", separator)
    found = read({"labs.txt": sheet, "A1.txt": note})
    assert [person.id for person in found.people] == ["A1"]
    assert [(each.name, "is a table" in each.why) for each in found.skipped] == [("labs.txt", True)]
