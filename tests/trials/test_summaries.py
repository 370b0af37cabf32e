from django.db import connection
from django.test.utils import CaptureQueriesContext

from clinic_app.patients.actions import import_records
from clinic_app.patients.models import Patient
from clinic_app.trials import actions, summaries
from clinic_app.trials.fits import trials_for
from clinic_app.trials.models import Candidates, Screening, Status, Trial
from clinic_app.trials.results import results_of
from ml.deepenroll.standings import Tier
from tests.patients import fhir_samples as fhir


def test_each_patients_trials_are_as_the_cells_have_them_across_blocks(cast, add_trial, work, monkeypatch):
    monkeypatch.setattr(summaries, "PATIENTS_PER_BLOCK", 2)
    trials = add_trial(), add_trial("WIDE", "Inclusion criteria:\n- Diabetes"), add_trial("NONE", "Inclusion: Men")
    work()
    assert Candidates.objects.values("block").distinct().count() > 1
    for patient in cast.values():
        expected = {
            trial.pk: (row["tier"], row["score"])
            for trial in trials
            for row in results_of(trial).grid.rows
            if row["patient"] == patient.pk and row["tier"] >= Tier.POSSIBLE
        }
        assert summaries.candidacies_of(patient.pk, Trial.objects.all()) == expected


def test_the_new_are_those_still_to_call_who_came_after_a_moment(trial, record, work, coordinator):
    def new_after(moment):
        return summaries.count_new(Screening.objects.get(), moment)

    nora, _ = record("Nora New"), record("Nell New")
    work()
    between = Screening.objects.get().moment
    record("Nina Newer")
    work()
    assert (new_after(0), new_after(between), new_after(Screening.objects.get().moment)) == (3, 1, 0)
    actions.log_outcome(trial=trial, patient=nora, status=Status.DECLINED, by=coordinator)
    assert new_after(0) == 2


def test_more_trials_that_fit_take_no_more_queries(trial, cast, add_trial, work, rest):
    def fits_and_queries():
        with CaptureQueriesContext(connection) as queries:
            fits = rest.get(f"/api/trials/for-patient/{cast['eligible'].pk}/").data
        return len(fits), sum("trials_" in query["sql"] for query in queries)

    _, for_one = fits_and_queries()
    add_trial("SITE-2")
    work()
    assert fits_and_queries() == (2, for_one)


def test_undoing_an_import_takes_its_patients_out_of_the_summaries(trial, tmp_path, coordinator, rest, work):
    def summary(patient_id):
        return summaries.count_new(Screening.objects.get(), 0), list(summaries.candidacies_of(patient_id, trials))

    trials, diabetes = Trial.objects.all(), fhir.condition(code={"text": "Type 2 diabetes"}, onsetDateTime="2015")
    (tmp_path / "bundle.json").write_text(fhir.bundle(fhir.patient(name="Zoë Quist"), diabetes))
    job = import_records(by=coordinator, paths=[tmp_path / "bundle.json"])
    work()
    zoe = Patient.objects.get(name="Zoë Quist").pk
    assert summary(zoe) == (1, [trial.pk])
    rest.post(f"/api/record-imports/{job.pk}/undo/")
    work()
    assert summary(zoe) == (0, [])


def test_a_patients_trials_are_only_those_of_the_users_teams(trial, cast, outsider, coordinator):
    assert [len(trials_for(cast["eligible"], user)) for user in (coordinator, outsider)] == [1, 0]
