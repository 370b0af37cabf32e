"""Lists drawn from a trial's results, joined to their patients. Whoever shows them records the read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db.models import TextChoices
from django.utils.formats import date_format
from numpy.typing import NDArray

from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient, PatientQuerySet
from clinic_app.trials.models import Look, Override, Status
from clinic_app.trials.results import Results
from ml.deepenroll.planning import outlook
from ml.deepenroll.planning.foresight import NEAR_SHARE
from ml.deepenroll.planning.grid import RECHECK_DAYS, Flags
from ml.deepenroll.standings import Standing, Tier


class Listing(TextChoices):
    CALL = "call", "Call list"
    NEW = "new", "New"
    RECHECK = "recheck", "Worth rechecking"
    FLAGGED = "flagged", "Flagged"
    ALL = "all", "Everyone"


SCORE_DIGITS = 4
SORTS = ("rank", "name", "age", "status", "score", "standing", "attention")


@dataclass(frozen=True)
class Selection:
    """Which patients, in which order. `standing` and the sorts by standing and attention are for `criterion`."""

    list: Listing = Listing.ALL
    tier: Tier | None = None
    status: Status | None = None
    criterion: int | None = None
    standing: Standing | None = None
    question: str = ""  # A `question_key`: those whom it would help.
    sort: str = "rank"  # One of SORTS, with "-" before it for the reverse.
    patient_ids: Collection[int] | None = None


@dataclass(frozen=True)
class Match:
    """`standings` and `attention` have an entry for each criterion. `overrides` is by index, and true if flagged."""

    rank: int
    patient: Patient
    tier: Tier
    score: float
    status: Status
    is_new: bool
    is_flagged: bool
    to_recheck: list[str]
    standings: list[int]
    attention: list[float]
    overrides: dict[int, bool]


class Lists:
    """One user's lists for one trial."""

    def __init__(self, results: Results, user: User) -> None:
        self.results, self.grid, self.user = results, results.grid, user
        look = Look.objects.filter(trial=results.trial, user=user).first()
        new_after = look.new_after if look else 0
        self.flags: dict[Listing, Flags] = {
            Listing.CALL: results.to_call,
            Listing.NEW: results.to_call & (self.grid.rows["since"] > new_after),
            Listing.RECHECK: results.is_open & self.grid.worth_rechecking,
            Listing.FLAGGED: self.grid.among(list(results.trial.cases.flagged().values_list("patient", flat=True))),
            Listing.ALL: np.ones(len(self.grid), bool),
        }

    @property
    def counts(self) -> dict[Listing, int]:
        return {listing: int(flags.sum()) for listing, flags in self.flags.items()}

    @property
    def living(self) -> PatientQuerySet:
        """Someone whose death was recorded after the screening is left out at once."""
        return Patient.objects.visible_to(self.user).filter(dead=False).order_by()

    @cached_property
    def overrides(self) -> dict[int, dict[int, bool]]:
        """By patient, as in `Match`."""
        found: dict[int, dict[int, bool]] = {}
        indexes, given = self.results.indexes, Override.objects.filter(case__trial=self.results.trial)
        for patient_id, criterion_id, flag in given.values_list("case__patient", "criterion", "flag"):
            if criterion_id in indexes:
                found.setdefault(patient_id, {})[indexes[criterion_id]] = bool(flag)
        return found

    def questions(self) -> list[outlook.Question]:
        return outlook.questions(self.grid, [column.tests for column in self.results.columns], self.results.to_call)

    def question_key(self, question: outlook.Question) -> str:
        return question.test or self.results.columns[question.columns[0]].code

    def places(self, selection: Selection) -> NDArray[np.intp]:
        """Places in the ranking, from 0. Those worth rechecking come closest first, unless another sort is asked."""
        grid, is_wanted = self.grid, self.flags[selection.list].copy()
        index = None if selection.criterion is None else self.results.column(selection.criterion).index
        if selection.tier is not None:
            is_wanted &= grid.rows["tier"] == selection.tier
        if selection.status:
            is_wanted &= self._status_numbers() == Status.values.index(selection.status)
        if index is not None and selection.standing is not None:
            is_wanted &= grid.standings[:, index] == selection.standing
        if selection.question:
            asked = (one.helps for one in self.questions() if self.question_key(one) == selection.question)
            is_wanted &= next(asked, False)
        if selection.patient_ids is not None:
            is_wanted &= grid.among(selection.patient_ids)
        places, keys = np.flatnonzero(is_wanted), self._sort_keys(selection.sort.lstrip("-"), index)
        if selection.list == Listing.RECHECK and selection.sort == "rank":
            return places[np.argsort(outlook.distances(grid, places), kind="stable")]
        return places[np.argsort((-keys if selection.sort.startswith("-") else keys)[places], kind="stable")]

    def matches(self, places: Sequence[int] | NDArray[np.intp]) -> list[Match]:
        grid = self.grid.take(chosen := np.asarray(places, np.intp))
        patients = self.living.in_bulk(ids := grid.rows["patient"].tolist())
        columns = (
            *(chosen, grid.rows["tier"], grid.rows["score"], grid.standings, grid.attention / 100),
            *(self.flags[listing][chosen] for listing in (Listing.NEW, Listing.FLAGGED)),
        )
        return [
            Match(
                rank=place + 1,
                patient=patients[pk],
                tier=Tier(tier),
                score=round(score, SCORE_DIGITS),
                status=self.results.status_of(pk),
                is_new=is_new,
                is_flagged=is_flagged,
                to_recheck=self.to_recheck(place),
                standings=standings,
                attention=attention,
                overrides=self.overrides.get(pk, {}),
            )
            for pk, place, tier, score, standings, attention, is_new, is_flagged in zip(
                ids, *(column.tolist() for column in columns), strict=True
            )
            if pk in patients
        ]

    def match_of(self, patient_id: int) -> Match | None:
        place = self.results.place_of(patient_id)
        return None if place is None else next(iter(self.matches([place])), None)

    def to_recheck(self, place: int) -> list[str]:
        """What would have to be repeated or waited for."""
        steps = []
        for index in np.flatnonzero(self.grid.obstacles[place]) if self.flags[Listing.RECHECK][place] else ():
            column, days = self.results.columns[index], int(self.grid.turns[place, index])
            if 0 < days <= RECHECK_DAYS:
                steps.append(f"{column.code} passes from {date_format(self.results.day(days), 'j M')}")
            else:
                closeness = f" (within {NEAR_SHARE:.0%})" if self.grid.near[place, index] else ""
                steps.append(f"Repeat {column.tests[self.grid.tests[place, index] - 1]}{closeness}")
        return list(dict.fromkeys(steps))

    def _status_numbers(self) -> NDArray[np.int64]:
        statuses, numbers = self.results.statuses, np.zeros(len(self.grid) + 1, np.int64)
        numbers[self.grid.places_of(list(statuses))] = [Status.values.index(status) for status in statuses.values()]
        return numbers[:-1]  # The spare one took those who are not in the grid.

    def _sort_keys(self, sort: str, index: int | None) -> NDArray:
        grid = self.grid
        match sort:
            case "name":
                keys = np.zeros(len(grid) + 1)
                places = grid.places_of(_ids_by_name(settings.DATA_DIR, self.results.screening.records_version))
                keys[places] = np.arange(len(places))
                return keys[:-1]
            case "age":
                return grid.rows["age_days"]
            case "score":
                return grid.rows["score"]
            case "status":
                return self._status_numbers()
            case "standing" if index is not None:
                return grid.standings[:, index]
            case "attention" if index is not None:
                return grid.attention[:, index].astype(np.int8)
        return np.arange(len(grid))


@lru_cache(maxsize=2)
def _ids_by_name(clinic: Path, records_version: int) -> NDArray[np.int64]:
    return np.fromiter(Patient.objects.order_by("search_name", "pk").values_list("pk", flat=True), np.int64)
