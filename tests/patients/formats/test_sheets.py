from datetime import date

import pytest

from ml.records import Kind, Sex, Status, Subject, System


def said(facts):
    return {(f.concept.name, str(f.quantity or f.result) or f.status.value) for f in facts if f.concept.name}


def test_a_row_for_each_patient_has_lists_flags_and_results_under_their_own_headings(read):
    sheet = (
        "MRN,Surname,Sex,DOB,Diagnoses,Current meds,Asthma?,HbA1c (%),creatinine_mg_dl,BP,Visit date\n"
        'A1,Quist,F,25/04/1960,"Diabetes, type 2; Gout, hypertension",none,no,> 9,1.1,150/95,03/04/2026\n'
    )
    found = read({"ward.csv": sheet})
    assert (found.people[0].sex, str(found.people[0].born)) == (Sex.FEMALE, "1960-04-25")
    assert said(found.facts) == {
        *((name, "mentioned") for name in ("Diabetes, type 2", "Gout", "hypertension")),
        ("Asthma", "absent"),
        ("HbA1c", "> 9 %"),
        ("creatinine", "1.1 mg/dl"),
        ("Systolic blood pressure", "150 mmHg"),
        ("Diastolic blood pressure", "95 mmHg"),
    }
    assert {fact.recorded for fact in found.facts} == {date(2026, 4, 3)}


def test_a_row_for_each_result_keeps_signs_ranges_and_words(read):
    sheet = (
        "Patient ID;Test;Result;Units;Ref range;Collected;Status\n"
        "A1;ALT;61,5 H;U/L;7 - 56;2026-01-05;final\nA1;HIV antibody;Negative;;;2026-01-05;\n"
        "A1;Sodium;190;mmol/L;;2026-01-05;Cancelled\n;Urea;4;;;2026-01-05;\nTotal;;255;;;;\n"
    )
    found = read({"labs.csv": sheet})
    assert said(found.facts) == {("ALT", "61.5 U/L"), ("HIV antibody", "Negative")}
    assert found.facts[0].quantity.normal_high == 56
    assert any(item.why.endswith("See row 5, 6.") for item in found.skipped)


@pytest.mark.parametrize(
    "cell",
    ["No asthma", "? asthma", "Suspected asthma", "Mother has asthma", "Asthma ruled out", "Family history of asthma"],
)
def test_a_cell_that_does_not_assert_a_diagnosis_never_gives_one(read, cell):
    facts = read({"dx.csv": f"MRN,Diagnosis\nA1,{cell}\nA2,Gout\n"}).facts
    asserted = [f for f in facts if f.certain and f.subject == Subject.PATIENT and f.status != Status.ABSENT]
    assert said(asserted) == {("Gout", "mentioned")}


@pytest.mark.parametrize(
    ("status", "expected"),
    [("Current", (Status.ACTIVE, True)), ("Stopped", (Status.ENDED, True)), ("ask GP", (Status.MENTIONED, False))],
)
def test_a_status_that_is_not_understood_leaves_the_fact_uncertain(read, status, expected):
    [fact] = read({"rx.csv": f"MRN,Drug,Status\nA1,Warfarin,{status}\n"}).facts
    assert (fact.status, fact.certain) == expected


@pytest.mark.parametrize(
    ("heading", "code", "system"),
    [("Code", "I10", System.ICD10), ("Code", "E8889", System.OTHER), ("ICD-9", "E8889", System.ICD9)],
)
def test_a_code_valid_in_two_systems_needs_its_heading(read, heading, code, system):
    [fact] = read({"diagnoses.csv": f"MRN,{heading}\nA1,{code}\n"}).facts
    assert (fact.concept.kind, fact.concept.codes[0].system) == (Kind.CONDITION, system)


@pytest.mark.parametrize(("cell", "dead"), [("", False), ("No", False), ("Y", True), ("31/02/2020", True)])
def test_any_sign_of_death_counts(read, cell, dead):
    assert read({"p.csv": f"MRN,Sex,Deceased\nA1,F,{cell}\n"}).people[0].dead is dead


def test_minutes_from_a_visit_become_days_before_the_patients_own_today(read):
    patients = (
        "patientunitstayid,gender,age,admissionheight,admissionweight,hospitaldischargeyear,hospitaldischargeoffset,"
        "hospitaldischargestatus,unitdischargestatus,uniquepid\n5,Male,> 89,,,2015,4400,Alive,Alive,002-1\n"
    )
    diagnoses = 'patientunitstayid,diagnosisoffset,diagnosisstring,icd9code\n5,1500,a|b|sepsis|severe,"995.92, R65.2"\n'
    found = read({"patient.csv": patients, "diagnosis.csv": diagnoses})
    [person], [fact] = found.people, found.facts
    assert (person.as_of, person.born.latest) == (date(2015, 7, 4), date(1925, 7, 1))
    assert (fact.patient, fact.concept.name, fact.recorded) == ("002-1", "sepsis, severe", date(2015, 7, 2))
    assert [code.system for code in fact.concept.codes] == [System.ICD9, System.ICD10]
