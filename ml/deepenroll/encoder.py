"""The pretrained BERT that reads criteria, the names of codes and the sentences of notes (equation 1).

Its weights are loaded into torch's own transformer layers, because importing `transformers` takes longer than
screening a clinic does.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from threading import Lock

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import BertWordPieceTokenizer
from torch import Tensor, nn

from ml.errors import BadInput
from ml.runtime import device, pretrained_folder

MAX_TOKENS = 64
TOKENS_PER_BATCH = 1024
MAX_CACHED_TEXTS = 200_000

# Numbers are the clause check's business. Without them, most sentences of a clinic's notes are repeats.
NUMBER = re.compile(r"(?<![\w.])(?<!type )\d[\d.,/:-]*", re.IGNORECASE)
_NOISE = re.compile(rf"\[\*\*.*?\*\*\]|{NUMBER.pattern}|\((?:disorder|finding|procedure|situation)\)|\\")
_LAYER_NAMES = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def wording(text: str) -> str:
    """What the encoder reads of a text."""
    return " ".join(_NOISE.sub(" ", text[: 12 * MAX_TOKENS].lower()).split())


class TextEncoder:
    """Mean-pooled sentence vectors from any BERT-shaped model. Each distinct wording is encoded once."""

    def __init__(self, repository: str) -> None:
        folder = pretrained_folder(repository)
        if not all((folder / name).exists() for name in ("config.json", "vocab.txt", "model.safetensors")):
            raise BadInput(f"The encoder {repository} needs config.json, vocab.txt and model.safetensors in {folder}.")
        config = json.loads((folder / "config.json").read_text())
        if config.get("model_type") != "bert":
            raise BadInput(f"The encoder {repository} is not a BERT model; name one that is.")
        self.width: int = config["hidden_size"]
        self.tokenizer = BertWordPieceTokenizer(str(folder / "vocab.txt"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        stored = load_file(folder / "model.safetensors", device=str(device()))
        self._weights = {name.removeprefix("bert."): tensor.float() for name, tensor in stored.items()}
        self._epsilon: float = config["layer_norm_eps"]
        self._layers = [self._layer(number, config) for number in range(config["num_hidden_layers"])]
        self._vectors: dict[str, np.ndarray] = {}
        self._lock = Lock()

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, float32[len(texts), width], on the device."""
        wordings = [wording(text) for text in texts]
        with self._lock:
            if len(self._vectors) > MAX_CACHED_TEXTS:
                self._vectors.clear()
            self._encode_new([text for text in dict.fromkeys(wordings) if text not in self._vectors])
            vectors = np.array([self._vectors[text] for text in wordings], dtype=np.float32)
        return torch.from_numpy(vectors.reshape(len(texts), self.width)).to(device())

    @torch.no_grad()
    def _encode_new(self, wordings: list[str]) -> None:
        tokens = [self.tokenizer.encode(text).ids for text in wordings]
        for batch in _batches_of_one_length(tokens):
            vectors = self._forward(torch.tensor([tokens[index] for index in batch], device=device()))
            self._vectors.update(zip((wordings[index] for index in batch), vectors.half().cpu().numpy(), strict=True))

    def _forward(self, tokens: Tensor) -> Tensor:
        def embedding(name: str) -> Tensor:
            return self._weights[f"embeddings.{name}"]

        states = embedding("word_embeddings.weight")[tokens] + embedding("token_type_embeddings.weight")[0]
        states += embedding("position_embeddings.weight")[: tokens.shape[1]]
        scale, shift = embedding("LayerNorm.weight"), embedding("LayerNorm.bias")
        states = nn.functional.layer_norm(states, (self.width,), scale, shift, self._epsilon)
        for layer in self._layers:
            states = layer(states)
        return nn.functional.normalize(states.mean(dim=1), dim=-1)

    def _layer(self, number: int, config: dict[str, int]) -> nn.Module:
        layer = nn.TransformerEncoderLayer(
            self.width,
            config["num_attention_heads"],
            config["intermediate_size"],
            activation="gelu",
            layer_norm_eps=self._epsilon,
            batch_first=True,
            device="meta",
        )
        prefix, state = f"encoder.layer.{number}", {}
        for part in ("weight", "bias"):
            projections = [f"{prefix}.attention.self.{role}.{part}" for role in ("query", "key", "value")]
            state[f"self_attn.in_proj_{part}"] = torch.cat([self._weights.pop(name) for name in projections])
            state |= {f"{ours}.{part}": self._weights[f"{prefix}.{name}.{part}"] for ours, name in _LAYER_NAMES.items()}
        layer.load_state_dict(state, assign=True)
        return layer.eval()


def _batches_of_one_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """No padding is computed, and a text's vector does not depend on its neighbours."""
    by_length: dict[int, list[int]] = {}
    for index, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(index)
    for length, indexes in by_length.items():
        size = TOKENS_PER_BATCH // length
        yield from (indexes[start : start + size] for start in range(0, len(indexes), size))


@cache
def text_encoder(repository: str) -> TextEncoder:
    return TextEncoder(repository)
