import gzip
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from ml.deepenroll.tagging.corpora import Comparison, lines_in, split_of
from ml.deepenroll.tagging.evaluation import scores
from ml.deepenroll.tagging.features import WORD, features_of
from ml.deepenroll.tagging.network import Network
from ml.deepenroll.tagging.tagger import Tagger, tagger
from ml.deepenroll.tagging.training import fit
from ml.language.terminology import terminology

TEXT = "Inclusion:\n  -  pulse above 90 bpm\n  -  no flurbosis"
ENTITIES = [("Observation", "pulse"), ("Observation-Name", "pulse"), ("Eq-Comparison", "above 90 bpm"),
            ("Eq-Operator", "above"), ("Eq-Value", "90"), ("Eq-Unit", "bpm"), ("Negation", "no"),
            ("Condition", "flurbosis")]  # fmt: skip
EVENTS = """E1\tObservation:T0 Name:T1 Numeric-Filter:E2
E2\tEq-Comparison:T2 Operator:T3 Value:T4 Unit:T5
E3\tNegation:T6 Negates:E4
E4\tCondition:T7
A1\tEq-Operator-Value T3 GT
"""


@pytest.fixture
def lines(tmp_path):
    entities = [
        {"id": f"T{n}", "type": kind, "spans": [[TEXT.index(said), TEXT.index(said) + len(said)]], "offsets_ok": True}
        for n, (kind, said) in enumerate(ENTITIES)
    ]
    (tmp_path / "parses").mkdir()
    with gzip.open(tmp_path / "parses" / "lct.jsonl.gz", "wt") as file:
        json.dump({"nct_id": "DEMO-1", "text": TEXT, "entities": entities, "ann": EVENTS}, file)
    return lines_in(tmp_path, "lct", split_of("DEMO-1"))


def tagged(text):
    return tagger().tag(text, terminology().mentions(text))


def test_an_annotated_trial_becomes_lines_with_labels_links_and_comparisons(lines):
    _, pulse, denial = lines
    assert {label for place, label in pulse.labels if place == (6, 18)} == {
        "Eq-Comparison",
        "Eq-Comparison=Numeric-Filter",
    }
    assert pulse.comparisons == [Comparison(("GT",), ((12, 14),), ((15, 18),))]
    assert (pulse.links, denial.links) == ({((6, 18), (0, 5))}, {((0, 2), (3, 12))})


def test_training_learns_what_it_is_shown(lines):
    torch.manual_seed(0)
    words = ["", "pulse", "above", "90", "bpm", "no", "flurbosis"]
    network, labels = fit(lines * 20, [], words, torch.randn(len(words), 8), epochs=40)
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    assert {row[-1] for row in scores(Tagger(arrays, {"words": words, "labels": labels}), lines)} == {1}


@pytest.mark.parametrize("text", ["gout", "No stroke or severe asthma in the last 6 months, unless it was treated"])
def test_numpy_gives_what_torch_gives(text):
    torch.manual_seed(0)
    network = Network(torch.randn(3, 8), labels=5).eval()
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    fast = Tagger(arrays, {"words": [], "labels": list("ABCDE")})
    features = features_of(list(WORD.finditer(text)), terminology().mentions(text), {"gout": 1, "or": 2})
    with torch.no_grad():
        expected = network.labels(network.spans(network(torch.from_numpy(features)[None])))[0]
    np.testing.assert_allclose(fast.span_logits(fast.states(features)), expected, atol=1e-4)


def test_the_shipped_tagger_finds_names_that_it_has_never_seen():
    text = "History of glombular dystrosis or treatment with zorbatinib"
    found = {(tag.label, text[tag.start : tag.end]) for tag in tagged(text).tags}
    assert ("Drug", "zorbatinib") in found
    assert any(label == "Condition" and said.endswith("dystrosis") for label, said in found)


def test_each_value_belongs_to_its_own_test():
    text = "hemoglobin above 9 g/dL and creatinine below 2 mg/dL"
    value, own, other = (text.index(said) + len(said) - 1 for said in ("2 mg/dL", "creatinine", "hemoglobin"))
    assert tagged(text).belongs(value, own) > 0.5 > tagged(text).belongs(value, other)


@pytest.mark.parametrize("text", ["", " ", "\ud800", "word " * 900], ids=range(4))
def test_any_text_can_be_tagged(text):
    assert 0 <= tagged(text).belongs(0, len(text)) <= 1


def test_reading_a_criterion_does_not_load_torch():
    code = (
        "import sys; from ml.deepenroll.criteria import read_criterion;"
        "read_criterion('exclusion', 'Glombular dystrosis'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
