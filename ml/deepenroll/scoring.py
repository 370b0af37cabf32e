"""From everything known about a patient and a trial to one number."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.columns import Flags
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.matcher import Opinion, Weights
from ml.deepenroll.relevance.profiles import Signals
from ml.deepenroll.roles import Roles
from ml.deepenroll.standings import Standing

# The signals that rest on the encoder, the table of presentations or the network. The rest need only rules.
LEARNT = frozenset(
    {
        "like_illness",
        "like_entry",
        "like_inclusion",
        "names_illness",
        "inclusions_entailed",
        "worst_doubt",
        "contradicted",
    }
)
SOURCES = ("network", "clauses", "both")


def criteria_signals(roles: Roles, standings: NDArray[np.int8], opinion: Opinion) -> Signals:
    """From the clause check's [C, patients] standings to signals that are [trials, patients], from 0 to 1.

    A cited pass of an exclusion earns no more than a presumed one, or men would outrank women for not being pregnant.
    """

    def share(values: NDArray, chosen: Flags) -> NDArray[np.float32]:
        return roles.total(values, chosen) / (roles.count(chosen) + 1)

    def some(values: NDArray, chosen: Flags, half_at: int) -> NDArray[np.float32]:
        count = roles.total(values, chosen)
        return count / (count + half_at)

    met, against = standings > Standing.UNKNOWN, opinion.criteria[..., Verdict.CONTRADICTION]
    return {
        "inclusions_met": share(met, roles.needed),
        "inclusions_named": share(met | (opinion.having & ~roles.mixed[:, None]), roles.needed),
        "presumed_failures": some(standings == Standing.PRESUMED_FAIL, roles.counted, 1),
        "open_criteria": some(standings == Standing.UNKNOWN, roles.counted, 5),
        "exclusions": some(np.ones_like(met), roles.barring, 10),
        "inclusions_entailed": share(opinion.criteria[..., Verdict.ENTAILMENT], roles.needed),
        "worst_doubt": roles.highest(against, roles.counted, 0),
        "contradicted": opinion.trials[..., Verdict.CONTRADICTION] * (roles.count(roles.counted) > 0),
    }


def chance(signals: Signals, weights: Mapping[str, float]) -> NDArray[np.float32]:
    """A logistic model, whose constant is the weight named ""."""
    logits = weights[""] + sum(weight * signals[name] for name, weight in weights.items() if name)
    return 1 / (1 + np.exp(-logits))


def prospect(signals: Signals, weights: Weights) -> NDArray[np.float32]:
    """The chance that the trial is about the patient's problem, times the root of the chance of then being eligible.

    The root is there because a trial of the right illness is worth a look even where eligibility is in doubt.
    """
    return chance(signals, weights["relevant"]) * np.sqrt(chance(signals, weights["eligible"]))
