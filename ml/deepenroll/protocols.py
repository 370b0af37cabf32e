"""Algorithm 1 for any number of trials and patients: the network proposes, and the clause check has the last word."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import Checked
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import Flags
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.entailment.premises import Premises, terms_in
from ml.deepenroll.matcher import Matcher, Opinion
from ml.deepenroll.relevance.profiles import Signals
from ml.deepenroll.relevance.topics import Topics
from ml.deepenroll.roles import Roles
from ml.deepenroll.scoring import criteria_signals, prospect
from ml.deepenroll.standings import Standing, Tier
from ml.deepenroll.tiers import scores_of, tiers_of
from ml.deepenroll.trial import Trial

# The network speaks only when it has found something in the record, and is this sure of what it means.
LEAST_ATTENTION = 0.5
SURE = 0.9
AGAINST_THE_PATIENT = ("lacks_subject", "narrows")


class Outcome(NamedTuple):
    """For P patients and the C criteria of T trials."""

    standings: NDArray[np.int8]  # [C, P]
    opinion: Opinion
    tiers: NDArray[np.int8]  # [T, P], as are the rest.
    ceilings: NDArray[np.int8]
    scores: NDArray[np.float32]
    signals: Signals


class Protocols:
    """Trials that have been read and encoded."""

    def __init__(self, trials: Sequence[Trial], criteria: Sequence[Sequence[Criterion]], matcher: Matcher) -> None:
        self._matcher, self._premises = matcher, Premises(criteria, matcher.encoder)
        self._topics, self.roles = Topics(trials, matcher.encoder, matcher.settings.rarity), self._premises.roles
        # As a trial to prevent diabetes excludes those who have it.
        self._excludes_condition = np.array(
            [
                criterion.kind == "exclusion" and not conditions.isdisjoint(terms_in(criterion.text))
                for conditions, group in zip(self._topics.condition_ids, criteria, strict=True)
                for criterion in group
            ],
            bool,
        )

    def judge(self, cohort: Cohort, as_of: date, checked: Checked) -> Outcome:
        """`checked` is what the clause check found, as [C, P]. No result depends on who else is in the cohort."""
        roles, reading = self.roles, self._matcher.read(cohort, as_of)
        opinion = self._matcher.opinion(self._premises, reading)
        standings = with_presumptions(roles, checked, opinion)

        fit = reading.profiles.fit(self._topics)
        like_inclusion = roles.highest(reading.profiles.like_suggested(self._premises.vectors), roles.needed, 0)
        fit["like_inclusion"] = np.where(like_inclusion > 0, like_inclusion, fit["like_illness"])
        earns = roles.total(standings < Standing.UNKNOWN, self._excludes_condition) == 0
        signals = {name: values if name in AGAINST_THE_PATIENT else values * earns for name, values in fit.items()}
        signals |= criteria_signals(roles, checked.standings, opinion)

        ceilings = self._ceilings(signals["has_condition"] > 0, opinion.having & (standings > Standing.UNKNOWN))
        ceilings[:, cohort.dead] = Tier.INELIGIBLE
        tiers = tiers_of(-roles.highest(-standings, roles.counted, -Standing.PASSES), ceilings)
        scores = scores_of(prospect(signals, self._matcher.settings.score_weights["both"]), tiers)
        return Outcome(standings, opinion, tiers, ceilings, scores, signals)

    def _ceilings(self, has_condition: Flags, shown: Flags) -> NDArray[np.int8]:
        """Silence alone makes nobody eligible.

        That takes written criteria, and either the trial's condition, if it has one, or what a passed inclusion names.
        """
        roles = self.roles
        belongs = has_condition | ~self._topics.has_scope[:, None]
        belongs |= roles.total(shown, roles.needed & ~roles.conditional) > 0
        return np.where(belongs & (roles.count(roles.written) > 0), Tier.ELIGIBLE, Tier.POSSIBLE).astype(np.int8)


def with_presumptions(roles: Roles, checked: Checked, opinion: Opinion) -> NDArray[np.int8]:
    """The clause check's standings, with the network's word where words were not understood and no value is wanted."""
    standings = checked.standings.copy()
    cells = (checked.open_to_model & roles.presumable[:, None] & (opinion.attention >= LEAST_ATTENTION)).nonzero()
    against, _, in_favour = opinion.criteria[cells].T[list(Verdict)]
    # The check has found the hypertension, and only a person can say whether it is "uncontrolled".
    is_for_a_person = roles.prohibiting[cells[0]] & (standings[cells] == Standing.UNKNOWN)
    standings[cells] = np.select(
        [is_for_a_person, in_favour >= SURE, against >= SURE],
        [Standing.UNKNOWN, Standing.PRESUMED_PASS, Standing.PRESUMED_FAIL],
        standings[cells],
    )
    return standings
