import io
import json

import pytest
from django.core.management import CommandError, call_command


@pytest.fixture
def complete(monkeypatch):
    def answers(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
        call_command("complete", *arguments, stdout=(output := io.StringIO()), stderr=io.StringIO())
        return [json.loads(line) for line in output.getvalue().splitlines()]

    return answers


def test_each_line_gets_one_answer_from_the_corpus_even_after_a_bad_line(complete, tmp_path):
    corpus = tmp_path / "reports.jsonl"
    corpus.write_text(json.dumps({"findings": "The zorbic fissure is intact.", "impression": "", "anchors": []}))
    lines = ["{", '{"text": "", "anchors": 3}', '{"section": "findings", "anchors": [], "text": "The zorb"}']
    bad, worse, good = complete(lines, "--modality", "xray", "--corpus", corpus)
    assert (bad["suggestion"], worse["suggestion"]) == ("", "")
    assert "anchors" in worse["error"]
    assert good["suggestion"].startswith("ic fissure")


def test_an_eeg_report_is_completed_without_a_corpus(complete):
    (answer,) = complete(
        ['{"section": "impression", "anchors": ["Normality"], "text": "This is a n"}'], "--modality", "eeg"
    )
    assert answer["suggestion"].startswith("ormal")


def test_a_corpus_that_cannot_be_read_stops_the_command(complete, tmp_path):
    (tmp_path / "reports.csv").write_text("a,b\n1,2")
    with pytest.raises(CommandError, match="no xray report"):
        complete([], "--modality", "xray", "--corpus", tmp_path / "reports.csv")
