"""A trial's funnel, questions, rechecks, calendar and comparisons, in the terms that pages and the API show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.trials.columns import Column
from clinic_app.trials.evidence import Cell, cells_by_patient
from clinic_app.trials.matches import Lists, Match
from clinic_app.trials.models import Case, Comparison, Status
from clinic_app.trials.results import Results
from ml.deepenroll.planning import outlook
from ml.deepenroll.planning.grid import MOVE
from ml.deepenroll.planning.outlook import Event, Turn
from ml.deepenroll.standings import Tier


@dataclass(frozen=True)
class Effect:
    """What a criterion does to the cohort."""

    criterion: Column
    tally: dict[str, int]
    only_obstacle_for: int
    only_question_for: int


@dataclass(frozen=True)
class NextQuestion:
    """`test` is empty where no measurement would do, and someone must read the chart or ask."""

    key: str
    test: str
    criteria: list[Column]
    settles: int
    helps: int
    settled_so_far: int


@dataclass(frozen=True)
class Appointment:
    day: date
    turn: Turn
    tier: Tier
    match: Match
    criterion: Column
    test: str


@dataclass(frozen=True)
class Move:
    patient: Patient
    before: Tier
    after: Tier
    status: Status

    @property
    def outcome(self) -> str:
        return "gained" if self.before < Tier.POSSIBLE else "lost" if self.after < Tier.POSSIBLE else "moved"


def effects(results: Results) -> list[Effect]:
    grid = results.grid
    counts = outlook.only_obstacles(grid).tolist(), outlook.only_questions(grid).tolist()
    return list(map(Effect, results.columns, grid.tallies, *counts))


def next_questions(lists: Lists) -> list[NextQuestion]:
    return [
        NextQuestion(
            lists.question_key(question),
            question.test,
            [lists.results.columns[index] for index in question.columns],
            int(question.settles.sum()),
            int(question.helps.sum()),
            question.settled_so_far,
        )
        for question in lists.questions()
    ]


def with_obstacles(results: Results, matches: Sequence[Match]) -> list[tuple[Match, list[Cell]]]:
    def against(match: Match) -> list[Column]:
        return [column for column in results.columns if results.grid.obstacles[match.rank - 1, column.index]]

    cells = cells_by_patient(results, {match.patient.pk: against(match) for match in matches})
    return [(match, cells[match.patient.pk]) for match in matches]


def events_of(results: Results) -> list[Event]:
    return outlook.calendar(results.grid, results.is_open)


def appointments(lists: Lists, events: Sequence[Event]) -> list[Appointment]:
    results = lists.results
    matches = {match.rank - 1: match for match in lists.matches([event.place for event in events])}

    def appointment(event: Event) -> Appointment:
        column, number = results.columns[event.column], results.grid.tests[event.place, event.column]
        test = column.tests[number - 1] if event.turn is Turn.STALE else ""
        day, tier = results.day(event.days_ahead), outlook.tier_after(results.grid, event)
        return Appointment(day, event.turn, tier, matches[event.place], column, test)

    return [appointment(event) for event in events if event.place in matches]


def moves_in(comparison: Comparison) -> NDArray[np.void]:
    """Those gained, then those lost, then those who moved between possible and eligible."""
    moves = np.frombuffer(comparison.moves, MOVE)
    return moves[np.lexsort((moves["after"] >= Tier.POSSIBLE, moves["before"] >= Tier.POSSIBLE))]


def with_patients(comparison: Comparison, moves: Sequence[np.void], user: User) -> list[Move]:
    patients = Patient.objects.visible_to(user).in_bulk([int(move["patient"]) for move in moves])
    statuses = dict(
        Case.objects.filter(trial=comparison.trial_id, patient__in=patients).values_list("patient", "status")
    )
    return [
        Move(patients[pk], Tier(before), Tier(after), Status(statuses.get(pk, Status.TO_REVIEW)))
        for pk, before, after in (move.tolist() for move in moves)
        if pk in patients
    ]
