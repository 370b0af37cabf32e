import hashlib
import shutil

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file
from pydicom.fileset import FileSet

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.patients.models import Patient
from clinic_app.reports import actions
from clinic_app.reports.intake import encoding, receiving
from clinic_app.reports.models import Study, StudyFile
from ml.studies import ANCHORS, Modality
from tests.reports.made_up_studies import write_eeg, write_film

UID = "1.2.826.0.1.3680043.8.498.7"


def test_each_file_in_an_archive_gets_one_outcome_and_the_totals_add_up(upload, tmp_path, monkeypatch):
    monkeypatch.setattr(receiving, "FILES_PER_BATCH", 3)
    drive = tmp_path / "drive"
    frontal = write_film(drive / "a" / "frontal", StudyInstanceUID=UID)
    write_film(drive / "z" / "lateral.dcm", StudyInstanceUID=UID, ViewPosition="LL")
    shutil.copy(frontal, drive / "copy.dcm")
    write_eeg(drive / "routine.edf")
    Image.linear_gradient("L").resize((64, 64)).save(drive / "scan.png")
    Image.linear_gradient("L").resize((64, 64)).save(drive / "scan.jpg")
    (drive / "cut.dcm").write_bytes(frontal.read_bytes()[:-999])
    (drive / "letter.txt").write_text("Dear colleague")
    (drive / "empty.edf").touch()

    receipt = upload(tmp_path / shutil.make_archive(tmp_path / "drive", "zip", drive)).receipt

    assert receipt["counts"] == {"files": 9, "new studies": 4, "further views": 1, "already here": 1, "refused": 3}
    assert len({outcome["name"] for outcome in receipt["outcomes"]}) == 9
    assert [outcome["text"].startswith("Refused.") for outcome in receipt["outcomes"]] == [True] * 3 + [False] * 6
    assert sorted(Study.objects.get(uid=UID).files.values_list("view", flat=True)) == ["LL", "PA"]
    assert all(study.analysis for study in Study.objects.all())


def test_the_original_is_kept_under_its_checksum_and_never_twice(upload, tmp_path):
    path = write_film(tmp_path / "film.dcm")
    upload(path)
    assert upload(path).receipt["counts"]["already here"] == 1
    file = StudyFile.objects.get()
    assert file.path.read_bytes() == path.read_bytes()
    assert file.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_uploading_again_brings_back_a_lost_original(upload, tmp_path):
    upload(path := write_film(tmp_path / "film.dcm"))
    StudyFile.objects.get().path.unlink()
    upload(path)
    assert StudyFile.objects.get().path.read_bytes() == path.read_bytes()


def test_a_film_exported_again_is_no_duplicate_but_another_under_its_uid_is_kept(upload, tmp_path):
    film = dcmread(write_film(tmp_path / "first.dcm"))
    film.file_meta.SourceApplicationEntityTitle = "ANOTHER_ARCHIVE"
    film.save_as(tmp_path / "again.dcm")
    film.PixelData = np.flip(film.pixel_array).tobytes()
    film.save_as(tmp_path / "other.dcm")
    counts = upload(*(tmp_path / f"{name}.dcm" for name in ("first", "again", "other"))).receipt["counts"]
    assert (counts["new studies"], counts["already here"], counts["further views"]) == (1, 1, 1)
    assert set(StudyFile.objects.first().path.parents[1].glob("*/*")) == {f.path for f in StudyFile.objects.all()}


def test_changing_a_file_after_its_import_leaves_the_original_alone(upload, tmp_path):
    before = (path := write_film(tmp_path / "film.dcm")).read_bytes()
    upload(path)
    path.write_bytes(b"overwritten")
    assert StudyFile.objects.get().path.read_bytes() == before


def test_a_discs_index_has_its_own_outcome_and_tells_of_missing_images(upload, tmp_path):
    disc = FileSet()
    for number in (1, 2):
        tags = {"StudyID": "1", "StudyTime": "0900", "SeriesInstanceUID": UID + ".1", "SeriesNumber": 1}
        disc.add(write_film(tmp_path / "film.dcm", **tags, StudyInstanceUID=UID, InstanceNumber=number))
    disc.write(tmp_path / "disc")
    with disc._stage["t"]:  # pydicom leaves its scratch folder to the garbage collector, which warns.
        next((tmp_path / "disc").rglob("IM*")).unlink()
    receipt = upload(tmp_path / "disc").receipt
    assert (receipt["counts"]["new studies"], receipt["counts"]["manifests and indexes"]) == (1, 1)
    assert receipt["outcomes"][0]["text"].startswith("An index of 2 images. 1 of them did not come")


def write_brainvision(folder, seed):
    folder.mkdir()
    channels = "".join(f"Ch{number}={name},,0.1,µV\n" for number, name in enumerate(("C3", "C4", "O1", "O2"), 1))
    (folder / "night.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nCodepage=UTF-8\nDataFile=night.eeg\n"
        "MarkerFile=night.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=4\n"
        f"SamplingInterval=5000\n[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\n{channels}",
        encoding="utf-8",
    )
    (folder / "night.vmrk").write_text("Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n")
    np.random.default_rng(seed).integers(-300, 300, (1000, 4)).astype("<i2").tofile(folder / "night.eeg")
    return sorted(folder.iterdir())


def test_a_recording_in_several_files_is_one_study_and_is_never_pieced_from_two(upload, tmp_path):
    (tmp_path / "drive").mkdir()
    loose = [*write_brainvision(tmp_path / "drive" / "a", 1), *write_brainvision(tmp_path / "drive" / "b", 2)]
    assert upload(*loose).receipt["counts"]["refused"] == 6
    counts = upload(tmp_path / "drive").receipt["counts"]
    assert (counts["files"], counts["new studies"], counts["parts of recordings"]) == (6, 2, 4)
    assert upload(tmp_path / "drive" / "a").receipt["counts"]["already here"] == 3


def test_a_damaged_archive_is_refused_and_the_rest_comes_in(upload, tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    counts = upload(tmp_path / "cut.zip", write_film(tmp_path / "film.dcm")).receipt["counts"]
    assert (counts["files"], counts["new studies"], counts["refused"]) == (2, 1, 1)


def test_an_empty_folder_is_refused(upload, tmp_path):
    (tmp_path / "nothing").mkdir()
    assert "no files" in upload(tmp_path / "nothing").error


def test_the_patient_comes_from_the_header_and_is_registered_once(new_film):
    first, second = new_film(), new_film()
    assert first != second
    assert first.patient == second.patient == Patient.objects.get()
    assert (first.patient.name, first.patient.number) == ("Maren Quill", "MRN-70412")
    assert AuditEvent.objects.filter(action="imported", patient_ids=[first.patient_id]).count() == 2


@pytest.mark.parametrize(
    ("tags", "doubt"),
    [
        ({"PatientID": ""}, "no patient id"),
        ({"PatientID": "ANONYMOUS"}, "anonymised"),
        ({"PatientID": "000000"}, "anonymised"),
        ({"PatientID": "ID-0001", "PatientName": "Anonymized^Patient"}, "anonymised"),
        ({"PatientBirthDate": "19710101"}, "another birth date"),
        ({"PatientName": "Osei^Kwame"}, "another name"),
    ],
)
def test_an_anonymous_or_doubtful_film_is_unidentified(film, new_film, tags, doubt):
    study = new_film(**tags)
    assert study.patient is None
    assert doubt in study.doubt
    assert Patient.objects.count() == 1


@pytest.mark.parametrize("name", ["Anona^Li", "None^Akash", "Xu^Xi"])
def test_a_name_that_resembles_a_placeholder_is_still_a_name(new_film, name):
    assert new_film(PatientName=name).patient


def test_two_patients_in_one_study_hold_both_for_a_person(new_film):
    new_film(StudyInstanceUID=UID)
    new_film(StudyInstanceUID=UID, PatientID="MRN-99999", PatientName="Osei^Kwame")
    assert [(study.patient, study.files.count()) for study in Study.objects.all()] == [(None, 1), (None, 1)]


@pytest.mark.parametrize("tags", [{"PatientSex": "", "PatientBirthDate": ""}, {"PatientName": "QUILL^MAREN"}])
def test_a_view_that_says_less_of_its_patient_or_in_capitals_joins_the_others(new_film, tags):
    first, second = new_film(StudyInstanceUID=UID), new_film(StudyInstanceUID=UID, ViewPosition="LL", **tags)
    assert (second, second.patient.name, second.files.count()) == (first, "Maren Quill", 2)


def test_a_late_view_does_not_go_to_the_patient_from_whom_its_study_was_moved(new_film, write, clinician):
    moved = new_film(StudyInstanceUID=UID)
    actions.assign_patient(study=moved, patient=new_film(PatientID="MRN-2").patient, by=clinician)
    write(moved, sign=True)
    late = new_film(StudyInstanceUID=UID, ViewPosition="LL")
    assert (late.patient, "was moved" in late.doubt) == (None, True)


def test_anonymous_films_of_different_days_are_not_grouped_by_a_reused_uid(new_film):
    assert new_film(StudyInstanceUID=UID, PatientID="") != new_film(StudyInstanceUID=UID, PatientID="", StudyDate="")


def test_a_view_that_comes_after_signing_waits_to_be_read(new_film, write):
    write(signed := new_film(StudyInstanceUID=UID), sign=True)
    late = new_film(StudyInstanceUID=UID, ViewPosition="LL")
    assert (late.status, late.patient, signed.files.count()) == ("waiting", signed.patient, 1)


def test_a_ct_slice_is_not_called_an_x_ray(new_film):
    assert new_film(Modality="CT").kind == "CT"


def test_anchors_are_stored_for_the_frontal_view_whichever_comes_first(new_film, upload, tmp_path):
    chest = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False))
    same = ("StudyInstanceUID", "StudyDate", "PatientID", "PatientName", "PatientBirthDate", "PatientSex")
    study = new_film(ViewPosition="LL", **{tag: chest[tag].value for tag in same})
    assert set(study.analysis.anchors.values()) == {None}
    chest.save_as(tmp_path / "frontal.dcm")
    upload(tmp_path / "frontal.dcm")
    study.refresh_from_db()
    assert tuple(study.analysis.anchors) == ANCHORS[Modality.XRAY]
    assert 0 < study.analysis.anchors["Cardiomegaly"] < 1
    assert study.analysis.embedding


def test_a_study_whose_analysis_fails_is_readable_and_can_be_tried_again(new_film, client, clinician, work):
    def run_out_of_memory(*arguments):
        raise MemoryError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "_analyse", run_out_of_memory)
        study = new_film()
    client.force_login(clinician)
    assert "The analysis failed (MemoryError)" in client.get(study.get_absolute_url()).text
    assert client.get(f"/studies/{study.pk}/files/{study.files.get().pk}/pixels/").status_code == 200

    assert "being analysed" in client.post(f"/studies/{study.pk}/analyse-again/", follow=True).text
    work()
    assert "Nothing was assessed" in client.get(f"/studies/{study.pk}/analysis/").text
