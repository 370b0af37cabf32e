"""A pickle runs whatever it names. These name the making of a folder, wherever one could be handed to us."""

import io
import pickle
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
from django.conf import settings
from django.utils.module_loading import import_string
from safetensors import SafetensorError

from clinic_app.files.sources import Source
from clinic_app.jobs.queue import run_job_task
from ml import runtime
from ml.deepenroll.planning.grid import Grid
from ml.errors import BadInput
from ml.study_files import EDF_SIGNATURES, VENDOR_SIGNATURES
from tests.limits.excesses import films_in, recordings_in
from tests.sample_tables import listings_in, records_in, reports_in, trials_in


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


@pytest.fixture
def trap(tmp_path):
    yield (armed := Trap(tmp_path / "sprung"))
    assert not armed.path.exists()
    pickle.loads(pickle.dumps(armed))
    assert armed.path.exists()


@pytest.mark.parametrize("read", [records_in, trials_in, reports_in, listings_in, films_in, recordings_in])
def test_no_upload_is_unpickled(trap, tmp_path, read):
    openings = [b"", EDF_SIGNATURES[0], *(signatures[0] for signatures in VENDOR_SIGNATURES.values())]
    for opening in openings if read is recordings_in else [b""]:
        (tmp_path / "upload").write_bytes(opening + pickle.dumps(trap))
        for suffix in [""] if opening else [".pkl", ".npy", ".json", ".csv", ".xls", ".xml", ".txt"]:
            with suppress(BadInput):
                read([Source(PurePosixPath(f"a{suffix}"), tmp_path / "upload")])


def test_no_checkpoint_is_unpickled(trap, tmp_path, monkeypatch):
    (tmp_path / "edit.safetensors").write_bytes(pickle.dumps(trap))
    monkeypatch.setattr(runtime, "_checkpoint_folders", [tmp_path])
    with pytest.raises((SafetensorError, BadInput)):
        runtime.load_arrays("edit")


def test_no_stored_screening_is_unpickled(trap):
    np.savez(file := io.BytesIO(), rows=np.array([trap]))
    with pytest.raises(ValueError, match="allow_pickle"):
        Grid.unpacked(zlib.compress(file.getvalue()))


def test_no_queue_message_or_session_is_unpickled(trap):
    for load in (run_job_task().huey.deserialize_task, import_string(settings.SESSION_SERIALIZER)().loads):
        with pytest.raises(ValueError):
            load(pickle.dumps(trap))


def test_no_cache_that_another_process_can_write_is_unpickled(trap):
    """The suite also runs with Redis, where there is such a cache."""
    assert settings.SESSION_ENGINE.endswith(".db")
    for cache in settings.CACHES.values():
        if not cache["BACKEND"].endswith("LocMemCache"):
            with pytest.raises(ValueError):
                import_string(cache["OPTIONS"]["serializer"])().loads(pickle.dumps(trap))


def test_the_linter_refuses_calls_that_unpickle():
    program = "import pickle\n\nimport numpy\nimport torch\n\npickle.loads(b'')\nnumpy.load('')\ntorch.load('')\n"
    command = [sys.executable, "-m", "ruff", "check", "--stdin-filename=ml/new.py", "--output-format=concise"]
    found = subprocess.run(command, input=program, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert found.stdout.count("is banned") == 3
