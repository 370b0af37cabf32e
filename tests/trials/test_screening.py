from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.jobs.models import Job
from clinic_app.trials import actions, followed_cohort, schedule
from clinic_app.trials.models import Screening
from clinic_app.trials.results import results_of
from ml.deepenroll import screening as model
from ml.errors import BadInput


def stored(trial):
    return Screening.objects.get(trial=trial)


def amend(trial, by, eligibility):
    protocol = replace(trial.version.protocol(), eligibility=eligibility)
    actions.edit_trial(trial=trial, protocol=protocol, from_version=None, by=by)


@pytest.fixture
def screened(monkeypatch):
    """The identifiers of the trials that reach the model, in order. One named BROKEN raises a fault."""
    seen, real = [], model.screen

    def screen(protocol, *arguments, **options):
        seen.append(protocol.id)
        if protocol.id == "BROKEN":
            raise ZeroDivisionError("Elke High")
        return real(protocol, *arguments, **options)

    monkeypatch.setattr(model, "screen", screen)
    return seen


def test_living_patients_are_ranked_best_first(trial, cast):
    ranked = results_of(trial).grid.rows["patient"].tolist()
    assert ranked == [cast[tier].pk for tier in ("eligible", "possible", "unlikely", "ineligible")]
    assert list(stored(trial).counts.values()) == [1, 1, 1, 1]


def test_nothing_is_screened_again_while_nothing_changes(trial, work, screened):
    work()
    assert not screened


def test_new_records_bring_new_results(trial, record, work, pages):
    record("Pia Untested", hba1c=9.4)
    assert "out of date: the records changed" in pages.get(trial.get_absolute_url()).text
    work()
    assert stored(trial).eligible == 2
    assert "out of date" not in pages.get(trial.get_absolute_url()).text


def test_new_criteria_bring_new_results(trial, coordinator, work, pages):
    amend(trial, coordinator, "Inclusion criteria:\n- Type 2 diabetes")
    assert "out of date: the criteria changed" in pages.get(trial.get_absolute_url()).text
    work()
    assert (stored(trial).version_number, stored(trial).eligible) == (2, 3)


def test_results_follow_the_date(trial, work, monkeypatch):
    years_on = timezone.localdate() + timedelta(days=5 * 365)
    monkeypatch.setattr(timezone, "localdate", lambda: years_on)
    work()
    assert (stored(trial).as_of, stored(trial).eligible) == (years_on, 0)


def test_the_trial_that_someone_has_open_goes_first(add_trial, cast, pages, work, screened):
    trials = [add_trial(name) for name in "ABC"]
    pages.get(trials[2].get_absolute_url())
    work()
    assert screened == ["C", "A", "B"]


@pytest.fixture
def loads(monkeypatch):
    """The patients of each cohort that the worker loads. None is everyone."""
    seen, real = [], followed_cohort.load_cohort
    monkeypatch.setattr(followed_cohort, "load_cohort", lambda ids, **more: seen.append(ids) or real(ids, **more))
    return seen


def test_records_are_loaded_once_for_all_trials(add_trial, cast, work, loads):
    add_trial("A")
    work()
    add_trial("B")
    work()
    assert (loads, Screening.objects.count()) == ([None], 2)


def test_following_the_change_log_gives_what_loading_everyone_does(trial, record, work, loads, monkeypatch):
    monkeypatch.setattr(followed_cohort, "FEW_PATIENTS_SHARE", 10)
    monkeypatch.setattr(followed_cohort, "MOST_LATER_PARTS", 2)
    changes = [
        ("Pia Untested", {"hba1c": 9.4}),
        ("Nora New", {}),
        ("Elke High", {"dead": True}),
        ("Nora New", {"hba1c": 5}),
    ]
    for name, change in changes:
        patient = record(name, **change)
        work()
        assert patient.pk in loads[-1]
        assert len(loads[-1]) <= 2
    followed = results_of(trial).grid

    monkeypatch.setattr("clinic_app.trials.screening._everyone", followed_cohort.FollowedCohort())
    actions.screen_again(trial=trial)
    work()
    whole = results_of(trial).grid
    assert loads[-1] is None
    assert followed.rows[["patient", "tier"]].tolist() == whole.rows[["patient", "tier"]].tolist()
    assert followed.rows["score"] == pytest.approx(whole.rows["score"], abs=1e-3)
    for plane in ("standings", "tests", "turns", "near"):
        assert getattr(followed, plane).tolist() == getattr(whole, plane).tolist()


def test_a_patient_is_new_until_marked_seen_or_the_next_sitting(trial, record, work, pages, rest, listed, monkeypatch):
    pages.get(trial.get_absolute_url())
    assert listed(trial, list="new") == []
    record("Pia Untested", hba1c=9.4)
    work()
    seen = rest.get(f"/api/trials/{trial.pk}/").data
    record("Nora New")
    work()
    pages.get(trial.get_absolute_url())
    assert listed(trial, list="new") == [("Pia Untested", "eligible"), ("Nora New", "possible")]

    rest.post(f"/api/trials/{trial.pk}/seen/", {"up_to": seen["screening"]["stamp"]})
    assert listed(trial, list="new") == [("Nora New", "possible")]
    assert "1 new" in pages.get("/trials/").text

    pages.get(trial.get_absolute_url())
    record("Olga Overnight")
    work()
    pages.get(trial.get_absolute_url(), headers={"Unattended": "true"})
    monkeypatch.setattr("clinic_app.trials.models.trials.BETWEEN_SITTINGS", timedelta(0))
    assert listed(trial, list="new") == [("Olga Overnight", "possible")]


def test_a_failing_trial_is_tried_once_shows_its_error_and_stops_no_other(add_trial, cast, work, screened, pages):
    broken, sound = add_trial("BROKEN"), add_trial("SOUND")
    work()
    assert screened == ["BROKEN", "SOUND"]
    assert stored(sound)
    page = pages.get(broken.get_absolute_url()).text
    assert "Screening failed. An unexpected fault (ZeroDivisionError)" in page
    assert "Elke" not in page

    pages.post(f"/trials/{broken.pk}/screen/")
    work()
    assert screened == ["BROKEN", "SOUND", "BROKEN"]


def test_a_job_that_fails_as_a_whole_is_not_repeated_and_keeps_the_old_results(trial, record, work, pages, monkeypatch):
    def refuse():
        raise BadInput("There is too little memory.")

    record("Nora New")
    with monkeypatch.context() as patch:
        patch.setattr(schedule, "_in_line", refuse)
        work()
    assert Job.objects.get(kind=schedule.SCREEN_JOB).state == "failed"
    page = pages.get(trial.get_absolute_url()).text
    assert "There is too little memory. The results below are out of date." in page
    assert "Elke High" in page

    actions.screen_again(trial=trial)
    work()
    assert stored(trial).total == 5


def test_results_for_criteria_that_were_edited_meanwhile_are_not_kept(add_trial, cast, coordinator, work, monkeypatch):
    trial, real = add_trial(), model.screen

    def screen_during_an_edit(*arguments, **options):
        amend(trial, coordinator, "Inclusion criteria:\n- Gout")
        return real(*arguments, **options)

    monkeypatch.setattr(model, "screen", screen_during_an_edit)
    work()
    assert [column.text for column in results_of(trial).columns] == ["Gout"]


def test_screenings_flood_neither_the_job_list_nor_the_audit_trail(trial, add_trial, record, work):
    add_trial("SITE-2")
    for name in ("Nora New", "Olga Other"):
        record(name)
        work()
    assert Job.objects.get(kind=schedule.SCREEN_JOB).receipt["counts"]["screened"] == 2
    assert AuditEvent.objects.filter(what__contains="to screen").count() == 3
