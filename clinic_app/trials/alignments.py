"""The network's attention, criteria by visits, for one patient. The server asks, and the worker runs the network."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from django.db import transaction

from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Receipt, Run
from clinic_app.jobs.models import Job, State
from clinic_app.patients.cohorts import load_cohort
from clinic_app.patients.models import Patient
from clinic_app.trials.models import Alignment
from clinic_app.trials.results import Results, results_of
from clinic_app.trials.schedule import error_of

ALIGN_JOB = "read attention"
MOST_VISITS = 24


@dataclass(frozen=True)
class Visit:
    """A visit or a note's sentence, with its share of each criterion's attention."""

    text: str
    day: date | None
    weights: list[float]


@dataclass(frozen=True)
class Attended:
    text: str
    day: date | None
    weight: float


def alignment_for(results: Results, patient: Patient) -> Alignment:
    """Asks for it if need be. It has an `answer` or an `error` once the worker is done."""
    key: dict[str, Any] = {"trial": results.trial, "patient_pk": patient.pk, "stamp": results.screening.stamp}
    if found := Alignment.objects.filter(**key).first():
        return found
    with transaction.atomic():
        alignment, is_new = Alignment.objects.get_or_create(**key)
        if is_new:
            Job.objects.filter(kind=ALIGN_JOB, state=State.DONE).delete()
            by, arguments = User.objects.operator(), {"alignment": alignment.pk}
            jobs.submit(ALIGN_JOB, title="Read the network's attention", by=by, arguments=arguments)
    return alignment


def visits_in(alignment: Alignment) -> list[Visit] | None:
    if alignment.answer is None:
        return None
    return [Visit(text, day and date.fromisoformat(day), weights) for text, day, weights in alignment.answer["visits"]]


def attended_for(alignment: Alignment, index: int) -> list[Attended] | None:
    """The few visits that drew most of one criterion's attention, named by what it looked at in them."""
    if alignment.answer is None:
        return None
    attended = alignment.answer["attended"][index]
    return [Attended(text, day and date.fromisoformat(day), weight) for text, day, weight in attended]


def align(run: Run) -> Receipt:
    asked = Alignment.objects.filter(pk=run.job.arguments["alignment"])
    if error := error_of(lambda: [asked.update(answer=_answer(alignment)) for alignment in asked]):
        asked.update(error=error)
    return Receipt()


def _answer(alignment: Alignment) -> dict[str, list[Any]]:
    """`visits` are those that drew most attention, oldest first, and then the patient as a whole."""
    from ml.deepenroll.attention import WHOLE_RECORD, attention_by_visit

    results, cohort = results_of(alignment.trial), load_cohort([alignment.patient_pk])
    if not results.columns:
        return {"visits": [], "attended": []}
    found = attention_by_visit([column.criterion for column in results.columns], cohort, 0, results.screening.as_of)
    strongest = np.sort(np.argsort(-found.weights.max(axis=0), kind="stable")[:MOST_VISITS])
    shares = [(found.visits[n].text, found.visits[n].day, found.weights[:, n]) for n in strongest]
    shares.append((WHOLE_RECORD, None, found.on_patient))
    return {
        "visits": [(text, day and str(day), weights.astype(float).round(2).tolist()) for text, day, weights in shares],
        "attended": [
            [(one.text, one.day and str(one.day), round(one.weight, 2)) for one in each] for each in found.strongest()
        ],
    }
