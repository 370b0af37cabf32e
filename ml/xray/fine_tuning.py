"""Fine-tunes the top layers over cached activations."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ml.devices import device
from ml.xray.corpus import Example, Role
from ml.xray.network import EMBEDDING_WIDTH, NAMES, TopLayers

BATCH = 32
BLOCK_RATE, HEAD_RATE, WEIGHT_DECAY = 4e-4, 3e-3, 0.05
CHANNEL_DROPOUT, EMBEDDING_DROPOUT = 0.15, 0.1
MIN_FILMS_WITH_CODE, CODE_WEIGHT = 40, 0.5
SHARE_OF_EXTRA_FILMS_AN_EPOCH = 0.5


def fine_tune(top: TopLayers, examples: Sequence[Example], views: Sequence[Tensor], epochs: int) -> nn.Linear:
    """Trains `top` in place, and returns the layer from its embedding to the anchors' logits.

    Each of `views` holds the activations of one rendering of every example.
    """
    labels, weights = _labels(examples)
    is_extra = torch.tensor([example.role is Role.EXTRA for example in examples])
    own, extra = (torch.tensor([e.role is role for e in examples]).nonzero()[:, 0] for role in (Role.TRAIN, Role.EXTRA))
    head = nn.Linear(EMBEDDING_WIDTH, labels.shape[1])
    head.bias.data = labels[own].mean(dim=0).logit(eps=1e-3)
    # The other hospital's films have their own prevalences, so that no feature is spent on telling hospitals apart.
    shift = labels[extra].mean(dim=0).nan_to_num().logit(eps=1e-3) - head.bias.data
    extra_bias = nn.Parameter(shift.to(device()))
    model = nn.Sequential(nn.Dropout2d(CHANNEL_DROPOUT), top, nn.Dropout(EMBEDDING_DROPOUT), head).to(device()).train()

    new = [*top.maps.parameters(), top.places, *top.norm.parameters(), *head.parameters(), extra_bias]
    groups = [{"params": list(top.block.parameters())}, {"params": new}]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    batches = [(epoch, rows) for epoch in range(epochs) for rows in _batches(own, extra)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [BLOCK_RATE, HEAD_RATE], len(batches), pct_start=0.15)
    for epoch, rows in tqdm(batches, desc="Fine-tuning"):
        activations = torch.stack([views[(row + epoch) % len(views)][row] for row in rows.tolist()])
        logits = model(activations.to(device(), torch.float32, memory_format=torch.channels_last))
        logits = logits + is_extra[rows, None].to(device()) * extra_bias
        loss = functional.binary_cross_entropy_with_logits(
            logits, labels[rows].to(device()), weights[rows].to(device())
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    model.eval()
    anchors_only = nn.Linear(EMBEDDING_WIDTH, len(NAMES), device=device())
    anchors_only.load_state_dict({name: value[: len(NAMES)] for name, value in head.state_dict().items()})
    return anchors_only


def anchor_labels(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([[name in example.anchors for name in NAMES] for example in examples]).float()


def _labels(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """Anchors, then the commoner codes; and the weight of each label, which is zero for a film that was not coded."""
    counts = Counter(code for example in examples if example.role is Role.TRAIN for code in example.codes)
    codes = sorted(code for code, count in counts.items() if count >= MIN_FILMS_WITH_CODE)
    coded = torch.tensor([[code in example.codes for code in codes] for example in examples]).float()
    weights = [[1.0] * len(NAMES) + [CODE_WEIGHT * bool(example.codes)] * len(codes) for example in examples]
    return torch.cat([anchor_labels(examples), coded], dim=1), torch.tensor(weights)


def _batches(own: Tensor, extra: Tensor) -> Sequence[Tensor]:
    drawn = extra[torch.randperm(len(extra))[: int(SHARE_OF_EXTRA_FILMS_AN_EPOCH * len(extra))]]
    rows = torch.cat([own, drawn])
    return rows[torch.randperm(len(rows))].tensor_split(max(1, len(rows) // BATCH))
