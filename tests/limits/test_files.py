import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.limits.excesses import EXCESSES, reports_in, told, workbook


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """From one process, which is killed if it takes more than its little memory and time."""
    command = [sys.executable, "-m", "tests.limits.excesses", tmp_path_factory.mktemp("excesses")]
    options = {"cwd": Path(__file__).parents[2], "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    return dict(map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, **options).stdout.splitlines()))


@pytest.mark.parametrize("name", EXCESSES)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(answers, name):
    assert EXCESSES[name][1] in answers[name]


def test_these_workbooks_are_sound_but_for_their_excess(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook({"A1": "findings", "A2": "Clear &amp; dry."}))
    assert "Clear & dry." in told(tmp_path / "a.xlsx", reports_in)
