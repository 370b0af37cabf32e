import struct
import zipfile
from io import BytesIO

import numpy as np
import pytest
from asgiref.sync import async_to_sync
from django.urls import reverse

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.reports.intake import encoding
from clinic_app.reports.models import Study
from tests.ml.eeg.test_vendors import brainvision


@pytest.fixture
def get(client, clinician):
    client.force_login(clinician)

    def fetch(route, *studies, **query):
        keys = [*(study.pk for study in studies), studies[-1].files.first().pk]
        return client.get(reverse(f"reports:{route}", args=keys[:-1] if route == "marks" else keys), query)

    return fetch


def test_a_film_is_sent_with_every_level_whatever_its_window(get, new_film):
    body = get("pixels", new_film(WindowCenter=2000, WindowWidth=10)).content
    columns, rows, points = struct.unpack_from("<3I", body)
    curve, levels = np.frombuffer(body, "<f4", points, 24), np.frombuffer(body, "<u2", offset=24 + 4 * points)
    assert len(set(curve[levels])) == columns * rows


def test_a_prior_is_shown_only_beside_its_own_patients_study(get, new_film):
    study, prior = new_film(), new_film(StudyDate="20250101")
    stranger, nobody, nobody_else = (
        new_film(PatientID="MRN-2", PatientName="Ash^Lee"),
        *(new_film(PatientID="") for _ in "ab"),
    )
    assert get("prior-pixels", study, prior).status_code == 200
    assert AuditEvent.objects.filter(action="read", what__endswith=f"of {prior}").exists()
    assert (
        get("prior-pixels", study, stranger).status_code == get("prior-pixels", nobody, nobody_else).status_code == 404
    )


def test_a_page_follows_the_montage_and_filters_asked_for(get, eeg):
    usual, narrow = (
        get("trace", eeg, start=5, montage="average", **band).json() for band in ({}, {"low": 5, "high": 15})
    )
    assert usual["labels"][0] == "Fp1-Avg"
    assert np.std(narrow["microvolts"][0]) < 0.8 * np.std(usual["microvolts"][0])


@pytest.mark.parametrize("query", [{}, {"start": 99}, {"start": 0, "low": 0}, {"start": 0, "notch": 55}])
def test_an_impossible_page_is_explained(get, eeg, query):
    assert get("trace", eeg, **query).status_code == 422


def test_marks_hold_the_events_and_spectrogram_once_there_are_any(get, eeg):
    marks = get("marks", eeg).json()
    assert "Generalized Slowing" in {event["anchor"] for event in marks["events"]} and marks["spectrogram"]
    Study.objects.update(encoded=None)
    assert get("marks", eeg).json() == {}


def test_a_recording_in_several_files_pages_after_its_copy_is_lost_and_downloads_whole(get, upload, tmp_path, data_dir):
    (folder := tmp_path / "export").mkdir()
    for name, content in brainvision().items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    upload(folder)
    study = Study.objects.get()
    next(data_dir.glob("cache/samples/*/*")).unlink()
    assert get("trace", study, start=0).json()["labels"] == ["C3", "C4"]

    async def joined(blocks):
        return b"".join([block async for block in blocks])

    download = get("original", study)
    assert download["Content-Disposition"].endswith('.zip"')
    with zipfile.ZipFile(BytesIO(async_to_sync(joined)(download.streaming_content))) as packed:
        assert all(packed.read(path.name) == path.read_bytes() for path in folder.iterdir())


def test_a_lost_film_fails_only_its_own_analysis(new_film):
    lost, kept = new_film(), new_film()
    lost.files.get().path.unlink()
    Study.objects.update(encoded=None)
    encoding.encode([lost.pk, kept.pk], {})
    assert [(bool(study.analysis), bool(study.analysis_error)) for study in Study.objects.order_by("pk")] == [
        (False, True),
        (True, False),
    ]
