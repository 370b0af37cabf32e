"""Screens a cohort for a trial: the network proposes, and the clause check confirms or overrules (Algorithm 1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import Checked, assess, check
from ml.deepenroll.clauses import Age, Measure, Result, Unknown, clauses_in
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.encoder import NUMBER
from ml.deepenroll.fit import Topic, topic_texts
from ml.deepenroll.matcher import Attended, Matcher, Opinion, prohibits, prohibits_in_part, terms_named, trained_matcher
from ml.deepenroll.network import Verdict
from ml.deepenroll.scoring import Signals, criteria_signals, scores_of, tiers_of
from ml.deepenroll.standings import Assessment, Reason, Standing, Tier
from ml.deepenroll.trial import Trial

__all__ = ["Attended", "Explanation", "Screening", "assessments", "explain", "read_ahead", "screen"]

# The network speaks only when it has found something in the record, and is this sure of what it means.
LEAST_ATTENTION = 0.5
SURE_OF_PASS = 0.8
SURE_OF_FAIL = 0.9


@dataclass(frozen=True)
class Screening:
    """One trial against P rows of a cohort, in the order of `rows`. C is the number of criteria."""

    criteria: tuple[Criterion, ...]
    rows: NDArray[np.intp]  # [P] indexes into `Cohort.people`.
    standings: NDArray[np.int8]  # [P, C] values of `Standing`.
    attention: NDArray[np.float32]  # [P, C] from 0 to 1.
    tiers: NDArray[np.int8]  # [P] values of `Tier`.
    ceilings: NDArray[np.int8]
    scores: NDArray[np.float32]  # [P] from 0 to 1, comparable across patients and trials.
    signals: Signals  # What the scores were made from, each [P].


@dataclass(frozen=True)
class Explanation:
    assessment: Assessment
    attention: float
    attended: tuple[Attended, ...]


def screen(
    trial: Trial,
    cohort: Cohort,
    as_of: date,
    rows: Sequence[int] | None = None,
    *,
    criteria: Sequence[Criterion] | None = None,
    matcher: Matcher | None = None,
) -> Screening:
    """Judge `rows`, or everyone. A patient's result does not depend on who else is in the cohort."""
    matcher = matcher or trained_matcher()
    criteria, reading = read_criteria(trial) if criteria is None else tuple(criteria), matcher.read(cohort, as_of)
    chosen = np.arange(len(cohort.people)) if rows is None else np.asarray(rows, dtype=np.intp)
    opinion = matcher.opinion(criteria, reading, chosen)
    standings = _presumed(opinion)
    for column, criterion in enumerate(criteria):
        standings[:, column] = _combined(criterion, check(criterion, cohort, as_of), chosen, standings[:, column])

    topic, named = Topic.of(trial), reading.records.having(terms_named(criteria), chosen)
    counts = ~_excluded_for(topic, criteria, standings)
    signals = {name: values * counts for name, values in reading.profiles.fit(trial, topic, chosen).items()}
    signals |= criteria_signals(criteria, standings, opinion, named)
    in_scope = (signals["has_condition"] > 0) | (not (trial.conditions or topic.conditions))
    tiers = tiers_of(criteria, standings, named, in_scope)
    tiers[np.array([cohort.people[row].dead for row in chosen], bool)] = Tier.INELIGIBLE
    ceilings = tiers_of(criteria, np.where(standings > 0, standings, 1).astype(np.int8), named & (standings > 0), in_scope)
    ceilings[cohort.dead[chosen]] = Tier.INELIGIBLE
    scores = scores_of(signals, tiers, matcher.score_weights)
    return Screening(criteria, chosen, standings, opinion.attention, tiers, ceilings, scores, signals)


def assessments(screening: Screening, index: int, cohort: Cohort, as_of: date) -> tuple[Assessment, ...]:
    """The standings of `screening.rows[index]`, with their evidence."""
    checked = (assess(criterion, cohort, screening.rows[index], as_of) for criterion in screening.criteria)
    return tuple(
        found if found.standing == standing else replace(found, standing=Standing(standing), reason=Reason.MODEL_ONLY)
        for found, standing in zip(checked, screening.standings[index], strict=True)
    )


def explain(
    trial: Trial, cohort: Cohort, row: int, as_of: date, *, criteria: Sequence[Criterion] | None = None
) -> tuple[Explanation, ...]:
    """For each criterion, the evidence and what the network looked at."""
    screening, matcher = screen(trial, cohort, as_of, [row], criteria=criteria), trained_matcher()
    attended = matcher.attended(screening.criteria, matcher.read(cohort, as_of), row)
    return tuple(map(Explanation, assessments(screening, 0, cohort, as_of), screening.attention[0].tolist(), attended))


@dataclass(frozen=True)
class Visit:
    text: str
    day: date | None


@dataclass(frozen=True)
class VisitAttention:
    visits: tuple[Visit, ...]
    weights: NDArray[np.float32]
    on_patient: NDArray[np.float32]
    on_nothing: NDArray[np.float32]


def attention_by_visit(criteria: Sequence[Criterion], cohort: Cohort, row: int, as_of: date) -> VisitAttention:
    matcher = trained_matcher()
    attended = matcher.attended(criteria, matcher.read(cohort, as_of), row)
    shares = [{Visit(one.text, one.day): one.weight for one in found} for found in attended]
    visits = tuple(dict.fromkeys(visit for share in shares for visit in share))
    weights = np.array([[share.get(visit, 0) for visit in visits] for share in shares], np.float32)
    weights = weights.reshape(len(criteria), len(visits))
    return VisitAttention(visits, weights, np.zeros(len(criteria), np.float32), 1 - weights.sum(axis=1))


def read_ahead(trials: Sequence[Trial], matcher: Matcher | None = None) -> None:
    """Encode many trials' texts in large batches, which is quicker than one trial at a time."""
    criteria = [criterion.text for trial in trials for criterion in read_criteria(trial)]
    (matcher or trained_matcher()).encoder.encode(criteria + [text for trial in trials for text in topic_texts(trial)])


def _presumed(opinion: Opinion) -> NDArray[np.int8]:
    passes = opinion.criteria[..., Verdict.ENTAILMENT] >= SURE_OF_PASS
    fails = opinion.criteria[..., Verdict.CONTRADICTION] >= SURE_OF_FAIL
    presumed = passes * Standing.PRESUMED_PASS + fails * Standing.PRESUMED_FAIL
    return (presumed * (opinion.attention >= LEAST_ATTENTION)).astype(np.int8)


def _combined(criterion: Criterion, checked: Checked, rows: NDArray[np.intp], presumed: NDArray[np.int8]) -> NDArray:
    by_clauses = checked.standings[rows]
    if prohibits_in_part(criterion):
        return by_clauses
    stands = checked.open_to_model[rows] & (presumed != Standing.UNKNOWN) & _needs_no_value(criterion)
    if prohibits(criterion):
        # The check has found the hypertension, and only a person can say whether it is "uncontrolled".
        stands &= (by_clauses != Standing.UNKNOWN) | (presumed != Standing.PRESUMED_FAIL)
    return np.where(stands, presumed, by_clauses)


def _needs_no_value(criterion: Criterion) -> bool:
    """The network reads no numbers, so it has no say on a criterion that turns on one."""
    return not (criterion.ask_at_visit or NUMBER.search(criterion.text)) and not any(
        isinstance(clause, Age | Measure | Result) or (isinstance(clause, Unknown) and clause.needs_value)
        for clause in clauses_in(criterion.tree)
    )


def _excluded_for(topic: Topic, criteria: Sequence[Criterion], standings: NDArray[np.int8]) -> NDArray[np.bool_]:
    """[P] those whom the trial's own condition rules out, as diabetes does in a trial to prevent it."""
    conditions = {term.id for term in topic.conditions}
    named = zip(criteria, terms_named(criteria), strict=True)
    columns = [criterion.kind == "exclusion" and not conditions.isdisjoint(terms) for criterion, terms in named]
    return standings[:, columns].min(axis=1, initial=Standing.UNKNOWN) < Standing.UNKNOWN
