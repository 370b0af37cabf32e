from contextlib import suppress
from datetime import date, datetime, time

import edfio
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ml.eeg.edf import read_edf
from ml.eeg.pages import read_page
from ml.eeg.recording import Annotation
from ml.errors import BadInput
from ml.records import Sex


def all_samples(path):
    recording = read_edf(path)
    return [recording.samples([signal], recording.stretches[0].records)[0] for signal in recording.signals]


def overwrite(path, at, content):
    whole = bytearray(path.read_bytes())
    whole[at : at + len(content)] = content
    (changed := path.with_name(f"{at}-{content.hex()}.edf")).write_bytes(whole)
    return changed


@pytest.mark.parametrize("bdf", [False, True])
def test_each_signal_keeps_its_rate_and_comes_out_in_microvolts(write_edf, sine, bdf):
    traces = {"C3": sine(3), "C4": sine(5, 0.05, rate_hz=500), "SpO2": 90 + np.arange(10)}
    path = write_edf(traces, units={"C4": "mV", "SpO2": ""}, bdf=bdf)
    signals = read_edf(path).signals
    assert [(signal.rate_hz, signal.calibrated) for signal in signals] == [(200, True), (500, True), (1, False)]
    for read, written in zip(all_samples(path), (traces["C3"], traces["C4"] * 1000, traces["SpO2"]), strict=True):
        assert np.allclose(read, written, atol=0.01)


@pytest.mark.parametrize("unit", [b"\xb5V ", "µV".encode(), "μV".encode(), b"UV "])
def test_microvolts_are_known_however_they_are_spelt(write_edf, sine, unit):
    assert read_edf(overwrite(write_edf({"Cz": sine(5)}), 352, unit)).signals[0].calibrated


def test_a_mangled_unit_is_uncalibrated(write_edf, sine):
    assert not read_edf(overwrite(write_edf({"Cz": sine(5)}), 352, b"?V")).signals[0].calibrated


def test_a_file_longer_than_its_header_says_keeps_every_record(write_edf, sine):
    recording = read_edf(overwrite(write_edf({"Cz": sine(5)}), 236, b"6 "))
    assert recording.seconds == 10
    assert "promises 6 s but the file holds 10 s" in recording.remark


def test_annotations_are_found_however_the_file_is_parted_to_read_them(write_edf, sine, monkeypatch):
    monkeypatch.setattr("ml.eeg.edf.BYTES_AT_ONCE", 1500)
    notes = [edfio.EdfAnnotation(second, None, f"At {second}") for second in range(10)]
    found = read_edf(write_edf({"Cz": sine(5)}, annotations=notes)).annotations
    assert [note.text for note in found] == [note.text for note in notes]


def test_a_minimum_above_the_maximum_inverts_and_an_equal_one_is_uncalibrated(write_edf, sine):
    path = write_edf({"Cz": sine(5)})
    assert np.allclose(all_samples(overwrite(path, 360, b"50      -50     "))[0], -sine(5), atol=0.01)
    assert not read_edf(overwrite(path, 360, b"50      50      ")).signals[0].calibrated


def test_a_truncated_file_keeps_its_whole_records_and_states_the_loss(write_edf, sine):
    path = write_edf({"Cz": sine(5)})
    path.write_bytes(path.read_bytes()[:-1000])
    recording = read_edf(path)
    assert recording.seconds == 7
    assert "promises 10 s but the file holds 7 s" in recording.remark


def test_a_file_still_being_recorded_is_read_to_its_end(write_edf, sine):
    recording = read_edf(overwrite(write_edf({"Cz": sine(5)}), 236, b"-1"))
    assert (recording.seconds, recording.remark) == (10, "")


def test_records_after_a_gap_keep_their_own_time(with_gap):
    recording = read_edf(with_gap)
    assert (recording.gaps, recording.seconds) == ([(5, 9)], 14)


def test_the_patient_and_annotations_are_read(write_edf, sine):
    path = write_edf(
        {"Cz": sine(5)},
        patient=edfio.Patient(code="007", sex="M", birthdate=date(1949, 5, 2), name="Tomas_Reyes"),
        recording=edfio.Recording(startdate=date(2024, 3, 1)),
        starttime=time(8, 15, 0, 250_000),
        annotations=[edfio.EdfAnnotation(2.5, 3, "Yeux fermés")],
    )
    header = read_edf(path).header
    assert (header.patient_id, header.name, header.sex) == ("007", "Tomas Reyes", Sex.MALE)
    assert (header.born, header.taken) == (date(1949, 5, 2), datetime(2024, 3, 1, 8, 15))
    assert read_edf(path).annotations == (Annotation(2.5, 3, "Yeux fermés"),)


@pytest.mark.parametrize("field", [b"X X X X", b"0 X X No_Name", b"Bed 4 on the east ward"])
def test_placeholders_and_free_text_identify_nobody(write_edf, sine, field):
    header = read_edf(overwrite(write_edf({"Cz": sine(5)}), 8, field)).header
    assert (header.patient_id, header.name, header.born) == ("", "", None)


def test_annotations_alone_are_not_a_recording(write_edf):
    with pytest.raises(BadInput, match="no signals"):
        read_edf(write_edf({}, annotations=[edfio.EdfAnnotation(0, 30, "Stage 2")]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from([168, 184, 236, 244, 252, 464, 480, 496, 512, 688, 696, 1168]),
    st.sampled_from([b"0   ", b"-1  ", b"9999", b"nan ", b"1e99", b"1e-9", b"    ", b"0,5 ", b"\xff\0"]),
)
def test_a_damaged_header_gives_a_page_or_a_message(with_gap, at, content):
    with suppress(BadInput):
        page = read_page(read_edf(overwrite(with_gap, at, content)))
        assert len(page.labels) == len(page.microvolts)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_public_files_read_as_edfio_reads_them(public_eegs):
    paths = [path for path in public_eegs("formats") if "Hypnogram" not in path.name]
    assert len(paths) > 10
    for path in paths:
        theirs = (edfio.read_bdf if path.suffix == ".bdf" else edfio.read_edf)(path)
        for ours, signal in zip(all_samples(path), theirs.signals, strict=True):
            scale = {"mV": 1e3, "V": 1e6}.get(signal.physical_dimension, 1)
            assert np.allclose(ours, signal.data * scale, atol=1e-3), path.name
