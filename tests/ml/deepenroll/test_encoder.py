import json

import pytest
import torch

from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.matcher import trained_matcher
from ml.errors import BadInput

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "gout", "of", "the", "knee", "##s"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", str(tmp_path))
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "vocab.txt").write_text("\n".join(VOCABULARY))
    return tmp_path / "tiny"


def tiny_bert(folder, vocabulary):
    from transformers import BertConfig, BertForMaskedLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 32}
    reference = BertForMaskedLM(BertConfig(vocab_size=len(vocabulary), initializer_range=0.5, **sizes)).eval()
    reference.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    return reference


def pooled(reference, ids):
    mean = reference.bert(torch.tensor([ids])).last_hidden_state.mean(dim=1)[0]
    return mean / mean.norm()


@pytest.mark.slow
def test_vectors_equal_those_of_the_reference_implementation(folder):
    reference = tiny_bert(folder, VOCABULARY)
    vectors = TextEncoder("tiny").encode(["gout", "Gout of the knees"])
    assert torch.allclose(vectors[1], pooled(reference, [2, 5, 6, 7, 8, 9, 3]), atol=1e-3)


@pytest.mark.slow
def test_a_cased_bert_in_the_older_format_is_read_from_its_folder(tmp_path):
    reference = tiny_bert(tmp_path, [*VOCABULARY, "Gout"])
    (tmp_path / "model.safetensors").unlink()
    renamed = {
        k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v
        for k, v in reference.state_dict().items()
    }
    torch.save(renamed, tmp_path / "pytorch_model.bin")
    lower, upper = TextEncoder(str(tmp_path)).encode(["gout", "Gout"])
    assert torch.allclose(lower, pooled(reference, [2, 5, 3]), atol=1e-3)
    assert torch.allclose(upper, pooled(reference, [2, len(VOCABULARY), 3]), atol=1e-3)


def test_a_folder_without_weights_is_refused(folder):
    with pytest.raises(BadInput, match=r"needs config\.json"):
        TextEncoder("tiny")


def test_a_model_that_is_not_bert_is_refused(folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    (folder / "model.safetensors").touch()
    with pytest.raises(BadInput, match="not a BERT"):
        TextEncoder("tiny")


def test_values_and_dates_are_dropped_but_names_keep_their_digits():
    wording = trained_matcher().encoder.wording
    assert wording("HbA1c 8.1 on 2025-03-04, Type 2 diabetes (disorder)") == "hba1c on type 2 diabetes"
