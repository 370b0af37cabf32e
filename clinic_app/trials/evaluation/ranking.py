"""The order of trials for a patient, against assessors' grades."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from clinic_app.trials import labelled
from ml.auroc import auroc
from ml.deepenroll.learning.grades import Grade, Graded, graded
from ml.deepenroll.learning.metrics import ndcg_at_10
from ml.deepenroll.matcher import Matcher, Weights, trained_matcher
from ml.deepenroll.scoring import prospect
from ml.deepenroll.tiers import scores_of
from ml.figures import Cell, Setup, Table

NAMES = {"network": "Network alone", "clauses": "Clauses alone", "both": "Both"}


def tables(setup: Setup) -> Iterator[Table]:
    split, matcher = setup.split or "test", trained_matcher()
    (sigir, referrals), (trec, eligibility) = (
        _screened(setup, name, split, matcher) for name in ("sigir2016", "trec2021")
    )
    rows: list[list[Cell]] = []
    for source, name in NAMES.items():
        weights = matcher.settings.score_weights[source]
        ndcg = mean_ndcg(sigir.grades, scores(sigir, weights, source), referrals)
        rows.append([name, ndcg, auroc(eligibility == 2, scores(trec, weights, source))])
    header = ("Ranked by", f"SIGIR nDCG@10 ({len(referrals):,} pairs)", f"TREC AUROC ({len(eligibility):,} pairs)")
    yield Table(f"Ranking ({split})", header, rows)


def scores(found: Graded, weights: Weights, source: str) -> NDArray:
    """The network alone has no tiers."""
    chances = prospect(found.signals, weights)
    return chances if source == "network" else scores_of(chances, found.tiers)


def mean_ndcg(grades: Sequence[Grade], scored: NDArray, levels: NDArray) -> float:
    """Trials with and without criteria are ranked apart, since relevant ones more often came with them."""
    lists = defaultdict(list)
    for place, grade in enumerate(grades):
        lists[grade.patient, bool(grade.trial.eligibility)].append(place)
    return float(
        np.mean([ndcg_at_10(scored[places], levels[places]) for places in lists.values() if levels[places].any()])
    )


def _screened(setup: Setup, name: str, split: str, matcher: Matcher) -> tuple[Graded, NDArray]:
    """TREC is scored on eligible against excluded, which takes a trial of the patient's condition, with criteria."""
    topics, is_trec = labelled.rows_in(setup.data, name, split)[: setup.limit], name.startswith("trec")
    pairs = labelled.grades(setup.data, topics, tells_eligibility=is_trec)
    pairs = [(grade, level) for grade, level in pairs if grade.trial.eligibility or not is_trec]
    cohort = labelled.noted({topic["patient"]: topic["note"] for topic in topics})
    return graded(matcher, [grade for grade, _ in pairs], cohort), np.array([level for _, level in pairs])
