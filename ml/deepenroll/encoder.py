"""The BERT that reads criteria, the names of codes and the sentences of notes (equation 1).

Its weights are loaded into torch's own transformer layers, because importing `transformers` takes longer than
screening a clinic does.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import BertWordPieceTokenizer
from torch import Tensor, nn
from torch.nn import functional

from ml.devices import device, half_precision
from ml.errors import BadInput
from ml.runtime import pretrained_folder

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ADAPTED_LAYERS = 2
MAX_TOKENS = 64
TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 65_536}
MAX_CACHED_TEXTS = 200_000

# Numbers reach the network as limits, not as words. Without them, most sentences of a clinic's notes are repeats.
_NUMBER = r"(?<![\w.])(?<!type )\d[\d.,/:-]*"
_NOISE = re.compile(rf"\[\*\*.*?\*\*\]|{_NUMBER}|\((?:disorder|finding|procedure|situation)\)|\\", re.IGNORECASE)
_LAYER_NAMES = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


class TopLayers(nn.Module):
    """The part of the encoder that is adapted to trial text, and so is stored in our checkpoint."""

    centre: Tensor  # What all clinical texts have in common. Left in, it makes any two look alike.

    def __init__(self, layers: Sequence[nn.Module], width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.register_buffer("centre", torch.zeros(width, device=device()))

    def forward(self, states: Tensor, padding: Tensor | None = None) -> Tensor:
        """[texts, tokens, width] to unit vectors. `padding` is [texts, tokens], and true past a text's end."""
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        summed = (states if padding is None else states.masked_fill(padding[..., None], 0)).sum(dim=1)
        return functional.normalize(functional.normalize(summed, dim=-1) - self.centre, dim=-1)


class TextEncoder:
    """Mean-pooled sentence vectors from any BERT, given by its Hugging Face name or its folder."""

    def __init__(self, name: str) -> None:
        is_folder = Path(name).is_dir() or Path(name).is_absolute()
        folder = Path(name).resolve() if is_folder else pretrained_folder(name)
        self.name = str(folder) if is_folder else name
        config, weights = _read_bert(folder)
        self.width: int = config["hidden_size"]
        self._is_cased = bool(re.search(r"(?m)^[A-Z]", (folder / "vocab.txt").read_text(encoding="utf-8")))
        self._tokenizer = BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=not self._is_cased)
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._epsilon: float = config.get("layer_norm_eps", 1e-12)
        layers = [self._layer(number, config, weights) for number in range(config["num_hidden_layers"])]
        self._lower, self.top = layers[:-ADAPTED_LAYERS], TopLayers(layers[-ADAPTED_LAYERS:], self.width).eval()
        self._embeddings = {key.removeprefix("embeddings."): weights[key] for key in weights if "embeddings." in key}
        self._vectors: dict[str, np.ndarray] = {}
        self._lock = Lock()

    def wording(self, text: str) -> str:
        """What the encoder reads of a text."""
        words = " ".join(_NOISE.sub(" ", text[: 12 * MAX_TOKENS]).split())
        return words if self._is_cased else words.lower()

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, float32[len(texts), width], on the device. Each distinct wording is encoded once."""
        wordings = [self.wording(text) for text in texts]
        with self._lock, torch.no_grad():
            if len(self._vectors) > MAX_CACHED_TEXTS:
                self._vectors.clear()
            new = [text for text in dict.fromkeys(wordings) if text not in self._vectors]
            with half_precision():
                for places, states in self.lower_states(new):
                    found = self.top(states).half().cpu().numpy()
                    self._vectors.update(zip((new[n] for n in places), found, strict=True))
            vectors = np.array([self._vectors[text] for text in wordings], dtype=np.float32)
        return torch.from_numpy(vectors.reshape(len(texts), self.width)).to(device())

    def remember(self, texts: Sequence[str], vectors: Tensor) -> None:
        """Take vectors that this encoder gave earlier."""
        self._vectors.update(zip(map(self.wording, texts), vectors.half().cpu().numpy(), strict=True))

    def adopt(self, top: Mapping[str, Tensor]) -> None:
        self.top.load_state_dict(top)
        self._vectors.clear()

    @torch.no_grad()
    def lower_states(self, wordings: Sequence[str]) -> Iterator[tuple[list[int], Tensor]]:
        """Places in `wordings`, with what the frozen layers make of those texts: [texts, tokens, width]."""
        tokens, table = [self._tokenizer.encode(text).ids for text in wordings], self._embeddings
        for places in _batches_of_one_length(tokens):
            ids = torch.tensor([tokens[place] for place in places], device=device())
            states = table["word_embeddings.weight"][ids] + table["token_type_embeddings.weight"][0]
            states += table["position_embeddings.weight"][: ids.shape[1]]
            scale, shift = table["LayerNorm.weight"], table["LayerNorm.bias"]
            states = functional.layer_norm(states, (self.width,), scale, shift, self._epsilon)
            for layer in self._lower:
                states = layer(states)
            yield places, states

    def _layer(self, number: int, config: dict[str, Any], weights: dict[str, Tensor]) -> nn.Module:
        layer = nn.TransformerEncoderLayer(
            self.width,
            config["num_attention_heads"],
            config["intermediate_size"],
            dropout=0,
            activation="gelu",
            layer_norm_eps=self._epsilon,
            batch_first=True,
            device="meta",
        )
        prefix, state = f"encoder.layer.{number}", {}
        for part in ("weight", "bias"):
            projections = [f"{prefix}.attention.self.{role}.{part}" for role in ("query", "key", "value")]
            state[f"self_attn.in_proj_{part}"] = torch.cat([weights.pop(name) for name in projections])
            state |= {f"{ours}.{part}": weights[f"{prefix}.{name}.{part}"] for ours, name in _LAYER_NAMES.items()}
        layer.load_state_dict(state, assign=True)
        return layer.eval()


def _read_bert(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Clinical BERT is published in torch's own format, and BERTs of its age name their layer norms otherwise."""
    files = [path for path in (folder / "model.safetensors", folder / "pytorch_model.bin") if path.exists()]
    if not (files and (folder / "config.json").exists() and (folder / "vocab.txt").exists()):
        raise BadInput(
            f"An encoder needs config.json, vocab.txt, and model.safetensors or pytorch_model.bin in {folder}."
        )
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "bert":
        raise BadInput(f"The encoder in {folder} is not a BERT model; name one that is.")
    stored = (
        load_file(files[0]) if files[0].suffix == ".safetensors" else torch.load(files[0], "cpu", weights_only=True)
    )
    return config, {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): tensor.float().to(device())
        for name, tensor in stored.items()
    }


def _batches_of_one_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """No padding is computed, and a text's vector does not depend on its neighbours."""
    by_length: dict[int, list[int]] = {}
    for index, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(index)
    for length, indexes in by_length.items():
        size = TOKENS_PER_BATCH[device()] // length
        yield from (indexes[start : start + size] for start in range(0, len(indexes), size))
