"""Fit the edit network to examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from ml.clara.edit.network import EditNetwork
from ml.clara.edit.vocabulary import UNKNOWN, Vocabulary
from ml.clara.training.examples import Example
from ml.devices import device

BATCH_REPORTS = 16
# The batch command has no embedding and an author may choose no anchor, so the network must manage without them.
WITH_EMBEDDING, WITHOUT_ANCHORS, WITH_FREE_WORD = 0.5, 0.15, 0.2


@dataclass(frozen=True)
class Round:
    """One rise and fall of the learning rate, of which the last `embedding_epochs` see the studies' embeddings.

    They come late because an embedding identifies its report, which invites learning the report by heart.
    """

    epochs: int
    embedding_epochs: int = 0
    learning_rate: float = 5e-3


def fit_network(
    network: EditNetwork,
    training: Sequence[Example],
    validation: Sequence[Example],
    vocabulary: Vocabulary,
    plan: Round,
) -> None:
    random = Random(plan.epochs)
    steps = plan.epochs * len(_batches(training, random))
    optimizer = torch.optim.AdamW(network.parameters(), plan.learning_rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / min(60, steps / 4), 1, 1.6 * (1 - step / steps))
    )
    mean_words = sum(len(example.words) for example in training) / len(training)
    with tqdm(total=steps, desc=f"Edit network, {vocabulary.modality}", mininterval=1) as bar:
        for epoch in range(plan.epochs):
            network.train()
            for batch in _batches(training, random):
                anchors = [_varied_anchors(example, vocabulary, random) for example in batch]
                share = WITH_EMBEDDING if epoch >= plan.epochs - plan.embedding_epochs else 0
                embeddings = [example.study.embedding if random.random() < share else () for example in batch]
                loss = surprises(network, batch, anchors, embeddings).sum() / (mean_words * BATCH_REPORTS)
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
                optimizer.step()
                schedule.step()
                bar.update()
            bar.set_postfix(perplexity=f"{perplexity(network.eval(), validation, vocabulary):.3f}")


@torch.no_grad()
def perplexity(network: EditNetwork, examples: Sequence[Example], vocabulary: Vocabulary) -> float:
    losses = []
    for batch in _batches(examples, Random(0)):
        anchors = [vocabulary.encode_anchors(example.study.report.anchors) for example in batch]
        losses.append(surprises(network, batch, anchors, [example.study.embedding for example in batch]))
    return torch.cat(losses).mean().exp().item()


def surprises(
    network: EditNetwork, batch: Sequence[Example], anchors: list[list[int]], embeddings: list[tuple[float, ...]]
) -> Tensor:
    """The negative log probability of each word of the batch."""
    missing = (0.0,) * network.embedding.in_features
    study = network.study(_padded(anchors), torch.tensor([one or missing for one in embeddings], device=device()))
    words = _padded([example.words for example in batch])
    lengths = torch.tensor([len(example.prototypes) for example in batch], device=device())
    real = torch.arange(words.shape[1] - 1, device=device()) < lengths.unsqueeze(1)
    distinct: dict[tuple[int, ...], int] = {}
    rows = [distinct.setdefault(one, len(distinct)) for example in batch for one in example.prototypes]
    encoded = network.encode(_padded(list(distinct)), torch.tensor([len(one) for one in distinct]))
    alignments, copies = (
        torch.from_numpy(np.concatenate(parts)[:, : encoded.shape[1]]).to(device())
        for parts in ([example.alignments for example in batch], [example.copies for example in batch])
    )
    beside = encoded.index_select(0, torch.tensor(rows, device=device()))
    generated, copied = network.predict(network.read(words[:, :-1], study)[real], beside, alignments.long())
    targets = words[:, 1:][real]
    # An unknown word that the prototype holds has to be copied.
    can_generate = (targets != UNKNOWN) | ~copies.any(1)
    chance = generated.gather(1, targets.unsqueeze(1)).squeeze(1) * can_generate + (copied * copies).sum(1)
    return -(chance + 1e-9).log()


def _varied_anchors(example: Example, vocabulary: Vocabulary, random: Random) -> list[int]:
    anchors = vocabulary.encode_anchors(example.study.report.anchors) if random.random() > WITHOUT_ANCHORS else []
    long_words = [
        word for word in example.words if vocabulary.words[word].isalpha() and len(vocabulary.words[word]) > 3
    ]
    return [*anchors, random.choice(long_words)] if long_words and random.random() < WITH_FREE_WORD else anchors


def _batches(examples: Sequence[Example], random: Random) -> list[Sequence[Example]]:
    """Reports of about one length go together, to waste little on padding."""
    ordered = sorted(examples, key=lambda example: len(example.words) * random.uniform(0.85, 1.15))
    batches: list[Sequence[Example]] = [ordered[i : i + BATCH_REPORTS] for i in range(0, len(ordered), BATCH_REPORTS)]
    random.shuffle(batches)
    return batches


def _padded(rows: Sequence[Sequence[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], batch_first=True).to(device())
