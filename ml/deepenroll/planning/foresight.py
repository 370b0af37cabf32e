"""What could change a standing: a new result, or the passing of time.

Both are found by asking the clause check, so they follow every rule that it has.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import REASONS, check
from ml.deepenroll.clauses import Clause, Measure, Range, Result, Tense, clauses_in, rewritten
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.planning.grid import Flags, Grid
from ml.deepenroll.standings import Reason, Standing

HORIZON_DAYS = 91
NEAR_SHARE = 0.1

Rows = NDArray[np.intp]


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
    """Fills in three planes of the grid, whose patients are `rows`. Each is 0 where it has nothing to say.

    - `tests` counts from 1 through `tests_of`: the test that would settle an unknown, that could lift an obstacle if
      repeated, or that is about to go stale.
    - `turns` has the days until an obstacle ends or a pass stops holding.
    - `near` is 1 where a value misses its limit by no more than `NEAR_SHARE`.

    The last two are worked out only for those whose every obstacle could lift, and those `watched` ([P]).
    """
    will_turn = np.zeros(grid.standings.shape, bool)
    for column in np.flatnonzero(grid.counted).tolist():
        criterion, now = criteria[column], grid.standings[:, column]
        later = check(criterion, cohort, as_of, days_ahead=HORIZON_DAYS)
        will_turn[:, column] = _has_turned(now, later.standings[rows])
        grid.tests[:, column] = _deciding_test(criterion, now, cohort, rows, as_of)
        is_stale = (later.reasons[rows] == REASONS.index(Reason.STALE)) & will_turn[:, column]
        grid.tests[is_stale & (now > Standing.UNKNOWN), column] = len(tests_of(criterion))

    repeatable = grid.obstacles & (grid.tests > 0)
    is_hopeful = watched | ~(grid.obstacles & ~will_turn & ~repeatable).any(axis=1)
    if not len(places := np.flatnonzero(is_hopeful & (will_turn | repeatable).any(axis=1))):
        return
    few = cohort.only(rows[places])
    for column, criterion in enumerate(criteria):
        if (turning := will_turn[places, column]).any():
            grid.turns[places, column] = turning * _days_until_turn(
                criterion, grid.standings[places, column], few, as_of
            )
        if (missing := repeatable[places, column]).any():
            grid.near[places, column] = missing & _nearly_passes(criterion, few, as_of)


def _has_turned(now: NDArray[np.int8], later: NDArray[np.int8]) -> NDArray[np.bool_]:
    """A failing value that merely goes stale has not turned: it takes a new one to lift it."""
    return (now != Standing.UNKNOWN) & ((now > Standing.UNKNOWN) != (later > Standing.UNKNOWN))


def _deciding_test(criterion: Criterion, now: NDArray[np.int8], cohort: Cohort, rows: Rows, as_of: date) -> NDArray:
    deciding = np.zeros(len(rows), np.uint8)
    for number, measured in enumerate(tests_of(criterion).values(), start=1):
        outcomes = np.stack(
            [
                check(criterion, cohort, as_of, assume=dict.fromkeys(measured, truth)).standings[rows]
                for truth in (Standing.FAILS, Standing.PASSES)
            ]
        )
        is_repeatable = all(clause.term.stale_days for clause in measured)
        settles = (now == Standing.UNKNOWN) & outcomes.all(axis=0)
        lifts = (now < Standing.UNKNOWN) & (outcomes.max(axis=0) > Standing.UNKNOWN) & is_repeatable
        deciding[(deciding == 0) & (settles | lifts)] = number
    return deciding


def _days_until_turn(criterion: Criterion, now: NDArray[np.int8], cohort: Cohort, as_of: date) -> NDArray[np.int64]:
    """Bisects for every patient at once, since each can be judged on a day of their own.

    It gives 0 where the clauses differ from `now` today already, as they do where the standing is the network's.
    """
    before, after = np.full(len(now), -1), np.full(len(now), HORIZON_DAYS)
    for _ in range(HORIZON_DAYS.bit_length()):
        middle = (before + after + 1) // 2
        has_turned = _has_turned(now, check(criterion, cohort, as_of, days_ahead=middle).standings)
        before, after = np.where(has_turned, before, middle), np.where(has_turned, middle, after)
    return after


def _nearly_passes(criterion: Criterion, cohort: Cohort, as_of: date) -> Flags:
    """Ranges are both widened and narrowed, since an exclusion's is eased by narrowing it."""
    eased = (rewritten(criterion.tree, partial(_widened, share=share)) for share in (NEAR_SHARE, -NEAR_SHARE))
    return np.max([check(replace(criterion, tree=tree), cohort, as_of).standings for tree in eased], axis=0) > 0


def _widened(clause: Clause, share: float) -> Clause:
    if not isinstance(clause, Measure):
        return clause
    sides = (clause.range.low, -share), (clause.range.high, share)
    low, high = (limit and replace(limit, value=limit.value + by * abs(limit.value)) for limit, by in sides)
    return replace(clause, range=Range(low, high))
