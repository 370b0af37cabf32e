import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

ROOT = Path(__file__).parents[2]
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
pytestmark = pytest.mark.skipif(settings.SERVICES is not None, reason="These start a clinic of their own, on SQLite.")


def output_of(*command):
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_a_kill_in_each_kind_of_work_loses_and_doubles_nothing():
    assert "4 kills lost and doubled nothing" in output_of(sys.executable, "-m", "benchmarks.crashes", "--kills", "4")


def test_a_full_disk_is_explained_everywhere_and_work_goes_on_once_there_is_room(tmp_path):
    if subprocess.run([*OWN_MOUNTS, "mount", "-t", "tmpfs", "trial", tmp_path], check=False).returncode:
        pytest.skip("This user may not mount a tmpfs.")
    assert "Nothing was lost" in output_of(*OWN_MOUNTS, sys.executable, "-m", "tests.crashes.filling", tmp_path)
