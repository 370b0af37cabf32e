from datetime import date

import pytest

from clinic_app.accounts.models import AuditEvent
from clinic_app.chart import summary as chart
from clinic_app.patients.importing import store
from clinic_app.patients.models import Patient
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Status, Subject


def fact(kind, name, year=2025, **fields):
    return Fact("p1", Concept(kind, name), start=Days.on(date(year, 1, 1)), source=f"{name}/{year}", **fields)


def summarise(facts):
    return chart.summarise(facts, today=date(2026, 6, 1))


def names(entries):
    return [entry.leading.concept.name for entry in entries]


def test_only_the_patients_own_present_conditions_are_problems():
    summary = summarise(
        [
            fact(Kind.CONDITION, "Gout"),
            fact(Kind.CONDITION, "Shingles", status=Status.ENDED),
            fact(Kind.CONDITION, "Asthma", status=Status.ABSENT),
            fact(Kind.CONDITION, "Stroke", subject=Subject.FAMILY),
        ]
    )
    assert [
        names(part) for part in (summary.problems.current, summary.problems.past, summary.family_history.current)
    ] == [
        ["Gout"],
        ["Shingles"],
        ["Stroke"],
    ]


def test_a_drug_is_current_while_any_course_is_unless_it_was_given_in_hospital():
    summary = summarise(
        [
            fact(Kind.MEDICATION, "Allopurinol", 2020),
            fact(Kind.MEDICATION, "allopurinol", 2024, status=Status.ENDED),
            fact(Kind.MEDICATION, "Heparin", inpatient=True),
        ]
    )
    assert (names(summary.drugs.current), names(summary.drugs.past)) == (["Allopurinol"], ["Heparin"])


def test_a_course_that_has_reached_its_end_is_past_though_its_order_is_open():
    drugs = summarise(
        fact(Kind.MEDICATION, name, end=Days.on(date(year, 1, 8)))
        for name, year in [("Cefalexin", 2025), ("Iron", 2027)]
    ).drugs
    assert (names(drugs.current), names(drugs.past)) == (["Iron"], ["Cefalexin"])


def test_the_latest_of_one_days_values_is_the_last_measured():
    [potassium] = summarise(
        fact(Kind.MEASUREMENT, "Potassium", quantity=Quantity(value, value), instant=instant)
        for value, instant in [(4.1, 2000), (6.8, 1000)]
    ).values
    assert potassium.latest.quantity.low == 4.1


def test_what_notes_mention_is_set_apart_only_where_there_is_a_coded_list():
    mentioned = fact(Kind.CONDITION, "Podagra", quote="Has podagra.")
    assert names(summarise([mentioned]).problems.current) == ["Podagra"]
    problems = summarise([mentioned, fact(Kind.CONDITION, "Gout")]).problems
    assert (names(problems.current), names(problems.in_notes)) == (["Gout"], ["Podagra"])


def test_the_latest_value_is_flagged_and_its_trend_keeps_to_one_unit():
    readings = {2025: Quantity(9, 9, "mg/dL", 3, 7), 2023: Quantity(5, 5, "mg/dL"), 2024: Quantity(400, 400, "umol/L")}
    [urate] = summarise(fact(Kind.MEASUREMENT, "Urate", year, quantity=q) for year, q in readings.items()).values
    assert (str(urate.latest.quantity), urate.flag, urate.trend) == ("9 mg/dL", "High", "0.0,16.0 72.0,0.0")


@pytest.mark.parametrize(
    ("role", "sees_trials", "sees_studies"),
    [("coordinator", True, False), ("clinician", False, True), ("administrator", True, True)],
)
def test_each_role_sees_its_own_parts_and_the_read_is_audited(request, client, role, sees_trials, sees_studies):
    user = request.getfixturevalue(role)
    store([Person("p1", "Nora Quist", identifiers=(("", "p1"),)), fact(Kind.CONDITION, "<i>Gout")], origin="", by=user)
    patient = Patient.objects.get()
    client.force_login(user)
    page = client.get(patient.get_absolute_url()).text
    assert "&lt;i&gt;Gout" in page
    assert "Quist" not in page.partition("</title>")[0]
    assert ("Looking for trials" in page, "<h2>Studies</h2>" in page) == (sees_trials, sees_studies)
    assert AuditEvent.objects.get(what=f"chart of patient {patient.pk}").patient_ids == [patient.pk]
