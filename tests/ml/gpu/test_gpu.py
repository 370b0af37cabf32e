"""Each model gives on a GPU, in half precision, what it gives on the CPU."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from pydicom.data import get_testdata_file

from ml import devices
from ml.clara.completion import Session
from ml.clara.reports import Request, Section
from ml.deepenroll.catalogue import Catalogue
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.learning.invention import Inventor
from ml.deepenroll.screening import explain, screen
from ml.deepenroll.trial import Trial
from ml.devices import device, falls_back, run_on
from ml.eeg.analysis import analyse_recording
from ml.eeg.simulation import simulate_recording
from ml.studies import Modality
from ml.xray.analysis import analyse_films
from ml.xray.reading import read_film

TODAY = date(2026, 3, 2)
INCLUSIONS = ["Type 2 diabetes", "HbA1c above 7%", "Aged 18 to 70", "Trouble sleeping"]
EXCLUSIONS = ["Stroke within 6 months", "Taking warfarin"]
TRIAL = Trial(
    "T", "A diabetes study", "\n* ".join(["Inclusion Criteria:", *INCLUSIONS, "\nExclusion Criteria:", *EXCLUSIONS])
)
FINDINGS = "The heart is enlarged. The lungs are clear. No pleural effusion."


@pytest.fixture(scope="module")
def cohort():
    return Cohort(*Inventor(INCLUSIONS + EXCLUSIONS, TODAY, Random(3)).records(12))


def suggestions(session=None):
    session = session or Session(Modality.XRAY)
    requests = (Request(Section.FINDINGS, FINDINGS[:end], ("Cardiomegaly",)) for end in range(3, len(FINDINGS), 4))
    return [session.suggest(request).text for request in requests]


def test_standings_agree(gpu, cohort):
    ours, cpus = screen(TRIAL, cohort, TODAY), run_on("cpu", screen, TRIAL, cohort, TODAY)
    assert len(np.unique(cpus.standings)) > 2
    assert (ours.standings == cpus.standings).all()
    assert (ours.tiers == cpus.tiers).all()
    assert ours.scores == pytest.approx(cpus.scores, abs=0.01)
    assert ours.attention == pytest.approx(cpus.attention, abs=0.02)


def test_one_patients_trials_and_attention_agree(gpu, cohort):
    def seen():
        catalogue = Catalogue([TRIAL, replace(TRIAL, id="U", eligibility="Inclusion Criteria:\n* Stroke")])
        looked_at = [one.attended[0].text for one in explain(TRIAL, cohort, 0, TODAY) if one.attended]
        return catalogue.screen(cohort, 0, TODAY).tiers.tolist(), looked_at

    assert seen() == run_on("cpu", seen)


def test_suggestions_agree(gpu):
    offered = suggestions()
    assert any(offered)
    assert offered == run_on("cpu", suggestions)


@pytest.mark.slow
def test_a_films_anchors_agree(gpu):
    film = read_film(Path(get_testdata_file("RG1_UNCR.dcm", download=False)), shrunk=True)
    [ours], [cpus] = analyse_films([film]), run_on("cpu", analyse_films, [film], exact=True)
    assert ours.suggested == cpus.suggested
    assert ours.anchors == pytest.approx(cpus.anchors, abs=0.01)


def test_an_eegs_anchors_agree(gpu, tmp_path):
    simulate_recording(path := tmp_path / "slow.edf", seed=1, findings=["Generalized Slowing"], seconds=140)
    ours, cpus = analyse_recording(path), run_on("cpu", analyse_recording, path)
    assert ours.suggested == cpus.suggested == ("Generalized Slowing",)
    assert ours.anchors == pytest.approx(cpus.anchors, abs=0.01)
    assert ours.embedding == pytest.approx(cpus.embedding, abs=0.02)


def test_the_gpu_refuses_to_mix_devices_or_to_feed_numpy(gpu):
    there = torch.ones(2, device=device())
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(2)
    with pytest.raises(TypeError, match="to numpy"):
        (there * 2).numpy()
    assert there.cpu().numpy().sum() == 2


def test_work_too_large_for_the_gpu_is_done_on_the_cpu_and_the_reason_logged(gpu, monkeypatch, caplog):
    monkeypatch.setattr(devices, "_gpu_rests_until", 0.0)
    tried = []

    @falls_back
    def greedy():
        tried.append(device())
        if device() == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 900 GiB.")
        return "done"

    assert [greedy(), greedy()] == ["done", "done"]
    assert tried == ["cuda", "cpu", "cpu"]
    assert "CUDA out of memory" in caplog.text


def test_another_fault_is_not_taken_for_a_full_memory(gpu):
    with pytest.raises(RuntimeError, match="size"):
        falls_back(lambda: torch.ones(2, device=device()) + torch.ones(3, device=device()))()


def test_a_screening_survives_the_memory_running_out(pretend_gpu, cohort, caplog):
    expected = screen(TRIAL, cohort, TODAY).standings
    pretend_gpu.sums_left = pretend_gpu.sums + 5
    assert (screen(TRIAL, cohort, TODAY).standings == expected).all()
    assert "using the CPU" in caplog.text


def test_typing_goes_on_when_the_memory_runs_out_mid_report(pretend_gpu, caplog):
    expected, used = suggestions(), pretend_gpu.sums
    pretend_gpu.sums_left = used + 60
    assert suggestions() == expected
    assert "using the CPU" in caplog.text
