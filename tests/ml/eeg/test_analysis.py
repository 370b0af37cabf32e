import json
from base64 import b64decode
from datetime import date, datetime
from io import BytesIO

import numpy as np
import pytest
from edfio import EdfAnnotation
from PIL import Image

from ml.eeg.analysis import analyse_recording
from ml.eeg.edf import read_edf
from ml.eeg.findings import ABNORMAL
from ml.eeg.labels import measurement_lines
from ml.eeg.montages import BIPOLAR_PAIRS, EAR_PAIRS, ELECTRODES, PAIRS, Montage
from ml.eeg.positions import SIDES
from ml.eeg.simulation import simulate_recording
from ml.eeg.waveforms import Waveforms, field
from ml.errors import BadInput
from ml.records import Sex
from ml.studies import ANCHORS, Analysis, Modality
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


@pytest.fixture
def analysed(write_edf):
    """The analysis of [19, samples] at 200 Hz."""

    def analyse(scalp, **options):
        traces = dict(zip(ELECTRODES, scalp, strict=True))
        return analyse_recording(write_edf(traces, seconds=scalp.shape[1] // 200, **options))

    return analyse


@pytest.fixture
def awake(waves):
    return waves.background() + waves.posterior_rhythm(10) + waves.blinks()


def events_of(analysis, anchor):
    return [event for event in analysis.events if event.anchor == anchor]


@pytest.mark.parametrize(
    ("findings", "suggested", "candidates"),
    [
        ((), ("Normality",), ()),
        (("Generalized Slowing",), ("Generalized Slowing",), ()),
        (("Sleep",), ("Sleep", "Spindles"), ("Vertex Waves",)),
        (("Seizure",), ("Seizure",), ()),
        (("Drowsiness",), ("Normality",), ("Drowsiness",)),
        (("Focal Slowing",), (), ("Focal Slowing",)),
        (("Epileptiform Discharges",), (), ("Epileptiform Discharges",)),
    ],
)
def test_findings_unproven_on_real_recordings_are_only_candidates(simulated, findings, suggested, candidates):
    analysis = simulated(*findings)
    assert tuple(analysis.anchors) == ANCHORS[Modality.EEG]
    assert (analysis.suggested, analysis.candidates) == (suggested, candidates)
    # Every measurement that the page shows has a place on the trace, and the whole survives being stored.
    assert {line.anchor for line in measurement_lines(analysis)} == {event.anchor for event in analysis.events}
    assert Analysis.from_json(json.loads(json.dumps(analysis.to_json(), allow_nan=False))) == analysis


def test_a_silent_detector_rules_nothing_out(simulated):
    assessed = {name for name, score in simulated().anchors.items() if score is not None}
    assert assessed == {"Normality", "Generalized Slowing", "Spindles"}


@pytest.mark.parametrize(("electrode", "side", "region"), [("T3", "left", "temporal"), ("F4", "right", "frontal")])
def test_focal_slowing_has_its_side_region_and_frequency(analysed, awake, sine, electrode, side, region):
    analysis = analysed(awake + field(electrode, 0.6) * sine(2.5, 45, seconds=30))
    assert (analysis.words["focal_slowing_side"], analysis.words["focal_slowing_region"]) == (side, region)
    assert (analysis.measurements["focal_slowing_hz"], analysis.words["focal_slowing_band"]) == (2.5, "delta")


@pytest.mark.parametrize(("electrode", "side"), [("F3", "left"), ("P4", "right")])
@pytest.mark.parametrize("pairs", [BIPOLAR_PAIRS, EAR_PAIRS, PAIRS[Montage.TRANSVERSE]])
def test_a_focus_keeps_its_side_in_any_montage_that_can_show_it(write_edf, awake, sine, pairs, electrode, side):
    scalp = dict(zip(ELECTRODES, awake + field(electrode, 0.6) * sine(2.5, 45, seconds=30), strict=True))
    scalp |= {"A1": scalp["T3"] / 2, "A2": scalp["T4"] / 2}
    analysis = analyse_recording(write_edf({f"{a}-{b}": scalp[a] - scalp[b] for a, b in pairs}, seconds=30))
    assert analysis.words.get("focal_slowing_side") == (None if pairs == PAIRS[Montage.TRANSVERSE] else side)


def test_a_low_hemisphere_does_not_make_the_other_focally_slow(analysed, awake, waves):
    scalp = awake + waves.generalized_slowing()
    scalp[SIDES > 0] *= 0.3
    assert "Focal Slowing" not in analysed(scalp).candidates


@pytest.fixture(scope="module")
def long_waves():
    return Waveforms(np.random.default_rng(1), 120, 200)


@pytest.fixture(scope="module")
def healthy(long_waves):
    return long_waves.background() + long_waves.posterior_rhythm(10)


def test_fluttering_eyelids_are_not_a_seizure(analysed, healthy, long_waves, sine):
    flutter = (field("Fp1", 0.5) + field("Fp2", 0.5)) * sine(5, 120, seconds=120) * (abs(long_waves.times - 50) < 12)
    assert analysed(healthy + flutter).suggested == ("Normality",)


def test_a_spell_of_noise_is_a_place_to_look_and_not_a_seizure(analysed, healthy, long_waves):
    noise = np.random.default_rng(2).normal(0, 150, healthy.shape) * (abs(long_waves.times - 50) < 12)
    analysis = analysed(healthy + noise)
    [burst] = events_of(analysis, "High Voltage")
    assert (burst.start_seconds, burst.seconds) == pytest.approx((38, 24), abs=2)
    assert analysis.suggested == ()


def test_a_brief_generalised_burst_is_never_called_normal(analysed, healthy, long_waves, sine):
    analysis = analysed(healthy + field("Fz", 1) * sine(3, 300, seconds=120) * (abs(long_waves.times - 50) < 2))
    assert (analysis.suggested, analysis.measurements["high_voltage_bursts"]) == ((), 1)


@pytest.mark.parametrize("lost", [np.s_[1:3], np.s_[:, 13_000:]], ids=["two electrodes", "the second minute"])
def test_a_recording_is_not_called_normal_where_it_was_not_seen(analysed, healthy, lost):
    scalp = healthy.copy()
    scalp[lost] = 0
    assert analysed(scalp).suggested == ()


def test_loud_noise_and_a_wrong_unit_are_not_slowing(analysed, awake):
    assert analysed(np.random.default_rng(3).normal(0, 150, awake.shape)).suggested == ()
    assert analysed(awake * 1000).anchors["Generalized Slowing"] is None


def bumps(waves, times, width):
    return sum(np.exp(-(((waves.times - at) / width) ** 2)) for at in times)


def test_spikes_are_marked_where_and_when_they_are(analysed, awake, waves):
    times = np.array([4.0, 11.5, 17.0, 25.5])
    shape = -140 * bumps(waves, times, 0.02) - 70 * bumps(waves, times + 0.23, 0.1)
    analysis = analysed(awake + field("F8", 0.6) * shape)
    spikes = events_of(analysis, "Epileptiform Discharges")
    assert [spike.start_seconds for spike in spikes] == pytest.approx(times - 0.1, abs=0.03)
    assert {spike.channels for spike in spikes} == {("F8",)}
    assert (analysis.words["spike_side"], analysis.words["spike_region"]) == ("right", "temporal")


def test_a_popping_electrode_and_a_heartbeat_are_not_spikes(analysed, awake, waves):
    times = np.arange(2.0, 28, 3)
    awake[ELECTRODES.index("C4")] -= 200 * bumps(waves, times, 0.02) + 90 * bumps(waves, times + 0.23, 0.1)
    assert analysed(awake - 0.08 * field("T3", 0.8) * waves.heartbeat()).candidates == ()


def test_bad_channels_are_named_and_make_no_finding(analysed, awake, sine):
    awake[ELECTRODES.index("T4")] += sine(3, 400, seconds=30)
    awake[ELECTRODES.index("O1")] = 0
    analysis = analysed(awake)
    assert analysis.words == {"bad_channels": "O1, T4"}
    assert (analysis.suggested, analysis.candidates) == ((), ())
    assert {event.channels for event in events_of(analysis, "Bad Channel")} == {("O1",), ("T4",)}


def test_a_rhythm_lost_on_one_side_is_asymmetric(analysed, waves, sine):
    analysis = analysed(waves.background() + field("O2", 0.6) * sine(10, 40, seconds=30))
    assert (analysis.words["posterior_symmetry"], analysis.words["posterior_lower_side"]) == ("asymmetric", "left")


def test_the_rhythms_voltage_is_peak_to_peak(analysed, waves, sine):
    scalp = waves.background() / 4
    scalp[[ELECTRODES.index("O1"), ELECTRODES.index("O2")]] += sine(10, 20, seconds=30)
    assert analysed(scalp).measurements["posterior_rhythm_microvolts"] == pytest.approx(40, abs=2)


def test_only_procedures_that_were_done_are_listed(analysed, awake):
    notes = [EdfAnnotation(3, None, "Photic 10Hz"), EdfAnnotation(9, None, "HV not done")]
    assert analysed(awake, annotations=notes).procedures == ("photic stimulation",)


def test_the_spectrogram_shows_a_rhythm_on_its_side_and_at_its_time(analysed, waves, sine):
    burst = field("T3", 0.5) * sine(12, 60, seconds=30) * (waves.times > 20)
    greys = np.asarray(Image.open(BytesIO(b64decode(analysed(waves.background() + burst).spectrogram))), float)
    left, right = greys[24], greys[48 + 24]
    assert greys.shape == (96, 15)
    assert left[11:].min() > max(left[:9].max(), right.max())


@pytest.mark.parametrize("hz", [6.5, 8.5, 11])
def test_the_posterior_rhythm_is_measured_in_a_bipolar_file(write_edf, waves, hz):
    scalp = dict(zip(ELECTRODES, waves.background() + waves.posterior_rhythm(hz), strict=True))
    analysis = analyse_recording(write_edf({f"{a}-{b}": scalp[a] - scalp[b] for a, b in BIPOLAR_PAIRS}, seconds=30))
    assert analysis.measurements["posterior_rhythm_hz"] == pytest.approx(hz, abs=0.3)
    assert ("Generalized Slowing" in analysis.suggested) == (hz < 8)


def test_open_eyes_are_not_slowing(write_edf, waves):
    scalp = dict(zip(ELECTRODES, waves.background() + waves.blinks(), strict=True))
    analysis = analyse_recording(write_edf(scalp, seconds=30))
    assert analysis.anchors["Generalized Slowing"] < 0.5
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
    assert read_edf(tmp_path / "a").header == header
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(BadInput, match="cannot be simulated"):
        simulate_recording(tmp_path / "c", seed=5, findings=["Coma"])


def test_real_seizures_are_found_and_sleep_in_the_same_child_is_not_one(public_eegs):
    between, during, michigan = map(analyse_recording, public_eegs("chbmit") + public_eegs("michigan-seizure"))
    assert ["Seizure" in analysis.suggested for analysis in (between, during, michigan)] == [False, True, True]
    assert michigan.measurements["seizure_candidate_start_seconds"] > 163


@pytest.mark.slow
def test_healthy_people_are_rarely_given_an_abnormal_anchor_even_with_their_eyes_open(public_eegs):
    paths = public_eegs("eegmat")[::3] + [path for path in public_eegs("fsu-alzheimer") if "Healthy" in path.name]
    flagged = [not set(ABNORMAL).isdisjoint(a.suggested + a.candidates) for a in map(analyse_recording, paths)]
    assert np.mean(flagged) <= 0.1
