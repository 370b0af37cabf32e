"""MIMIC-IV's hospital tables. Dates are shifted, and diagnoses are billing codes with no date but the admission's."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from operator import itemgetter
from typing import Any

from clinic_app.patients.formats.identity import OLDEST_YEARS, OWN_ID
from clinic_app.patients.formats.outcomes import counted
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.tabular.layout import Layout
from clinic_app.patients.formats.tabular.results import measured, measurements
from clinic_app.patients.formats.values import (
    EMERGENCY_VISIT,
    HOSPITAL_STAY,
    INTENSIVE_CARE,
    SEXES,
    NothingSaid,
    Unusable,
    concept_from,
    stay,
)
from clinic_app.tables import Row, Spelling
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Sex, Status

OLDEST_STATED_AGE = 89  # Anyone older is given as 91.
NAME_AND_UNIT = re.compile(r"(.*?)(?: \((inches|lbs|kg/m2)\))?", re.IGNORECASE)
UNITS_LEFT_OUT = {"height": "inches", "weight": "lbs", "bmi": "kg/m2"}
LONGEST_RESULT = 80
Titles = dict[tuple[str, str], str]  # By the ICD version and code.


class Mimic:
    name = "MIMIC-IV"
    other_tables = """caregiver chartevents datetimeevents demosubjectid dhcpcs ditems drgcodes emar emardetail
        hcpcsevents ingredientevents inputevents outputevents pharmacy poe poedetail procedureevents provider services
        transfers dischargedetail radiologydetail"""

    def __init__(self, roll: Roll) -> None:
        self._roll = roll
        self._discharges: dict[str, Days | None] = {}
        self._titles: dict[Kind, Titles] = {Kind.CONDITION: {}, Kind.PROCEDURE: {}}
        self._tests: dict[str, tuple[Concept | None, str]] = {}
        patient, codes = itemgetter("subjectid"), "icdcode icdversion"
        diagnoses, procedures = self._titles[Kind.CONDITION], self._titles[Kind.PROCEDURE]

        def events(name: str, columns: str, **rest: Any) -> Layout:
            return Layout(name, f"subjectid {columns}", patient, spelling=Spelling(is_shifted=True), **rest)

        self.layouts = [
            events("patients", "anchorage anchoryear", learn=self._enrol, stage=0),
            events("admissions", "hadmid dischtime", learn=self._admit, facts=self._stay, dated="dischtime"),
            events("icustays", "stayid firstcareunit intime", facts=self._intensive_care, row_id=itemgetter("stayid")),
            events("procedures_icd", f"{codes} chartdate", learn=partial(_want, procedures), facts=self._procedure),
            events("diagnoses_icd", f"{codes} hadmid", learn=partial(_want, diagnoses), facts=self._diagnosis),
            events(
                "labevents", "labeventid itemid", facts=self._lab, row_id=itemgetter("labeventid"), dated="charttime"
            ),
            events("microbiologyevents", "microeventid testname", facts=self._culture, dated="chartdate"),
            events("omr", "resultname resultvalue chartdate", facts=self._clinic_value, dated="chartdate"),
            events("prescriptions", "pharmacyid drugtype drug", facts=self._prescription, dated="starttime"),
            events("notes", "noteid notetype text", facts=self._note, row_id=itemgetter("noteid"), dated="charttime"),
            Layout(
                "d_icd_procedures", f"{codes} longtitle", learn=partial(_title, procedures), stage=2, file_name="proc"
            ),
            Layout("d_icd_diagnoses", f"{codes} longtitle", learn=partial(_title, diagnoses), stage=2),
            Layout("d_labitems", "itemid label fluid", learn=self._learn_test, stage=2),
        ]

    def cautions(self) -> Iterable[tuple[str, str]]:
        if untitled := sum(not title for titles in self._titles.values() for title in titles.values()):
            why = "They have no title here. Import the d_icd tables with them to name them."
            yield counted(untitled, "ICD code"), why

    def _enrol(self, row: Row) -> None:
        year, age, died = row.whole_number("anchoryear"), row.whole_number("anchorage"), row.days("dod")
        born = None
        if year and age is not None:
            youngest, oldest = (OLDEST_STATED_AGE + 1, OLDEST_YEARS) if age > OLDEST_STATED_AGE else (age, age)
            born = Days(date(year - oldest, 1, 1), date(year - youngest, 12, 31))
            self._roll.date_by(row["subjectid"], date(year, 1, 1))
        sex, own_id = SEXES.get(row["gender"].lower(), Sex.UNKNOWN), row["subjectid"]
        self._roll.add(Person(own_id, "", sex, born, bool(died), died, identifiers=((OWN_ID, own_id),)))

    def _admit(self, row: Row) -> None:
        self._discharges[row["hadmid"]] = row.days("dischtime")
        if row.days("deathtime") or row["hospitalexpireflag"] == "1" or row["dischargelocation"].upper() == "DIED":
            self._roll.mark_dead(row["subjectid"], row.days("deathtime"))

    def _learn_test(self, row: Row) -> None:
        codings = (("loinc", row["loinccode"]), ("", row["itemid"]))
        self._tests[row["itemid"]] = concept_from(Kind.MEASUREMENT, row["label"], codings), row["fluid"]

    def _stay(self, row: Row, patient: str) -> Iterator[Fact]:
        yield stay(patient, HOSPITAL_STAY, row.days("admittime"), row.days("dischtime"), row["hadmid"])
        if arrived := row.days("edregtime"):
            yield stay(patient, EMERGENCY_VISIT, arrived, row.days("edouttime") or arrived, row["hadmid"])

    def _intensive_care(self, row: Row, patient: str) -> Iterator[Fact]:
        yield stay(patient, INTENSIVE_CARE, row.days("intime"), row.days("outtime"), row["hadmid"])

    def _procedure(self, row: Row, patient: str) -> Iterator[Fact]:
        done, concept = row.days("chartdate"), self._coded(row, Kind.PROCEDURE)
        yield Fact(patient, concept, Status.ENDED, start=done, end=done, visit=row["hadmid"])

    def _diagnosis(self, row: Row, patient: str) -> Iterator[Fact]:
        discharged, concept = self._discharge(row), self._coded(row, Kind.CONDITION)
        recorded = discharged.earliest if discharged else None
        yield Fact(patient, concept, Status.MENTIONED, recorded=recorded, visit=row["hadmid"])

    def _prescription(self, row: Row, patient: str) -> Iterator[Fact]:
        if row["drugtype"].upper() == "BASE":
            raise NothingSaid("They are the bag or fluid that another drug was given in.")
        start, end = row.days("starttime"), row.days("stoptime") or self._discharge(row)
        began, stopped = row.instant("starttime", start), row.instant("stoptime", end)
        if (start and end and end.latest < start.earliest) or (began and stopped and stopped < began):
            raise NothingSaid("They were stopped before their first dose.")
        drug = _named(concept_from(Kind.MEDICATION, row["drug"]))
        yield Fact(
            patient, drug, Status.ENDED, start=start, end=end, route=row["route"], inpatient=True, visit=row["hadmid"]
        )

    def _lab(self, row: Row, patient: str) -> list[Fact]:
        concept, fluid = self._tests.get(row["itemid"], (None, ""))
        if not concept:
            raise Unusable("Their test is not in a d_labitems table in these files; import the two together.")
        # `value` keeps the sign of "> 300", but is sometimes blanked. Results that are words are often only comments.
        column = "value" if row["value"].strip("_") else "valuenum"
        return measurements(
            row,
            column,
            measured(patient, concept, row, "charttime", row["hadmid"], fluid),
            unit=row["valueuom"],
            normal=(row.figure("refrangelower"), row.figure("refrangeupper")),
            text=row[column].removesuffix(".") or _opening(row["comments"]),
        )

    def _culture(self, row: Row, patient: str) -> Iterator[Fact]:
        """There is a row for each antibiotic tried, and all of them give the same fact."""
        concept = _named(concept_from(Kind.MEASUREMENT, row["testname"]))
        found = row["orgname"] and f"Positive: {row['orgname'].capitalize()}"
        if row["orgname"].upper() == "CANCELLED" or not (result := found or _opening(row["comments"])):
            raise NothingSaid("They hold no value.")
        column = "charttime" if row["charttime"] else "chartdate"
        yield measured(patient, concept, row, column, row["hadmid"], row["spectypedesc"])(result=result)

    def _clinic_value(self, row: Row, patient: str) -> list[Fact]:
        name, unit = NAME_AND_UNIT.fullmatch(row["resultname"]).groups("")  # type: ignore[union-attr]
        blank = measured(patient, _named(concept_from(Kind.MEASUREMENT, name)), row, "chartdate")
        return measurements(row, "resultvalue", blank, unit=unit.lower() or UNITS_LEFT_OUT.get(name.lower(), ""))

    def _note(self, row: Row, patient: str) -> Iterable[Fact]:
        if not (written := row.days("charttime")):
            raise Unusable("They have no date.")
        return read_note(row["text"], patient=patient, written=written.earliest, source="", visit=row["hadmid"]).facts

    def _discharge(self, row: Row) -> Days | None:
        if row["hadmid"] not in self._discharges:
            raise Unusable("Their admission, which dates them, is not in these files; import the two together.")
        return self._discharges[row["hadmid"]]

    def _coded(self, row: Row, kind: Kind) -> Concept:
        version, code = _code(row)
        system = f"icd{version}" + "pcs" * ((version, kind) == ("10", Kind.PROCEDURE))
        return _named(concept_from(kind, self._titles[kind].get((version, code), ""), ((system, code),)))


def _want(titles: Titles, row: Row) -> None:
    titles.setdefault(_code(row), "")


def _title(titles: Titles, row: Row) -> None:
    if (code := _code(row)) in titles:
        titles[code] = row["longtitle"]


def _code(row: Row) -> tuple[str, str]:
    return row["icdversion"].removesuffix(".0"), row["icdcode"].upper()


def _named(concept: Concept | None) -> Concept:
    if not concept:
        raise Unusable("They name nothing.")
    return concept


def _opening(comments: str) -> str:
    """The first sentence, if it is short enough to be a result and not an explanation."""
    sentence = comments.split(".  ")[0].strip(" .*_")
    return sentence if len(sentence) <= LONGEST_RESULT else ""
