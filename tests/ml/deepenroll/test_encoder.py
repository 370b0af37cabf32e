import json

import pytest
import torch

from ml.deepenroll.encoder import TextEncoder, wording
from ml.errors import BadInput

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "gout", "of", "the", "knee", "##s"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", str(tmp_path))
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "vocab.txt").write_text("\n".join(VOCABULARY))
    return tmp_path / "tiny"


@pytest.mark.slow
def test_vectors_equal_those_of_the_reference_implementation(folder):
    from transformers import BertConfig, BertForMaskedLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 32}
    reference = BertForMaskedLM(BertConfig(vocab_size=len(VOCABULARY), initializer_range=0.5, **sizes)).eval()
    reference.save_pretrained(folder)
    expected = reference.bert(torch.tensor([[2, 5, 6, 7, 8, 9, 3]])).last_hidden_state.mean(dim=1)[0]
    vectors = TextEncoder("tiny").encode(["gout", "Gout of the knees"])
    assert torch.allclose(vectors[1], expected / expected.norm(), atol=1e-3)


def test_a_model_that_is_not_bert_is_refused(folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    (folder / "model.safetensors").touch()
    with pytest.raises(BadInput, match="not a BERT"):
        TextEncoder("tiny")


def test_values_and_dates_are_dropped_but_names_keep_their_digits():
    assert wording("HbA1c 8.1 on 2025-03-04, Type 2 diabetes (disorder)") == "hba1c on type 2 diabetes"
