"""Everything that can be made again is deleted, cut short and scrambled, and must then give the same answers."""

import json
import sqlite3
from contextlib import suppress
from random import Random

from django.core.files.uploadedfile import SimpleUploadedFile

from clinic_app.jobs import queue
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from clinic_app.reports.suggestions.side_process import SideProcess
from clinic_app.storage import site_models, store
from clinic_app.trials import results
from clinic_app.trials.models import Candidates, Cells, Screening
from ml.clara import prototypes
from tests.ml.eeg.test_vendors import brainvision
from tests.reports.conftest import film, new_film, upload  # noqa: F401
from tests.trials.conftest import add_trial, cast, record, rest, trial  # noqa: F401

# ruff: noqa: F811


def scrambled(content):
    """A few bytes in the middle, which leaves the size and any header as they were."""
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 0x95 for byte in content[middle : middle + 4]) + content[middle + 4 :]


HARMS = {
    "deleted": lambda content: None,
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "scrambled": scrambled,
    "overwritten": lambda content: Random(1).randbytes(len(content)),
}


def harm(path, how):
    harmed = HARMS[how](path.read_bytes())
    path.unlink() if harmed is None else path.write_bytes(harmed)


def survives_every_harm(files, answer):
    """Each of `files()` is harmed in turn. Their names may change as they are made again."""
    expected = answer()
    assert files()
    for how in HARMS:
        for number in range(len(files())):
            harm(path := files()[number % len(files())], how)
            assert answer() == expected, (path.name, how)
    return expected


def test_the_sentence_index(api, clinician, administrator, film, work, data_dir, monkeypatch):
    monkeypatch.setattr(SideProcess, "_call", lambda self, function, arguments: function(*arguments))
    monkeypatch.setattr(prototypes.index, "starters", lambda modality: ())  # Each rebuild would index them all.
    past = SimpleUploadedFile("past.jsonl", json.dumps({"findings": "The azygos fissure is again seen."}).encode())
    actions.import_reports(modality="xray", by=administrator, files=[past])
    work()
    suggested = survives_every_harm(
        lambda: sorted(
            path for path in [*data_dir.glob("index/xray/*.*"), data_dir / "index/xray.json"] if path.is_file()
        ),
        lambda: api(clinician).post(f"/api/studies/{film.pk}/suggest/", {"findings": "The azygos fis"}).data,
    )
    assert suggested["suggestion"].startswith("sure")  # Only the index knows the word.


def test_the_viewing_copies_of_a_film_and_a_recording(client, clinician, film, upload, tmp_path, data_dir):
    (folder := tmp_path / "export").mkdir()
    for name, content in brainvision().items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
    upload(folder)
    client.force_login(clinician)
    eeg = Study.objects.get(modality="eeg")
    urls = [
        f"/studies/{s.pk}/files/{s.files.get().pk}/{part}" for s, part in ((film, "pixels/"), (eeg, "trace/?start=0"))
    ]
    shown = survives_every_harm(
        lambda: sorted(data_dir.glob("cache/*/*/*")), lambda: [client.get(url).content for url in urls]
    )
    assert len(list(data_dir.glob("cache/*/*/*"))) == 2
    assert b"microvolts" in shown[1]


def test_a_screenings_cells_and_its_list_of_candidates(rest, trial, cast, work):
    def answers():
        results._stored.cache_clear()  # As in a process that has not read them yet.
        urls = [f"/api/trials/for-patient/{cast['eligible'].pk}/", f"/api/trials/{trial.pk}/matches/"]
        return [rest.get(url).json() for url in urls]

    def tiers():
        fits, matches = answers()
        return [fit["tier"] for fit in fits], [(match["name"], match["tier"]) for match in matches["results"]]

    expected = tiers()
    assert expected[0] == ["eligible"]
    for how, harmed in HARMS.items():
        Candidates.objects.update(packed=harmed(bytes(Candidates.objects.get().packed)) or b"")
        assert tiers() == expected, how
        Screening.objects.update(arrivals=harmed(bytes(Screening.objects.get().arrivals)) or b"")
        assert rest.get(f"/api/trials/{trial.pk}/").json()["news"]["new"] == 0, how
        grid = harmed(bytes(Cells.objects.get().grid))
        Cells.objects.all().delete() if grid is None else Cells.objects.update(grid=grid)
        assert "no results yet" in answers()[1]["detail"], how
        work()
        assert tiers() == expected, how


def test_the_queues_file(settings, data_dir):
    def delivered():
        """A call that finds the damage fails, and its job is queued again from its row."""
        with suppress(sqlite3.DatabaseError):
            queue.enqueue(7)
        queue.enqueue(7)
        return {task.args[0] for task in iter(queue.run_job_task().huey.dequeue, None)}

    settings.REDIS_URL = ""
    queue.run_job_task.cache_clear()
    try:
        assert survives_every_harm(lambda: [data_dir / "queue.sqlite3"], delivered) == {7}
    finally:
        queue.run_job_task.cache_clear()


def test_a_machines_copies_of_the_sites_vocabulary_and_models(settings, data_dir, tmp_path):
    settings.STORAGE, names = str(tmp_path / "store"), ["vocabulary.sqlite3", "models/edit.safetensors"]
    for name in names:
        store().write(name, b"the site's own")

    def fetched():
        site_models.fetch()
        return {(data_dir / name).read_bytes() for name in names}

    assert survives_every_harm(lambda: [data_dir / name for name in (*names, "fetched-models.json")], fetched) == {
        b"the site's own"
    }
