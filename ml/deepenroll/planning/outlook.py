"""Where a coordinator's effort pays, read from a grid: the funnel, questions, rechecks and the calendar."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.planning.grid import Flags, Grid
from ml.deepenroll.standings import Standing, Tier
from ml.deepenroll.tiers import tiers_of

Tests = Sequence[Sequence[str]]  # For each criterion, the names that `Grid.tests` counts from 1.


@dataclass(frozen=True)
class Step:
    """One criterion's part in the funnel. Of those `left`, `sure` have nothing unknown so far."""

    column: int
    lost: int
    left: int
    sure: int


@dataclass(frozen=True)
class Question:
    """A test to order or, where none would do, a criterion to check in the chart."""

    test: str
    columns: tuple[int, ...]
    settles: Flags  # [P] those for whom nothing else is open.
    helps: Flags  # [P] those for whom it is open, whatever else is.
    settled_so_far: int  # By this and the better questions together.


class Turn(StrEnum):
    OPENS = "opens"  # The last obstacle passes with time, as a washout does.
    STALE = "stale"
    CLOSES = "closes"  # A window or an age limit is outrun.


@dataclass(frozen=True)
class Event:
    days_ahead: int
    turn: Turn
    place: int
    column: int

    @property
    def week(self) -> int:
        """Week 0 starts tomorrow."""
        return (self.days_ahead - 1) // 7


def funnel(grid: Grid, *, biggest_first: bool = False) -> list[Step]:
    """The criteria applied one after another: in the protocol's order, or each time the one that loses most."""
    steps, waiting = [], np.flatnonzero(grid.counted).tolist()
    left, sure = np.arange(len(grid)), np.ones(len(grid), bool)
    while waiting:
        column = waiting.pop(int(grid.obstacles[left].sum(axis=0)[waiting].argmax()) if biggest_first else 0)
        standings = grid.standings[left, column]
        stays = standings >= Standing.UNKNOWN
        left, sure = left[stays], (sure & (standings > Standing.UNKNOWN))[stays]
        steps.append(Step(column, len(stays) - len(left), len(left), int(sure.sum())))
    return steps


def only_obstacles(grid: Grid) -> NDArray[np.int64]:
    """[C] the patients against whom each criterion is all that stands."""
    return grid.obstacles[grid.is_held_up & (grid.obstacles.sum(axis=1) == 1)].sum(axis=0)


def only_questions(grid: Grid) -> NDArray[np.int64]:
    """[C] the possible patients for whom each criterion is all that is unknown."""
    is_open = (grid.standings[grid.rows["tier"] == Tier.POSSIBLE] == Standing.UNKNOWN) & grid.counted
    return is_open[is_open.sum(axis=1) == 1].sum(axis=0)


def questions(grid: Grid, tests: Tests, among: Flags) -> list[Question]:
    """What would decide most possible patients, best first. One test may answer several criteria."""
    places = np.flatnonzero(among & (grid.rows["tier"] == Tier.POSSIBLE))
    is_open = (grid.standings[places] == Standing.UNKNOWN) & grid.counted
    asked: dict[str | int, tuple[list[int], Flags]] = {}
    for column in np.flatnonzero(is_open.any(axis=0)).tolist():
        numbers = grid.tests[places, column]
        for number in np.unique(numbers[is_open[:, column]]).tolist():
            key = tests[column][number - 1] if number else column
            columns, flags = asked.setdefault(key, ([], np.zeros(len(grid), bool)))
            columns.append(column)
            flags[places[is_open[:, column] & (numbers == number)]] = True
    still_open = sum((flags for _, flags in asked.values()), np.zeros(len(grid), np.int64))
    can_settle, found = (still_open > 0) & (grid.rows["ceiling"] == Tier.ELIGIBLE), []
    is_last = can_settle & (still_open == 1)
    for key, (columns, flags) in sorted(
        asked.items(), key=lambda one: (-(one[1][1] & is_last).sum(), -one[1][1].sum())
    ):
        still_open -= flags
        so_far = int((can_settle & (still_open == 0)).sum())
        found.append(Question(key if isinstance(key, str) else "", tuple(columns), flags & is_last, flags, so_far))
    return found


def distances(grid: Grid, places: NDArray[np.intp]) -> NDArray[np.int64]:
    """How far from passing each patient is. A missed limit weighs three times a near miss or a washout."""
    is_close = (grid.near[places] > 0) | (grid.turns[places] > 0)
    return (grid.obstacles[places] * (3 - 2 * is_close)).sum(axis=1)


def tier_after(grid: Grid, event: Event) -> Tier:
    """On the event's day, counting everything else that will have turned by then."""
    now, turns = grid.standings[event.place], grid.turns[event.place]
    later = np.where((turns > 0) & (turns <= event.days_ahead), grid.later[event.place], now)
    return Tier(int(tiers_of(later[grid.counted].min(), grid.rows["ceiling"][event.place])))


def calendar(grid: Grid, among: Flags) -> list[Event]:
    """Soonest first: each day on which a patient's last obstacle ends, or a candidate's criterion stops passing.

    Nothing is listed for a patient after the day on which a closing window rules them out.
    """
    places = np.flatnonzero(among & grid.turns.any(axis=1))
    turns, waits, ruled_out_on = grid.turns[places], grid.waits(places), grid.ruled_out_on(places)
    opens = grid.is_held_up[places] & (waits.max(axis=1, initial=0) < ruled_out_on)
    events = [
        Event(int(waits[n].max()), Turn.OPENS, int(places[n]), int(waits[n].argmax())) for n in opens.nonzero()[0]
    ]
    lapses = (turns > 0) & (turns <= ruled_out_on[:, None]) & grid.is_candidate[places, None]
    for n, column in np.argwhere(lapses).tolist():
        turn = Turn.STALE if grid.tests[places[n], column] else Turn.CLOSES
        events.append(Event(int(turns[n, column]), turn, int(places[n]), column))
    return sorted(events, key=lambda event: (event.days_ahead, event.place))
