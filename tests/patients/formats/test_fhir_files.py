import json
from collections import Counter
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinic_app.patients.formats.outcomes import RefusedPatient
from ml.errors import BadInput
from ml.records import Days, Kind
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

RECORD = [patient(name="Zoë Quist"), condition(), observation(valueInteger=7), order()]


@pytest.mark.parametrize(
    "files",
    [
        {"a.ndjson": lines(*RECORD[1:]), "z.ndjson": lines(RECORD[0])},
        {"all.NDJSON": "\r\n" + lines(*RECORD).replace("\n", "\r\n\r\n")},
        {"all.json": lines(*RECORD)},
        {"all.json": json.dumps(RECORD)},
        {"all.json": bundle(*(each | {"abatementDateTime": None, "context": {"display": ""}} for each in RECORD))},
        {"all.json": bundle(*RECORD).encode("utf-8-sig")},
        {"all.json": bundle(*RECORD).encode("utf-16")},
        {"all.json": bundle(json.loads(bundle(*RECORD)))},
        {f"{number}.json": json.dumps(resource, indent=2) for number, resource in enumerate(RECORD)},
    ],
)
def test_the_packing_makes_no_difference(read, files):
    assert read(files) == read(bundle(*RECORD))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bundle(patient("p2"), condition())[:-40], "cut short"),
        (bundle(patient("p2"), condition(clinicalStatus="active")), "STU3"),
        (bundle(patient("p2"), about("MedicationStatement", taken="n")), "STU3"),
        ('{"trials": []}', "no FHIR resources"),
        ("", "no FHIR resources"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
    ],
)
def test_a_bad_bundle_is_refused_whole_by_name_and_cause(read, content, cause):
    found = read({"bad.json": content, "good.json": bundle(patient())})
    assert [person.id for person in found.people] == ["p1"]
    assert [(file.name, cause in file.why) for file in found.skipped] == [("bad.json", True)]
    with pytest.raises(BadInput, match=f"bad.json.*{cause}"):
        read({"bad.json": content})


def test_a_damaged_line_stops_a_bulk_import_since_every_record_would_lack_a_part(read):
    with pytest.raises(BadInput, match=r"Condition\.ndjson.*cut short at line 2"):
        read({"Patient.ndjson": lines(patient()), "Condition.ndjson": lines(condition(), condition())[:-9]})


def test_deep_nesting_is_refused(read):
    nested = patient()
    for _ in range(20):
        nested = {"resourceType": "Bundle", "entry": [{"resource": nested}]}
    with pytest.raises(BadInput, match="nested"):
        read(json.dumps(nested))


def test_ids_and_names_stay_text_and_national_numbers_are_dropped(read):
    identifiers = [
        {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "000-00-0000"},
        {"system": "urn:lab", "value": "L9"},
        {"system": "urn:ward", "value": "0042", "type": coded("MR")},
    ]
    [person] = read(bundle(patient("007", "Li NA", identifier=identifiers, birthDate="1960"))).people
    assert (person.id, person.name, person.born) == ("007", "Li NA", Days(date(1960, 1, 1), date(1960, 12, 31)))
    assert person.identifiers == (("urn:ward", "0042"), ("urn:lab", "L9"), ("", "007"))


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "urn:uuid:5e1f"},
        {"reference": "https://example.org/r4/Patient/p1"},
        {"reference": "Patient?identifier=urn:ward|42"},
        {"identifier": {"system": "urn:ward", "value": "42"}},
    ],
)
def test_a_patient_is_found_by_any_form_of_reference(read, subject):
    entry = {"fullUrl": "urn:uuid:5e1f", "resource": patient(identifier=[{"system": "urn:ward", "value": "42"}])}
    files = {"a.json": lines(condition(subject=subject)), "b.json": lines({"resourceType": "Bundle", "entry": [entry]})}
    assert [fact.patient for fact in read(files).facts] == ["p1"]


def test_each_bundle_has_its_own_medication_1(read):
    def record(patient_id, drug):
        request = order(patient=patient_id, medicationReference={"reference": "Medication/1"})
        return bundle(patient(patient_id), request, {"resourceType": "Medication", "id": "1", "code": {"text": drug}})

    facts = read({"a.json": record("a", "Warfarin"), "b.json": record("b", "Senna")}).facts
    assert {fact.patient: fact.concept.name for fact in facts} == {"a": "Warfarin", "b": "Senna"}


def test_two_people_with_one_id_are_both_refused(read):
    found = read({"a.json": bundle(patient(), condition()), "b.json": bundle(patient(birthDate="1990-01-01"))})
    assert (found.people, found.facts) == ([], [])
    assert isinstance(found.skipped[0], RefusedPatient)


def test_linked_registrations_are_one_person(read):
    old = patient("old", link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}])
    found = read(bundle(old, patient(), condition(patient="old")))
    assert ([person.id for person in found.people], found.facts[0].patient) == (["p1"], "p1")


def test_the_last_version_of_a_resource_counts(read):
    found = read({"a.ndjson": lines(patient(), observation(valueInteger=70), observation(valueInteger=7))})
    assert [fact.quantity.low for fact in found.facts] == [7]


@pytest.mark.parametrize(
    "resources",
    [
        [patient(deceasedBoolean=True)],
        [patient(deceasedDateTime="2024")],
        [patient(), about("Encounter", hospitalization={"dischargeDisposition": coded("exp")})],
        [patient(), observation(code=coded("69453-9"), valueCodeableConcept={"text": "Sepsis"})],
    ],
)
def test_any_sign_of_death_counts(read, resources):
    assert read(bundle(*resources)).people[0].dead


def test_shifted_dates_give_each_patient_a_day_of_their_own(read):
    visits = [about("Encounter", str(year), period={"end": f"{year}-04-02T10:00:00Z"}) for year in (2151, 2149)]
    people = read(bundle(patient(birthDate="2088-01-01"), patient("p2"), *visits)).people
    assert [person.as_of for person in people] == [date(2151, 4, 2), None]


def test_one_mistyped_year_does_not_shift_a_record(read):
    values = [observation(str(year), effectiveDateTime=str(year), valueInteger=1) for year in (2012, 2013, 2102)]
    assert read(bundle(patient(birthDate="2001"), *values)).people[0].as_of is None


def test_a_deletion_counts_wherever_its_file_comes(read):
    assert not read({"a.ndjson": deletion("Condition/c1"), "b.ndjson": lines(patient(), condition())}).facts


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**12) | st.text("a1-/#é", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "value", "code"]), inner),
    max_leaves=3,
)


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_field_of_the_wrong_shape_never_crashes_or_leaks_into_a_fact(read, data):
    resources = [
        patient(identifier=[{"system": "urn:ward", "value": "42"}], link=[{"other": {"reference": "Patient/p1"}}]),
        about("Encounter", "e1", period={"end": "2025-01-01"}, type=[coded("1")], **{"class": {"code": "IMP"}}),
        condition(clinicalStatus=coded("active"), onsetAge={"value": 40}, encounter={"reference": "Encounter/e1"}),
        observation(valueQuantity={"value": 1, "unit": "g"}, referenceRange=[{"high": {"value": 2}}]),
        order(dosageInstruction=[{"route": coded("PO")}], authoredOn="2025", meta={"versionId": "2"}),
        order("m2", dispenseRequest={"expectedSupplyDuration": {"value": 7, "code": "d"}}, authoredOn="2025"),
        about("DocumentReference", content=[{"attachment": attachment("Well.")}]),
    ]
    holder, key = data.draw(st.sampled_from(list(places_in(resources))))
    holder[key] = data.draw(ANY_JSON)
    with suppress(BadInput):
        for fact in read(bundle(*resources)).facts:
            texts = (
                fact.concept.name,
                fact.route,
                fact.result,
                fact.visit,
                fact.quantity.unit if fact.quantity else "",
            )
            assert all(isinstance(text, str) for text in texts)


def test_the_mimic_demo_reads_as_hospital_records(read, public_data):
    found = read(public_data / "records" / "mimic-iv-demo-fhir")
    assert (len(found.people), sum(person.dead for person in found.people)) == (100, 31)
    assert all(person.as_of for person in found.people)
    assert Counter(f.recorded is not None for f in found.facts if f.concept.kind == Kind.CONDITION) == {True: 5051}
    assert Counter(f.inpatient for f in found.facts if f.source.startswith("MedicationRequest")) == {True: 17552}


@pytest.mark.parametrize(("name", "cause"), [("r4-truncated", "cut short"), ("stu3-wrong-version", "STU3")])
def test_syntheas_unusable_bundles_are_refused(read, public_data, name, cause):
    with pytest.raises(BadInput, match=cause):
        read(public_data / "records" / "synthea" / f"bundles-{name}.tar.xz")
