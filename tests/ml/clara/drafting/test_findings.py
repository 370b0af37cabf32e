import re

import pytest

from ml.clara.prototypes import temporary_index
from ml.clara.reports import PastReport
from ml.clara.words import BLANK
from tests.ml.clara.drafting.test_drafting import EEG, XRAY, drafted, made


@pytest.mark.parametrize(
    ("modality", "anchor", "unsupported"),
    [
        (XRAY, "Airspace Opacity", "consolidation"),
        (XRAY, "Enlarged Cardiomediastinum", "heart"),
        (XRAY, "blunted costophrenic angle", "effusion"),
        (XRAY, "pulmonary fibrosis", "clear"),
        (XRAY, "interstitial markings", "clear"),
        (XRAY, "malignancy", "no acute cardiopulmonary"),
        (EEG, "Seizure", "no epileptiform"),
        (EEG, "Focal Slowing", "symmetric"),
    ],
)
def test_the_rest_being_normal_denies_nothing_that_an_anchor_may_be(new_clinic, modality, anchor, unsupported):
    report = drafted(new_clinic[modality], anchor, rest_is_normal=True)
    assert unsupported not in f"{report.findings} {report.impression}".lower()


def test_a_low_score_does_not_deny_what_a_predicted_finding_may_be(new_clinic):
    report = drafted(new_clinic[XRAY], scores={"Consolidation": 0.01}, suggested=("Airspace Opacity",))
    assert made(XRAY, report.findings) == {("Airspace Opacity", True)}
    assert "to assess: consolidation" in report.findings


def test_a_draft_borrows_nothing_about_another_patient_and_says_nothing_twice():
    past = "The patient does not follow commands. Activation procedures were not performed. No abnormalities {} seen."
    archive = [PastReport(f"{verb}{n}", past.format(verb)) for verb in ("are", "were") for n in range(3)]
    with temporary_index(EEG, archive) as index:
        findings = drafted(index, "Normality").findings
    assert re.fullmatch(r"No abnormalities \w+ seen", BLANK.sub("", findings).strip(". "))
