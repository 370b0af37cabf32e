"""What could change a standing: a new result, or the passing of time.

Both are found by asking the clause check, so they follow every rule that it has.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import REASONS, check
from ml.deepenroll.clauses import Measure, Result, Tense, clauses_in
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.standings import Reason, Standing

HORIZON_DAYS = 91
MOST_OTHER_OBSTACLES = 2  # Past this, nobody is waiting for the day on which a washout ends.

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


def foresee(
    criteria: Sequence[Criterion],
    standings: NDArray[np.int8],
    cohort: Cohort,
    rows: Rows,
    as_of: date,
    watched: NDArray[np.bool_],
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Two [P, C] arrays for the `standings` of `rows`. Both are 0 where they have nothing to say.

    The first counts from 1 through `tests_of`: the test that would settle an unknown, that could lift an obstacle if
    repeated, or that is about to go stale. The second has the days until an obstacle ends or a pass stops holding.
    Passes are followed only for patients who could be candidates, or are `watched` ([P]).
    """
    tests, will_turn = np.zeros(standings.shape, np.uint8), np.zeros(standings.shape, bool)
    counted = np.array([not criterion.ask_at_visit for criterion in criteria], bool)
    for column in np.flatnonzero(counted):
        criterion, now = criteria[column], standings[:, column]
        later = check(criterion, cohort, as_of, days_ahead=HORIZON_DAYS)
        will_turn[:, column] = _has_turned(now, later.standings[rows])
        if will_turn[:, column].any():  # Where the standing is the network's, the clauses differ from it already.
            will_turn[:, column] &= ~_has_turned(now, check(criterion, cohort, as_of).standings[rows])
        tests[:, column] = _deciding_test(criterion, now, cohort, rows, as_of)
        is_stale = (later.reasons[rows] == REASONS.index(Reason.STALE)) & will_turn[:, column]
        tests[is_stale & (now > Standing.UNKNOWN), column] = len(tests_of(criterion))

    obstacles = (standings < Standing.UNKNOWN) & counted
    lasting = (obstacles & ~will_turn).sum(axis=1, keepdims=True) * ~watched[:, None]
    will_turn &= lasting <= np.where(obstacles, MOST_OTHER_OBSTACLES, 0)
    turns = np.zeros(standings.shape, np.uint8)
    if len(places := np.flatnonzero(will_turn.any(axis=1))):
        few = cohort.only(rows[places])
        for column in np.flatnonzero(will_turn.any(axis=0)):
            days = _days_until_turn(criteria[column], standings[places, column], few, as_of)
            turns[places, column] = days * will_turn[places, column]
    return tests, turns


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
    """Bisects for every patient at once, since each can be judged on a day of their own."""
    before, after = np.zeros(len(now), np.int64), np.full(len(now), HORIZON_DAYS)
    for _ in range(HORIZON_DAYS.bit_length()):
        middle = (before + after + 1) // 2
        has_turned = _has_turned(now, check(criterion, cohort, as_of, days_ahead=middle).standings)
        before, after = np.where(has_turned, before, middle), np.where(has_turned, middle, after)
    return after
