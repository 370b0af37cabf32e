from datetime import date
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

from ml.eeg.companions import bundle, groups
from ml.eeg.reading import read_header, read_recording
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
def test_brainvision_gives_its_samples_and_markers_however_it_is_named(folder, opened, contents, monkeypatch):
    monkeypatch.setattr("ml.eeg.reading.SAMPLES_AT_ONCE", 700)
    recording = opened(folder(contents))
    assert np.allclose(microvolts(recording), SAMPLES / 10, atol=1e-3)
    assert (recording.annotations[0].onset_seconds, recording.annotations[0].text) == (2, "Comment/Eyes shut")
    assert "paused or cut at 1" in recording.remark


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


@pytest.mark.parametrize(("written", "born"), [("05/02/49", date(1949, 5, 2)), ("31/31/49", None)])
def test_persyst_names_its_patient_and_prints_nothing(folder, opened, capsys, written, born):
    recording = opened(folder({"ward.lay": PERSYST.format(born=written), "ward.dat": SAMPLES}))
    assert (recording.header.patient_id, recording.header.name, recording.header.born) == ("007", "Iris Vale", born)
    assert np.allclose(microvolts(recording), SAMPLES / 10, atol=1e-3)
    assert not capsys.readouterr().out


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
