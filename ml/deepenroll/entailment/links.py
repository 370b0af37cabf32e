"""Which entries of a record may bear on which criterion. The network gives the others no attention and no time."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ml.deepenroll.columns import Flags, Indexes, ranges
from ml.deepenroll.entailment.charts import UNDATED, Charts
from ml.deepenroll.entailment.premises import Premises

DOUBTFUL, NAMED = 1, 2  # How the terminology links a text to a criterion.
PLACES = 3  # A number is not comparable with its range, inside it, or outside it.


class Links(NamedTuple):
    """L pairings of an entry and a criterion for a block of patients, in the order of the entries."""

    rows: range
    entries: Indexes
    pairs: Indexes
    criteria: Indexes
    cells: Indexes  # Places in [criteria, patients of the block], flattened.
    places: Indexes  # Where the entry's day and value lie, as day * PLACES + value.
    ages: Indexes  # [criteria, patients of the block] where the age lies.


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
        self.texts, self.criteria = np.unravel_index(keys, is_paired.shape)
        self.likeness = likeness.flatten()[torch.from_numpy(keys)]
        self.named, self.doubtful = cues.flat[keys] == NAMED, cues.flat[keys] == DOUBTFUL
        self._measures = measures.flat[keys]
        self._bounds = np.searchsorted(self.texts, np.arange(len(is_paired) + 1))
        self._has_pairs = np.diff(self._bounds) > 0

    def links(self, rows: range) -> Links:
        premises, charts, block = self.premises, self.charts, self.charts.entries_of(rows)
        entries = self._has_pairs[charts.texts[block]].nonzero()[0] + block.start
        texts = charts.texts[entries]
        pairs, repeats = ranges(self._bounds[texts], self._bounds[texts + 1])
        entries, criteria = entries[repeats], self.criteria[pairs]
        days_ago = charts.days_ago[entries]
        in_time = _place(days_ago, premises.days_ago.take(criteria, axis=0)) * (days_ago != UNDATED)
        in_range = _place(charts.values[entries], premises.values.take(self._measures[pairs], axis=0))
        ages = _place(charts.years[rows.start : rows.stop], premises.years[:, None])
        cells = criteria * len(rows) + (charts.rows[entries] - rows.start)
        return Links(rows, entries, pairs, criteria, cells, in_time * PLACES + in_range, ages)

    def having(self, links: Links) -> Flags:
        """[criteria, patients of the block] whether the patient has, or had, a case of something that it names."""
        held = np.zeros(links.ages.shape, bool)
        held.flat[links.cells[self.named[links.pairs] & self.charts.affirmed[links.entries]]] = True
        return held


def _place(numbers: NDArray, ranges: NDArray[np.float32]) -> Indexes:
    low, high = ranges[..., 0], ranges[..., 1]
    return ((numbers >= low) & (numbers <= high)) + 2 * ((numbers < low) | (numbers > high))
