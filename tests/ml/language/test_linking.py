import pytest

from ml.language.linking import Link, find_phrase, link, rules_out, term_of
from ml.language.resolving import specimen_fits
from ml.language.terminology import allergy_to, terminology
from ml.records import Code, Concept, Kind, System

# The record's code and name, what a criterion asks for, and whether the one is a case of the other.
CONDITIONS = """
icd10:K50.90   | Regional enteritis                        | inflammatory bowel disease | YES
icd10:K5090    |                                           | Crohn's disease            | YES
icd9:5559      |                                           | Crohn's disease            | YES
               | Crohn's disease of the ileum              | IBD                        | YES
               | Inflammatory bowel disease                | Crohn's disease            | DOUBTFUL
icd10:K51.90   | Ulcerative colitis                        | Crohn's disease            | NO
icd10:K58.9    | Irritable bowel syndrome                  | inflammatory bowel disease | NO
icd10:K51.90   | Crohn's disease                           | Crohn's disease            | NO
icd10:C34.90   | Malignant neoplasm of bronchus or lung    | NSCLC                      | DOUBTFUL
icd10:C34.90   | Non-small cell lung cancer                | NSCLC                      | YES
               | Non-small cell lung cancer                | small cell lung cancer     | NO
icd10:C78.00   | Secondary malignant neoplasm of lung      | lung cancer                | NO
icd10:D24.1    | Benign neoplasm of right breast           | cancer                     | NO
icd10:Z82.0    | Family history of epilepsy                | epilepsy                   | NO
               | Family history of glaucoma                | glaucoma                   | NO
               | Osteoporosis screening                    | osteoporosis               | NO
icd10:Z20.1    | Contact with tuberculosis                 | tuberculosis               | NO
               | Suspected lymphoma                        | lymphoma                   | DOUBTFUL
               | Asthma diary                              | asthma                     | DOUBTFUL
               | Ocular hypertension                       | hypertension               | NO
icd10:I97.3    | Postprocedural hypertension               | hypertension               | DOUBTFUL
icd10:D57.3    | Sickle-cell trait                         | sickle cell disease        | NO
               | Anaemia                                   | aplastic anaemia           | NO
               | Infection                                 | HIV                        | NO
               | Hypertensive heart disease without heart failure | heart failure       | NO
icd10:E11.22   | Diabetes with renal complication          | CKD                        | YES
icd10:Z86.73   | History of TIA or cerebral infarction     | stroke                     | DOUBTFUL
               | Hepatitis, unspecified                    | hepatitis A                | NO
               | Hemophilia                                | hemophilia A               | DOUBTFUL
               | Miscarriage in first trimester            | pregnancy                  | NO
icd10:S06.5X0A | Traumatic subdural hemorrhage             | cardiovascular disease     | DOUBTFUL
icd10:B95.2    | Enterococcus as the cause of disease      | streptococcal infection    | NO
icd10:Z95.0    | Presence of cardiac pacemaker             | pacemaker                  | YES
icd10:Z76.82   | Awaiting organ transplant status          | organ transplant           | NO
icd10:Z88.0    |                                           | penicillin                 | NO
               | Chronic Whipworm colitis                  | whipworm colitis           | YES
               | Whipworm colitis mimic                    | whipworm colitis           | DOUBTFUL
               | No whipworm colitis                       | whipworm colitis           | NO
"""
DRUGS = """
| Xarelto 20 mg tablet                       | anticoagulants           | YES
| Clopidogrel 75 MG                          | anticoagulants           | NO
| Heparin flush 10 units/mL                  | anticoagulants           | NO
| Hydrochlorothiazide / valsartan 160 MG     | ARB                      | YES
| Hydrochlorothiazide / valsartan 160 MG     | diuretics                | YES
| Nystatin oral suspension                   | statin                   | NO
| Alectinib 150 MG                           | crizotinib               | NO
| Hydrocortisone 1% cream                    | systemic corticosteroids | NO
| Hydrocortisone 10 MG Oral Tablet           | systemic corticosteroids | YES
| Hydrocortisone                             | systemic corticosteroids | DOUBTFUL
| Timolol ophthalmic solution                | beta blockers            | NO
| Aspirin 81 MG                              | NSAIDs                   | DOUBTFUL
| Zorblatex 5 MG Oral Tablet                 | zorblatex                | YES
| Hepatitis B vaccine                        | hepatitis B              | NO
"""
TESTS = """
loinc:2951-2 | Na                                          | sodium          | YES
loinc:2955-3 | Sodium                                      | sodium          | NO
             | Sodium [Moles/volume] in Urine              | sodium          | NO
             | Glucose, pleural fluid                      | glucose         | NO
             | Bilirubin, Total                            | bilirubin       | YES
             | Bilirubin.direct [Mass/volume] in Serum     | bilirubin       | NO
             | Cholesterol in HDL [Mass/volume] in Serum   | cholesterol     | NO
             | Alanine aminotransferase (SGPT)             | ALT             | YES
             | Weight (lbs)                                | weight          | YES
             | Mean corpuscular hemoglobin                 | haemoglobin     | NO
             | Platelet volume                             | platelets       | NO
             | Fasting glucose                             | glucose         | YES
"""
PROCEDURES = """
                | Laparoscopic sleeve gastrectomy | bariatric surgery          | YES
icd9proc:36.12  |                                 | coronary revascularisation | YES
                | Peripheral angioplasty          | PCI                        | NO
                | Counselling for vasectomy       | vasectomy                  | NO
                | Colectomy for colon cancer      | colon cancer               | NO
                | Left parotidectomy              | surgery                    | YES
"""
TABLES = {Kind.CONDITION: CONDITIONS, Kind.MEDICATION: DRUGS, Kind.MEASUREMENT: TESTS, Kind.PROCEDURE: PROCEDURES}


def concept(name, code="", kind=Kind.CONDITION):
    system, _, value = code.partition(":")
    return Concept(kind, name, (Code(System(system), value),) if code else ())


def term(phrase, kind=None):
    return terminology().term_for_phrase(phrase, kind)


@pytest.mark.parametrize(
    ("kind", "row"), [(kind, row) for kind, table in TABLES.items() for row in table.splitlines() if row]
)
def test_a_concept_links_only_to_what_it_is_a_case_of(kind, row):
    code, name, phrase, expected = (cell.strip() for cell in row.split("|"))
    assert link(concept(name, code, kind), term(phrase, kind if phrase == "zorblatex" else None)) is Link[expected]


def test_an_allergy_and_a_prescription_never_stand_for_each_other():
    allergy, prescription = (concept("Cefalexin", kind=kind) for kind in (Kind.ALLERGY, Kind.MEDICATION))
    drugs = term("cephalosporins")
    assert (link(allergy, allergy_to(drugs)), link(prescription, drugs)) == (Link.YES, Link.YES)
    assert (link(allergy, drugs), link(prescription, allergy_to(drugs))) == (Link.NO, Link.NO)


@pytest.mark.parametrize("diagnosis", [concept("Allergy to sulfa drugs"), concept("", "icd10:Z88.2")])
def test_an_allergy_recorded_as_a_diagnosis_is_an_allergy(diagnosis):
    assert link(diagnosis, term("sulfonamides", Kind.ALLERGY)) is Link.YES


def test_a_denial_covers_what_is_more_specific_and_nothing_more_general():
    assert rules_out(concept("liver disease"), term("cirrhosis"))
    assert not rules_out(concept("cirrhosis"), term("liver disease"))
    assert not rules_out(concept("severe asthma"), term("asthma"))


@pytest.mark.parametrize(
    ("code", "asked", "lapse_days"),
    [
        ("J18.9", "infection", 30),
        ("B18.2", "infection", None),
        ("E11.649", "diabetes", None),
        ("E11.649", "hypoglycaemia", 7),
        ("J44.1", "COPD", None),
        ("J44.1", "COPD exacerbation", 21),
        ("N17.9", "renal impairment", 30),
    ],
)
def test_what_lapses_depends_on_what_is_asked(code, asked, lapse_days):
    assert term_of(concept("", f"icd10:{code}"), term(asked)).lapse_days == lapse_days


def test_history_codes_and_names_are_past():
    infarction = term("heart attack")
    assert term_of(concept("", "icd10:I25.2"), infarction).past
    assert term_of(concept("History of heart attack"), infarction).past
    assert not term_of(concept("", "icd10:I21.9"), infarction).past
    assert not term_of(concept("", "icd10:I25.2"), term("coronary artery disease")).past


def test_a_result_from_another_specimen_does_not_fit():
    assert [specimen_fits(name, term("albumin")) for name in ("Serum", "", "Urine", "Ascites")] == [1, 1, 0, 0]


def test_an_unknown_phrase_is_found_by_its_words_close_together():
    sentence = "There is clubbing of the fingers."
    start, end = find_phrase(term("finger clubbing"), sentence)
    assert sentence[start:end] == "clubbing of the fingers"
    assert find_phrase(term("finger clubbing"), "He goes clubbing at night and hurt a finger.") is None


@pytest.mark.parametrize(
    ("name", "analyte"),
    [("Plasma Hemoglobin", "hemoglobin"), ("Hemoglobin  S", "hemoglobin"), ("Protein S", "total protein")],
)
def test_a_lookalike_test_is_not_the_analyte(name, analyte):
    assert link(Concept(Kind.MEASUREMENT, name), terminology()[analyte]) is Link.NO
