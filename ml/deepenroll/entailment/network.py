"""Alignment, comparison and aggregation (equations 8 to 15).

What is wide is worked out once for each criterion, or each pair of a criterion and a distinct text. Each patient then
costs only narrow sums over their links. Shapes: C criteria of T trials, P patients, Q pairs, L links.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.deepenroll.entailment.charts import TRAITS
from ml.deepenroll.entailment.embedding import WIDTH, Embedded, PatientEmbedding
from ml.deepenroll.entailment.links import PLACES, Links, Pairs
from ml.deepenroll.entailment.tensors import averaged, rows_at, summed, tensor
from ml.devices import device, half_precision
from ml.records import Kind

PAIR_WIDTH = 64
LOGIT_BOUND = 20  # Within it, a softmax over ragged groups needs no pass to find each group's maximum.


class Verdict(IntEnum):
    """What the record says about enrolling the patient, for inclusions and exclusions alike."""

    CONTRADICTION = 0
    NEUTRAL = 1
    ENTAILMENT = 2


class Prepared(NamedTuple):
    """All that does not depend on the patient."""

    criteria: Tensor  # [C, WIDTH]
    queries: Tensor  # [C, WIDTH]
    parts: Tensor  # A row for each place, state and pair: one table, so that a link's three are summed in one pass.
    pair_logits: Tensor  # [Q]


class Judged(NamedTuple):
    criteria: Tensor  # [C, P, 3] logits of `Verdict`.
    trials: Tensor  # [T, P, 3]
    on_links: Tensor  # [L] shares of a cell's attention, which sum to 1 with the next two.
    on_patient: Tensor  # [C, P]
    on_nothing: Tensor  # [C, P]


class DeepEnroll(nn.Module):
    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.embedding, self.dropout = PatientEmbedding(text_width), nn.Dropout(0.15)
        self.criterion_words, self.entry_words = nn.Linear(text_width, PAIR_WIDTH), nn.Linear(text_width, PAIR_WIDTH)
        self.section, self.kind = nn.Embedding(2, PAIR_WIDTH), nn.Embedding(len(Kind), PAIR_WIDTH)
        self.criterion = nn.Linear(PAIR_WIDTH, WIDTH)
        self.cues, self.pair = nn.Linear(3, PAIR_WIDTH), nn.Linear(PAIR_WIDTH, WIDTH + 1)
        self.traits, self.places = nn.Linear(TRAITS.shape[1], WIDTH), nn.Embedding(PLACES * PLACES, WIDTH)
        self.align, self.ages = nn.Linear(WIDTH, WIDTH), nn.Embedding(PLACES, WIDTH)
        self.nothing, self.slot_logits = nn.Parameter(torch.zeros(WIDTH)), nn.Linear(WIDTH, 2)
        self.compare = nn.Linear(2 * WIDTH, WIDTH)
        self.criterion_head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(True), nn.Linear(WIDTH, len(Verdict)))
        self.trial_head = nn.Linear(4 * WIDTH + len(Verdict), len(Verdict))
        for table in (self.section, self.kind, self.places, self.ages):
            nn.init.normal_(table.weight, std=0.3)

    def prepare(self, pairs: Pairs) -> Prepared:
        premises, charts = pairs.premises, pairs.charts
        asked = self.criterion_words(self.dropout(premises.vectors)) + self.section(
            tensor(premises.roles.prohibiting).long()
        )
        texts, places = np.unique(pairs.texts, return_inverse=True)
        said = self.entry_words(self.dropout(rows_at(charts.vectors, texts))) + self.kind(tensor(charts.kinds[texts]))
        first, second = rows_at(asked, pairs.criteria), rows_at(said, places)
        cues = torch.stack((4 * pairs.likeness - 2, pairs.named, pairs.doubtful), dim=-1)
        paired = self.pair(functional.relu(first * second + first + second + self.cues(cues)))
        criteria = self.criterion(functional.relu(asked))
        parts = torch.cat((self.places.weight, self.traits(tensor(TRAITS)), paired[:, 1:]))
        queries = functional.relu(self.align(criteria)) / WIDTH**0.5
        return Prepared(criteria, queries, parts, paired[:, 0] + 2 * cues.sum(dim=1))

    def forward(self, prepared: Prepared, embedded: Embedded, pairs: Pairs, links: Links) -> Judged:
        placed, (count, size) = pairs.charts.placed, links.ages.shape
        patients, visits = embedded.patients[links.rows.start : links.rows.stop], rows_at(placed.visits, links.entries)
        states = rows_at(placed.states, links.entries)
        parts = links.places, PLACES**2 + states.int(), PLACES**2 + len(TRAITS) + links.pairs.int()
        entries = functional.embedding_bag(torch.stack(parts, dim=1), prepared.parts, mode="sum")
        entries = (entries + rows_at(embedded.visits, visits)).relu_()

        # Equations 8 and 9, over a cell's links, the patient as a whole, and "nothing relevant".
        agreement = torch.linalg.vecdot(entries, rows_at(prepared.queries, links.criteria))
        odds = _exp(agreement + rows_at(prepared.pair_logits, links.pairs))
        patient_logits, nothing_logits = self.slot_logits(prepared.criteria).T[..., None]
        patient_odds = _exp(patient_logits + prepared.queries @ functional.relu(self.align(patients)).T)
        totals = summed(odds, links.cells, count * size).view(count, size) + patient_odds + _exp(nothing_logits)
        on_links = odds / rows_at(totals.flatten(), links.cells)
        on_patient, on_nothing = patient_odds / totals, _exp(nothing_logits) / totals
        beta = summed(entries, links.cells, count * size, on_links).view(count, size, WIDTH)
        beta = beta.addcmul_(on_patient[..., None], patients).addcmul_(on_nothing[..., None], self.nothing)

        # Equation 11, with the criterion's half of the layer applied once and not for each patient.
        own, aligned = self.compare.weight.split(WIDTH, dim=1)
        by_age = functional.linear(prepared.criteria, own, self.compare.bias)[:, None] + self.ages.weight
        firsts = torch.arange(count, device=device()) * PLACES
        asked = rows_at(by_age.flatten(0, 1), (firsts[:, None] + links.ages).flatten())
        with half_precision():  # Not the alignment, whose odds are too large for it.
            by_criterion = torch.addmm(asked, beta.flatten(0, 1), aligned.T).relu_().view(count, size, WIDTH)
            verdicts = self.criterion_head(by_criterion).float()
        by_visit = self._by_visit(prepared, embedded, pairs, links, visits, odds)
        by_trial = self._by_trial(pairs, by_criterion.float(), by_visit, verdicts)
        return Judged(verdicts, by_trial, on_links, on_patient, on_nothing)

    def _by_visit(
        self, prepared: Prepared, embedded: Embedded, pairs: Pairs, links: Links, visits: Tensor, odds: Tensor
    ) -> Tensor:
        """[T, P, WIDTH] equations 10 and 12, averaged over the visits that any of a trial's criteria aligns with."""
        roles, size = pairs.premises.roles, len(links.rows)
        counted = rows_at(tensor(roles.counted), links.criteria).nonzero()[:, 0]
        criteria, patients, visits, odds = (
            rows_at(one, counted) for one in (links.criteria, links.patients, visits, odds)
        )
        trials = rows_at(tensor(roles.trials), criteria)
        # Links come in the order of their visits, so for one trial there is nothing to sort.
        distinct = torch.unique_consecutive if roles.trial_count == 1 else torch.unique
        keys, groups = distinct(visits.long() * roles.trial_count + trials, return_inverse=True)
        shares = odds / rows_at(summed(odds, groups, len(keys)), groups)
        alpha = summed(rows_at(prepared.criteria, criteria), groups, len(keys), shares)
        with half_precision():
            compared = self.compare(torch.cat((rows_at(embedded.visits, keys // roles.trial_count), alpha), dim=-1))
        owners = torch.empty_like(keys).scatter_(0, groups, trials * size + patients)
        return averaged(compared.float().relu_(), owners, roles.trial_count * size).view(roles.trial_count, size, WIDTH)

    def _by_trial(self, pairs: Pairs, by_criterion: Tensor, second: Tensor, verdicts: Tensor) -> Tensor:
        """Equations 13 to 15. Means stand in for sums, so that a long record does not saturate the output."""
        roles, count = pairs.premises.roles, pairs.premises.roles.trial_count
        trials = np.where(roles.counted, roles.trials, count)  # The rest go to a spare row.
        first = averaged(by_criterion, trials, count + 1)[:count]
        # One contradiction decides a trial, which a mean would hide.
        alarms = torch.log1p(summed(chances(verdicts), trials, count + 1)[:count])
        return self.trial_head(torch.cat((first, second, first * second, first - second, 4 * alarms), dim=-1))


def chances(logits: Tensor) -> Tensor:
    """A softmax over the last axis. Torch's own is slow on an axis of three."""
    odds = _exp(logits)
    return odds / (odds @ odds.new_ones(len(Verdict), 1))


def _exp(logits: Tensor) -> Tensor:
    return logits.clamp(-LOGIT_BOUND, LOGIT_BOUND).exp()
