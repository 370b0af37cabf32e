"""From standings to a tier, and from everything known about a pair to one score."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Age, IsSex, Remark, clauses_in
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.matcher import Opinion
from ml.deepenroll.network import Verdict
from ml.deepenroll.standings import Standing, Tier

Signals = dict[str, NDArray[np.float32]]

INELIGIBLE_BELOW = 0.05


def tiers_of(criteria: Sequence[Criterion], standings: NDArray[np.int8]) -> NDArray[np.int8]:
    """The worst standing decides. Age and sex alone make nobody eligible."""
    counted = [not criterion.ask_at_visit for criterion in criteria]
    says_something = any(c.span and not c.ask_at_visit and not isinstance(c.tree, Remark) for c in criteria)
    worst = standings[:, counted].min(axis=1, initial=Standing.PRESUMED_PASS if says_something else Standing.UNKNOWN)
    return (worst - Standing.FAILS).astype(np.int8)


def criteria_signals(criteria: Sequence[Criterion], standings: NDArray[np.int8], opinion: Opinion) -> Signals:
    """Each is [P], from 0 to 1. A cited pass of an exclusion earns no more than a presumed one."""
    counted = np.array([not criterion.ask_at_visit for criterion in criteria], bool)
    clinical = counted & ~np.array([_is_demographic(criterion) for criterion in criteria], bool)
    excluding = np.array([criterion.kind == "exclusion" for criterion in criteria], bool)
    needed, barred = clinical & ~excluding, clinical & excluding

    def share(values: NDArray, columns: NDArray[np.bool_]) -> NDArray[np.float32]:
        return values[:, columns].sum(axis=1) / np.float32(columns.sum() + 1)

    def some(values: NDArray, columns: NDArray[np.bool_]) -> NDArray[np.float32]:
        return np.tanh(values[:, columns].sum(axis=1, dtype=np.float32) / 2)

    doubted = opinion.criteria[..., Verdict.CONTRADICTION] * (standings < Standing.PASSES)
    return {
        "inclusions_met": share(standings > Standing.UNKNOWN, needed),
        "inclusions_attended": share(opinion.attention * (standings >= Standing.UNKNOWN), needed),
        "inclusions_entailed": share(opinion.criteria[..., Verdict.ENTAILMENT], needed),
        "presumed_failures": some(standings == Standing.PRESUMED_FAIL, counted),
        "open_inclusions": some(standings == Standing.UNKNOWN, needed),
        "open_exclusions": some(standings == Standing.UNKNOWN, barred),
        "doubts": some(doubted, clinical),
        "exclusions_attended": some(opinion.attention * (standings < Standing.PASSES), barred),
        "trial_contradicted": opinion.trial[:, Verdict.CONTRADICTION] * clinical.any(),
    }


def chance(signals: Signals, weights: Mapping[str, float]) -> NDArray[np.float32]:
    """A logistic model, whose constant is the weight named ""."""
    logits = weights[""] + sum(weight * signals[name] for name, weight in weights.items() if name)
    return 1 / (1 + np.exp(-logits))


def scores_of(signals: Signals, tiers: NDArray[np.int8], weights: Mapping[str, Mapping[str, float]]) -> NDArray:
    """The chance that the trial is relevant, times the chance of then being eligible. The ineligible come last."""
    product = chance(signals, weights["relevant"]) * chance(signals, weights["eligible"])
    scaled = np.where(
        tiers == Tier.INELIGIBLE, INELIGIBLE_BELOW * product, INELIGIBLE_BELOW + (1 - INELIGIBLE_BELOW) * product
    )
    return scaled.astype(np.float32)


def _is_demographic(criterion: Criterion) -> bool:
    return all(isinstance(clause, Age | IsSex | Remark) for clause in clauses_in(criterion.tree))
