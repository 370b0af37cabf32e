from dataclasses import replace
from pathlib import Path

import pytest
import torch
from pydicom.data import get_testdata_file

from ml import runtime, site_anchors
from ml.eeg import refits
from ml.eeg.analysis import analyse_recording
from ml.eeg.simulation import simulate_recording
from ml.linear import Refit
from ml.site_anchors import judge, train_anchors
from ml.studies import LabelledStudy, Modality
from ml.xray import site as xray
from ml.xray.analysis import analyse_films, trained_network
from ml.xray.network import NAMES
from ml.xray.reading import read_film

CHEST = Path(get_testdata_file("RG1_UNCR.dcm", download=False))


@pytest.fixture
def models(tmp_path, monkeypatch):
    """A site's folder of checkpoints, forgotten afterwards."""
    monkeypatch.setattr(runtime, "_checkpoint_folders", [tmp_path / "models", runtime.SHIPPED_CHECKPOINTS])
    yield tmp_path / "models"
    refits.site_refits.cache_clear()
    trained_network.cache_clear()


@pytest.fixture
def cohort():
    torch.manual_seed(0)
    present = torch.rand(400) < 0.3
    studies = [LabelledStudy(Path(str(n)), frozenset(["Edema"] * bool(ill))) for n, ill in enumerate(present)]
    return studies, present[:, None].float()


@pytest.mark.parametrize(
    ("in_features", "in_old", "assessed", "replaced"),
    [(2, 0, True, True), (2, 0, False, True), (0, 3, True, False), (0, 0, False, False)],
)
def test_a_classifier_is_replaced_only_by_a_better_and_useful_one(cohort, in_features, in_old, assessed, replaced):
    studies, present = cohort
    features, old = torch.randn(400, 8) + in_features * present / 2, torch.randn(400, 1) + in_old * (present - 0.5)
    [verdict] = judge(["Edema"], studies, features, old, ["Edema"] * assessed, penalty=1)
    assert bool(verdict.refit) == replaced


@pytest.mark.parametrize("change", [{"doubted": frozenset(["Edema"])}, {"patient": "one and the same"}])
def test_doubted_findings_and_one_patients_many_studies_validate_nothing(cohort, change):
    studies, present = cohort
    assert judge(["Edema"], [replace(study, **change) for study in studies], present, present, [], penalty=1) == []


def test_too_few_films_change_nothing(models, tmp_path):
    studies = [LabelledStudy(path, frozenset()) for path in (CHEST, tmp_path / "absent")]
    assert "among 1 usable" in train_anchors(Modality.XRAY, studies, models)
    assert not models.exists()


def test_a_saved_xray_refit_scores_as_it_was_validated_and_moves_no_embedding(models):
    [before], (_, features, logits) = analyse_films([read_film(CHEST)]), xray.features_of([CHEST])
    refit = Refit(0.5, torch.linspace(-1e-3, 1e-3, features.shape[1]), 0.7)
    xray.save_refits({"Fracture": refit}, models)
    [after], expected = analyse_films([read_film(CHEST)]), refit.logit(logits[:, NAMES.index("Fracture")], features)
    assert after.anchors == pytest.approx(before.anchors | {"Fracture": expected.sigmoid().item()}, abs=2e-3)
    assert after.embedding == before.embedding


@pytest.mark.slow
def test_a_sites_reports_turn_an_eeg_candidate_into_a_proposal(models, tmp_path, monkeypatch):
    monkeypatch.setattr(site_anchors, "MIN_CASES_TO_FIT", 8)
    monkeypatch.setattr(site_anchors, "MIN_CASES_TO_VALIDATE", 2)
    studies = [LabelledStudy(tmp_path / str(n), frozenset(["Focal Slowing"][: n % 2]), f"P{n}") for n in range(32)]
    for seed, study in enumerate(studies):
        simulate_recording(study.path, seed=seed, findings=study.anchors, seconds=15)
    before = analyse_recording(studies[1].path)
    assert "Focal Slowing replaced" in train_anchors(Modality.EEG, studies[2:], models)
    healthy, after = (analyse_recording(study.path) for study in studies[:2])
    assert (before.suggested, after.suggested, healthy.suggested) == ((), ("Focal Slowing",), ())
    assert after.embedding == before.embedding
