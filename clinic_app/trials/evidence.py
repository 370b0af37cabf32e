"""Cells with their evidence, built when someone opens them from the patient's record as it is now."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.utils import timezone

from clinic_app.patients.cohorts import load_cohort
from clinic_app.patients.models import Patient
from clinic_app.trials.columns import Column
from clinic_app.trials.models import Override, Question
from clinic_app.trials.results import Results, results_of
from ml.deepenroll.check import assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.planning.amendments import is_same_text
from ml.deepenroll.planning.foresight import foresee
from ml.deepenroll.planning.grid import FORESIGHT
from ml.deepenroll.standings import Assessment, Reason, Standing
from ml.records import Person


@dataclass(frozen=True)
class Cell:
    """`listed` is the record's standing in the stored results. It and `attention` are None for someone not in them."""

    criterion: Column
    assessment: Assessment
    fingerprint: str
    listed: Standing | None
    attention: float | None
    override: Override | None

    @property
    def standing(self) -> Standing:
        return Standing(self.override.standing) if self.override else self.assessment.standing

    @property
    def differs_from_list(self) -> bool:
        return self.listed not in (None, self.assessment.standing)

    @property
    def suggested_override(self) -> Standing:
        """What the form starts on: the override that there is, or else the other side from the record's."""
        if self.override:
            return self.standing
        return Standing.FAILS if self.standing == Standing.PASSES else Standing.PASSES

    @property
    def flag(self) -> str:
        return flag_of(self.override, self.criterion, self.fingerprint) if self.override else ""


def cells_of(results: Results, patient: Patient, columns: Sequence[Column]) -> list[Cell]:
    """For anyone, living or not. It needs no network: where that gave the standing, its stored word is shown."""
    return cells_by_patient(results, {patient.pk: columns})[patient.pk]


def cells_by_patient(results: Results, wanted: Mapping[int, Sequence[Column]]) -> dict[int, list[Cell]]:
    """The same for several, with no more queries."""
    cohort, cells = load_cohort(wanted), {}
    given = Override.objects.filter(case__trial=results.trial, case__patient__in=wanted).select_related("by", "case")
    overrides = {(override.case.patient_id, override.criterion_id): override for override in given}
    ids = [int(person.id) for person in cohort.people]
    for row, (pk, place) in enumerate(zip(ids, results.recorded.places_of(ids), strict=True)):
        cells[pk] = [_cell(results, place, one, cohort.alone(row), overrides.get((pk, one.id))) for one in wanted[pk]]
    return cells


def _cell(results: Results, place: int, column: Column, alone: Cohort, override: Override | None) -> Cell:
    assessment = assess(column.criterion, alone, 0, today := timezone.localdate())
    fingerprint, listed, attention = fingerprint_of(assessment), None, None
    if place >= 0:
        listed = Standing(results.recorded.standings[place, column.index])
        attention = int(results.recorded.attention[place, column.index]) / 100
        is_presumed = listed in (Standing.PRESUMED_PASS, Standing.PRESUMED_FAIL) and listed != assessment.standing
        if is_presumed and check(column.criterion, alone, today).open_to_model[0]:
            assessment = replace(assessment, standing=listed, reason=Reason.MODEL_ONLY)
    return Cell(column, assessment, fingerprint, listed, attention, override)


def foresight_of(results: Results, patient: Patient) -> dict[str, Any] | None:
    """For someone whom the screening did not look ahead for, as `Case.foresight` keeps it. None for anyone else."""
    (place,) = results.recorded.places_of([patient.pk])
    if place < 0 or results.recorded.rows["is_foreseen"][place]:
        return None
    grid, criteria = results.recorded.take([place]), [column.criterion for column in results.columns]
    foresee(criteria, grid, load_cohort([patient.pk]), np.arange(1), results.screening.as_of, watched=np.ones(1, bool))
    return {"basis": results.screening.basis} | {plane: getattr(grid, plane)[0].tolist() for plane in FORESIGHT}


def cells_asked_about(questions: Iterable[Question]) -> dict[Question, Cell]:
    """Those about the patient in general have none, nor those whose criterion an amendment has dropped."""
    by_trial = defaultdict(list)
    found: dict[Question, Cell] = {}
    for question in questions:
        if question.criterion_id:
            by_trial[question.case.trial].append(question)
    for trial, asked in by_trial.items():
        results, wanted = results_of(trial), defaultdict[int, list[Column]](list)
        for question in asked:
            wanted[question.case.patient_id] += [one for one in results.columns if one.id == question.criterion_id]
        cells = cells_by_patient(results, wanted)
        found |= {q: cell for q in asked for cell in cells[q.case.patient_id] if cell.criterion.id == q.criterion_id}
    return found


def prepare(results: Results) -> None:
    """Load the vocabulary and rules, so that the first cell opens as fast as the rest."""
    nobody = Cohort([Person("nobody")], [])
    for column in results.columns:
        check(column.criterion, nobody, timezone.localdate())


def cited_lines(assessment: Assessment) -> list[str]:
    return [f"{cited.text} ({cited.day})" if cited.day else cited.text for cited in assessment.evidence]


def fingerprint_of(assessment: Assessment) -> str:
    """What was cited, and which way it pointed. Record ids are left out, since another export may renumber them."""
    return hashlib.sha256(
        repr((int(np.sign(assessment.standing)), sorted(cited_lines(assessment)))).encode()
    ).hexdigest()


def flag_of(override: Override, column: Column, fingerprint: str) -> str:
    if not is_same_text(override.criterion_text, column.text):
        return "The criterion has been reworded since this override."
    return "The evidence has changed since this override." if fingerprint != override.fingerprint else ""
