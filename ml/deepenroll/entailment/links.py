"""Which entries of a record may bear on which criterion. The network gives the others no attention and no time."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ml.deepenroll.entailment.charts import UNDATED, Charts
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.entailment.tensors import rows_at, tensor
from ml.devices import device

DOUBTFUL, NAMED = 1, 2  # How the terminology links a text to a criterion.
PLACES = 3  # A number is not comparable with its range, inside it, or outside it.


class Links(NamedTuple):
    """L pairings of an entry and a criterion for a block of patients, in the order of the entries.

    They are made on the device, because a GPU can judge them far faster than a CPU could list them.
    """

    rows: range
    entries: Tensor
    pairs: Tensor
    criteria: Tensor
    patients: Tensor  # Places in `rows`.
    cells: Tensor  # Places in [criteria, patients of the block], flattened.
    places: Tensor  # Where the entry's day and value lie, as day * PLACES + value.
    ages: Tensor  # [criteria, patients of the block] where the age lies.


class Pairs:
    """Q pairs of a distinct text and a criterion, which the terminology links or the encoder finds alike.

    `unaided` does without the terminology's links, as the network must wherever the terminology is silent.
    """

    def __init__(self, premises: Premises, charts: Charts, least_likeness: float, *, unaided: bool = False) -> None:
        self.premises, self.charts = premises, charts
        likeness = charts.vectors @ premises.vectors.T
        is_paired = (likeness >= least_likeness).cpu().numpy()
        cues, measures = np.zeros(is_paired.shape, np.int8), np.full(is_paired.shape, -1, np.int32)
        if not unaided:
            cues[charts.doubtful_terms.overlap(premises.terms).nonzero()] = DOUBTFUL
            cues[charts.terms.overlap(premises.terms).nonzero()] = NAMED
            texts, numbers = charts.terms.overlap(premises.analytes).nonzero()
            measures[texts, premises.measured_by[numbers]] = numbers
            is_paired |= (cues > 0) | (measures >= 0)

        keys = np.flatnonzero(is_paired)
        self.texts, criteria = np.unravel_index(keys, is_paired.shape)
        self.criteria, self.likeness = tensor(np.ascontiguousarray(criteria)), rows_at(likeness.flatten(), keys)
        self.named, self.doubtful = tensor(cues.flat[keys] == NAMED), tensor(cues.flat[keys] == DOUBTFUL)
        self._days_ago = [tensor(ends[criteria]) for ends in premises.days_ago.T]
        self._values = [tensor(ends[measures.flat[keys]]) for ends in premises.values.T]
        self._years = tensor(premises.years).T[..., None]
        counts = is_paired.sum(axis=1, dtype=np.int32)
        self._counts, self._firsts = tensor(counts), tensor(counts.cumsum() - counts)

    def links(self, rows: range) -> Links:
        placed, block = self.charts.placed, self.charts.entries_of(rows)
        counts = rows_at(self._counts, placed.texts[block])
        offsets = torch.repeat_interleave(counts)
        entries = offsets + int(block.start)
        earlier = torch.arange(len(entries), device=device()) - rows_at(counts.cumsum(0) - counts, offsets)
        pairs = rows_at(self._firsts, rows_at(placed.texts, entries)) + earlier
        criteria, days_ago = rows_at(self.criteria, pairs), rows_at(placed.days_ago, entries)
        in_time = _place(days_ago, *(rows_at(ends, pairs) for ends in self._days_ago)) * (days_ago != UNDATED)
        in_range = _place(rows_at(placed.values, entries), *(rows_at(ends, pairs) for ends in self._values))
        ages = _place(placed.years[rows.start : rows.stop], *self._years)
        patients = rows_at(placed.rows, entries) - rows.start
        cells = criteria * len(rows) + patients
        return Links(rows, entries, pairs, criteria, patients, cells, in_time * PLACES + in_range, ages)

    def having(self, links: Links) -> Tensor:
        """[criteria, patients of the block] whether the patient has, or had, a case of something that it names."""
        has = rows_at(self.named, links.pairs) & rows_at(self.charts.placed.affirmed, links.entries)
        held = torch.zeros(links.ages.numel(), dtype=torch.bool, device=device())
        return held.index_fill_(0, links.cells[has], True).view(links.ages.shape)


def _place(numbers: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return ((numbers >= low) & (numbers <= high)).int() + 2 * ((numbers < low) | (numbers > high)).int()
