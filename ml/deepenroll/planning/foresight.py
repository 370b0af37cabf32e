"""What could change a standing: a new result, or the passing of time.

Both are found by asking the clause check, so they follow every rule that it has.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.bounds import Range, Tense
from ml.deepenroll.check import REASONS, Checked, check
from ml.deepenroll.clauses import Age, Clause, Finding, IfThen, Measure, Node, Not, Result
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.planning.grid import FORESIGHT, RECHECK_DAYS, Flags, Grid
from ml.deepenroll.standings import Reason, Standing
from ml.deepenroll.walks import clauses_in, findings_in, own_parts, rewritten

HORIZON_DAYS = 91
NEAR_SHARE = 0.1
REPEATABLE_RESULT_DAYS = 365  # A drug screen can turn negative. An antibody, which is trusted for longer, does not.
WORTH_COPYING_SHARE = 0.3

Rows = NDArray[np.intp]
Standings = NDArray[np.int8]


def tests_of(criterion: Criterion) -> dict[str, list[Measure | Result]]:
    """What could be measured for it, by name: each analyte alone, and then all of them together."""
    tests: dict[str, list[Measure | Result]] = {}
    for clause in clauses_in(criterion.tree):
        if isinstance(clause, Measure | Result) and getattr(clause, "tense", None) is not Tense.EVER:
            tests.setdefault(clause.term.name, []).append(clause)
    if len(tests) > 1:
        *first, last = tests
        tests[f"{', '.join(first)} and {last}"] = [clause for listed in tests.values() for clause in listed]
    return tests


def foresee(criteria: Sequence[Criterion], grid: Grid, cohort: Cohort, rows: Rows, as_of: date, watched: Flags) -> None:
    """Fills in four planes of the grid, whose patients are `rows`. Each is 0 where it has nothing to say.

    - `tests` counts from 1 through `tests_of`: the test that would settle an unknown, that could lift an obstacle if
      repeated, or that is about to go stale.
    - `turns` has the days until an obstacle ends or a pass stops holding, and `later` the standing on that day.
    - `near` is 1 where a value misses its limit by no more than `NEAR_SHARE`.

    They are filled only for those whose every obstacle could lift, and those `watched` ([P]). These are marked
    `is_foreseen`. The criteria that stop most patients go first, so that the rest are asked about few.
    """
    hopeful, is_measured = _Patients(cohort, as_of, rows, np.arange(len(rows))), np.zeros(grid.standings.shape, bool)
    for column in np.argsort(-grid.obstacles.sum(axis=0), kind="stable").tolist():
        if grid.counted[column] and len(places := hopeful.places):
            criterion, now = criteria[column], grid.standings[places, column]
            tests, is_measured[places, column] = _deciding_test(criterion, now, hopeful)
            turns, later, is_stale = _sampled_turn(criterion, now, is_measured[places, column], hopeful)
            tests[is_stale] = len(tests_of(criterion))
            grid.tests[places, column], grid.turns[places, column], grid.later[places, column] = tests, turns, later
            hopeful = hopeful.keeping(watched[places] | (now >= Standing.UNKNOWN) | (tests > 0) | (turns > 0))
    grid.rows["is_foreseen"][hopeful.places] = True
    for plane in FORESIGHT:
        getattr(grid, plane)[~grid.rows["is_foreseen"]] = 0

    for column, criterion in enumerate(criteria):
        places = hopeful.places
        now, turns, later = (plane[places, column] for plane in (grid.standings, grid.turns, grid.later))
        if turns.any():
            exact = _exact_turn(criterion, now, is_measured[places, column], turns, later, hopeful)
            grid.turns[places, column], grid.later[places, column] = exact
        if (is_missed := (now < Standing.UNKNOWN) & (grid.tests[places, column] > 0)).any():
            grid.near[places, column] = is_missed & _nearly_passes(criterion, hopeful)


@dataclass(frozen=True)
class _Patients:
    """Some rows of a cohort, with their places in the grid."""

    cohort: Cohort
    as_of: date
    rows: Rows
    places: Rows

    def keeping(self, flags: Flags) -> "_Patients":
        """A check costs by its cohort, so a few patients are worth a cohort of their own."""
        rows, places = self.rows[flags], self.places[flags]
        if 0 < len(rows) < WORTH_COPYING_SHARE * len(self.cohort.people):
            return _Patients(_copy_of(self.cohort, rows), self.as_of, np.arange(len(rows)), places)
        return replace(self, rows=rows, places=places)

    def check(
        self, criterion: Criterion, days_ahead: ArrayLike = 0, assume: Mapping[Clause, int] | None = None
    ) -> Checked:
        days = np.zeros(len(self.cohort.people), np.float32)
        days[self.rows] = days_ahead
        checked = check(criterion, self.cohort, self.as_of, days_ahead=days, assume=assume)
        return Checked(checked.standings[self.rows], checked.reasons[self.rows])

    @property
    def follow_the_date(self) -> Flags:
        """A record with shifted dates is always judged on a day of its own, so nothing in it ever turns."""
        return (self.cohort.days(self.as_of) != self.cohort.days(self.as_of + timedelta(days=1)))[self.rows]


def _copy_of(cohort: Cohort, rows: Rows) -> Cohort:
    """One pass over every fact. For thousands of patients, that is a third of what `Cohort.only` takes to seek them."""
    places = np.full(len(cohort.people), -1, np.int32)
    places[rows] = np.arange(len(rows))
    columns = cohort.taken(np.flatnonzero((places >= 0)[cohort.row]))
    columns.row = places[columns.row]
    return Cohort([cohort.people[row] for row in rows.tolist()], columns)


def _deciding_test(criterion: Criterion, now: Standings, patients: _Patients) -> tuple[NDArray[np.uint8], Flags]:
    """The number of each patient's test, and whether their obstacle is a measurement, repeatable or not."""
    deciding, is_measured = np.zeros(len(now), np.uint8), np.zeros(len(now), bool)
    passing = dict(_passing_truths(criterion.tree, Standing.PASSES))
    for number, measured in enumerate(tests_of(criterion).values() if (now <= Standing.UNKNOWN).any() else (), start=1):
        good: dict[Clause, int] = {clause: passing[clause] for clause in measured}
        bad = {clause: -truth for clause, truth in good.items()}
        worst, best = (patients.check(criterion, assume=results).standings for results in (bad, good))
        settles = (now == Standing.UNKNOWN) & (worst != Standing.UNKNOWN) & (best != Standing.UNKNOWN)
        lifts = (now < Standing.UNKNOWN) & (worst < Standing.UNKNOWN) & (best >= Standing.UNKNOWN)
        if findings_in(criterion.tree):  # The same criterion may hold a washout too.
            soon, at_best = (patients.check(criterion, RECHECK_DAYS, results).standings for results in (None, good))
            lifts |= (np.maximum(now, soon) < Standing.UNKNOWN) & (at_best >= Standing.UNKNOWN)
        deciding[(deciding == 0) & (settles | (lifts & all(map(_is_repeatable, measured))))] = number
        is_measured |= lifts
    return deciding, is_measured


def _passing_truths(node: Node, truth: int) -> Iterator[tuple[Node, int]]:
    """Each node, with the truth that is in the patient's favour."""
    yield node, truth
    for number, part in enumerate(own_parts(node)):
        yield from _passing_truths(part, -truth if isinstance(node, Not | IfThen) and not number else truth)


def _is_repeatable(clause: Measure | Result) -> bool:
    days = clause.term.stale_days
    return days is not None and (isinstance(clause, Measure) or days <= REPEATABLE_RESULT_DAYS)


def _has_turned(now: Standings, later: Standings, is_measured: Flags) -> Flags:
    """A failing value that merely goes stale has not turned: it takes a new one to lift it."""
    has_lifted = (later > Standing.UNKNOWN) | ((later == Standing.UNKNOWN) & ~is_measured)
    return np.where(now < Standing.UNKNOWN, has_lifted, (now > Standing.UNKNOWN) & (later <= Standing.UNKNOWN))


def _step_days(criterion: Criterion) -> int:
    """One look at the horizon would miss a window that opens and closes before it, as "2 to 6 weeks ago" does."""
    step, clauses = HORIZON_DAYS, clauses_in(criterion.tree)
    for clause in clauses:
        if isinstance(clause, Finding) and clause.window and clause.window.least_days:
            width = (clause.window.most_days or np.inf) - clause.window.least_days + 1
            step = min(step, int(np.clip(width, 1, 7)))
        elif isinstance(clause, Age) and clause.range.high and clause.range.high.unit != "year":
            step = min(step, 7)
    return step


def _sampled_turn(
    criterion: Criterion, now: Standings, is_measured: Flags, patients: _Patients
) -> tuple[NDArray[np.uint8], Standings, Flags]:
    """The first of a few days by which each has turned, their standing then, and whether a pass has gone stale."""
    turns, later, is_stale = np.zeros(len(now), np.uint8), np.zeros_like(now), np.zeros(len(now), bool)
    step, can_turn = _step_days(criterion), patients.follow_the_date & (now != Standing.UNKNOWN)
    for day in (*range(step, HORIZON_DAYS, step), HORIZON_DAYS) if can_turn.any() else ():
        then = patients.check(criterion, day)
        is_first = can_turn & (turns == 0) & _has_turned(now, then.standings, is_measured)
        turns[is_first], later[is_first] = day, then.standings[is_first]
        is_stale |= is_first & (now > Standing.UNKNOWN) & (then.reasons == REASONS.index(Reason.STALE))
    return turns, later, is_stale


def _exact_turn(
    criterion: Criterion, now: Standings, is_measured: Flags, by: NDArray, later: Standings, patients: _Patients
) -> tuple[NDArray, Standings]:
    """Bisects for every patient at once, since each can be judged on a day of their own.

    It gives 0 where the clauses differ from `now` today already, as they do where the standing is the network's.
    """
    after = by.astype(np.int16)
    before = np.maximum(after - _step_days(criterion) - 1, -1)
    while (is_open := after - before > 1).any():
        then = patients.check(criterion, middle := (before + after + 1) // 2).standings
        has_turned = is_open & _has_turned(now, then, is_measured)
        before = np.where(is_open & ~has_turned, middle, before)
        after, later = np.where(has_turned, middle, after), np.where(has_turned, then, later)
    return after, later * (after > 0)


def _nearly_passes(criterion: Criterion, patients: _Patients) -> Flags:
    passing = dict(_passing_truths(criterion.tree, Standing.PASSES))
    eased = replace(criterion, tree=rewritten(criterion.tree, partial(_eased, passing=passing)))
    return patients.check(eased).standings >= Standing.UNKNOWN


def _eased(clause: Clause, passing: Mapping[Node, int]) -> Clause:
    """A range that is needed is widened, and one that rules out is narrowed."""
    if not isinstance(clause, Measure) or clause not in passing:
        return clause
    share = NEAR_SHARE if passing[clause] > 0 else -NEAR_SHARE
    sides = (clause.range.low, -share), (clause.range.high, share)
    low, high = (limit and replace(limit, value=limit.value + by * abs(limit.value)) for limit, by in sides)
    return replace(clause, range=Range(low, high))
