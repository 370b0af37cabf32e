"""Times screening at full size: `python -m benchmarks.screening [--patients N] [--trials N] [--peer DIR]`.

The peer is PyTrial's DeepEnroll, which is no dependency of ours: `pip install --no-deps --target DIR pytrial==0.0.6`.
"""

import argparse
import re
import resource
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import median
from typing import TypeVar
from unittest.mock import MagicMock, patch

import torch

from benchmarks.criteria import ELIGIBILITY, TODAY, invented_cohort
from ml.deepenroll.catalogue import Catalogue
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.screening import screen
from ml.deepenroll.trial import Trial
from ml.language.terminology import terminology
from ml.records import Kind

TRIAL = Trial("new", "A tablet for type 2 diabetes", ELIGIBILITY, "Adds a second drug to metformin.")
SAMPLED = 20
CRITERIA_EACH = 15
NAMED_TERMS = 600
WORDINGS = ("History of {}", "Severe {}", "{} within 6 months", "{} in the past 2 years")
PEER_BATCH, PEER_CRITERIA, PEER_VISITS = 512, 24, 20
PEER_CODES = 444  # As in the paper's synthetic records. With as many as ours hold, it would be slower.

Result = TypeVar("Result")


def timed(step: str, work: Callable[[], Result]) -> tuple[Result, float]:
    started, used = time.perf_counter(), time.process_time()
    result = work()
    seconds = time.perf_counter() - started
    print(f"{step:<58}{seconds:7.2f} s  ({time.process_time() - used:.2f} s of processor time)", flush=True)
    return result, seconds


def one_trial(cohort: Cohort) -> float:
    """Pairs a second, for a trial that has not been read or encoded before."""
    warming = Trial("warm", "Gout", "Inclusion Criteria:\n* Gout")
    timed("Load the models", lambda: screen(warming, cohort, TODAY, [0]))
    timed("Embed the cohort and index its concepts, once", lambda: screen(warming, cohort, TODAY))
    found, seconds = timed("Read a new trial and screen everyone", lambda: screen(TRIAL, cohort, TODAY))
    rows = range(0, len(cohort.people), 1 + len(cohort.people) // SAMPLED)
    apart, slow = timed(
        f"The same for {len(rows)} patients, one by one", lambda: [screen(TRIAL, cohort, TODAY, [r]) for r in rows]
    )
    for row, alone in zip(rows, apart, strict=True):
        assert alone.tiers[0] == found.tiers[row]
        assert abs(alone.scores[0] - found.scores[row]) < 1e-3
    rate = len(cohort.people) / seconds
    print(
        f"{rate:,.0f} pairs a second at {len(found.criteria)} criteria; {rate * slow / len(rows):,.0f} times one by one"
    )
    return rate


def peer_rate(folder: Path) -> float:
    """Its forward pass alone, at its default sizes. Its readers and trainer, which need much else, are not loaded."""
    unused = [
        f"pytrial.{name}"
        for name in ("data", "data.patient_data", "data.trial_data", "utils", "utils.check", "utils.trainer")
    ]
    unused += [f"pytrial.tasks.trial_patient_match.{name}" for name in ("data", "trainer")]
    with patch.dict(sys.modules, {name: MagicMock() for name in unused}), patch("sys.path", [*sys.path, str(folder)]):
        peer = import_module("pytrial.tasks.trial_patient_match.models.deepenroll").DeepEnroll(["diag"], [PEER_CODES])
    inputs = {
        "v": (torch.rand(PEER_BATCH, PEER_VISITS, PEER_CODES) < 5 / PEER_CODES).float(),
        "x": torch.rand(PEER_BATCH, 3),
        "mask": torch.ones(PEER_BATCH, PEER_VISITS),
    }
    for side in ("inc", "exc"):
        inputs |= {
            f"{side}_emb": torch.rand(1, PEER_CRITERIA // 2, 768),
            f"{side}_emb_mask": torch.ones(1, PEER_CRITERIA // 2),
        }
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        model = peer.model.eval()
        model(inputs)
        _, seconds = timed(
            f"PyTrial's forward pass, {8 * PEER_BATCH:,} patients", lambda: [model(inputs) and None for _ in range(8)]
        )
    return 8 * PEER_BATCH / seconds


def invented_trials(count: int) -> list[Trial]:
    """A third of the criteria are common ones with other numbers. The rest name terms, the commoner ones more often."""
    random, common = Random(0), re.findall(r"(?m)^\* (.*)", ELIGIBILITY)
    names = [term.name for term in terminology() if term.kind in (Kind.CONDITION, Kind.MEDICATION, Kind.PROCEDURE)]
    names = random.sample(names, NAMED_TERMS)

    def named() -> str:
        return names[int(len(names) * random.random() ** 2)]

    def criterion() -> str:
        text = random.choice(common) if random.random() < 1 / 3 else random.choice(WORDINGS).format(named())
        return re.sub(
            r"(?<=\s)(?<!ype )\d+(?![\d,.])", lambda n: str(round(int(n[0]) * random.uniform(0.8, 1.3))), text
        )

    def trial(number: int) -> Trial:
        condition, barred = named(), (criterion() for _ in range(CRITERIA_EACH - 2))
        text = "\n* ".join([f"Inclusion Criteria:\n* {condition}\n\nExclusion Criteria:", *barred])
        return replace(
            Trial(str(number), f"A study of {condition}", text), minimum_age=f"{random.randint(12, 65)} Years"
        )

    return [trial(number) for number in range(count)]


def one_patient(cohort: Cohort, count: int) -> None:
    trials = invented_trials(count)
    criteria, _ = timed(f"Read {count:,} trials, once", lambda: [read_criteria(trial) for trial in trials])
    catalogue, _ = timed(
        f"Encode and load their {sum(map(len, criteria)):,} criteria, once", lambda: Catalogue(trials, criteria)
    )
    runs = [
        timed("Screen one patient for all of them", lambda row=row: catalogue.screen(cohort, row, TODAY))
        for row in range(3)
    ]  # type: ignore[misc]
    apart, slow = timed(
        f"The same for {SAMPLED} trials, one by one", lambda: [screen(t, cohort, TODAY, [2]) for t in trials[:SAMPLED]]
    )
    assert [alone.tiers[0] for alone in apart] == list(runs[-1][0].tiers[:SAMPLED])
    seconds = median(seconds for _, seconds in runs)
    print(f"One patient in {seconds:.2f} s; {slow / len(apart) * count / seconds:,.0f} times one trial at a time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=100_000)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--peer", type=Path, help="the folder that PyTrial was installed in")
    options = parser.parse_args()
    cohort = invented_cohort(options.patients)
    print(f"{len(cohort.people):,} patients, {len(cohort.row):,} facts, {torch.get_num_threads()} threads")
    rate = one_trial(cohort)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    if options.peer:
        peer = peer_rate(options.peer)
        print(f"PyTrial: {peer:,.0f} pairs a second. Ours, with the clause check: {rate / peer:.1f} times that")
    if options.trials:
        one_patient(cohort, options.trials)


if __name__ == "__main__":
    main()
