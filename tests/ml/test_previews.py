from ml.errors import BadInput
from ml.previews import previews
from tests.reports.made_up_studies import write_eeg, write_film


def test_previews_keep_their_order_and_a_bad_file_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("ml.previews.FILES_AHEAD", 3)
    films = [write_film(tmp_path / f"{number}.dcm", PatientID=f"P{number}") for number in range(8)]
    (tmp_path / "letter").write_text("Dear colleague")
    letter, eeg, *rest = previews([tmp_path / "letter", write_eeg(tmp_path / "eeg", seconds=10), *films])
    assert isinstance(letter, BadInput)
    assert (eeg.modality, eeg.film) == ("eeg", None)
    assert [preview.header.patient_id for preview in rest] == [f"P{number}" for number in range(8)]
