from dataclasses import replace

import pytest

from clinic_app.trials import release as releases
from clinic_app.trials.results import results_of
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.records import Concept, Fact, Kind


@pytest.fixture
def url(trial):
    return f"/api/trials/{trial.pk}/"


@pytest.fixture
def correct(rest, url, work):
    def post(criterion, values, **more):
        reply = rest.post(f"{url}criteria/{criterion}/correction/", {"values": values, **more}, format="json")
        work()
        return reply

    return post


def latest_change(rest, url):
    compared = rest.get(url + "comparisons/").data["results"][0]
    moves = rest.get(f"{url}comparisons/{compared['id']}/patients/").data["results"]
    return compared["cause"], [(move["name"], move["outcome"]) for move in moves]


def test_a_corrected_limit_changes_the_counts_and_can_be_taken_back(rest, url, trial, ids, correct, work, listed):
    correct(ids["I2"], {"0.range.low": 6})
    criterion = rest.get(f"{url}criteria/{ids['I2']}/").data
    assert (criterion["is_corrected"], criterion["tally"]["fails"]) == (True, 0)
    assert latest_change(rest, url) == ("correction", [("Ines Low", "gained")])

    rest.delete(f"{url}criteria/{ids['I2']}/correction/")
    work()
    assert listed(trial)[-1] == ("Ines Low", "ineligible")


def test_recorded_concepts_are_shown_linked_and_unlinked(rest, url, trial, ids, correct, record, work, listed):
    record("Una None", diabetes=False, facts=[Fact("Una None", Concept(Kind.CONDITION, "Sugars, local"), source="C/9")])
    work()
    (part,) = rest.get(f"{url}criteria/{ids['I1']}/").data["parts"]
    assert [(link["name"], link["patients"]) for link in part["links"]] == [("Type 2 diabetes mellitus", 3)]
    assert rest.get("/api/trials/concepts/", {"q": "LOCAL sug"}).data == ["Sugars, local"]

    assert "No record has" in correct(ids["I1"], {"0.link": "Sugars"}).data["detail"]
    correct(ids["I1"], {"0.link": "Sugars, local", "0.link.Type 2 diabetes mellitus": "never"})
    assert listed(trial, list="call") == [("Una None", "eligible")]


def test_a_correction_does_not_overwrite_a_colleagues(rest, url, ids, correct):
    reading = rest.get(f"{url}criteria/{ids['I2']}/").data["reading"]
    rest.post(f"{url}criteria/{ids['I2']}/correction/", {"values": {"0.range.low": 6}}, format="json")
    assert correct(ids["I2"], {"0.range.low": 9}).status_code == 400
    assert correct(ids["I2"], {"0.range.low": 9}, reading=reading).status_code == 400


def test_a_correction_outlives_an_amendment_but_never_hides_it(rest, url, trial, ids, correct, amend):
    correct(ids["I2"], {"0.range.low": 7, "0.window.most_days": 30})
    amend(trial, "- Type 2", "- Age 18 or over\n- Type 2")
    kept = rest.get(f"{url}criteria/{ids['I2']}/").data
    assert (kept["code"], kept["needs_check"], kept["reading"]) == (
        "I3",
        False,
        "Needs: HbA1c > 7 % [in the last 30 days]",
    )

    amend(trial, "7.5%", "8.5%")
    merged = rest.get(f"{url}criteria/{ids['I2']}/").data
    assert (merged["needs_check"], merged["reading"]) == (True, "Needs: HbA1c > 8.5 % [in the last 30 days]")
    correct(ids["I2"], {})
    assert not rest.get(f"{url}criteria/{ids['I2']}/").data["needs_check"]


def test_a_dropped_criterion_that_returns_is_the_same_one(trial, ids, amend):
    amend(trial, "- HbA1c above 7.5%", "- Gout")
    assert ids["I2"] not in [column.id for column in results_of(trial).columns]
    amend(trial, "- Gout", "- HbA1c above 7.5%")
    assert results_of(trial).column(ids["I2"]).code == "I2"


def test_an_amendment_is_not_credited_with_what_the_records_changed(rest, url, trial, record, amend):
    record("Pia Untested", hba1c=5.0)
    amend(trial, "7.5%", "6%")
    assert latest_change(rest, url) == ("amendment", [("Ines Low", "gained")])


def test_a_what_if_says_who_is_gained_and_lost_and_changes_nothing(rest, url, trial, ids, work, listed):
    before = listed(trial)
    limits = {"0.range.low": 6, "0.range.high": 8}
    asked = rest.post(url + "what-if/", {"change": [{"criterion": ids["I2"], "values": limits}]}, format="json")
    assert rest.get(asked["Location"]).data["finished_at"] is None
    work()
    assert latest_change(rest, url) == ("what_if", [("Ines Low", "gained"), ("Elke High", "lost")])

    rest.post(url + "what-if/", {"drop": [ids["I2"]]}, format="json")
    work()
    assert latest_change(rest, url) == ("what_if", [("Ines Low", "gained"), ("Pia Untested", "moved")])
    assert listed(trial) == before


def test_what_ifs_that_change_nothing_or_pile_up_are_refused(rest, url, ids):
    assert rest.post(url + "what-if/", {}, format="json").status_code == 400
    assert rest.post(url + "what-if/", {"drop": [999]}, format="json").status_code == 400
    codes = [rest.post(url + "what-if/", {"drop": [ids["I2"]]}, format="json").status_code for _ in range(6)]
    assert codes == [202] * 5 + [400]


COHORTS = """Inclusion criteria:
Cohort A:
- Type 2 diabetes
- HbA1c above 7.5%
Cohort B:
- Gout
- Asthma"""


def test_a_change_to_one_cohort_reaches_the_criteria_of_the_others(rest, add_trial, cast, work, listed):
    trial = add_trial(eligibility=COHORTS)
    work()
    url, hba1c = f"/api/trials/{trial.pk}/", results_of(trial).columns[1].id
    rest.post(url + "what-if/", {"drop": [hba1c]}, format="json")
    work()
    assert latest_change(rest, url) == ("what_if", [("Ines Low", "gained"), ("Pia Untested", "moved")])

    rest.post(f"{url}criteria/{hba1c}/correction/", {"values": {"0.wording": "HbA1c above 6%"}}, format="json")
    work()
    assert latest_change(rest, url) == ("correction", [("Ines Low", "gained")])
    assert [change["id"] for change in rest.get(url + "comparisons/").data["results"][0]["changes"]] == [hba1c]
    assert "for Cohort A only" in results_of(trial).column(hba1c).reading


@pytest.fixture
def release(monkeypatch, work):
    """`release("Gout", "Asthma")` starts the worker of a release that reads the first as the second."""

    def install(text, as_if):
        def reading(protocol):
            read = read_criteria(protocol)
            return [replace(c, tree=read_criterion(c.kind, as_if).tree) if c.text == text else c for c in read]

        monkeypatch.setattr("clinic_app.trials.columns.read_criteria", reading)
        monkeypatch.setattr(releases, "fingerprint", lambda: as_if)
        releases._compare_once.cache_clear()
        work()

    return install


def test_a_release_that_reads_a_criterion_anew_says_who_changed(rest, pages, url, trial, release):
    release("HbA1c above 7.5%", "HbA1c above 6%")
    assert latest_change(rest, url) == ("rereading", [("Ines Low", "gained")])
    assert "an update has read 1 criterion in a new way" in pages.get(f"/trials/{trial.pk}/criteria/").text


def test_a_correction_stands_against_a_release_and_asks_to_be_checked(rest, url, ids, correct, release):
    correct(ids["I2"], {"0.range.low": 6})
    release("HbA1c above 7.5%", "HbA1c above 7.5% in the last 7 days")
    criterion = rest.get(f"{url}criteria/{ids['I2']}/").data
    assert (criterion["reading"], criterion["needs_check"]) == ("Needs: HbA1c > 6 %", True)


def test_a_what_if_may_drop_every_criterion(rest, url, ids, work):
    rest.post(url + "what-if/", {"drop": list(ids.values())}, format="json")
    work()
    (compared,) = rest.get(url + "comparisons/").data["results"]
    assert (compared["error"], compared["gained"]) == ("", 2)
