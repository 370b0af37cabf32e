import numpy as np
import pytest
from edfio import EdfAnnotation

from ml.eeg.edf import read_edf
from ml.eeg.montages import BIPOLAR_PAIRS, ELECTRODES, Montage, electrodes_in, montages_of, scalp_electrodes
from ml.eeg.pages import read_page
from ml.eeg.windows import Band
from ml.errors import BadInput

MIDDLE = slice(400, -400)


def page_of(path, *arguments, **options):
    return read_page(read_edf(path), *arguments, **options)


@pytest.fixture
def scalp(sine):
    return {name: sine(6 + number / 2) for number, name in enumerate(ELECTRODES)}


@pytest.mark.parametrize(
    ("label", "electrodes"),
    [
        ("EEG Fp1-Ref", ("Fp1", "REF")),
        ("EEG FP2-LE", ("Fp2", "LE")),
        ("Cz..", ("Cz", "REF")),
        ("T8-P8-0", ("T4", "T6")),
        ("C3:M2", ("C3", "A2")),
        ("C4A1", ("C4", "A1")),
        ("eeg_o1 - cz", ("O1", "Cz")),
        ("EEG Fpz-Cz", None),
        ("CP3", None),
        ("C31", None),
        ("ECG", None),
    ],
)
def test_labels_are_read_as_recorders_spell_them(label, electrodes):
    assert electrodes_in(label) == electrodes


def test_referential_and_bipolar_files_give_the_same_bipolar_page(write_edf, scalp):
    referential = page_of(write_edf(scalp))
    bipolar = write_edf({f"{a}-{b}".upper(): scalp[a] - scalp[b] for a, b in reversed(BIPOLAR_PAIRS)})
    assert referential.labels[0] == "Fp1-F7"
    assert np.allclose(referential.microvolts[0, MIDDLE], (scalp["Fp1"] - scalp["F7"])[MIDDLE], atol=1.5)
    assert np.allclose(page_of(bipolar).microvolts, referential.microvolts, atol=0.05)
    assert montages_of(read_edf(bipolar)) == [Montage.BIPOLAR, Montage.AS_RECORDED]


def test_the_average_montage_cancels_the_reference(write_edf, scalp, sine):
    noisy = {name: trace + sine(4, 300) for name, trace in scalp.items()}
    clean, cancelled = (page_of(write_edf(traces), montage="average").microvolts for traces in (scalp, noisy))
    assert np.allclose(cancelled, clean, atol=0.05)


def test_the_ear_montage_takes_each_side_against_its_own_ear(write_edf, scalp, sine):
    ears = {"A1": sine(3), "A2": sine(4)}
    page = page_of(write_edf(scalp | ears), montage="ear")
    for electrode, ear in (("T3", "A1"), ("O2", "A2"), ("Cz", "A1")):
        channel = page.microvolts[page.labels.index(f"{electrode}-{ear}")]
        assert np.allclose(channel[MIDDLE], (scalp[electrode] - ears[ear])[MIDDLE], atol=3)
    assert Montage.EAR not in montages_of(read_edf(write_edf(scalp)))


@pytest.mark.parametrize(
    ("band", "hz", "gain"),
    [
        (Band(1, 70), 1, 0.71),
        (Band(1, 70), 0.5, 0.38),
        (Band(1, 70, ()), 70, 0.71),
        (Band(5, 70), 1, 0.09),
        (Band(0.1, 70), 1, 1),
        (Band(1, 15), 15, 0.71),
        (Band(1, 15), 35, 0.05),
        (Band(1, 100, (60,)), 50, 1),
    ],
)
def test_filters_pass_seven_tenths_at_their_limits_and_do_not_hide_slow_delta(write_edf, sine, band, hz, gain):
    page = page_of(write_edf({"Cz": sine(hz, seconds=40)}, seconds=40), 15, band=band)
    assert page.microvolts.std() / sine(hz).std() == pytest.approx(gain, abs=0.02)


def test_a_spike_survives_drawing_at_a_lower_rate(write_edf):
    spike = -200 * np.exp(-(((np.arange(20_480) / 2048 - 5.002) / 0.012) ** 2))
    assert page_of(write_edf({"Cz": spike})).microvolts.min() < -180


def test_signals_with_unrelated_references_are_never_subtracted(write_edf, sine):
    page = page_of(write_edf({"F3-A1": sine(5), "C3-A2": sine(7)}))
    assert (page.montage, page.labels) == (Montage.AS_RECORDED, ("F3-A1", "C3-A2"))


@pytest.mark.parametrize("spelling", ["{}", "POL {}", "EEG {}-Ref"])
def test_numbered_depth_contacts_are_not_taken_for_the_scalp(write_edf, sine, spelling):
    contacts = {spelling.format(f"{bank}{number}"): sine(number) for bank in "BC" for number in (1, 2, 3, 4)}
    assert scalp_electrodes(read_edf(write_edf(contacts))) == []


def test_drift_and_mains_hum_are_filtered_out(write_edf, sine):
    page = page_of(write_edf({"Cz": sine(10) + sine(0.03, 200) + sine(50) + sine(60) + 500}))
    assert np.allclose(page.microvolts[0, MIDDLE], sine(10)[MIDDLE], atol=1)


def test_a_page_is_the_same_as_that_part_of_a_longer_one(write_edf):
    noise = np.random.default_rng(0).normal(0, 30, 12_000)
    path = write_edf({"Cz": noise}, seconds=60, data_record_duration=4)
    assert np.allclose(page_of(path, 22.5, 10).microvolts, page_of(path, 0, 60).microvolts[:, 4500:6500], atol=0.05)


def test_the_ecg_comes_last_and_in_step_whatever_its_rate(write_edf, scalp, sine):
    page = page_of(write_edf({"EKG": sine(8, rate_hz=500)} | scalp, units={"EKG": ""}))
    assert (page.labels[-1], page.calibrated[-2:]) == ("EKG", (True, False))
    assert np.allclose(page.microvolts[-1, MIDDLE], sine(8)[MIDDLE], atol=0.5)


def test_a_gap_and_the_time_after_the_end_are_blank(with_gap):
    blank = np.isnan(page_of(with_gap, 0, 15).microvolts[0]).reshape(15, 200)
    assert np.flatnonzero(blank.any(axis=1)).tolist() == np.flatnonzero(blank.all(axis=1)).tolist() == [5, 6, 7, 8, 14]


def test_a_page_has_the_annotations_that_touch_it(write_edf, sine):
    notes = [EdfAnnotation(0, 1, "over"), EdfAnnotation(1, 6, "running"), EdfAnnotation(9, None, "later")]
    page = page_of(write_edf({"Cz": sine(5)}, annotations=notes), 4, 4)
    assert [note.text for note in page.annotations] == ["running"]


@pytest.mark.parametrize("asked", [(-1,), (10,), (float("nan"),), (0, 0), (0, 61), (0, 10, "laplacian")])
def test_impossible_pages_are_refused(write_edf, sine, asked):
    with pytest.raises(BadInput, match=r"(?i)choose"):
        page_of(write_edf({"Cz": sine(5)}), *asked)


def test_a_dense_recording_is_filtered_a_few_signals_at_a_time_to_the_same_page(write_edf, sine, monkeypatch):
    recording = read_edf(write_edf({f"E{hz}": sine(hz) for hz in range(2, 9)}))
    whole = read_page(recording).microvolts
    monkeypatch.setattr("ml.eeg.windows.SAMPLES_A_SECOND_AT_ONCE", 500)
    assert np.allclose(read_page(recording).microvolts, whole)
