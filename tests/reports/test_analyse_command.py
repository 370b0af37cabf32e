import json
from io import StringIO

import pytest
from django.core.management import call_command
from pydicom.data import get_testdata_file

from ml.eeg.simulation import simulate_recording


def test_each_file_gets_a_line_in_order_and_a_bad_one_stops_nothing(tmp_path):
    simulate_recording(tmp_path / "slow.edf", seed=1, findings=["Generalized Slowing"], seconds=20)
    (tmp_path / "letter.dcm").write_text("Dear colleague")
    chest = get_testdata_file("RG1_UNCR.dcm", download=False)
    files = [str(tmp_path / "slow.edf"), chest, *[str(tmp_path / "letter.dcm")] * 16, str(tmp_path / "absent"), chest]
    call_command("analyse", *files, stdout=(printed := StringIO()))

    lines = [json.loads(line) for line in printed.getvalue().splitlines()]
    assert [line["file"] for line in lines] == files
    eeg, xray, *unreadable, again = lines
    assert (eeg["modality"], eeg["suggested"]) == ("eeg", ["Generalized Slowing"])
    assert (xray["modality"], xray["anchors"]["Fracture"]) == ("xray", None)
    assert 0 < xray["anchors"]["Cardiomegaly"] < 1
    assert eeg["events"][0]["anchor"] == "Posterior Rhythm"
    assert again["anchors"] == pytest.approx(xray["anchors"], abs=1e-4)
    assert all(set(line) == {"file", "error"} for line in unreadable)
