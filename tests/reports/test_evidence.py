"""Signed reports as evidence in trial matching, from the upload to a criterion's standing."""

from datetime import UTC, date, datetime

import pytest
from django.utils import timezone

from clinic_app.patients.cohorts import load_cohort
from clinic_app.patients.models import Fact, Patient
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from clinic_app.reports.worklist import studies_of
from ml.deepenroll.check import assess
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial
from tests.reports.made_up_studies import write_film

TODAY = date(2026, 3, 20)
EFFUSION, NO_EFFUSION = "There is a moderate left pleural effusion.", "There is no pleural effusion or pneumothorax."


@pytest.fixture
def read(new_film, write):
    def sign(day, findings, impression="As described."):
        write(study := new_film(StudyDate=f"202603{day:02}"), findings, impression=impression, sign=True)
        return study

    return sign


@pytest.fixture
def standing(work):
    """The one patient's standing under an exclusion, and the sentences cited for it."""

    def judge(exclusion="Pleural effusion"):
        work()
        [criterion] = read_criteria(Trial("SITE-1", "Dry chest study", f"Exclusion criteria:\n- {exclusion}"))
        found = assess(criterion, load_cohort([Study.objects.last().patient_id]), 0, TODAY)
        return found.standing, {each.fact.quote for each in found.evidence}

    return judge


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_study_supersedes_whichever_is_signed_first(read, standing, order):
    for day, findings in [(2, EFFUSION), (16, NO_EFFUSION)][::order]:
        read(day, findings)
    assert standing() == (Standing.PASSES, {NO_EFFUSION})
    assert standing("History of pleural effusion") == (Standing.FAILS, {EFFUSION})


def test_a_finding_on_the_later_study_stands(read, standing):
    read(16, EFFUSION)
    read(2, NO_EFFUSION)
    assert standing() == (Standing.FAILS, {EFFUSION})


def test_a_later_study_of_something_else_supersedes_nothing(read, standing):
    read(2, EFFUSION)
    read(16, "There is no right pleural effusion.")
    assert standing() == (Standing.FAILS, {EFFUSION})


def test_retracting_the_later_report_brings_the_finding_back(read, standing, clinician):
    read(2, EFFUSION)
    later = read(16, NO_EFFUSION)
    assert standing()[0] is Standing.PASSES
    actions.retract(study=later, reason="Wrong patient.", by=clinician)
    assert standing() == (Standing.FAILS, {EFFUSION})


def test_a_study_dated_in_the_future_counts_as_undated_and_says_so(upload, new_film, write, work, client, tmp_path):
    job = upload(write_film(tmp_path / "shifted.dcm", StudyDate="20760112"))
    write(shifted := Study.objects.last(), NO_EFFUSION, sign=True)
    work()
    client.force_login(shifted.report.signed_by)
    assert "It came dated 12 Jan 2076, in the future" in str(job.receipt)
    assert "Came dated 12 Jan 2076" in client.get(shifted.get_absolute_url()).text
    assert (
        "2076" not in client.get("/studies/?status=signed").text + client.get(f"/studies/{shifted.pk}/export/hl7/").text
    )
    assert {fact.recorded.earliest for fact in Fact.objects.current()} == {timezone.localdate()}
    dated = new_film()
    assert studies_of(dated.patient, by=shifted.report.signed_by) == [dated, shifted]


@pytest.mark.parametrize(("stated", "written"), [("21800506", date(2180, 5, 6)), ("20760112", date(2181, 1, 1))])
def test_a_record_with_shifted_dates_takes_its_studies_in_its_own_time(new_film, write, work, stated, written):
    study = new_film(StudyDate=stated)
    Patient.objects.update(as_of=date(2181, 1, 1))
    write(study, EFFUSION, sign=True)
    work()
    assert {fact.recorded.earliest for fact in Fact.objects.current()} == {written}


def test_a_date_that_was_not_believed_stays_so_once_it_has_passed(film, write, clinician):
    Study.objects.update(received_at=datetime(2026, 1, 5, tzinfo=UTC))
    write(film, sign=True)
    assert film.performed_on is None
    assert actions.retract(study=film, reason="Wrong side.", by=clinician).performed_on is None
