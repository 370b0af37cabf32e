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


def test_a_column_headed_with_its_two_letters_is_the_sex(read):
    assert read({"p.csv": "MRN,M/F,DOB\nA1,F,1961-03-14\n"}).people[0].sex == "female"


@pytest.mark.parametrize("cell", ["sixty", "6o", "450", "-4"])
def test_an_unreadable_age_is_reported_like_an_unreadable_birth(read, cell):
    found = read({"p.csv": f"MRN,Sex,Age\nA1,F,{cell}\nA2,M,60\n"})
    assert [person.id for person in found.people] == ["A2"]
    assert any("Age is not a number of years" in item.why and "row 2" in item.why for item in found.skipped)


@pytest.mark.parametrize(("age", "born"), [("", ""), ("N/A", ""), ("Unknown", ""), ("-999", ""), ("6 months", "2025")])
def test_an_age_that_is_a_placeholder_or_not_needed_is_no_fault(read, age, born):
    [person] = read({"p.csv": f"MRN,Sex,Age,DOB\nA1,F,{age},{born}\n"}).people
    assert bool(person.born) == bool(born)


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


@pytest.mark.parametrize(
    ("heading", "cell", "expected"),
    [
        ("Diagnoses", "Gout. No asthma", {"Gout"}),
        ("Diagnoses", "Gout; denies asthma, COPD", {"Gout"}),
        ("Diagnoses", "Gout, family history: asthma; stroke", {"Gout"}),
        ("Diagnoses", "No asthma, COPD; Gout", {"Gout"}),
        ("Diagnoses", "asthma in mum; wife has dementia; HIV neg", set()),
        ("Diagnoses", "Gram negative sepsis", {"Gram negative sepsis"}),
        ("Meds", "Aspirin, warfarin on hold", {"Aspirin"}),
        ("Meds", "statin intolerant; off warfarin; to start insulin; allergic to penicillin", set()),
        ("Allergies", "NKDA, latex; tolerates penicillin; not allergic to codeine", {"latex"}),
    ],
)
def test_a_list_asserts_only_what_the_patient_has_or_takes(read, heading, cell, expected):
    facts = read({"ward.csv": f'MRN,{heading}\nA1,"{cell}"\n'}).facts
    present = [f for f in facts if f.certain and f.status in (Status.ACTIVE, Status.MENTIONED)]
    assert {fact.concept.name for fact in present if fact.subject == Subject.PATIENT} == expected


@pytest.mark.parametrize("cell", ["Breast cancer triple negative", "Breast cancer ER negative", "Gout - no attacks"])
def test_a_denied_detail_does_not_deny_its_diagnosis(read, cell):
    facts = read({"dx.csv": f"MRN,Diagnosis\nA1,{cell}\n"}).facts
    assert facts[0].status != Status.ABSENT


@pytest.mark.parametrize(
    ("header", "row", "years"),
    [
        ("HbA1c,eGFR,Date of eGFR,HbA1c date,Visit date", "7,55,2022,2021,2026", [2021, 2022]),
        ("HbA1c,HbA1c date,eGFR,Visit date", "7,,55,2026", [None, 2026]),
        ("HbA1c,Date,eGFR,Date", "7,2021,55,2022", [2021, 2022]),
        ("Date,HbA1c,Date,HbA1c", "2021,7,2022,8", [2021, 2022]),
        ("Diagnosis,Date of diagnosis,eGFR,Visit date", "Gout,2001,55,2026", [2026, 2001]),
        ("Date of diagnosis,Last HbA1c,eGFR", "2001,7,55", [None, None]),
        ("Last HbA1c,eGFR,Visit date", "7,55,2026", [None, 2026]),
    ],
)
def test_a_result_never_takes_another_columns_date(read, header, row, years):
    facts = read({"ward.csv": f"MRN,{header}\nA1,{row}\n"}).facts
    assert [fact.recorded and fact.recorded.year for fact in facts] == years


@pytest.mark.parametrize("cell", ["pending", "#DIV/0!", "___"])
def test_a_cell_with_no_result_costs_only_its_own_column(read, cell):
    assert said(read({"ward.csv": f"MRN,BMI,Weight (kg)\nA1,{cell},70\n"}).facts) == {("Weight", "70 kg")}


def test_a_rounded_id_or_a_ditto_mark_is_nobody(read):
    found = read({"labs.csv": 'MRN,Test,Result\n1.23457E+11,Urea,4\nA1,Urea,5\n"""",Urea,6\n'})
    assert ([person.id for person in found.people], said(found.facts)) == (["A1"], {("Urea", "5")})
    assert any("rounded" in item.why for item in found.skipped)


@pytest.mark.parametrize("sheet", ["Status\nA1,Gout,Deceased\nA2,Gout,Active", "Alive?\nA1,Gout,No\nA2,Gout,Yes"])
def test_death_counts_under_other_headings_too(read, sheet):
    assert [person.dead for person in read({"p.csv": f"MRN,Diagnosis,{sheet}\n"}).people] == [True, False]


def test_a_relatives_diagnosis_is_not_the_patients(read):
    facts = read({"p.csv": "MRN,Diagnosis,Relative\nA1,Gout,Aunt\nA1,Asthma,\n"}).facts
    assert [fact.subject for fact in facts] == [Subject.FAMILY, Subject.PATIENT]


@pytest.mark.parametrize(
    "row",
    [
        '="007";Urea;4;Preliminary;2026-01-15 09:30',
        "'007;Urea;4;Preliminary.;2026-01-15 09:30:00 CET",
        "007;Urea;4;ＰＲＥＬＩＭＩＮＡＲＹ;15/01/2026 09h30",
        "007;Urea;4;preliminary;15.1.2026 9.30",
        "007;Urea;4;preliminary;01/15/2026 0930",
        "007;Urea;4;preliminary;20260115093000",
        "007;Urea;4;preliminary;15-JAN-26 09.30.00.000000 AM",
    ],
)
def test_ids_words_and_times_as_other_systems_write_them_give_the_same_fact(read, row):
    header = "MRN;Test;Result;Status;Collected\n"
    plain = read({"labs.csv": header + "007;Urea;4;preliminary;2026-01-15 09:30"})
    assert plain.facts[0].instant
    assert read({"labs.csv": header + row}).facts == plain.facts


def test_a_placeholder_date_kills_no_patient_and_ends_no_course(read):
    sheet = (
        "MRN,Sex,Date of death,Drug,Start date,End date\n"
        "A1,F,1900-01-01,metformin,2020-04-25,1900-01-01\nA2,M,0000-00-00,aspirin,2020-04-25,Ongoing\n"
    )
    found = read({"drugs.csv": sheet})
    assert [person.dead for person in found.people] == [False, False]
    assert said(found.facts) == {("metformin", "active"), ("aspirin", "active")}


def test_a_row_of_units_belongs_to_the_header(read):
    header, row = "MRN,Date,Creatinine,Weight\n", "A1,2026-01-25,90,150\n"
    found = read({"labs.csv": f"{header},,µmol/L,(lb)\n{row}{header}"})
    assert said(found.facts) == {("Creatinine", "90 µmol/L"), ("Weight", "150 lb")}
    assert [person.id for person in found.people] == ["A1"]


def test_a_yes_or_no_column_may_say_that_it_is_over(read):
    facts = read({"ward.csv": "MRN,Sex,Smoker?\nA1,F,Yes\nA2,F,Ex\nA3,M,never\n"}).facts
    assert [(fact.status, fact.certain) for fact in facts] == [
        (status, True) for status in (Status.MENTIONED, Status.ENDED, Status.ABSENT)
    ]


@pytest.mark.parametrize(
    ("cell", "dead"),
    [("0.00", [False]), ("Unchecked", [False]), ("1.00", [True]), ("31/02/2020", [True]), ("-99", []), ("#DIV/0!", [])],
)
def test_only_a_yes_or_something_like_a_date_is_a_death_and_the_unclear_are_refused(read, cell, dead):
    people = read({"ward.csv": f"MRN,Sex,Deceased,Diagnoses\nA1,F,{cell},Gout\nA2,M,no,Gout\n"}).people
    assert [person.dead for person in people if person.id == "A1"] == dead
