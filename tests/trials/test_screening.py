from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from clinic_app.accounts.models import AuditEvent
from clinic_app.jobs.models import Job
from clinic_app.trials import actions, screening
from clinic_app.trials.models import Screening
from clinic_app.trials.results import unpack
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

    def screen(protocol, *arguments):
        seen.append(protocol.id)
        if protocol.id == "BROKEN":
            raise ZeroDivisionError("Elke High")
        return real(protocol, *arguments)

    monkeypatch.setattr(model, "screen", screen)
    return seen


def test_living_patients_are_ranked_best_first(trial, cast):
    ranked = unpack(stored(trial)).ranking["patient"].tolist()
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


def test_the_trial_that_someone_has_open_goes_first(add_trial, pages, work, screened):
    trials = [add_trial(name) for name in "ABC"]
    pages.get(trials[2].get_absolute_url())
    work()
    assert screened == ["C", "A", "B"]


def test_records_are_loaded_once_for_all_trials(add_trial, cast, work, monkeypatch):
    loads, real = [], screening.load_records
    monkeypatch.setattr(screening, "load_records", lambda ids: loads.append(ids) or real(ids))
    add_trial("A")
    work()
    add_trial("B")
    work()
    assert (len(loads), Screening.objects.count()) == (1, 2)


@pytest.mark.parametrize("change", [{"hba1c": 9.4}, {"dead": True}])
def test_screening_only_a_changed_patient_gives_what_screening_everyone_does(trial, record, work, monkeypatch, change):
    loads, real = [], screening.load_records
    monkeypatch.setattr(screening, "load_records", lambda ids: loads.append(ids) or real(ids))
    patient = record("Pia Untested", **change)
    work()
    merged = unpack(stored(trial))
    actions.screen_again(trial=trial)
    work()
    whole = unpack(stored(trial))
    assert loads == [{patient.pk}, None]
    assert merged.criteria == whole.criteria
    assert merged.ranking[["patient", "tier"]].tolist() == whole.ranking[["patient", "tier"]].tolist()
    assert merged.ranking["score"] == pytest.approx(whole.ranking["score"], abs=1e-3)
    assert merged.cells["standing"].tolist() == whole.cells["standing"].tolist()


def test_a_failing_trial_is_tried_once_shows_its_error_and_stops_no_other(add_trial, work, screened, pages):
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
    def refuse(inputs):
        raise BadInput("There is too little memory.")

    record("Nora New")
    with monkeypatch.context() as patch:
        patch.setattr(screening, "_next_in_line", refuse)
        work()
    assert Job.objects.get(kind=screening.SCREEN_JOB).state == "failed"
    page = pages.get(trial.get_absolute_url()).text
    assert "There is too little memory. The list below is out of date." in page
    assert "Elke High" in page

    actions.screen_again(trial=trial)
    work()
    assert stored(trial).total == 5


def test_results_for_criteria_that_were_edited_meanwhile_are_not_kept(add_trial, coordinator, work, monkeypatch):
    trial, real = add_trial(), model.screen

    def screen_during_an_edit(*arguments):
        amend(trial, coordinator, "Inclusion criteria:\n- Gout")
        return real(*arguments)

    monkeypatch.setattr(model, "screen", screen_during_an_edit)
    work()
    assert [criterion["text"] for criterion in stored(trial).criteria] == ["Gout"]


def test_screenings_flood_neither_the_job_list_nor_the_audit_trail(trial, add_trial, record, work):
    add_trial("SITE-2")
    for name in ("Nora New", "Olga Other"):
        record(name)
        work()
    assert Job.objects.get(kind=screening.SCREEN_JOB).receipt["counts"]["screened"] == 2
    assert AuditEvent.objects.filter(what__contains="to screen").count() == 3
