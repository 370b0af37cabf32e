from datetime import date

import pytest

from clinic_app.patients.actions import file_note, find_or_register
from clinic_app.patients.cohorts import changed_since, load_records, records_version
from clinic_app.patients.models import Patient
from ml.errors import BadInput
from ml.records import Days, Sex
from tests.patients.fhir_samples import bundle, patient

BORN = Days.on(date(1958, 3, 9))
NUMBERED = patient("7", "Zoë Anne Quist", identifier=[{"system": "urn:ward", "value": "W100"}])


@pytest.fixture
def register(clinician):
    def from_header(**header):
        usual = {"issuer": "", "identifier": "W100", "name": "QUIST ZOE", "sex": Sex.FEMALE, "born": BORN}
        return find_or_register(**usual | header, by=clinician)

    return from_header


def test_a_new_patient_is_registered_once_and_logged(register, clinician):
    first = register()
    version = records_version()
    assert register() == first == Patient.objects.visible_to(clinician).get()
    assert (changed_since(0), records_version()) == ({first.pk}, version)


@pytest.mark.parametrize(
    "header", [{}, {"issuer": "RADIOLOGY"}, {"born": None}, {"name": "", "sex": Sex.UNKNOWN, "born": None}]
)
def test_a_study_finds_the_imported_patient_and_leaves_their_details(imported, register, header):
    imported(bundle(NUMBERED))
    assert register(**header) == Patient.objects.get(name="Zoë Anne Quist", born=BORN)


def test_records_find_the_patient_that_a_study_registered(imported, register):
    registered = register()
    imported(bundle(NUMBERED))
    assert Patient.objects.get(name="Zoë Anne Quist") == registered


@pytest.mark.parametrize(
    "header",
    [
        {"identifier": " "},
        {"born": Days.on(date(1958, 9, 3))},
        {"sex": Sex.MALE},
        {"name": "Quist Ines", "born": None},
        {"identifier": "7", "name": "", "born": None},
    ],
)
def test_a_doubtful_identity_is_never_guessed(imported, register, header):
    imported(bundle(NUMBERED))
    with pytest.raises(BadInput):
        register(**header)
    assert Patient.objects.count() == 1


def test_another_hospitals_number_is_another_patient(imported, register):
    imported(bundle(NUMBERED))
    register(issuer="ELSEWHERE", name="Ines Abara", born=None)
    assert Patient.objects.count() == 2


def test_a_filed_note_replaces_its_earlier_text_and_can_be_withdrawn(register, clinician):
    filing = {"patient": register(), "source": "Report/1", "written": date(2026, 1, 5), "by": clinician}
    for text, expected in [("Small effusion.", {"Small effusion."}), ("Clear lungs.", {"Clear lungs."}), ("", set())]:
        version = records_version()
        file_note(text=text, **filing)
        assert {fact.quote for fact in load_records()[1]} == expected
        assert changed_since(version) == {filing["patient"].pk}
