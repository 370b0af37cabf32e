from datetime import date, datetime

import numpy as np
import pytest

from ml.eeg.analysis import analyse_recording
from ml.eeg.edf import read_recording
from ml.eeg.montages import BIPOLAR_PAIRS, ELECTRODES
from ml.eeg.simulation import simulate_recording
from ml.eeg.waveforms import Waveforms
from ml.errors import BadInput
from ml.records import Sex
from ml.studies import ANCHORS, Modality
from ml.study_files import Header


@pytest.fixture
def simulated(tmp_path):
    def analyse(*findings, seed=1, **options):
        simulate_recording(path := tmp_path / f"{seed}{findings}.edf", seed=seed, findings=findings, **options)
        return analyse_recording(path)

    return analyse


@pytest.fixture
def waves():
    return Waveforms(np.random.default_rng(0), 30, 200)


@pytest.mark.parametrize(
    ("findings", "suggested"),
    [
        ((), ()),
        (("Generalized Slowing",), ("Generalized Slowing",)),
        (("Sleep",), ("Sleep", "Spindles")),
        (("Seizure",), ("Seizure",)),
        (("Focal Slowing", "Epileptiform Discharges"), ()),
    ],
)
def test_only_findings_that_were_checked_on_real_recordings_are_suggested(simulated, findings, suggested):
    analysis = simulated(*findings)
    assert tuple(analysis.anchors) == ANCHORS[Modality.EEG]
    assert analysis.suggested == suggested


def test_a_silent_detector_rules_nothing_out(simulated):
    assessed = {name for name, score in simulated().anchors.items() if score is not None}
    assert assessed == {"Generalized Slowing", "Spindles"}


@pytest.mark.parametrize("hz", [6.5, 8.5, 11])
def test_the_posterior_rhythm_is_measured_in_a_bipolar_file(write_edf, waves, hz):
    scalp = dict(zip(ELECTRODES, waves.background() + waves.posterior_rhythm(hz), strict=True))
    analysis = analyse_recording(write_edf({f"{a}-{b}": scalp[a] - scalp[b] for a, b in BIPOLAR_PAIRS}, seconds=30))
    assert analysis.measurements["posterior_rhythm_hz"] == pytest.approx(hz, abs=0.3)
    assert ("Generalized Slowing" in analysis.suggested) == (hz < 8)


def test_open_eyes_are_not_slowing(write_edf, waves):
    scalp = dict(zip(ELECTRODES, waves.background() + waves.blinks(), strict=True))
    analysis = analyse_recording(write_edf(scalp, seconds=30))
    assert analysis.anchors["Generalized Slowing"] is None
    assert "No clear posterior rhythm" in analysis.remark


def test_a_toddlers_slow_rhythm_is_not_slowing(simulated):
    toddler = Header(born=date(2022, 1, 1), taken=datetime(2024, 1, 1))
    assert simulated("Generalized Slowing", header=toddler, seconds=30).anchors["Generalized Slowing"] is None


@pytest.mark.parametrize(
    ("label", "samples", "seconds", "reason"),
    [("Pulse", 2000, 10, "10-20"), ("Cz", 200, 10, "below 50 Hz"), ("Cz", 1000, 5, "shorter than 8 s")],
)
def test_a_recording_that_cannot_be_judged_says_why(write_edf, label, samples, seconds, reason):
    analysis = analyse_recording(write_edf({label: np.sin(np.arange(samples)) * 30}, seconds=seconds))
    assert (set(analysis.anchors.values()), analysis.embedding) == ({None}, ())
    assert reason in analysis.remark


def test_a_flat_recording_is_not_assessed(write_edf):
    assert "flat" in analyse_recording(write_edf(dict.fromkeys(ELECTRODES, np.zeros(2000)))).remark


def test_recordings_with_the_same_finding_embed_together(simulated):
    kinds = [(), ("Generalized Slowing",), ("Sleep",)]
    first, second = (np.array([simulated(*kind, seed=seed, seconds=60).embedding for kind in kinds]) for seed in (2, 3))
    assert np.linalg.norm(first[:, None] - second, axis=2).argmin(axis=1).tolist() == [0, 1, 2]


def test_a_simulated_recording_carries_its_patient_and_repeats_by_seed(tmp_path):
    header = Header(patient_id="D-1", name="Ines Okoro", sex=Sex.FEMALE, taken=datetime(2025, 2, 3, 9))
    for name in "ab":
        simulate_recording(tmp_path / name, seed=5, header=header, seconds=10)
    assert read_recording(tmp_path / "a").header == header
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(BadInput, match="cannot be simulated"):
        simulate_recording(tmp_path / "c", seed=5, findings=["Coma"])


def test_real_seizures_are_found_and_sleep_in_the_same_child_is_not_one(public_eegs):
    between, during, michigan = map(analyse_recording, public_eegs("chbmit") + public_eegs("michigan-seizure"))
    assert ["Seizure" in analysis.suggested for analysis in (between, during, michigan)] == [False, True, True]
    assert michigan.measurements["seizure_candidate_start_seconds"] > 163


@pytest.mark.slow
def test_healthy_waking_adults_get_no_anchor(public_eegs):
    assert [analyse_recording(path).suggested for path in public_eegs("eegmat")[::3]] == [()] * 8
