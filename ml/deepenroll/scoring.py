"""From standings to a tier, and from everything known about a pair to one score."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.clauses import Age, IfThen, IsSex, Remark, clauses_in
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.matcher import Opinion, prohibits, prohibits_in_part
from ml.deepenroll.network import Verdict
from ml.deepenroll.standings import Standing, Tier

Signals = dict[str, NDArray[np.float32]]

INELIGIBLE_BELOW = 0.05


def tiers_of(
    criteria: Sequence[Criterion], standings: NDArray[np.int8], named: NDArray[np.bool_], in_scope: NDArray[np.bool_]
) -> NDArray[np.int8]:
    """The worst standing decides, but silence alone makes nobody eligible.

    That takes written criteria, and either being `in_scope` (having the trial's condition, if it has one) or having
    something that a passed inclusion names.
    """
    counted = np.array([not criterion.ask_at_visit for criterion in criteria], bool)
    wanted = counted & ~np.array([prohibits(c) or isinstance(c.tree, Remark | IfThen) for c in criteria], bool)
    says_something = any(c.span and not c.ask_at_visit and not isinstance(c.tree, Remark) for c in criteria)
    belongs = in_scope | (named & (standings > Standing.UNKNOWN))[:, wanted].any(axis=1)
    best = np.where(belongs & says_something, Standing.PRESUMED_PASS, Standing.UNKNOWN)
    worst = np.minimum(best, standings[:, counted].min(axis=1, initial=Standing.PASSES))
    return (worst - Standing.FAILS).astype(np.int8)


def criteria_signals(
    criteria: Sequence[Criterion], standings: NDArray[np.int8], opinion: Opinion, named: NDArray[np.bool_]
) -> Signals:
    """Each is [P], from 0 to 1. `named` is [P, C]: whether the patient has something that the criterion names.

    A cited pass of an exclusion earns no more than a presumed one, or men would outrank women for not being pregnant.
    """
    counted = np.array([not criterion.ask_at_visit for criterion in criteria], bool)
    clinical = counted & ~np.array([_is_demographic(criterion) for criterion in criteria], bool)
    forbidding = np.array([prohibits(criterion) for criterion in criteria], bool)
    needed, barred = clinical & ~forbidding, clinical & forbidding
    unsettled = standings < Standing.PASSES
    promising = (standings > Standing.UNKNOWN) | ~np.array([prohibits_in_part(c) for c in criteria], bool)

    def share(values: NDArray, columns: NDArray[np.bool_]) -> NDArray[np.float32]:
        return values[:, columns].sum(axis=1) / np.float32(columns.sum() + 1)

    def some(values: NDArray, columns: NDArray[np.bool_], half_at: int) -> NDArray[np.float32]:
        count = values[:, columns].sum(axis=1, dtype=np.float32)
        return count / (count + half_at)

    return {
        "inclusions_met": share(standings > Standing.UNKNOWN, needed),
        "inclusions_named": share(named & promising | (standings > Standing.UNKNOWN), needed),
        "inclusions_attended": share(opinion.attention * promising * (standings >= Standing.UNKNOWN), needed),
        "presumed_failures": some(standings == Standing.PRESUMED_FAIL, counted, 1),
        "open_criteria": some(standings == Standing.UNKNOWN, counted, 5),
        "exclusions": some(np.ones_like(named), barred, 10),
        "exclusions_attended": some(opinion.attention * unsettled, barred, 3),
        "doubts": some(opinion.criteria[..., Verdict.CONTRADICTION] * unsettled, clinical, 1),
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
