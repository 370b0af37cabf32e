import pytest

from tests.patients.fhir_samples import bundle, observation, patient


@pytest.mark.parametrize("marker", ["-999", "-999,0", "−9999", "-999.0000", "-999 mg/dL"])
def test_a_marker_for_a_missing_number_is_no_result(read, marker):
    rows = f"MRN;Test;Result;Date\nA1;Creatinine;{marker};2026-01-05\nA1;QRS axis;-99;2026-01-05\n"
    assert [fact.quantity.low for fact in read({"labs.csv": rows}).facts] == [-99]


def test_nor_is_it_a_date_or_an_answer(read):
    found = read({"ward.csv": "MRN,DOB,Asthma?,HbA1c (%),Creatinine\nA1,-999,-999,-9999.0,80\nA2,1960,no,,\n"})
    assert [person.born is None for person in found.people] == [True, False]
    assert [(fact.patient, fact.concept.name) for fact in found.facts] == [("A1", "Creatinine"), ("A2", "Asthma")]


def test_nor_is_it_a_result_in_fhir(read):
    assert not read(bundle(patient(), observation(valueQuantity={"value": -999, "unit": "kg"}))).facts
