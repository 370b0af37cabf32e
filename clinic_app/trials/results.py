"""How a screening's results are packed into its row, best patient first, and read back without a model."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clinic_app.trials.models import Screening
from clinic_app.trials.wording import as_printed
from ml.deepenroll.standings import Standing, Tier

if TYPE_CHECKING:
    from ml.deepenroll import screening
    from ml.deepenroll.criteria import Criterion

RANK = np.dtype([("patient", "<u4"), ("tier", "i1"), ("score", "<f4")])
CELL = np.dtype([("standing", "i1"), ("attention_percent", "u1")])


@dataclass(frozen=True)
class StoredCriterion:
    """A criterion as it was read at screening, and what it did to the cohort."""

    index: int
    code: str  # "I3" is the third inclusion, "E1" the first exclusion, "V2" the second thing to ask at the visit.
    kind: str
    text: str
    reading: str
    understood: bool
    ask_at_visit: bool
    tally: dict[str, int]  # Patients by standing.
    only_obstacle_for: int
    only_question_for: int

    def is_still_to_ask(self, standing: int) -> bool:
        return self.ask_at_visit and standing not in (Standing.PASSES, Standing.FAILS)


@dataclass(frozen=True)
class Results:
    criteria: list[StoredCriterion]
    ranking: NDArray[np.void]  # [patients] of RANK
    cells: NDArray[np.void]  # [patients, criteria] of CELL

    def place_of(self, patient_id: int) -> int | None:
        places = np.flatnonzero(self.ranking["patient"] == patient_id)
        return int(places[0]) if len(places) else None

    def without(self, patient_ids: Collection[int]) -> "Results":
        stays = ~np.isin(self.ranking["patient"], list(patient_ids))
        return Results(self.criteria, self.ranking[stays], self.cells[stays])

    def was_read_as(self, criteria: Sequence["Criterion"]) -> bool:
        """An update of Cohortscribe can change how the same text is split or read."""
        as_stored = [(each.kind, each.text, each.reading) for each in self.criteria]
        return as_stored == [(each.kind, as_printed(each.text), each.reading()) for each in criteria]


def pack(screened: "screening.Screening", patient_ids: Sequence[int], kept: Results | None = None) -> dict[str, Any]:
    """The fields of a `Screening`. `patient_ids` go with the rows of `screened`, and `kept` has any other patients."""
    ranking = np.empty(len(patient_ids), RANK)
    ranking["patient"], ranking["tier"], ranking["score"] = patient_ids, screened.tiers, screened.scores
    cells = np.empty(screened.standings.shape, CELL)
    cells["standing"], cells["attention_percent"] = screened.standings, np.rint(100 * screened.attention)
    if kept:
        ranking, cells = np.concatenate([ranking, kept.ranking]), np.concatenate([cells, kept.cells])
    order = np.lexsort((ranking["patient"], -ranking["score"], -ranking["tier"]))
    return {
        **{tier.name.lower(): int((ranking["tier"] == tier).sum()) for tier in Tier},
        "criteria": [asdict(each) for each in _describe(screened.criteria, cells["standing"], ranking["tier"])],
        "ranking": ranking[order].tobytes(),
        "cells": cells[order].tobytes(),
    }


def unpack(stored: Screening) -> Results:
    criteria, ranking = criteria_of(stored), np.frombuffer(stored.ranking, RANK)
    return Results(criteria, ranking, np.frombuffer(stored.cells, CELL).reshape(len(ranking), len(criteria)))


def criteria_of(stored: Screening) -> list[StoredCriterion]:
    return [StoredCriterion(**fields) for fields in stored.criteria]


def _describe(criteria: Sequence["Criterion"], standings: NDArray, tiers: NDArray) -> list[StoredCriterion]:
    is_counted = np.array([not criterion.ask_at_visit for criterion in criteria], bool)
    blocks, is_open = standings < Standing.UNKNOWN, (standings == Standing.UNKNOWN) & is_counted
    only_obstacle = blocks[blocks.sum(axis=1) == 1].sum(axis=0)
    only_question = is_open[(is_open.sum(axis=1) == 1) & (tiers == Tier.POSSIBLE)].sum(axis=0)
    letters = ["V" if criterion.ask_at_visit else criterion.kind[0].upper() for criterion in criteria]
    return [
        StoredCriterion(
            index=index,
            code=f"{letter}{letters[: index + 1].count(letter)}",
            kind=criterion.kind,
            text=as_printed(criterion.text),
            reading=criterion.reading(),
            understood=criterion.understood,
            ask_at_visit=criterion.ask_at_visit,
            tally={s.name.lower(): int((standings[:, index] == s).sum()) for s in reversed(Standing)},
            only_obstacle_for=int(only_obstacle[index]),
            only_question_for=int(only_question[index]),
        )
        for index, (letter, criterion) in enumerate(zip(letters, criteria, strict=True))
    ]
