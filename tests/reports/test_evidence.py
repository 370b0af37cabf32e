"""Signed reports as evidence in trial matching, from the upload to a criterion's standing."""

from datetime import date

import pytest

from clinic_app.patients.cohorts import load_cohort
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from ml.deepenroll.check import assess
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial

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
