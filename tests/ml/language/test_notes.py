import math
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.language.linking import Link, link
from ml.language.notes import SENTENCE, read_note
from ml.language.terminology import terminology
from ml.language.words import with_plain_letters
from ml.records import Days, Kind, Sex, Status, Subject
from tests.ml.language.letters import with_look_alikes

TODAY = date(2030, 3, 15)


def read(text):
    return read_note(text, patient="p", written=TODAY, source="note.txt")


def findings(text):
    return [fact for fact in read(text).facts if fact.concept != SENTENCE]


def summary(fact):
    marks = {
        "allergy": fact.concept.kind is Kind.ALLERGY,
        "maybe": not fact.certain,
        "family": fact.subject is Subject.FAMILY,
        fact.status.value: fact.status is not Status.ACTIVE,
        fact.result: fact.result,
    }
    return " ".join([*(mark for mark, holds in marks.items() if holds), fact.concept.name])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Denies CP, f/c.", ["absent chest pain", "absent fever", "absent chills"]),
        ("History of CP.", []),
        ("No PMH.", ["maybe absent past illness"]),
        ("No medical history of gout.", ["absent gout"]),
        ("She takes no regular medications.", ["maybe absent any medication"]),
        ("No medication changes.", []),
        ("The heart size is normal. Lungs are clear.", ["absent cardiomegaly", "absent lung opacity"]),
        ("Lungs are clear to auscultation. Previously normal heart size.", ["absent crackles", "absent wheezing"]),
        ("PSH: none", ["absent surgery"]),
        ("DDx: gout, cellulitis.", ["maybe gout", "maybe cellulitis"]),
        ("Differential diagnosis:\n- gout\n- cellulitis", ["maybe gout", "maybe cellulitis"]),
        ("Asthma, mild, and gout.", ["mild asthma", "gout"]),
        ("Asthma, severe obesity.", ["asthma", "morbid obesity"]),
        ("Gout, stage 3 CKD.", ["gout", "CKD stage 3"]),
        ("Melanoma (stage IIB).", ["stage iib melanoma"]),
        ("Moderate to severe psoriasis.", ["moderate to severe psoriasis"]),
        ("Non-metastatic rectal cancer.", ["absent metastatic cancer", "non metastatic rectal cancer"]),
        ("30 yo F at 21w3d.", ["gestational age", "pregnancy"]),
        ("30 yo F, delivered at 21w3d.", []),
        ("A 2-day-old girl at 35 weeks gestation.", ["gestational age"]),
        ("30 yo F, unwell for 2w3d.", []),
    ],
)
def test_shorthand_and_blanket_denials_are_read(text, expected):
    assert [summary(fact) for fact in findings(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("VS: T 99.1 HR 72", {"body temperature": "99.1", "heart rate": "72"}),
        ("Na 139 K 4.1", {"sodium": "139", "potassium": "4.1"}),
        ("H/H 10.4/31", {"hemoglobin": "10.4", "hematocrit": "31"}),
        ("96%RA", {"oxygen saturation": "96"}),
        ("AST and ALT were 80 and 95 U/L, respectively.", {"AST": "80 U/L", "ALT": "95 U/L"}),
        ("Child-Pugh class C.", {"Child-Pugh": "10–15"}),
        ("Smokes 2 ppd.", {"packs per day": "2", "cigarettes per day": "40"}),
        ("Smoked 2 ppd but quit.", {}),
        ("On prednisone 7.5 mg PO BID.", {"prednisone": "15 mg/d"}),
        ("Ibuprofen 400 mg q6h prn.", {"ibuprofen": "400 mg"}),
        ("Given prednisone 1 mg/kg daily.", {}),
    ],
)
def test_terse_values_and_doses_are_read(text, expected):
    assert {fact.concept.name: str(fact.quantity) for fact in findings(text) if fact.quantity} == expected


@pytest.mark.parametrize("text", ["Cough and fever for 4 days.", "4d of cough and fever", "Cough, fever x4d"])
def test_a_duration_covers_each_symptom_in_its_list(text):
    assert [(TODAY - fact.start.latest).days for fact in findings(text)] == [4, 4]


@pytest.mark.parametrize(
    ("text", "sex", "earliest", "latest"),
    [
        ("A 71-year-old retired woman fell.", Sex.FEMALE, "1958-03-16", "1959-03-15"),
        ("33 yo M, cough.", Sex.MALE, "1996-03-16", "1997-03-15"),
        ("64F with gout", Sex.FEMALE, "1965-03-16", "1966-03-15"),
        ("Forty-two year old gentleman.", Sex.MALE, "1987-03-16", "1988-03-15"),
        ("A 3-day-old boy, born to a 30-year-old woman.", Sex.MALE, "2030-03-12", "2030-03-12"),
        ("Born to a 30-year-old woman, this 2 month old girl feeds well.", Sex.FEMALE, "2029-12-16", "2030-01-15"),
        ("A 50 y/o welder. He says his wife is well.", Sex.MALE, "1979-03-16", "1980-03-15"),
        ("A 9-year-old brought by his mother.", Sex.MALE, "2020-03-16", "2021-03-15"),
        ("Age: 28\nSex: F", Sex.FEMALE, "2001-03-16", "2002-03-15"),
        ("DOB: 1961-07-04. The patient is well.", Sex.UNKNOWN, "1961-07-04", "1961-07-04"),
    ],
)
def test_age_and_sex_are_the_patients_own(text, sex, earliest, latest):
    note = read(text)
    assert (note.sex, note.born) == (sex, Days(date.fromisoformat(earliest), date.fromisoformat(latest)))


@pytest.mark.parametrize(
    "text",
    [
        "Gout for 12 years.",
        "Tonsillectomy at age 7.",
        "Her 80-year-old father is frail.",
        "Fever of 102 F.",
        "Her father died aged 60.",
    ],
)
def test_other_numbers_are_not_an_age(text):
    assert read(text).born is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Has severe asthma, but no eczema.", ["severe asthma", "absent atopic dermatitis"]),
        ("History of pneumonia and gout.", ["ended pneumonia", "gout"]),
        ("History of melanoma.", ["mentioned melanoma"]),
        ("Probable cellulitis. Afebrile.", ["maybe cellulitis", "absent fever"]),
        ("Her brother has epilepsy.", ["family epilepsy"]),
        (
            "Family history:\nMother: gout\nlupus\n\nHe has acne.",
            ["family gout", "family systemic lupus erythematosus", "acne"],
        ),
        ("PMH:\nappendicitis\nMedications:\nLasix", ["ended appendicitis", "furosemide"]),
        ("Allergic to codeine and latex, takes naproxen.", ["allergy codeine", "allergy latex", "naproxen"]),
        ("Allergies: none\nTakes aspirin.", ["allergy absent any drug", "aspirin"]),
        ("No known drug allergies.", ["allergy absent any drug"]),
        ("Not allergic to penicillin.", ["allergy absent penicillin"]),
        ("Sulfa allergy.", ["allergy sulfonamide"]),
        ("Stopped warfarin; now on apixaban.", ["ended warfarin", "apixaban"]),
        ("Ex-smoker.", ["absent smoking", "ended former smoker"]),
        ("A non-smoker.", ["absent smoking"]),
        ("Scheduled for hysterectomy.", ["planned hysterectomy"]),
        ("S/p splenectomy, on hemodialysis.", ["ended splenectomy", "hemodialysis"]),
        ("- human immunodeficiency virus antigen test\n- syphilis antibody test\n- cancer care plan", []),
        ("Return if fever develops.", []),
        ("Assessment of anxiety. Depression screening. Immunizations: influenza.", ["vaccine"]),
        ("PE: well. Sats good on RA.", []),
        ("HBsAg positive.", ["positive HBsAg", "hepatitis B"]),
        ("Positive HCV antibody.", ["positive hepatitis C antibody", "maybe hepatitis C"]),
        ("A 2-week-old boy born by caesarean section.", ["family ended cesarean section"]),
        ("Seen in the stroke clinic for advice on migraine.", []),
        ("The heart is mildly enlarged.", ["cardiomegaly"]),
        ("Previously treated with methotrexate.", ["ended methotrexate"]),
        ("She is scheduled for mastectomy.", ["planned mastectomy"]),
        ("The pregnancy test was negative.", ["negative pregnancy test", "absent pregnancy"]),
        ("ASA 81 mg daily.", ["aspirin"]),
    ],
)
def test_findings_keep_their_status_certainty_and_subject(text, expected):
    assert [summary(fact) for fact in findings(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BP 148/92.", [("systolic blood pressure", 148, 148, "mmHg"), ("diastolic blood pressure", 92, 92, "mmHg")]),
        ("LVEF is estimated at 30-35%.", [("ejection fraction", 30, 35, "%")]),
        ("Platelets were low at 84,000/mm3.", [("platelet count", 84_000, 84_000, "/mm3")]),
        ("T 38.6 C, K 5,9", [("potassium", 5.9, 5.9, ""), ("body temperature", 38.6, 38.6, "C")]),
        ("Creatinine rose from 1.1 to 2.4 mg/dL.", [("creatinine", 2.4, 2.4, "mg/dL")]),
        ("eGFR ≥ 90.", [("eGFR", 90, math.inf, "")]),
        ("Febrile to 102.5 F.", [("body temperature", 102.5, 102.5, "")]),
        ("AST and ALT were 45 and 60 U/L.", []),
        ("Gleason 4+3.", [("Gleason", 7, 7, "")]),
        ("Glucose-180", [("glucose", 180, 180, "")]),
        ("T-score of -2.8.", [("T-score", -2.8, -2.8, "")]),
        ("NYHA class III, MMSE 22/30.", [("NYHA class", 3, 3, ""), ("MMSE", 22, 22, "")]),
        ("A 40 pack-year history.", [("pack years", 40, 40, "pack-years")]),
        ("Height 5'10\"", [("body height", 70, 70, "in")]),
        ("No fever, Hb 9.1.", [("hemoglobin", 9.1, 9.1, "")]),
        ("Goal INR 2-3. Baseline creatinine 1.0. Weight 160.", []),
        ("Potassium 20 mEq daily. Creatinine 2 days later. Hemoglobin 12/03.", []),
        ("Hemoglobin dropped 3 g/dL. Weight down 4 kg.", []),
    ],
)
def test_values_are_read_with_their_units(text, expected):
    values = [(fact.concept.name, fact.quantity) for fact in findings(text) if fact.quantity]
    assert [(name, value.low, value.high, value.unit) for name, value in values] == expected


@pytest.mark.parametrize(
    ("text", "earliest", "latest"),
    [
        ("Stroke 2 years ago.", "2027-09-14", "2028-03-15"),
        ("Three weeks ago he had a stroke.", "2030-02-19", "2030-02-22"),
        ("A 5-day history of cough.", "2030-03-10", "2030-03-10"),
        ("Gout since 2019.", "2019-01-01", "2019-12-31"),
        ("Colectomy in February 2028.", "2028-02-01", "2028-02-29"),
        ("Colectomy on 25/12/2028.", "2028-12-25", "2028-12-25"),
        ("Colectomy on 03/04/2028.", "2028-03-04", "2028-04-03"),
        ("A 40-year-old. Splenectomy at age 20.", "2009-03-16", "2011-03-15"),
        ("Seizure yesterday.", "2030-03-14", "2030-03-14"),
        ("In 2021, she had a mastectomy.", "2021-01-01", "2021-12-31"),
    ],
)
def test_a_time_dates_its_finding(text, earliest, latest):
    assert findings(text)[0].start == Days(date.fromisoformat(earliest), date.fromisoformat(latest))


def test_a_time_does_not_date_the_findings_around_its_own():
    facts = findings("History of gout, stroke 2 years ago, and asthma.")
    assert [fact.start is not None for fact in facts] == [False, True, False]


def test_a_denial_is_for_its_day_unless_it_speaks_of_history():
    today, ever = findings("No seizures. No history of stroke.")
    assert (today.start, ever.start) == (Days.on(TODAY), None)


def test_each_fact_quotes_its_sentence_and_links_to_its_class():
    sentence, drug = read("She takes Eliquis.").facts
    assert (sentence.concept, sentence.quote, drug.quote) == (SENTENCE, "She takes Eliquis.", "She takes Eliquis.")
    assert (drug.source, drug.recorded) == ("note.txt", TODAY)
    assert link(drug.concept, terminology()["anticoagulant"]) is Link.YES


PIECES = (
    "no|İ|ſix|K|BP|120/80|999|0|years|ago|old|age|at|since|2030|31/02/|may|:|\n|.|-|(|)|or|type|stroke|EF|%|III|²|٣|T"
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split("|"), " ", " ", " "]), max_size=30), st.sampled_from(["", " "]))
def test_any_text_gives_facts_that_quote_it_and_are_not_in_the_future(pieces, gap):
    text = gap.join(pieces)
    for fact in read(text).facts:
        assert fact.quote in text
        assert fact.start is None or fact.start.earliest <= fact.start.latest <= TODAY


@settings(derandomize=True, max_examples=40)
@given(
    with_look_alikes(
        "A sixty-six year old girl. Is febrile since April, six weeks after a stroke. Denies pain. Nonsmoker. "
        "HIV positive, stage III kidney disease, NYHA class II. AST/ALT is 50/60, 60 kg. Aspirin 81 mg bid."
    )
)
def test_letters_that_patterns_take_for_ascii_read_as_ascii(text):
    odd, plain = read(text), read(with_plain_letters(text))
    assert (odd.sex, odd.born) == (plain.sex, plain.born)
    assert [replace(fact, quote="") for fact in odd.facts] == [replace(fact, quote="") for fact in plain.facts]
