"""A list of patients, with a column for each criterion."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clinic_app.accounts import audit
from clinic_app.files.spreadsheets import Cell
from clinic_app.trials.exports.files import PATIENT_HEADER, Described, described, written
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.matches import SCORE_DIGITS, Lists, Selection
from clinic_app.trials.models import Status
from clinic_app.trials.wording import LOOKS, TIER_LABELS

STANDING_LABELS = {int(standing): look.label for standing, look in LOOKS.items()}
STATUS_LABELS = dict(Status.choices)


def list_name(lists: Lists, selection: Selection, file_type: str) -> str:
    return f"trial-{lists.results.trial.pk}-{selection.list}-{lists.results.screening.as_of}.{file_type}"


def list_file(lists: Lists, selection: Selection, file_type: str) -> bytes:
    places, what = lists.places(selection), f"matches of trial {lists.results.trial.pk}, as {file_type}"
    patients = described(lists.living, lists.grid.rows["patient"][places].tolist())
    audit.record(audit.Action.EXPORTED, what, by=lists.user, patient_ids=patients)
    return written(file_type, {"Patients": _rows(lists, places, patients)})


def _rows(lists: Lists, places: NDArray[np.intp], patients: Described) -> Iterator[list[Cell]]:
    results, criteria = lists.results, map(str, lists.results.columns)
    is_old = freshness_of(results.trial, Inputs.now()).changed
    opening = results.trial.identifier, f"{results.screening.as_of}{', out of date' if is_old else ''}"
    yield ["Trial", "Screened", "Rank", *PATIENT_HEADER, "Tier", "Score", "Status", "To recheck", *criteria]
    verdicts = lists.grid.rows[["patient", "tier", "score"]][places].tolist()
    for place, (pk, tier, score) in zip(places.tolist(), verdicts, strict=True):
        if pk in patients:
            standings = [STANDING_LABELS[standing] for standing in lists.grid.standings[place].tolist()]
            for index, is_flagged in lists.overrides.get(pk, {}).items():
                standings[index] += " (override, flagged)" if is_flagged else " (override)"
            verdict = TIER_LABELS[tier], round(score, SCORE_DIGITS), STATUS_LABELS[results.status_of(pk)]
            yield [*opening, place + 1, *patients[pk], *verdict, "; ".join(lists.to_recheck(place)), *standings]
