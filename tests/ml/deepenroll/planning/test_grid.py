"""The array code, against working patient by patient."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ml.deepenroll.planning import outlook
from ml.deepenroll.planning.grid import Grid, arrivals, moves_between
from ml.deepenroll.standings import Standing, Tier

TESTS = [["a", "b"], ["a", "c"], ["d", "e"], ["b", "e"]]


def tier_of(standings, counted):
    return min(min([s for s, counts in zip(standings, counted, strict=True) if counts], default=2) + 2, Tier.ELIGIBLE)


@st.composite
def grids(draw):
    counted = np.array(draw(st.lists(st.sampled_from([True, True, False]), max_size=4)), bool)
    patients = draw(st.lists(st.integers(1, 30), unique=True, max_size=20))
    random, grid = np.random.default_rng(draw(st.integers(0, 1000))), Grid.blank(counted, len(patients))
    grid.standings[:] = random.choice([-2, -1, 0, 0, 1, 2, 2], grid.standings.shape)
    grid.tests[:], grid.turns[:] = (random.choice(values, grid.tests.shape) for values in ([0, 1, 2], [0, 0, 28, 29]))
    grid.rows["patient"], grid.rows["score"], grid.rows["ceiling"] = patients, random.random(len(patients)) / 20, 3
    grid.rows["is_foreseen"] = (grid.tests | grid.turns).any(axis=1)
    grid.rows["tier"] = [tier_of(row, counted) for row in grid.standings.tolist()]
    return grid.ranked()


def obstacles_of(grid, place):
    return [column for column, counts in enumerate(grid.counted) if counts and grid.standings[place, column] < 0]


@given(grids())
def test_packing_loses_nothing(grid):
    again = Grid.unpacked(grid.packed())
    assert all(np.array_equal(getattr(again, name), getattr(grid, name)) for name in Grid.__dataclass_fields__)


@given(grids(), st.dictionaries(st.tuples(st.integers(1, 30), st.integers(0, 3)), st.sampled_from([-2, 0, 2])))
def test_overrides_give_the_tiers_and_order_that_those_standings_would(grid, overrides):
    overrides = {cell: given for cell, given in overrides.items() if cell[1] in np.flatnonzero(grid.counted)}
    before = dict(zip(grid.rows["patient"].tolist(), grid.standings.tolist(), strict=True))
    after = grid.overridden((*cell, given) for cell, given in overrides.items())
    for (patient, tier), standings in zip(
        after.rows[["patient", "tier"]].tolist(), after.standings.tolist(), strict=True
    ):
        assert standings == [overrides.get((patient, column), old) for column, old in enumerate(before[patient])]
        assert tier == tier_of(standings, grid.counted)
    assert after.rows["tier"].tolist() == sorted(after.rows["tier"].tolist(), reverse=True)
    assert dict(zip(grid.rows["patient"].tolist(), grid.standings.tolist(), strict=True)) == before


@given(grids(), st.booleans())
def test_the_funnel_loses_each_patient_once_and_ends_on_the_candidates(grid, biggest_first):
    left = set(range(len(grid)))
    for step in outlook.funnel(grid, biggest_first=biggest_first):
        losses = [{place for place in left if column in obstacles_of(grid, place)} for column in range(4)]
        assert step.lost == len(losses[step.column])
        assert step.lost == max(map(len, losses)) or not biggest_first
        left -= losses[step.column]
        assert step.left == len(left)
    assert len(left) == grid.is_candidate.sum()


@given(grids())
def test_a_question_settles_those_for_whom_nothing_else_is_open(grid):
    def needs(place):
        unknown = [
            c for c, counts in enumerate(grid.counted) if counts and grid.standings[place, c] == Standing.UNKNOWN
        ]
        return {TESTS[c][grid.tests[place, c] - 1] if grid.tests[place, c] else c for c in unknown}

    needed = [needs(place) for place in range(len(grid)) if grid.rows["tier"][place] == Tier.POSSIBLE]
    asked = set()
    for question in outlook.questions(grid, TESTS, np.ones(len(grid), bool)):
        asked.add(key := question.test or question.columns[0])
        assert (question.settles.sum(), question.helps.sum()) == (needed.count({key}), sum(key in n for n in needed))
        assert question.settled_so_far == sum(need <= asked for need in needed)
    assert asked == set().union(*needed)


@given(grids())
def test_rechecks_and_openings_need_every_obstacle_to_give_way(grid):
    opening = {e.place: e.days_ahead for e in outlook.calendar(grid, np.ones(len(grid), bool)) if e.turn == "opens"}
    for place in range(len(grid)):
        cells = [(grid.tests[place, column], grid.turns[place, column]) for column in obstacles_of(grid, place)]
        assert grid.worth_rechecking[place] == (bool(cells) and all(test or days == 28 for test, days in cells))
        waits = [days for _, days in cells]
        assert opening.get(place) == (max(waits) if waits and all(waits) else None)


@given(grids(), grids())
def test_arrivals_and_moves_are_by_patient_and_not_by_place(before, after):
    was = dict(before.rows[["patient", "tier"]].tolist())
    now = after.rows[["patient", "tier"]].tolist()
    assert arrivals(before, after, 7).tolist() == [7 * (tier >= 2 and tier > was.get(one, 0)) for one, tier in now]
    moved = [(one, was[one], tier) for one, tier in now if was.get(one, tier) != tier and max(was[one], tier) >= 2]
    assert moves_between(before, after).tolist() == moved
