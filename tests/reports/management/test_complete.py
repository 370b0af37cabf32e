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


def test_a_line_can_ask_for_alternatives_or_a_draft(complete):
    lines = [
        {"text": "The ", "alternatives": True},
        {"ask": "report", "anchors": ["Cardiomegaly"], "rest_is_normal": True},
        {"ask": "impression", "text": "There is a left effusion."},
        {"ask": "poem"},
    ]
    offered, report, summed_up, refused = complete(map(json.dumps, lines), "--modality", "xray")
    assert len(offered["alternatives"]) == 3
    assert "enlarged" in report["findings"]
    assert summed_up["impression"] == "Left effusion."
    assert "sentence, report, impression" in refused["error"]


def test_a_corpus_that_cannot_be_read_stops_the_command(complete, tmp_path):
    (tmp_path / "reports.csv").write_text("a,b\n1,2")
    with pytest.raises(CommandError, match="no xray report"):
        complete([], "--modality", "xray", "--corpus", tmp_path / "reports.csv")
