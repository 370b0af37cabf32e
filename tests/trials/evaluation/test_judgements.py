import gzip
import json

import pytest

from clinic_app.trials.evaluation import physicians, ranking
from ml.errors import BadInput
from ml.figures import Setup

NOTE = ["A 61-year-old man has a swollen big toe.", "He was diagnosed with gout last year.", "He keeps bees."]
TRIALS = {
    "NCT1": ("A tablet for gout", "Inclusion Criteria:\n- Gout"),
    "NCT2": ("Gout in the young", "Inclusion Criteria:\n- Gout\n- Age under 40 years"),
    "NCT3": ("A cream for acne", "Inclusion Criteria:\n- Acne"),
}


@pytest.fixture
def setup(tmp_path):
    def lines(rows):
        return "".join(json.dumps(row) + "\n" for row in rows).encode()

    case = {"patient": "p", "split": "test", "note": " ".join(NOTE)}
    numbered = case | {
        "note": "\n".join(f"{n}. {text}" for n, text in enumerate(NOTE)),
        "nct_id": "NCT1",
        "trial_title": "A study",
    }
    judged = [("inclusion", "Gout", "included", [1]), ("exclusion", "Age over 60 years", "excluded", [0])]
    judged += [("inclusion", "Hemoglobin above 10 g/dL", "not enough information", [])]
    keys, blank = (
        ("kind", "criterion", "label", "evidence_sentences"),
        dict.fromkeys(("summary", "sex", "min_age", "max_age")),
    )
    files = {
        "criteria.jsonl": lines(
            numbered | dict(zip(keys, one, strict=True)) | {"gpt4_label": "included"} for one in judged
        ),
        "sigir2016.jsonl": lines([case | {"grades": {"NCT1": 2, "NCT3": 0}}]),
        "trec2021.jsonl": lines([case | {"grades": {"NCT1": 2, "NCT2": 1, "NCT3": 0}}]),
        "trials.jsonl.gz": gzip.compress(
            lines(blank | {"nct_id": n, "title": t, "eligibility": e} for n, (t, e) in TRIALS.items())
        ),
    }
    (tmp_path / "judgements").mkdir()
    for name, content in files.items():
        (tmp_path / "judgements" / name).write_bytes(content)
    return Setup(tmp_path)


def test_criteria_are_measured_with_and_without_the_network(setup):
    standings, attention = physicians.tables(setup)
    rows = {name: figures for name, *figures in standings.rows}
    assert rows["Clauses alone"] == rows["Both"] == [1, 1, "1 of 1", "0.0%"]
    assert rows["GPT-4's stored answers"][0] == pytest.approx(1 / 3)
    assert attention.rows[0][1] > attention.rows[0][2] == pytest.approx(1 / 3)


def test_ranking_is_measured_on_the_graded_pairs(setup):
    (table,) = ranking.tables(setup)
    assert table.rows[-1] == ["Both", 1, 1]


def test_a_split_that_the_data_lacks_is_refused(setup):
    with pytest.raises(BadInput, match="no validation split"):
        list(ranking.tables(Setup(setup.data, "validation")))
