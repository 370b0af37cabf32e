"""Synthea's CSV export, in each of its layouts."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from operator import itemgetter

from clinic_app.patients.formats.identity import OWN_ID
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.tabular.layout import Layout
from clinic_app.patients.formats.tabular.results import measured, measurements
from clinic_app.patients.formats.values import (
    DEATH_CERTIFICATION,
    DEATH_OBSERVATIONS,
    EMERGENCY_VISIT,
    HOSPITAL_STAY,
    SEXES,
    NothingSaid,
    Unusable,
    concept_from,
    stay,
)
from clinic_app.tables import Row
from ml.records import Concept, Fact, Kind, Person, Sex, Status

CODED = "patient encounter code description"
LOINC = re.compile(r"\d+-\d")
SETTINGS = {"inpatient": HOSPITAL_STAY, "emergency": EMERGENCY_VISIT}
SIMULATION_SCORES = ("QALY", "DALY", "QOLS")


class Synthea:
    name = "Synthea"
    other_tables = """careplans claims claimstransactions imagingstudies organizations payers payertransitions
        patientexpenses providers supplies"""

    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self._stays: set[str] = set()
        patient = itemgetter("patient")
        self.layouts = [
            Layout("patients", "id birthdate deathdate first last gender", itemgetter("id"), self._enrol, stage=0),
            Layout(
                "encounters", "id patient encounterclass", patient, self._learn_visit, self._admission, itemgetter("id")
            ),
            Layout("observations", f"{CODED} date value units", patient, self._learn_death, self._observation),
            Layout("devices", f"{CODED} start udi", patient, facts=self._device),
            *(
                Layout(name, CODED, patient, facts=facts, file_name=name[:6])
                for name, facts in (
                    ("conditions", self._condition),
                    ("allergies", self._allergy),
                    ("medications", self._medication),
                    ("procedures", self._procedure),
                    ("immunizations", self._immunization),
                )
            ),
        ]

    def cautions(self) -> Iterable[tuple[str, str]]:
        return ()

    def _enrol(self, row: Row) -> None:
        died = row.days("deathdate", is_past=True)
        name = " ".join(filter(None, (row["first"], row["middle"], row["last"])))
        sex, born = SEXES.get(row["gender"].lower(), Sex.UNKNOWN), row.days("birthdate", is_past=True)
        self._roll.add(Person(row["id"], name, sex, born, bool(died), died, identifiers=((OWN_ID, row["id"]),)))

    def _learn_visit(self, row: Row) -> None:
        if row["encounterclass"].lower() in SETTINGS:
            self._stays.add(row["id"])
        if row["code"] == DEATH_CERTIFICATION:
            self._roll.mark_dead(row["patient"])

    def _learn_death(self, row: Row) -> None:
        if row["code"] in DEATH_OBSERVATIONS:
            self._roll.mark_dead(row["patient"])

    def _admission(self, row: Row, patient: str) -> Iterator[Fact]:
        if setting := SETTINGS.get(row["encounterclass"].lower()):
            yield stay(patient, setting, row.days("start"), row.days("stop"), row["id"])

    def _condition(self, row: Row, patient: str) -> Iterator[Fact]:
        yield self._course(row, patient, _concept(row, Kind.CONDITION, "snomed"))

    def _allergy(self, row: Row, patient: str) -> Iterator[Fact]:
        yield self._course(row, patient, _concept(row, Kind.ALLERGY, "snomed"))

    def _device(self, row: Row, patient: str) -> Iterator[Fact]:
        yield self._course(row, patient, _concept(row, Kind.PROCEDURE, "snomed"))

    def _medication(self, row: Row, patient: str) -> Iterator[Fact]:
        # What is still running, or runs for days, went home with the patient.
        inpatient = row["encounter"] in self._stays and row.days("stop") == row.days("start")
        yield self._course(row, patient, _concept(row, Kind.MEDICATION, "rxnorm"), inpatient=inpatient)

    def _procedure(self, row: Row, patient: str) -> Iterator[Fact]:
        yield _event(row, patient, _concept(row, Kind.PROCEDURE, "snomed"))

    def _immunization(self, row: Row, patient: str) -> Iterator[Fact]:
        yield _event(row, patient, _concept(row, Kind.MEDICATION, "cvx"))

    def _observation(self, row: Row, patient: str) -> list[Fact]:
        if row["code"] in SIMULATION_SCORES:
            raise NothingSaid("They are the simulation's own scores.")
        concept = _concept(row, Kind.MEASUREMENT, "loinc" if LOINC.fullmatch(row["code"]) else "snomed")
        return measurements(row, "value", measured(patient, concept, row, "date", row["encounter"]), unit=row["units"])

    def _course(self, row: Row, patient: str, concept: Concept, *, inpatient: bool = False) -> Fact:
        start, end = row.days("start"), row.days("stop")
        return Fact(
            patient,
            concept,
            Status.ENDED if end and end.latest <= self._today else Status.ACTIVE,
            start=start,
            end=end,
            recorded=start.earliest if start else None,
            inpatient=inpatient,
            visit=row["encounter"],
        )


def _event(row: Row, patient: str, concept: Concept) -> Fact:
    start = row.days("start") or row.days("date")
    return Fact(patient, concept, Status.ENDED, start=start, end=row.days("stop") or start, visit=row["encounter"])


def _concept(row: Row, kind: Kind, usual_system: str) -> Concept:
    system = {"": usual_system, "unknown": ""}.get(row["system"].lower(), row["system"])
    if concept := concept_from(kind, " ".join(row["description"].split()), ((system, row["code"]),)):
        return concept
    raise Unusable("They have neither a code nor a description.")
