import struct
from datetime import date
from pathlib import Path, PurePosixPath

import mne
import numpy as np
import pytest
from scipy.io import savemat

from ml.eeg.companions import bundle, groups
from ml.eeg.reading import SAMPLES_AT_ONCE, read_header, read_recording
from ml.errors import BadInput
from ml.study_analysis import analyse_files

SAMPLES = np.random.default_rng(0).integers(-500, 500, (2000, 2)).astype("<i2")
BRAINVISION = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile={data}
MarkerFile=ward.vmrk
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=2
SamplingInterval=5000
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
Ch1=C3,,0.1,µV
Ch2=C4,,0.1,µV
"""
MARKERS = """Brain Vision Data Exchange Marker File, Version 1.0
[Marker Infos]
Mk1=New Segment,,1,1,0,20240305091500000000
Mk2=Comment,Eyes shut,401,1,0
Mk3=New Segment,,1001,1,0,20240305092000000000
"""
PERSYST = """[FileInfo]
File=C:\\Exports\\ward.dat
FileType=Interleaved
SamplingRate=200
HeaderLength=0
Calibration=0.1
WaveformCount=2
DataType=0
[Patient]
First=Iris
Last=Vale
Sex=f
Hand=r
ID=007
BirthDate={born}
TestDate=03/05/2024
TestTime=09:15:00
[ChannelMap]
C3-Ref=1
C4-Ref=2
"""


@pytest.fixture
def folder(tmp_path):
    """`folder({name: content})` is those files, by name."""

    def write(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
        return {PurePosixPath(name): tmp_path / name for name in contents}

    return write


@pytest.fixture
def opened(tmp_path):
    def read(files):
        [(lead, companions)] = groups(files).items()
        bundle({name: files[name] for name in (lead, *companions)}, tmp_path / "bundle")
        return read_recording(tmp_path / "bundle", tmp_path / "copy")

    return read


def brainvision(stem="ward", data="ward.eeg", suffixes=(".vhdr", ".eeg", ".vmrk")):
    contents = (BRAINVISION.format(data=data), SAMPLES, MARKERS)
    return {stem + suffix: content for suffix, content in zip(suffixes, contents, strict=False)}


def microvolts(recording):
    return recording.samples(recording.signals, recording.stretches[0].records).T


@pytest.mark.parametrize(
    "contents",
    [
        brainvision(),
        brainvision("renamed"),
        brainvision(suffixes=(".VHDR", ".EEG", ".VMRK")),
        brainvision() | {"ward.vhdr": BRAINVISION.format(data="ward.eeg").replace("\n", "\r\n")},
    ],
)
def test_brainvision_gives_its_samples_and_markers_however_it_is_named(folder, opened, contents):
    recording = opened(folder(contents))
    assert np.allclose(microvolts(recording), SAMPLES / 10, atol=1e-3)
    assert (recording.annotations[0].onset_seconds, recording.annotations[0].text) == (2, "Comment/Eyes shut")
    assert "paused or cut at 1" in recording.remark


def test_a_recording_longer_than_a_window_is_copied_whole(folder, opened):
    samples = np.resize(SAMPLES, (SAMPLES_AT_ONCE // 2 + 700, 2))
    assert np.allclose(microvolts(opened(folder(brainvision() | {"ward.eeg": samples}))), samples / 10, atol=1e-3)


def test_a_renamed_header_takes_its_own_samples_and_not_those_it_used_to_name(folder):
    files = folder(brainvision() | brainvision("bed2") | brainvision("other/ward", suffixes=(".vhdr",)))
    assert {str(lead): [*map(str, rest)] for lead, rest in groups(files).items()} == {
        "ward.vhdr": ["ward.eeg", "ward.vmrk"],
        "bed2.vhdr": ["bed2.eeg", "bed2.vmrk"],
    }


def test_a_header_without_its_samples_says_what_is_missing_and_reads_no_other_file(folder, tmp_path):
    folder({"elsewhere.eeg": SAMPLES, "lone.vhdr": BRAINVISION.format(data=tmp_path / "elsewhere.eeg")})
    with pytest.raises(BadInput, match=r"together with its \.eeg file"):
        read_header(tmp_path / "lone.vhdr")


@pytest.mark.parametrize("damage", [{"ward.eeg": b""}, {"ward.vhdr": BRAINVISION[:120]}])
def test_a_damaged_recording_is_refused_and_leaves_no_copy(folder, opened, tmp_path, damage):
    with pytest.raises(BadInput, match="damaged"):
        opened(folder(brainvision() | damage))
    assert not (tmp_path / "copy").exists()


def test_the_same_files_make_the_same_bundle_wherever_they_lie(folder, tmp_path):
    bundle(folder(brainvision()), tmp_path / "one")
    bundle(dict(reversed(folder(brainvision("again/ward")).items())), tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


@pytest.mark.parametrize(
    ("written", "born"),
    [(text, date(1949, 5, 2)) for text in ("05/02/49", "05/02/1949", "02-MAY-1949")] + [("31/31/49", None), ("", None)],
)
def test_persyst_names_its_patient_and_prints_nothing(folder, opened, capsys, written, born):
    recording = opened(folder({"ward.lay": PERSYST.format(born=written), "ward.dat": SAMPLES}))
    assert (recording.header.patient_id, recording.header.name, recording.header.born) == ("007", "Iris Vale", born)
    assert np.allclose(microvolts(recording), SAMPLES / 10, atol=1e-3)
    assert not capsys.readouterr().out


def test_persyst_channels_go_by_their_numbers_and_its_pauses_are_marked(folder, opened):
    layout = PERSYST.partition("[Patient]")[0] + "[ChannelMap]\nC4=2\nC3=1\n[SampleTimes]\n0=100\n400=102\n1000=165\n"
    recording = opened(folder({"ward.lay": "\ufeff" + layout, "ward.dat": SAMPLES}))
    assert [signal.label for signal in recording.signals] == ["C3", "C4"]
    assert [note.onset_seconds for note in recording.annotations] == [5]
    assert "paused or cut at 1" in recording.remark


def test_brainvision_keeps_each_channels_reference_and_reads_windows_text(folder, opened):
    header = BRAINVISION.format(data="ward.eeg").replace("C3,,", "C3,A1,").replace("C4,,", "C4,A2,")
    texts = {"ward.vhdr": header, "ward.vmrk": MARKERS.replace("Eyes shut", "Augen öffnen")}
    recording = opened(folder(brainvision() | {name: text.encode("cp1252") for name, text in texts.items()}))
    assert [(signal.label, signal.calibrated) for signal in recording.signals] == [("C3-A1", True), ("C4-A2", True)]
    assert recording.annotations[0].text == "Comment/Augen öffnen"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("MULTIPLEXED", "VECTORIZED\nDataPoints=2400", "cut short"), ("Channels=2", "Channels=2000", "2000 signals")],
)
def test_a_brainvision_header_that_cannot_describe_its_samples_is_refused(folder, opened, old, new, message):
    with pytest.raises(BadInput, match=message):
        opened(folder(brainvision() | {"ward.vhdr": BRAINVISION.format(data="ward.eeg").replace(old, new)}))


def test_eeglab_reads_no_samples_from_outside_the_upload(tmp_path):
    SAMPLES.astype("<f4").tofile(elsewhere := tmp_path / "elsewhere.fdt")
    fields = {"data": str(elsewhere), "nbchan": 2, "pnts": 2000, "srate": 200.0, "chanlocs": [], "event": []}
    savemat(path := tmp_path / "ward.set", {"EEG": fields})
    assert mne.io.read_raw_eeglab(path, verbose="error").n_times == 2000
    with pytest.raises(BadInput, match="lacks one of its files"):
        read_header(path)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(512))
    with pytest.raises(BadInput, match="save it as version 7"):
        read_header(path)


@pytest.mark.parametrize(
    ("tag", "message"),
    [(struct.pack(">4i", 108, 0, 0, 36), "damaged"), (struct.pack(">4i", 118, 10, 5, -1) + b"x.fif", "split")],
)
def test_a_fif_that_loops_or_names_another_file_is_refused(tmp_path, tag, message):
    raw = mne.io.RawArray(SAMPLES.T / 1e7, mne.create_info(["C3", "C4"], 200, "eeg"), verbose="error")
    raw.save(path := tmp_path / "ward_raw.fif", verbose="error")
    assert read_header(path)[1] == ""
    path.write_bytes(path.read_bytes()[:-16] + tag)
    with pytest.raises(BadInput, match=message):
        read_header(path)


def test_nicolet_keeps_its_last_electrodes_name_and_prints_nothing(folder, opened, capfd):
    fields = "start_ts=2024-03-05 9:15:0.0|num_samples=2000|sample_freq=200|conversion_factor=0.1|elec_names=[T3,T4]"
    recording = opened(folder({"ward.head": fields.replace("|", "\r\n\r\n"), "ward.data": SAMPLES}))
    assert [signal.label for signal in recording.signals] == ["T3", "T4"]
    assert not capfd.readouterr().out


def test_any_file_of_a_recording_can_be_given_for_analysis(folder):
    analyses = list(analyse_files(list(folder(brainvision()).values())))
    assert analyses[0].measurements["electrodes"] == 2
    assert analyses == [analyses[0]] * 3


def test_every_public_format_is_read_and_nihon_kohden_agrees_with_its_own_edf(public_eegs, tmp_path):
    edfs = public_eegs("formats")
    files = {path: path for path in (tmp_path / "formats").rglob("*") if path.is_file()}
    found, recordings = groups(files), {}
    alone = [path for path in files if path.suffix in (".fif", ".set") and "h5" not in path.name]
    for lead, companions in (dict.fromkeys(alone, ()) | found).items():
        if companions:
            bundle({name: name for name in (lead, *companions)}, tmp_path / lead.name)
        source = tmp_path / lead.name if companions else lead
        recordings[lead.suffix] = read_recording(source, tmp_path / f"{lead.name}.copy")
        assert microvolts(recordings[lead.suffix]).std() > 0
    assert set(recordings) == {".vhdr", ".lay", ".head", ".set", ".EEG", ".fif"}
    exported = read_recording(next(path for path in edfs if path.suffix == ".EDF"), Path())
    assert np.allclose(microvolts(recordings[".EEG"])[:, :19], microvolts(exported)[:, :19], atol=0.5)
