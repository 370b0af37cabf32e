from datetime import date

import pytest

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.chart import summary as chart
from clinic_app.chart.timeline import timeline
from clinic_app.patients.formats.outcomes import filed
from clinic_app.patients.importing import store
from clinic_app.patients.models import Patient
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Status, Subject

NORA = Person("p1", "Nora Quist", identifiers=(("", "p1"),))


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


def test_a_notes_value_is_left_out_only_if_it_repeats_the_same_tests_result():
    note = read_note("BMI 31. Potassium 4.2 mmol/L.", patient="p1", written=date(2025, 1, 1))
    results = {"Alanine aminotransferase": Quantity(31, 31, "U/L"), "Potassium": Quantity(4.2, 4.2, "mmol/L")}
    values = summarise([*note.facts, *(fact(Kind.MEASUREMENT, name, quantity=q) for name, q in results.items())]).values
    assert [each.quote for entry in values for each in entry.facts if each.quote] == ["BMI 31."]


def test_notes_of_different_days_are_all_on_the_timeline_though_they_share_a_source():
    days = [date(2025, 3, 1), date(2024, 3, 1)]
    notes = [read_note("Seen today. Well.", patient="p1", written=day, source="note.txt") for day in days]
    shown = timeline([each for note in notes for each in note.facts], date(2026, 6, 1))
    assert [(day.when.earliest, len(day.events["Note"])) for day in shown] == [(day, 1) for day in days]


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
    store([NORA, *filed([fact(Kind.CONDITION, "<i>Gout")])], origin="", by=user)
    patient = Patient.objects.get()
    client.force_login(user)
    page = client.get(patient.get_absolute_url()).text
    assert "&lt;i&gt;Gout" in page
    assert "Quist" not in page.partition("</title>")[0]
    assert ("Looking for trials" in page, "<h2>Studies</h2>" in page) == (sees_trials, sees_studies)
    assert AuditEvent.objects.get(what=f"chart of patient {patient.pk}").patient_ids == [patient.pk]


@pytest.fixture
def nora(coordinator):
    facts = [
        fact(Kind.MEDICATION, "Allopurinol", 2021, status=Status.ENDED, end=Days.on(date(2024, 1, 1))),
        fact(Kind.CONDITION, "Stroke", 2022, subject=Subject.FAMILY),
        fact(Kind.MEASUREMENT, "Urate", 2022, quantity=Quantity(400, 400, "umol/L")),
        fact(Kind.MEASUREMENT, "Urate", 2023, quantity=Quantity(5, 5, "mg/dL")),
        fact(Kind.MEASUREMENT, "Urate", 2024, quantity=Quantity(9, 9, "mg/dL", 3, 7)),
    ]
    store([NORA, *filed(facts)], origin="", by=coordinator)
    return Patient.objects.get()


def test_the_timeline_has_each_days_events_latest_first(api, coordinator, nora):
    days = api(coordinator).get(f"/api/charts/{nora.pk}/timeline/").json()["results"]
    assert [day["when"]["earliest"][:4] for day in days] == ["2024", "2023", "2022", "2021"]
    assert days[0]["events"] == {
        "Results": [{"text": "Urate: 9 mg/dL", "flag": "High", "url": ""}],
        "Stopped": [{"text": "Allopurinol", "flag": "", "url": ""}],
    }
    assert "Stroke" not in str(days)


def test_a_plot_never_mixes_units(client, api, coordinator, nora):
    client.force_login(coordinator)
    plot = client.post(f"/patients/{nora.pk}/plot/", {"name": "Urate"}).context["plot"]
    earlier, later = plot.points
    assert (plot.left_out, earlier.x < later.x, later.y < plot.normal[0] < earlier.y) == (1, True, True)
    [series] = api(coordinator).get(f"/api/charts/{nora.pk}/values/").json()["results"]
    assert [result["low"] for result in series["results"]] == [400, 5, 9]


def test_a_value_keeps_the_capitals_of_its_name_and_says_if_it_has_no_date(client, coordinator):
    undated = Fact("p1", Concept(Kind.MEASUREMENT, "eGFR"), quantity=Quantity(85, 85, ""), source="row")
    store([NORA, *filed([undated, fact(Kind.CONDITION, "gout")])], origin="", by=coordinator)
    client.force_login(coordinator)
    page = client.get(Patient.objects.get().get_absolute_url()).text
    assert all(words in page for words in ("eGFR", "Gout", "No date"))
