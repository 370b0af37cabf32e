"""One trial's results for a whole cohort, as arrays: ranked, overridden, packed and compared."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.standings import Standing, Tier
from ml.deepenroll.tiers import rescored, tiers_of

RECHECK_DAYS = 28
NEVER = 255  # In days, past the horizon.
ROW = np.dtype(
    [
        ("patient", "<u4"),
        ("tier", "i1"),
        ("ceiling", "i1"),  # The best tier that the record allows, whatever the standings.
        ("score", "<f4"),
        ("age_days", "<f4"),
        ("since", "<f8"),  # When they last rose to possible or eligible, in seconds since 1970; 0 if from the first.
        ("is_foreseen", "?"),
    ]
)
MOVE = np.dtype([("patient", "<u4"), ("before", "i1"), ("after", "i1")])
FORESIGHT = ("tests", "turns", "near", "later")
_PLANES = ("standings", "attention", *FORESIGHT)

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    """P living patients by C criteria. `foresight.py` explains the last four planes."""

    counted: Flags  # [C] False for what is asked at the visit.
    rows: NDArray[np.void]  # [P] of ROW.
    standings: NDArray[np.int8]  # [P, C]
    attention: NDArray[np.uint8]  # [P, C] per cent.
    tests: NDArray[np.uint8]  # [P, C]
    turns: NDArray[np.uint8]  # [P, C]
    near: NDArray[np.uint8]  # [P, C]
    later: NDArray[np.int8]  # [P, C]

    @classmethod
    def blank(cls, counted: Flags, patients: int) -> "Grid":
        shape = patients, len(counted)
        standings, later = np.zeros((2, *shape), np.int8)
        attention, tests, turns, near = np.zeros((4, *shape), np.uint8)
        return cls(counted, np.zeros(patients, ROW), standings, attention, tests, turns, near, later)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: ArrayLike) -> "Grid":
        return Grid(self.counted, *(getattr(self, name).take(places, axis=0) for name in ("rows", *_PLANES)))

    def without(self, patient_ids: Collection[int]) -> "Grid":
        return self.take(np.flatnonzero(~self.among(patient_ids)))

    def ranked(self) -> "Grid":
        """By tier, score and patient. As one complex key they sort in linear time when few are out of place."""
        merit = 2.0 * self.rows["tier"] + self.rows["score"]
        return self.take(np.argsort(1j * self.rows["patient"] - merit, kind="stable"))

    def among(self, patient_ids: Collection[int]) -> Flags:
        return np.isin(self.rows["patient"], np.fromiter(patient_ids, np.int64, len(patient_ids)))

    def places_of(self, patient_ids: ArrayLike) -> NDArray[np.intp]:
        """The place of each patient, or -1."""
        wanted, ids = np.asarray(patient_ids, np.int64), self.rows["patient"]
        places = np.full(max(wanted.max(initial=0), ids.max(initial=0)) + 1, -1)
        places[ids] = np.arange(len(ids))
        return places[wanted]

    @cached_property
    def obstacles(self) -> Flags:
        """[P, C] What rules a patient out, or is presumed to."""
        return (self.standings < Standing.UNKNOWN) & self.counted

    @property
    def is_held_up(self) -> Flags:
        """[P] those who would be candidates but for their obstacles."""
        return self.obstacles.any(axis=1) & (self.rows["ceiling"] >= Tier.POSSIBLE)

    @cached_property
    def worth_rechecking(self) -> Flags:
        """[P] those whose every obstacle is a measurement that can be repeated, or ends within `RECHECK_DAYS`.

        It must end before a closing window rules them out.
        """
        is_stuck = (self.obstacles & ((self.tests | self.turns) == 0)).any(axis=1)  # Nearly everyone, so ask first.
        places, flags = np.flatnonzero(self.is_held_up & ~is_stuck), np.zeros(len(self), bool)
        waits = self.waits(places).max(axis=1, where=self.tests[places] == 0, initial=0)
        flags[places] = (waits <= RECHECK_DAYS) & (waits < self.ruled_out_on(places))
        return flags

    def waits(self, places: NDArray[np.intp]) -> NDArray[np.uint8]:
        """[places, C] the days until each obstacle ends, or `NEVER`. It is 0 where there is none."""
        turns = self.turns[places]
        return np.where(turns > 0, turns, np.uint8(NEVER)) * self.obstacles[places]

    def ruled_out_on(self, places: NDArray[np.intp]) -> NDArray[np.uint8]:
        """[places] the days until a window or an age limit is outrun, or `NEVER`."""
        turns = self.turns[places]
        return turns.min(axis=1, where=(turns > 0) & (self.later[places] < Standing.UNKNOWN), initial=NEVER)

    @cached_property
    def tallies(self) -> list[dict[str, int]]:
        """For each criterion, its patients by standing, best first."""
        return [
            {one.name.lower(): int(np.count_nonzero(column == one.value)) for one in reversed(Standing)}
            for column in np.ascontiguousarray(self.standings.T)
        ]

    @property
    def is_candidate(self) -> Flags:
        return self.rows["tier"] >= Tier.POSSIBLE

    @property
    def counts(self) -> dict[str, int]:
        """Best tier first."""
        counts = np.bincount(self.rows["tier"], minlength=len(Tier))
        return {tier.name.lower(): int(counts[tier]) for tier in reversed(Tier)}

    def with_foresight(self, by_patient: Mapping[int, Mapping[str, ArrayLike]]) -> "Grid":
        """With these rows of the `FORESIGHT` planes, for patients who had none."""
        found = zip(self.places_of(list(by_patient)).tolist(), by_patient.values(), strict=True)
        lacking = {place: rows for place, rows in found if place >= 0 and not self.rows["is_foreseen"][place]}
        planes = {name: getattr(self, name).copy() for name in FORESIGHT if lacking}
        for name, plane in planes.items():
            plane[list(lacking)] = [rows[name] for rows in lacking.values()]
        return replace(self, **planes)

    def overridden(self, overrides: Iterable[tuple[int, int, int]]) -> "Grid":
        """Ranked anew, with each (patient, column, standing) in place of what the record says.

        What is asked at the visit counts for nothing, unless a person says that the patient fails it.
        """
        patients, columns, given = np.array(list(overrides), np.int64).reshape(-1, 3).T
        places = self.places_of(patients)
        places, columns, given = (each[places >= 0] for each in (places, columns, given))
        if not len(places):
            return self
        rows, standings, tests, turns = self.rows.copy(), self.standings.copy(), self.tests.copy(), self.turns.copy()
        standings[places, columns], tests[places, columns], turns[places, columns] = given, 0, 0
        # The ceiling guards against a silent record, and a person who overrules a presumed failure has spoken.
        vouched = places[(given == Standing.PASSES) & (self.standings[places, columns] == Standing.PRESUMED_FAIL)]
        rows["ceiling"][vouched] = Tier.ELIGIBLE
        rows["ceiling"][places[(given == Standing.FAILS) & ~self.counted[columns]]] = Tier.INELIGIBLE
        worst = standings[places][:, self.counted].min(axis=1, initial=Standing.PASSES)
        tiers = tiers_of(worst, rows["ceiling"][places])
        rows["score"][places] = rescored(rows["score"][places], rows["tier"][places], tiers)
        rows["tier"][places] = tiers
        return replace(self, rows=rows, standings=standings, tests=tests, turns=turns).ranked()

    def packed(self) -> bytes:
        """Few patients have any foresight, so the others' is left out."""
        whole = {name: getattr(self, name) for name in ("counted", "rows", "standings", "attention")}
        foresight = {name: getattr(self, name)[self.rows["is_foreseen"]] for name in FORESIGHT}
        np.savez(buffer := BytesIO(), **whole, **foresight)
        return zlib.compress(buffer.getbuffer(), level=1)

    @classmethod
    def unpacked(cls, packed: bytes) -> "Grid":
        with np.load(BytesIO(zlib.decompress(packed)), allow_pickle=False) as arrays:  # noqa: TID251
            stored = dict(arrays)
        foresight = {name: np.zeros(stored["standings"].shape, stored[name].dtype) for name in FORESIGHT}
        for name, plane in foresight.items():
            plane[stored["rows"]["is_foreseen"]] = stored[name]
        return cls(**stored | foresight)


def joined(grids: Sequence[Grid]) -> Grid:
    planes = (np.concatenate([getattr(grid, name) for grid in grids]) for name in ("rows", *_PLANES))
    return Grid(grids[0].counted, *planes).ranked()


def arrivals(before: Grid, after: Grid, now: float) -> NDArray[np.float64]:
    """[P of `after`] each patient's `since`: now if they have risen to possible or eligible, or else as it was."""
    places = before.places_of(after.rows["patient"])
    earlier = np.append(before.rows, np.zeros(1, ROW))[places]  # Place -1 is nobody: ineligible, and never new.
    return np.where(after.is_candidate & (after.rows["tier"] > earlier["tier"]), now, earlier["since"])


def moves_between(before: Grid, after: Grid) -> NDArray[np.void]:
    """Of MOVE: those in both whose tier differs, if either tier is possible or eligible. In the order of `after`."""
    places = before.places_of(after.rows["patient"])
    rows = after.rows[places >= 0]
    moves = np.empty(len(rows), MOVE)
    moves["patient"], moves["after"] = rows["patient"], rows["tier"]
    moves["before"] = before.rows["tier"][places[places >= 0]]
    return moves[(moves["before"] != moves["after"]) & (np.maximum(moves["before"], moves["after"]) >= Tier.POSSIBLE)]
