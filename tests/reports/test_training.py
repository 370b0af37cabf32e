import pytest

from clinic_app.reports.models import Precedent
from clinic_app.reports.training import edit, eeg, reported
from ml.clara.edit.model import edit_model
from ml.clara.training import retraining
from ml.errors import BadInput
from ml.runtime import load_checkpoint, prefer_checkpoints_in
from ml.studies import Modality
from tests.reports.made_up_studies import write_eeg, write_film

NMT = "Indication: fits\nFactual Findings: There is generalized slowing.\nImpression: Abnormal EEG."


def test_a_folder_pairs_each_study_with_the_report_of_its_stem(tmp_path):
    write_film(tmp_path / "in" / "a.dcm")
    write_film(tmp_path / "in" / "alone.dcm")
    (tmp_path / "in" / "a.txt").write_text("FINDINGS: The lungs are clear.")
    (tmp_path / "in" / "B.EDF").write_bytes(b"0")
    (tmp_path / "in" / "b.txt").write_text(NMT, encoding="utf-16")
    with reported.in_folder(tmp_path / "in") as found:
        assert {(one.modality, one.report.findings) for one in found} == {
            (Modality.XRAY, "The lungs are clear."),
            (Modality.EEG, "There is generalized slowing."),
        }


def test_a_folder_without_pairs_is_refused_and_one_with_too_few_changes_nothing(tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_eeg(folder / "a.edf", "Generalized Slowing")
    with pytest.raises(BadInput, match="no study beside"):
        edit.train(folder, tmp_path / "models")
    (folder / "a.txt").write_text(NMT)
    assert "unchanged" in edit.train(folder, tmp_path / "models")
    assert "among 1 usable studies" in eeg.train(folder, tmp_path / "models")
    assert not (tmp_path / "models").exists()


def test_a_signed_report_comes_with_its_file_and_its_patient(film, write):
    write(film, "The heart is enlarged.", sign=True)
    (found,) = reported.at_this_clinic(Modality.XRAY)
    assert (found.report.findings, found.path) == ("The heart is enlarged.", film.files.get().path)
    assert found.patient == f"patient {film.patient_id}"


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.parametrize("is_better", [True, False])
def test_a_sites_model_replaces_the_old_one_only_if_it_saves_more_keys(tmp_path, monkeypatch, settings, is_better):
    words = {"Cardiomegaly": "zorbic", "Edema": "quuxal"}
    Precedent.objects.bulk_create(
        Precedent(key=f"{anchor}{n}", modality="xray", findings=f"The outline looks {word}.", anchors=[anchor])
        for anchor, word in words.items()
        for n in range(45)
    )
    monkeypatch.setattr(retraining, "GOING_ON", retraining.Round(1))
    old, typed = edit_model(Modality.XRAY), retraining._keys
    monkeypatch.setattr(
        retraining, "_keys", lambda model, *rest: typed(model, *rest) + 50 * ((model is old) == is_better)
    )
    assert ("was written" if is_better else "old one stays") in edit.train_on_site(tmp_path / "new")
    assert (tmp_path / "new" / "edit-xray.safetensors").exists() == is_better
    if is_better:
        prefer_checkpoints_in(tmp_path / "new")
        try:
            assert "zorbic" in load_checkpoint("edit-xray")[1]["words"]
        finally:
            prefer_checkpoints_in(settings.MODELS_DIR)
