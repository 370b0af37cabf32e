"""Cells with their evidence, built when someone opens them from the patient's record as it is now."""

import hashlib
from collections.abc import Sequence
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
    cohort, today, recorded = load_cohort([patient.pk]), timezone.localdate(), results.recorded
    (place,) = recorded.places_of([patient.pk])
    given = Override.objects.filter(case__trial=results.trial, case__patient=patient).select_related("by")
    overrides, cells = {override.criterion_id: override for override in given}, []
    for column in columns:
        assessment = assess(column.criterion, cohort, 0, today)
        fingerprint, listed, attention = fingerprint_of(assessment), None, None
        if place >= 0:
            listed = Standing(recorded.standings[place, column.index])
            attention = int(recorded.attention[place, column.index]) / 100
            is_presumed = listed in (Standing.PRESUMED_PASS, Standing.PRESUMED_FAIL) and listed != assessment.standing
            if is_presumed and check(column.criterion, cohort, today).open_to_model[0]:
                assessment = replace(assessment, standing=listed, reason=Reason.MODEL_ONLY)
        cells.append(Cell(column, assessment, fingerprint, listed, attention, overrides.get(column.id)))
    return cells


def foresight_of(results: Results, patient: Patient) -> dict[str, Any] | None:
    """For someone whom the screening did not look ahead for, as `Case.foresight` keeps it. None for anyone else."""
    (place,) = results.recorded.places_of([patient.pk])
    if place < 0 or results.recorded.rows["is_foreseen"][place]:
        return None
    grid, criteria = results.recorded.take([place]), [column.criterion for column in results.columns]
    foresee(criteria, grid, load_cohort([patient.pk]), np.arange(1), results.screening.as_of, watched=np.ones(1, bool))
    return {"basis": results.screening.basis} | {plane: getattr(grid, plane)[0].tolist() for plane in FORESIGHT}


def cell_asked_about(question: Question) -> Cell | None:
    """None if it is about the patient in general, or an amendment has dropped its criterion."""
    if question.criterion_id is None:
        return None
    results = results_of(question.case.trial)
    columns = [column for column in results.columns if column.id == question.criterion_id]
    return cells_of(results, question.case.patient, columns)[0] if columns else None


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
