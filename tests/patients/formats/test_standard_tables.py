import math
from datetime import date

import pytest

from ml.errors import BadInput
from ml.records import Code, Status, Subject, System

SYNTHEA = {
    "patients.csv": "Id,BIRTHDATE,DEATHDATE,FIRST,LAST,GENDER\n007,1960-04-25,,Nora,NA,F\np2,1950-01-01,,Al,Bo,M\n",
    "conditions.csv": "START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION\n"
    "2019-01-23,,007,e1,90560007,Gout\n2020-02-01,2020-02-20,007,e1,10509002,Bronchitis\n2020-02-01,,ghost,e9,1,Flu\n",
    "observations.csv": "DATE,PATIENT,ENCOUNTER,CODE,DESCRIPTION,VALUE,UNITS\n"
    "2026-01-13T11:24:09Z,007,e1,4548-4,HbA1c,8.1,%\n2026-01-14,p2,e2,69453-9,Cause of death,Stroke,\n",
    "careplans.csv": "Id,START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION\nc1,2019-01-23,,007,e1,1,Diet\n",
}
OMOP = {
    "PERSON.csv": "person_id,gender_concept_id,year_of_birth,month_of_birth,person_source_value\n1,8532,1960,,A1042\n",
    "DEATH.csv": "person_id,death_date,death_type_concept_id\n1,2026-02-03,0\n",
    "CONCEPT.csv": "concept_id\tconcept_name\tvocabulary_id\tconcept_class_id\tconcept_code\n"
    '5\t"Lone quote\tSNOMED\tClinical Finding\t1\n6\tGout\tSNOMED\tClinical Finding\t90560007\n'
    "7\tGout, unspecified\tICD10CM\t4-char\tM10.9\n8\teGFR\tLOINC\tLab Test\t98979-8\n"
    "9\tFamily history of clinical finding\tSNOMED\tContext-dependent\t416471007\n",
    "CONDITION_OCCURRENCE.csv": "condition_occurrence_id,person_id,condition_concept_id,condition_start_date,"
    "condition_source_concept_id\n1,1,6,2024-05-06,7\n",
    "MEASUREMENT.csv": "measurement_id,person_id,measurement_concept_id,measurement_date,operator_concept_id,"
    "value_as_number,unit_source_value\n1,1,8,2025-01-02,4172704,60,mL/min\n",
    "OBSERVATION.csv": "observation_id,person_id,observation_concept_id,observation_date,value_as_concept_id\n"
    "1,1,9,2025-01-02,6\n",
}
MIMIC = {
    "patients.csv": "subject_id,gender,anchor_age,anchor_year,dod\n10,F,91,2150,\n",
    "admissions.csv": "subject_id,hadm_id,admittime,dischtime\n10,1,2150-03-01 10:00:00,2150-03-09 12:00:00\n",
    "diagnoses_icd.csv": "subject_id,hadm_id,icd_code,icd_version\n10,1,E8889,9\n",
    "d_labitems.csv": "itemid,label,fluid\n5,Creatinine,Urine\n",
    "labevents.csv": "labevent_id,subject_id,hadm_id,itemid,charttime,value,valuenum,valueuom\n"
    "1,10,1,5,2150-03-02 06:00:00,___,41,mg/dL\n",
    "prescriptions.csv": "subject_id,hadm_id,pharmacy_id,starttime,stoptime,drug_type,drug\n"
    "10,1,1,2150-03-02 08:00:00,,MAIN,Insulin\n10,1,2,2150-03-02 08:00:00,2150-03-02 07:00:00,MAIN,Warfarin\n",
}


def by_name(facts):
    return {fact.concept.name: fact for fact in facts}


def test_synthea_keeps_ids_and_names_as_text_and_reports_orphans(read):
    found = read(SYNTHEA)
    assert [(person.id, person.name, person.dead) for person in found.people] == [
        ("007", "Nora NA", False),
        ("p2", "Al Bo", True),
    ]
    facts = by_name(found.facts)
    assert (facts["Gout"].status, facts["Bronchitis"].status) == (Status.ACTIVE, Status.ENDED)
    assert (str(facts["HbA1c"].quantity), facts["HbA1c"].concept.codes) == ("8.1 %", (Code(System.LOINC, "4548-4"),))
    remarks = {item.name: item.why for item in found.skipped}
    assert remarks["row of conditions.csv"].endswith("See row 4.")
    assert remarks["careplans.csv"] == "This table is not used."


def test_tables_saved_again_by_a_spreadsheet_say_the_same(read):
    again = {name: text.replace(",", ";").replace("8.1", "8,1") for name, text in SYNTHEA.items()}
    again["conditions.csv"] = "Problems\n\n" + again["conditions.csv"].replace("2019-01-23", "23.01.2019").replace(
        "2020-02-01", "01.02.2020"
    )
    assert read(again).facts == read(SYNTHEA).facts


def test_a_patient_whose_row_cannot_be_read_is_refused_with_their_records(read):
    found = read(SYNTHEA | {"patients.csv": SYNTHEA["patients.csv"].replace("1960-04-25", "spring")})
    assert [person.id for person in found.people] == ["p2"]
    assert any("BIRTHDATE is not a date" in item.why for item in found.skipped)


def test_omop_turns_concept_ids_into_codes_despite_a_lone_quote(read):
    found = read(OMOP)
    [person], (billed, measured, relative) = found.people, found.facts
    assert (str(person.born), str(person.died)) == ("1960-01-01 to 1960-12-31", "2026-02-03")
    assert billed.concept.codes == (Code(System.SNOMED, "90560007"), Code(System.ICD10, "M10.9"))
    assert (billed.status, billed.start, billed.recorded) == (Status.MENTIONED, None, date(2024, 5, 6))
    assert (str(measured.quantity), measured.quantity.high) == ("> 60 mL/min", math.inf)
    assert (relative.concept.name, relative.subject) == ("Gout", Subject.FAMILY)


def test_omop_without_its_concepts_says_so(read):
    found = read({name: text for name, text in OMOP.items() if name != "CONCEPT.csv"})
    assert any("not in a CONCEPT table" in item.why for item in found.skipped)


def test_mimic_has_its_own_today_and_an_age_that_is_a_range(read):
    found = read(MIMIC)
    [person], facts = found.people, by_name(found.facts)
    assert (person.as_of, str(person.born)) == (date(2150, 3, 9), "2030-01-01 to 2060-12-31")
    assert (facts["E8889"].concept.codes[0].system, facts["E8889"].recorded) == (System.ICD9, date(2150, 3, 9))
    assert (str(facts["Creatinine"].quantity), facts["Creatinine"].specimen) == ("41 mg/dL", "Urine")
    assert (facts["Insulin"].inpatient, str(facts["Insulin"].end)) == (True, "2150-03-09")
    assert "Warfarin" not in facts


def test_an_ambiguous_date_stops_the_import(read):
    with pytest.raises(BadInput, match="day or month first"):
        read(SYNTHEA | {"conditions.csv": "START,PATIENT,ENCOUNTER,CODE,DESCRIPTION\n03/04/2019,007,e1,1,Gout\n"})


@pytest.mark.parametrize(
    ("folder", "people", "least_facts"),
    [("omop-synthea27nj", 28, 12_000), ("synthea/csv-ohdsi", 27, 2000), ("synthea/csv-newest", 11, 17_000)],
)
def test_public_tables_are_read_with_no_faulty_row(read, public_data, folder, people, least_facts):
    found = read(public_data / "records" / folder)
    assert (len(found.people), len(found.facts) > least_facts) == (people, True)
    assert not [item for item in found.skipped if getattr(item, "is_problem", False)]


@pytest.mark.parametrize(
    ("files", "table", "year"), [(OMOP, "PERSON.csv", "1960"), (MIMIC, "patients.csv", "2150")], ids=["OMOP", "MIMIC"]
)
def test_a_birth_year_that_cannot_be_read_is_reported_and_one_that_is_missing_is_unknown(read, files, table, year):
    found = read(files | {table: files[table].replace(year, "19x0")})
    assert not found.people
    assert any("is not a whole number. See row 2." in item.why for item in found.skipped)
    assert [person.born for person in read(files | {table: files[table].replace(year, "NULL")}).people] == [None]


@pytest.mark.parametrize(
    ("end", "supply_days", "status", "ends"),
    [
        ("2099-12-31", "30", Status.ACTIVE, "None"),
        ("73050", "30", Status.ACTIVE, "None"),
        ("31/12/9999", "", Status.ACTIVE, "None"),
        ("", "30", Status.ENDED, "2026-01-30"),
        ("", "365", Status.ACTIVE, "2026-12-31"),
        ("1900-01-01", "", Status.MENTIONED, "None"),
        ("2026-01-01", "", Status.MENTIONED, "None"),
        ("2026-01-01", "1", Status.ENDED, "2026-01-01"),
    ],
)
def test_an_omop_drug_has_ended_only_if_a_date_or_its_supply_says_so(read, end, supply_days, status, ends):
    drugs = (
        "drug_exposure_id,person_id,drug_concept_id,drug_source_value,drug_exposure_start_date,"
        f"drug_exposure_end_date,days_supply\n1,1,0,Warfarin,2026-01-01,{end},{supply_days}\n"
    )
    [fact] = read({"PERSON.csv": OMOP["PERSON.csv"], "DRUG_EXPOSURE.csv": drugs}).facts
    assert (fact.status, str(fact.end)) == (status, ends)
