"""Trains the tagger on the `train` trials of LCT and Chia."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ml.datasets import records_in
from ml.deepenroll.tagging.corpora import CHIA, DEPENDENTS, OWNERS, Line, Place, lines_in, split_of
from ml.deepenroll.tagging.features import WORD, features_of
from ml.deepenroll.tagging.lexicon import lexicon_of
from ml.deepenroll.tagging.network import Network
from ml.deepenroll.tagging.tagger import MOST_WORDS, WIDEST_SPAN
from ml.devices import device
from ml.language.terminology import terminology
from ml.runtime import save_checkpoint

EPOCHS = 20
_FEWEST_EXAMPLES = 20
_BATCH_WORDS = 400
_CHIA_SHARE = 0.2  # Of Chia, in each epoch after the first.
_HIDDEN_SHARE = 0.05  # Of words, shown as unknown.
_RATE = 4e-3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Example:
    features: Tensor
    spans: list[tuple[int, int, int]]  # First word, last word, label.
    pairs: list[tuple[int, int, bool]]  # The last word of a dependent, that of a name, and whether they are linked.


def train(data: Path, output: Path) -> Path:
    lct, chia = (lines_in(data, corpus, "train") for corpus in ("lct", "chia"))
    trials = (one for one in records_in(data / "trials" / "registry.jsonl.gz") if split_of(one["nct_id"]) == "train")
    torch.manual_seed(0)
    # The annotated text counts thrice, so that all of its words have vectors.
    words, vectors = lexicon_of(
        [*(line.text for line in 3 * (lct + chia)), *(one["eligibility"] or "" for one in trials)]
    )
    network, labels = fit(lct, chia, words, vectors)
    return save_checkpoint("tagger", output, network.state_dict(), {"words": words, "labels": labels})


def fit(
    lct: Sequence[Line], chia: Sequence[Line], words: list[str], vectors: Tensor, epochs: int = EPOCHS
) -> tuple[Network, list[str]]:
    counts = Counter(label for line in (*lct, *chia) for _, label in line.labels)
    labels = sorted((label for label, count in counts.items() if count >= _FEWEST_EXAMPLES), key=_chia_last)
    own = sum(not label.startswith(CHIA) for label in labels)
    rows, numbers = ({name: number for number, name in enumerate(names)} for names in (words, labels))
    main, extra = ([_example(line, rows, numbers) for line in lines] for lines in (lct, chia))
    with_values = [one for one, line in zip(main, lct, strict=True) if any(found.values for found in line.comparisons)]
    chance = random.Random(0)
    steps = []
    for epoch in range(epochs):
        shown = chance.sample(extra, int(len(extra) * _CHIA_SHARE)) if epoch else extra
        again = chance.sample(with_values, len(with_values) // 2)
        batches = [(batch, slice(own)) for batch in _batches(main + again, chance)]
        batches += [(batch, slice(own, None)) for batch in _batches(shown, chance)]
        steps += chance.sample(batches, len(batches))

    network = Network(vectors, len(labels)).to(device())
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, len(steps), pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for step, (batch, labelled) in enumerate(steps):
        optimiser.zero_grad()
        loss = _loss(network, batch, labelled)
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            logger.info("Step %d of %d: loss %.3f", step, len(steps), loss.item())
    return network.eval(), labels


def _chia_last(label: str) -> tuple[bool, str]:
    return label.startswith(CHIA), label


def _example(line: Line, rows: dict[str, int], numbers: dict[str, int]) -> _Example:
    words = list(WORD.finditer(line.text))[:MOST_WORDS]
    starts = [word.start() for word in words]

    def edges(place: Place) -> list[int]:
        return (np.searchsorted(starts, (place[0], place[1] - 1), "right") - 1).tolist()

    dependents, owners = ({place for place, label in line.labels if label in kinds} for kinds in (DEPENDENTS, OWNERS))
    spans = [(*edges(place), numbers[label]) for place, label in sorted(line.labels) if label in numbers]
    return _Example(
        torch.from_numpy(features_of(words, terminology().mentions(line.text), rows)),
        [(first, last, label) for first, last, label in spans],
        [(edges(a)[1], edges(b)[1], (a, b) in line.links) for a in sorted(dependents) for b in sorted(owners)],
    )


def _batches(examples: Sequence[_Example], chance: random.Random) -> Iterator[list[_Example]]:
    """Of like length, so that little is padding."""
    batch: list[_Example] = []
    for example in sorted(examples, key=lambda one: len(one.features) + 2 * chance.random()):
        batch.append(example)
        if len(batch) * len(example.features) >= _BATCH_WORDS:
            yield batch
            batch = []
    yield from [batch] if batch else []


def _loss(network: Network, batch: list[_Example], labelled: slice) -> Tensor:
    """`labelled` picks the labels of the batch's corpus. Labelling each word as well speeds up the first epochs."""
    features = torch.nn.utils.rnn.pad_sequence([one.features for one in batch], batch_first=True)
    features[..., 0] *= torch.rand(features.shape[:2]) > _HIDDEN_SHARE
    states = network(features.to(device()))
    hidden, length = network.spans(states), features.shape[1]
    spans = np.zeros((*hidden.shape[:2], network.labels.out_features), np.float32)
    inside = np.zeros((len(batch), length, network.labels.out_features), np.float32)
    for line, example in enumerate(batch):
        for first, last, label in example.spans:
            inside[line, first : last + 1, label] = 1
            if (extra := last - first) < WIDEST_SPAN:
                spans[line, extra * length - extra * (extra - 1) // 2 + first, label] = 1

    def cost(layer: torch.nn.Linear, inputs: Tensor, wanted: np.ndarray) -> Tensor:
        logits = torch.nn.functional.linear(inputs, layer.weight[labelled], layer.bias[labelled])
        return _summed(logits, torch.from_numpy(wanted[..., labelled]))

    loss = cost(network.labels, hidden, spans) + 0.5 * cost(network.inside, states, inside)
    if pairs := [(line, *pair) for line, example in enumerate(batch) for pair in example.pairs]:
        *places, linked = torch.tensor(pairs, device=device()).T
        loss += 0.3 * _summed(network.links(states, *places), linked.float())
    return loss / _BATCH_WORDS


def _summed(logits: Tensor, wanted: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted.to(logits.device), reduction="sum")
