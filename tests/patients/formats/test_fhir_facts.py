from datetime import date

import pytest

from ml.records import Code, Days, Kind, Status, Subject, System
from tests.patients.fhir_samples import about, attachment, bundle, coded, condition, observation, order, patient

UCUM = "http://unitsofmeasure.org"


@pytest.fixture
def facts_in(read):
    return lambda *resources: read(bundle(patient(), *resources)).facts


def day(written):
    return Days.on(date.fromisoformat(written))


def stay(**fields):
    period = {"start": "2025-01-03T22:00:00Z", "end": "2025-01-09T10:00:00Z"}
    return about("Encounter", "e1", **{"class": {"code": "IMP"}, "period": period} | fields)


DURING_STAY = {"encounter": {"reference": "Encounter/e1"}}


@pytest.mark.parametrize(
    ("resource", "status", "certain"),
    [
        (condition(), Status.MENTIONED, True),
        (condition(clinicalStatus=coded("relapse")), Status.ACTIVE, True),
        (condition(clinicalStatus=coded("remission")), Status.ENDED, True),
        (condition(clinicalStatus={"text": "Resolved"}), Status.ENDED, True),
        (condition(abatementString="in childhood"), Status.ENDED, True),
        (condition(clinicalStatus=coded("active"), verificationStatus=coded("refuted")), Status.ABSENT, True),
        (condition(clinicalStatus=coded("active"), verificationStatus=coded("provisional")), Status.ACTIVE, False),
        (order(), Status.ACTIVE, True),
        (order(status="stopped"), Status.ENDED, True),
        (order(status="on-hold"), Status.MENTIONED, True),
        (order(status="draft"), Status.PLANNED, True),
        (order(intent="proposal"), Status.PLANNED, True),
        (order(intent="plan", reportedBoolean=True), Status.ACTIVE, True),
        (order(doNotPerform=True), Status.ABSENT, True),
        (order(resourceType="MedicationStatement", status="not-taken"), Status.ABSENT, True),
        (order(resourceType="MedicationStatement", status="intended"), Status.PLANNED, True),
        (order(resourceType="MedicationDispense", status="completed"), Status.MENTIONED, True),
        (about("Procedure", status="not-done", code={"text": "Arthroscopy"}), Status.ABSENT, True),
        (about("Procedure", status="stopped", code={"text": "Arthroscopy"}), Status.ENDED, False),
        (about("Immunization", status="completed", vaccineCode={"text": "Zoster vaccine"}), Status.ENDED, True),
        (observation(status="preliminary", valueInteger=4), Status.ACTIVE, False),
    ],
)
def test_status_says_whether_it_is_so(facts_in, resource, status, certain):
    [fact] = facts_in(resource)
    assert (fact.status, fact.certain) == (status, certain)


@pytest.mark.parametrize(
    "resource",
    [
        condition(verificationStatus=coded("entered-in-error")),
        condition(modifierExtension=[{"url": "http://example.org/ruled-out", "valueBoolean": True}]),
        condition(subject={"reference": "Group/p1"}),
        condition(onsetDateTime="03/04/2020"),
        order(status="cancelled"),
        order(status="Entered-In-Error"),
        observation(status="entered-in-error", valueInteger=4),
        observation(valueRange={"low": {"value": 9}, "high": {"value": 2}}),
        observation(dataAbsentReason=coded("unknown")),
        observation(valueInteger=140, focus=[{"reference": "Patient/fetus"}]),
        about("AllergyIntolerance", code=coded("716186003")),
        about("AllergyIntolerance", code={"text": "NKDA"}),
        about("DocumentReference", status="superseded", content=[{"attachment": attachment("Has gout.")}]),
        about("DocumentReference", content=[{"attachment": attachment("%PDF", "application/pdf")}]),
        {"resourceType": "OperationOutcome", "issue": []},
    ],
)
def test_what_is_not_a_finding_gives_no_fact_and_is_counted(read, resource):
    found = read(bundle(patient(), resource))
    assert not found.facts
    assert [(tally.name, tally.count) for tally in found.skipped] == [(resource["resourceType"] + " resource", 1)]


@pytest.mark.parametrize(
    ("onset", "expected"),
    [
        ({"onsetDateTime": "2020-12-31T23:30:00-08:00"}, "2020-12-31"),
        ({"onsetDateTime": "2020-02"}, "2020-02-01 to 2020-02-29"),
        ({"onsetDateTime": "2020"}, "2020-01-01 to 2020-12-31"),
        ({"onsetPeriod": {"start": "2019-05", "end": "2019-07-04"}}, "2019-05-01 to 2019-07-04"),
        ({"onsetAge": {"value": 40, "code": "a"}}, "1998-03-09 to 1999-03-09"),
        ({"onsetRange": {"low": {"value": 40}, "high": {"value": 43}}}, "1998-03-09 to 2002-03-09"),
        ({"onsetString": "spring 2011"}, "2011-01-01 to 2011-12-31"),
        ({"onsetString": "before 2011"}, "None"),
    ],
)
def test_onset_is_as_exact_as_the_record(facts_in, onset, expected):
    assert str(facts_in(condition(**onset))[0].start) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (
            {"valueQuantity": {"value": 7.5, "unit": "milligrams a decilitre", "code": "mg/dL", "system": UCUM}},
            "7.5 mg/dL",
        ),
        ({"valueQuantity": {"value": 7.5, "unit": "mg/dL", "code": "258797006", "system": "sct"}}, "7.5 mg/dL"),
        ({"valueQuantity": {"value": 0, "unit": "K/uL"}}, "0 K/uL"),
        ({"valueQuantity": {"value": 60, "comparator": ">"}}, "> 60"),
        ({"valueQuantity": {"value": 0.5, "comparator": "<="}}, "≤ 0.5"),
        ({"valueRange": {"low": {"value": 2, "unit": "mm[Hg]"}, "high": {"value": 5}}}, "2–5 mmHg"),
        ({"valueString": "< 0.01 ng/mL"}, "< 0.01 ng/mL"),
        ({"valueString": "120/80"}, "120/80"),
        ({"valueBoolean": False}, "no"),
        ({"valueRatio": {"numerator": {"value": 1}, "denominator": {"value": 64}}}, "1:64"),
        ({"valueCodeableConcept": coded("260385009", display="Negative")}, "Negative"),
    ],
)
def test_every_kind_of_value_is_read(facts_in, value, expected):
    [fact] = facts_in(observation(**value))
    assert str(fact.quantity or fact.result) == expected


def test_a_strict_bound_leaves_out_its_number(facts_in):
    assert facts_in(observation(valueQuantity={"value": 60, "comparator": ">"}))[0].quantity.low > 60


def test_components_are_measurements_of_their_own(facts_in):
    parts = [
        {"code": coded(code, "http://loinc.org"), "valueInteger": n} for code, n in (("8480-6", 141), ("8462-4", 88))
    ]
    facts = facts_in(observation(component=parts))
    assert [(f.concept.codes[0].value, f.quantity.low, f.start) for f in facts] == [
        ("8480-6", 141, day("2026-02-03")),
        ("8462-4", 88, day("2026-02-03")),
    ]


def test_only_the_normal_range_in_the_values_unit_is_kept(facts_in):
    ranges = [
        {"type": coded("treatment"), "high": {"value": 5}},
        {"low": {"value": 200, "unit": "umol/L"}, "high": {"value": 7, "unit": "mg/dL"}},
    ]
    [fact] = facts_in(observation(valueQuantity={"value": 8, "unit": "mg/dL"}, referenceRange=ranges))
    assert (fact.quantity.normal_low, fact.quantity.normal_high) == (None, 7)


def test_every_coding_is_read_whether_its_system_is_a_uri_or_an_oid(facts_in):
    systems = ["http://example.org/local", "urn:oid:2.16.840.1.113883.6.90", "http://hl7.org/fhir/sid/icd-9-cm"]
    [fact] = facts_in(condition(code={"coding": [{"system": system, "code": "V10"} for system in systems]}))
    assert fact.concept.codes == tuple(Code(system, "V10") for system in (System.OTHER, System.ICD10, System.ICD9))


def test_icd9_in_a_procedure_is_the_procedure_volume(facts_in):
    [fact] = facts_in(about("Procedure", code=coded("36.10", "http://hl7.org/fhir/sid/icd-9-cm")))
    assert fact.concept.codes[0].system == System.ICD9_PROCEDURE


@pytest.mark.parametrize(
    "reference", ["#inner", "Medication/d1", "urn:uuid:d1", "https://example.org/fhir/Medication/d1/_history/3"]
)
def test_a_drug_is_found_by_any_form_of_reference(facts_in, reference):
    drug = {"resourceType": "Medication", "id": "d1", "code": {"text": "Colchicine"}}
    request = order(medicationReference={"reference": reference}, contained=[drug | {"id": "inner"}])
    assert facts_in(request, drug)[0].concept.name == "Colchicine"


def test_a_mixture_is_named_by_its_ingredients(facts_in):
    parts = [{"itemReference": {"reference": "Medication/d2"}}, {"itemCodeableConcept": {"text": "Saline"}}]
    drugs = [{"id": "d1", "ingredient": parts}, {"id": "d2", "code": {"text": "Heparin"}}]
    request = order(medicationReference={"reference": "Medication/d1"})
    [fact] = facts_in(request, *({"resourceType": "Medication"} | drug for drug in drugs))
    assert fact.concept.name == "Heparin / Saline"


def test_a_dateless_diagnosis_is_a_mention_on_the_day_of_discharge(facts_in):
    fact, _ = facts_in(condition(**DURING_STAY), stay())
    assert (fact.start, fact.recorded, fact.visit) == (None, date(2025, 1, 9), "e1")


def test_a_drug_given_in_hospital_is_marked_and_ends_by_discharge(facts_in):
    fact, _ = facts_in(order(status="completed", authoredOn="2025-01-04", **DURING_STAY), stay())
    assert (fact.inpatient, fact.start, fact.end) == (True, day("2025-01-04"), day("2025-01-09"))


@pytest.mark.parametrize(
    "drug",
    [
        order(status="active"),
        order(status="completed", category=[coded("discharge")]),
        order(status="unknown", resourceType="MedicationStatement"),
    ],
)
def test_a_home_drug_written_down_in_hospital_is_not_an_inpatient_one(facts_in, drug):
    assert not facts_in(drug | DURING_STAY, stay())[0].inpatient


def test_a_relatives_disease_is_not_the_patients(facts_in):
    [fact] = facts_in(
        about("FamilyMemberHistory", relationship={"text": "aunt"}, condition=[{"code": {"text": "Gout"}}])
    )
    assert (fact.subject, fact.result) == (Subject.FAMILY, "aunt")


@pytest.mark.parametrize(
    "resource",
    [
        about("DocumentReference", date="2026-01-05T09:00:00Z", content=[{"attachment": each}])
        for each in (
            attachment("Café owner. Toe is better."),
            attachment("Café owner. Toe is better.", "text/plain; charset=ISO-8859-1", "latin-1"),
            attachment("<style>p {}</style><p>Caf&eacute; owner.</p><p>Toe is <b>better</b>.</p>", "text/html"),
        )
    ]
    + [about("DiagnosticReport", effectiveDateTime="2026-01-05", conclusion="Café owner. Toe is better.")],
)
def test_a_note_becomes_dated_sentences(facts_in, resource):
    sentences = [(f.quote, f.recorded) for f in facts_in(resource) if f.concept.kind == Kind.NOTE]
    assert sentences == [("Café owner.", date(2026, 1, 5)), ("Toe is better.", date(2026, 1, 5))]


def test_a_note_sent_as_both_document_and_report_is_read_once(facts_in):
    document = about("DocumentReference", date="2026-01-05", content=[{"attachment": attachment("Walks daily.")}])
    report = about("DiagnosticReport", effectiveDateTime="2026-01-05", presentedForm=[attachment("Walks daily.")])
    assert facts_in(document, report) == facts_in(document)


def steps(*repeats):
    return {"dosageInstruction": [{"timing": {"repeat": repeat}} for repeat in repeats]}


def days(count):
    return {"value": count, "unit": "days"}


@pytest.mark.parametrize(
    ("fields", "status", "end"),
    [
        (steps({"boundsDuration": days(5)}), Status.ACTIVE, "2026-01-15"),
        (
            steps({"boundsDuration": days(5)}, {"boundsDuration": {"value": 1, "code": "wk"}}),
            Status.ACTIVE,
            "2026-01-22",
        ),
        (
            steps({"boundsPeriod": {"end": "2026-01-20"}}, {"boundsPeriod": {"end": "2026-08-01"}}),
            Status.ACTIVE,
            "2026-08-01",
        ),
        (steps({"boundsPeriod": {"end": "2026-01-20"}}, {"frequency": 1}), Status.ACTIVE, "None"),
        ({"dispenseRequest": {"validityPeriod": {"end": "2026-03-01"}}}, Status.MENTIONED, "None"),
        ({"dispenseRequest": {"validityPeriod": {"end": "2027-01-10"}}}, Status.ACTIVE, "None"),
        ({"dispenseRequest": {"expectedSupplyDuration": days(30)}}, Status.MENTIONED, "None"),
        ({"dispenseRequest": {"expectedSupplyDuration": days(30), "numberOfRepeatsAllowed": 5}}, Status.ACTIVE, "None"),
        ({"resourceType": "MedicationAdministration", "status": "in-progress"}, Status.MENTIONED, "None"),
    ],
)
def test_an_open_order_goes_on_only_as_long_as_its_course_or_supply(facts_in, fields, status, end):
    [fact] = facts_in(order(authoredOn="2026-01-10", **fields))
    assert (fact.status, str(fact.end)) == (status, end)


def test_a_drip_left_open_at_discharge_did_not_go_home(facts_in):
    assert facts_in(order(dosageInstruction=[{"route": {"text": "IV drip"}}], **DURING_STAY), stay())[0].inpatient


def test_an_order_from_a_visit_that_was_not_sent_is_read_with_a_caution(read):
    found = read(bundle(patient(), order(**DURING_STAY)))
    assert (len(found.facts), "read as home drugs" in found.skipped[0].why) == (1, True)


def test_an_order_whose_drug_is_in_another_file_says_so(read):
    [tally] = read(bundle(patient(), order(medicationReference={"reference": "Medication/9"}))).skipped
    assert tally.is_problem
    assert "import the two together" in tally.why


def test_a_date_that_stands_for_none_ends_nothing(read):
    found = read(bundle(patient(deceasedDateTime="0001-01-01"), condition(abatementDateTime="9999-12-31T00:00:00Z")))
    assert (found.people[0].dead, found.facts[0].status, found.facts[0].end) == (False, Status.MENTIONED, None)


def test_one_days_values_are_ordered_across_time_zones_unless_the_time_is_unknown(facts_in):
    times = ["T09:00:00+02:00", "T08:00:00Z", "T00:00:00Z", ""]
    values = [observation(f"o{time}", valueInteger=1, effectiveDateTime=f"2026-02-03{time}") for time in times]
    first, second, *untimed = (fact.instant for fact in facts_in(*values))
    assert (second - first, untimed) == (3600, [None, None])


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"date": "2026-01-05T09:00:00Z", "context": {"period": {"end": "2019-03-12"}}}, "Walks daily."),
        ({}, "Date: 12 March 2019\nWalks daily."),
    ],
)
def test_an_old_letter_keeps_its_date_when_it_is_filed_late(facts_in, fields, text):
    facts = facts_in(about("DocumentReference", content=[{"attachment": attachment(text)}], **fields))
    assert {fact.recorded for fact in facts} == {date(2019, 3, 12)}


def test_a_stay_in_hospital_is_a_fact_and_a_clinic_visit_is_not(facts_in):
    [fact] = facts_in(stay())
    assert (fact.concept.name, str(fact.start), str(fact.end)) == ("Hospitalization", "2025-01-03", "2025-01-09")
    assert facts_in(stay(**{"class": {"code": "AMB"}})) == facts_in(stay(status="planned")) == []
