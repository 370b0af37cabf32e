from datetime import timedelta

import pytest
from django.utils import timezone

from ml.records import Code, Concept, Days, Fact, Kind, System

STROKE = Concept(Kind.CONDITION, "Cerebral infarction", (Code(System.ICD10, "I63.9"),))
CRITERIA = """Inclusion criteria:
- Type 2 diabetes
- HbA1c above 7.5% within the last 90 days

Exclusion criteria:
- Stroke within the last 60 days"""


def in_days(days):
    return timezone.localdate() + timedelta(days=days)


@pytest.fixture
def planned(add_trial, record, work):
    def stroke(name, days_ago):
        return [Fact(name, STROKE, start=Days.on(in_days(-days_ago)), source="Condition/2")]

    record("Far Off", hba1c=5.0)
    record("Near Miss", hba1c=7.2)
    record("No Diabetes", diabetes=False, hba1c=7.2)
    record("Soon Clear", hba1c=8, days_ago=1, facts=stroke("Soon Clear", 33))
    record("Late Clear", hba1c=8, days_ago=1, facts=stroke("Late Clear", 32))
    record("Going Stale", hba1c=8, days_ago=80)
    record("Never Tested")
    record("Gone Stale", hba1c=8, days_ago=100)
    trial = add_trial(eligibility=CRITERIA)
    work()
    return f"/api/trials/{trial.pk}/"


def test_a_plan_names_the_next_question_the_rechecks_the_calendar_and_the_funnel(rest, pages, planned):
    (question,) = rest.get(planned + "next-questions/").data
    assert (question["test"], question["settles"]) == ("HbA1c", 2)
    waiting = rest.get(planned + "matches/", {"question": question["key"]}).data["results"]
    assert {match["name"] for match in waiting} == {"Never Tested", "Gone Stale"}

    *close, far = rest.get(planned + "matches/", {"list": "recheck"}).data["results"]
    assert (far["name"], far["to_recheck"]) == ("Far Off", ["Repeat HbA1c"])
    assert {match["name"]: match["to_recheck"] for match in close} == {
        "Near Miss": ["Repeat HbA1c (within 10%)"],
        "Soon Clear": [f"E1 passes from {in_days(28).day} {in_days(28):%b}"],
    }

    calendar = [
        (one["date"], one["turn"], one["name"], one["tier"]) for one in rest.get(planned + "calendar/").data["results"]
    ]
    assert calendar == [
        (str(in_days(11)), "stale", "Going Stale", "possible"),
        (str(in_days(28)), "opens", "Soon Clear", "eligible"),
        (str(in_days(29)), "opens", "Late Clear", "eligible"),
    ]
    assert rest.get(planned + "calendar/", {"week": 4}).data["count"] == 1
    assert [(step["lost"], step["left"]) for step in rest.get(planned + "funnel/").data] == [(1, 7), (2, 5), (2, 3)]

    page = pages.get(planned.removeprefix("/api") + "plan/").text
    assert all(words in page for words in ("would settle 2 patients", "Hemoglobin A1c 7.2 %", "Late Clear"))


def test_someone_who_declined_is_in_no_plan(rest, planned):
    for match in rest.get(planned + "matches/").data["results"]:
        rest.post(f"{planned}patients/{match['patient']}/outcome/", {"status": "declined"})
    assert rest.get(planned + "next-questions/").data == []
    assert rest.get(planned + "calendar/").data["count"] == 0
    assert rest.get(planned + "matches/", {"list": "recheck"}).data["count"] == 0


def test_an_override_puts_a_patient_in_the_next_steps_at_once(rest, planned, record, work):
    def steps():
        dates = [one["date"] for one in rest.get(planned + "calendar/").data["results"] if one["name"] == "Outside"]
        rechecks = rest.get(planned + "matches/", {"list": "recheck"}).data["results"]
        return dates, "No Diabetes" in [match["name"] for match in rechecks]

    record("Outside", diabetes=False, hba1c=8, days_ago=85)
    work()
    assert steps() == ([], False)
    diabetes = rest.get(planned + "criteria/").data[0]["id"]
    for match in rest.get(planned + "matches/", {"criterion": diabetes, "standing": "presumed_fail"}).data["results"]:
        rest.put(f"{planned}patients/{match['patient']}/overrides/{diabetes}/", {"standing": "passes", "reason": "GP"})
    assert steps() == ([str(in_days(6))], True)

    record("Someone Else")
    work()
    assert steps() == ([str(in_days(6))], True)
    record("Outside", diabetes=False, hba1c=8, days_ago=70)
    work()
    assert steps() == ([str(in_days(21))], True)
