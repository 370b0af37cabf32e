"""Fit the mixer on reports that the network has not seen, retrieving for each word as an editor would."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from ml.clara.edit.model import EditModel
from ml.clara.edit.network import Mixer
from ml.clara.edit.prediction import Predictor
from ml.clara.prototypes import temporary_index
from ml.clara.reports import PastReport, Section
from ml.clara.training.examples import Study, plain_sentences
from ml.clara.training.fit_network import WITH_FREE_WORD
from ml.clara.typed import Draft, Sentence
from ml.clara.words import GAP
from ml.devices import device

STEPS = 250


class Choice(NamedTuple):
    """One next word. `right` is its row among the tallied words, or -1; `chance` is the network's for it."""

    features: np.ndarray
    chances: np.ndarray
    right: int
    chance: float


def choices(model: EditModel, archive: Iterable[PastReport], studies: Sequence[Study]) -> Iterator[Choice]:
    """Each word of `studies`, as it would be met at a clinic that holds `archive`."""
    random = Random(0)
    with temporary_index(model.vocabulary.modality, archive) as index:
        for study, sentences in zip(tqdm(studies, "Mixer", mininterval=1), plain_sentences(studies), strict=True):
            long_words = [word for _, words in sentences for word in words if len(word) > 6]
            free = (random.choice(long_words),) if long_words and random.random() < WITH_FREE_WORD else ()
            predictor = Predictor(model, study.embedding if random.random() < 0.5 else ())
            written: dict[Section, tuple[Sentence, ...]] = dict.fromkeys(Section, ())
            for section, words in sentences:
                earlier = written[Section.FINDINGS] if section == Section.IMPRESSION else ()
                for place, word in enumerate(words) if GAP not in words else ():
                    draft = Draft(section, earlier, written[section], (), words[:place], "")
                    predictor.read(draft, study.report.anchors + free)
                    predictor.receive(index.search(predictor.query(draft, study.report.anchors + free, "")))
                    found = predictor.evidence(draft.words)
                    number = found.words.index(word) if word in found.words else 0
                    right = next(iter(np.flatnonzero(found.tallied == number)), -1) if number else -1
                    yield Choice(found.features, found.chances[found.tallied], int(right), found.chances[number])
                written[section] += (Sentence(words),)


def fit_mixer(mixer: Mixer, examples: Sequence[Choice]) -> None:
    optimizer = torch.optim.AdamW(mixer.to(device()).parameters(), 0.02, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    shuffled = Random(0).sample(examples, len(examples))
    batches = [_Batch(shuffled[start::10]) for start in range(10)]
    for step in range(STEPS):
        optimizer.zero_grad()
        batches[step % len(batches)].surprise(mixer).backward()
        optimizer.step()
        schedule.step()


class _Batch:
    def __init__(self, examples: Sequence[Choice]) -> None:
        sizes = np.array([len(example.chances) for example in examples])
        rights = np.array([example.right for example in examples])
        arrays = (
            np.concatenate([example.features for example in examples]),
            np.concatenate([example.chances for example in examples]),
            np.repeat(np.arange(len(examples)), sizes),
            np.where(rights < 0, -1, sizes.cumsum() - sizes + rights),
            np.array([example.chance for example in examples], np.float32),
        )
        self.features, self.chances, self.owners, self.rights, self.unmixed = (
            torch.from_numpy(one).to(device()) for one in arrays
        )

    def surprise(self, mixer: Mixer) -> torch.Tensor:
        mixed = mixer(self.features, self.chances)
        totals = torch.ones_like(self.unmixed).index_add(0, self.owners, mixed - self.chances)
        return (totals.log() - (torch.where(self.rights < 0, self.unmixed, mixed[self.rights]) + 1e-9).log()).mean()
