from datetime import date
from types import SimpleNamespace

import pytest

from clinic_app.files.sources import unpacked
from clinic_app.jobs import running
from clinic_app.patients import actions
from clinic_app.patients.formats import gather, read_records


@pytest.fixture
def folder_of(tmp_path_factory):
    def write(files):
        folder = tmp_path_factory.mktemp("records")
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@pytest.fixture
def read(folder_of):
    """Reads a path, the text of one bundle, or a dict of file names and contents."""

    def read_files(files):
        files = {"bundle.json": files} if isinstance(files, str) else files
        with unpacked([folder_of(files) if isinstance(files, dict) else files]) as sources:
            people, facts, skipped = gather(read_records(sources, today=date(2026, 6, 1)))
        return SimpleNamespace(people=people, facts=facts, skipped=skipped)

    return read_files


@pytest.fixture
def imported(folder_of, coordinator):
    """Imports the text of one bundle, or a dict of file names and contents, and returns the finished job."""

    def run_import(files, origin=""):
        folder = folder_of({"bundle.json": files} if isinstance(files, str) else files)
        job = actions.import_records(by=coordinator, paths=[folder], origin=origin, enqueue=False)
        running.run(job.pk)
        job.refresh_from_db()
        job.counts = {label: count for label, count in job.receipt.get("counts", {}).items() if count}
        job.records = job.counts.pop("records read", 0), job.counts.pop("records skipped", 0)
        return job

    return run_import
