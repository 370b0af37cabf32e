"""The models alone, on a cohort of 100 facts a patient that is already in memory."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.harness import PEER_VARIABLE, Figure, Size, apart, cost_of, measured, percentile
from benchmarks.inputs.cohort import TODAY, invented_cohort
from benchmarks.inputs.trials import TRIAL, invented_trials
from benchmarks.peers import pytrial_pair
from ml.deepenroll.catalogue import Catalogue
from ml.deepenroll.check import check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.screening import screen
from ml.deepenroll.trial import Trial

SAMPLED = 10
WARMING = Trial("warm", "Gout", "Inclusion Criteria:\n* Gout")


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for size in sizes:
        yield from apart(_with_nothing_cached, size)


def _with_nothing_cached(size: Size) -> Iterator[Figure]:
    few = invented_cohort(SAMPLED)
    yield Figure("Load the matching models", "library", size, "", cost_of(partial(screen, WARMING, few, TODAY)))
    yield from _one_trial(size)
    yield from _one_patient(size, few)


def _one_trial(size: Size) -> Iterator[Figure]:
    cohort = invented_cohort(count := size.of(1000, 100_000))
    figure = partial(Figure, interface="library", size=size, given=f"{count:,} patients")
    yield figure("Embed a cohort, once", cost=cost_of(partial(screen, WARMING, cohort, TODAY)))
    found, cost = measured(partial(screen, TRIAL, cohort, TODAY))
    rows = range(0, count, count // SAMPLED)
    alone, slow = measured(lambda: [screen(TRIAL, cohort, TODAY, [row]) for row in rows])
    for row, one in zip(rows, alone, strict=True):
        assert one.tiers[0] == found.tiers[row]
        assert abs(one.scores[0] - found.scores[row]) < 1e-3
    baseline = "One by one, scaled", slow.times(count / SAMPLED)
    if size is Size.LARGE and (peer := os.environ.get(PEER_VARIABLE)):
        baseline = "PyTrial's forward pass, scaled", pytrial_pair(peer).times(count)
    yield figure("Screen it for a trial of 25 criteria", cost=cost, baseline=baseline)
    yield figure("The clause check alone", cost=cost_of(lambda: [check(one, cohort, TODAY) for one in found.criteria]))


def _one_patient(size: Size, cohort: Cohort) -> Iterator[Figure]:
    trials = invented_trials(size.of(500, 5000))
    figure = partial(Figure, interface="library", size=size, given=f"{len(trials):,} trials")
    catalogue, cost = measured(lambda: Catalogue(trials, [read_criteria(trial) for trial in trials]))
    yield figure("Read and encode trials, once", cost=cost)
    found, costs = zip(*(measured(partial(catalogue.screen, cohort, row, TODAY)) for row in range(3)), strict=True)
    alone, slow = measured(lambda: [screen(trial, cohort, TODAY, [0]) for trial in trials[:SAMPLED]])
    assert [one.tiers[0] for one in alone] == list(found[0].tiers[:SAMPLED])
    baseline = "One by one, scaled", slow.times(len(trials) / SAMPLED)
    yield figure("Screen one patient for them all", cost=percentile(costs), baseline=baseline)
