"""Where in one record the network looked, for each criterion."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import Indexes
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.entailment.charts import UNDATED, Charts
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.judging.verdicts import evidence_of
from ml.deepenroll.matcher import Matcher, with_matcher

MOST_ATTENDED = 3
LEAST_WEIGHT = 0.05
NAMES_SHOWN = 4
WHOLE_RECORD = "Age, sex and the record as a whole"


@dataclass(frozen=True)
class Visit:
    """A note's sentence, or the names of the most attended of one day's codes."""

    text: str
    day: date | None


@dataclass(frozen=True)
class Attended:
    """A visit that the network looked at, with its share of a criterion's attention."""

    text: str
    day: date | None
    weight: float


@dataclass(frozen=True)
class VisitAttention:
    """Each of C criteria shares one unit among V visits, the patient as a whole, and "nothing relevant"."""

    visits: tuple[Visit, ...]  # Oldest first.
    weights: NDArray[np.float32]  # [C, V]
    on_patient: NDArray[np.float32]  # [C]
    on_nothing: NDArray[np.float32]  # [C]
    named: dict[tuple[int, int], Visit]  # By criterion and visit: the visit, named by what that criterion looked at.

    def strongest(self) -> list[tuple[Attended, ...]]:
        """For each criterion, the few parts of the record that drew most attention."""
        found = [[Attended(WHOLE_RECORD, None, weight)] for weight in self.on_patient.tolist()]
        for (criterion, number), visit in self.named.items():
            found[criterion].append(Attended(visit.text, visit.day, float(self.weights[criterion, number])))
        ranked = (sorted(each, key=lambda one: -one.weight)[:MOST_ATTENDED] for each in found)
        return [tuple(one for one in each if one.weight >= LEAST_WEIGHT) for each in ranked]


def attention_by_visit(
    criteria: Sequence[Criterion], cohort: Cohort, row: int, as_of: date, *, matcher: Matcher | None = None
) -> VisitAttention:
    return with_matcher(lambda model: _attention(model, criteria, cohort.alone(row), as_of), matcher)


def _attention(matcher: Matcher, criteria: Sequence[Criterion], cohort: Cohort, as_of: date) -> VisitAttention:
    reading = matcher.read(cohort, as_of)
    charts, ((_, links, judged),) = reading.charts, matcher.judge(Premises([criteria], matcher.encoder), reading)
    by_entry = np.zeros((len(criteria), len(charts.facts)), np.float32)
    by_entry[links.criteria.cpu().numpy(), links.entries.cpu().numpy()] = judged.on_links.cpu().numpy()
    firsts = np.diff(charts.visits, prepend=-1).nonzero()[0]
    members = np.split(np.arange(len(charts.facts)), firsts)[1:]
    weights, today = np.add.reduceat(by_entry, firsts, axis=1), int(cohort.days(as_of)[0])

    def visit(entries: Indexes, attention: NDArray[np.float32]) -> Visit:
        return _visit(cohort, charts, entries[np.argsort(-attention[entries], kind="stable")], today)

    overall = by_entry.sum(axis=0)
    return VisitAttention(
        tuple(visit(entries, overall) for entries in members),
        weights,
        judged.on_patient[:, 0].cpu().numpy(),
        judged.on_nothing[:, 0].cpu().numpy(),
        {(c, v): visit(members[v], by_entry[c]) for c, v in np.argwhere(weights >= LEAST_WEIGHT).tolist()},
    )


def _visit(cohort: Cohort, charts: Charts, entries: Indexes, today: int) -> Visit:
    facts = cohort.facts_at(charts.facts[entries[:NAMES_SHOWN]].astype(np.intp))
    if facts[0].quote:
        return Visit(facts[0].quote, facts[0].recorded)
    names = "; ".join(evidence_of(fact).text for fact in facts) + "; …" * (len(entries) > NAMES_SHOWN)
    days_ago = int(charts.days_ago[entries[0]])
    return Visit(names, None if days_ago == UNDATED else date.fromordinal(today - days_ago))
