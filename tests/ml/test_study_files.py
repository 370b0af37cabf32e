import pytest

from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import modality_of


@pytest.mark.parametrize(
    ("start", "modality"),
    [
        (bytes(128) + b"DICM", Modality.XRAY),
        (b"\x08\x00\x05\x00", Modality.XRAY),
        (b"\x89PNG\r\n\x1a\n", Modality.XRAY),
        (b"\xff\xd8\xff\xe0", Modality.XRAY),
        (b"0       X X X X", Modality.EEG),
        (b"\xffBIOSEMI", Modality.EEG),
    ],
)
def test_modality_comes_from_the_bytes_not_the_name(tmp_path, start, modality):
    (path := tmp_path / "study.txt").write_bytes(start)
    assert modality_of(path) is modality


@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (b"%PDF-1.7", "not a DICOM"), (None, "opened")])
def test_other_files_are_refused_with_the_reason(tmp_path, content, message):
    if content is not None:
        (tmp_path / "film.dcm").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        modality_of(tmp_path / "film.dcm")
