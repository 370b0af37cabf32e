"""The OMOP Common Data Model, 5.3 and 5.4. Its rows hold concept ids, which the CONCEPT table turns into codes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial
from operator import itemgetter
from typing import NamedTuple

from clinic_app.patients.formats.identity import OWN_ID
from clinic_app.patients.formats.outcomes import counted
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.tabular.layout import Layout
from clinic_app.patients.formats.tabular.results import measured, measurements
from clinic_app.patients.formats.values import (
    DEATH_OBSERVATIONS,
    EMERGENCY_VISIT,
    HOSPITAL_STAY,
    INTENSIVE_CARE,
    SEXES,
    NothingSaid,
    Unusable,
    concept_from,
    stay,
    unless_nothing_known,
)
from clinic_app.tables import BadCell, Row
from clinic_app.tables.dates import NEVER, YEARS, span_of
from ml.language import site_vocabulary
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Sex, Status, Subject

SEX_IDS = {"8507": Sex.MALE, "8532": Sex.FEMALE}
SETTINGS = {**dict.fromkeys(("9201", "262", "8717"), HOSPITAL_STAY), "32037": INTENSIVE_CARE, "9203": EMERGENCY_VISIT}
PROBLEM_LISTS = {"32840", "38000245"}
UNCERTAIN_CONDITIONS = {"32892", "32899", "4033240"}
RESOLVED_CONDITION = "32906"
COMPARATORS = {"4171756": "<", "4171754": "<=", "4172704": ">", "4171755": ">="}
FINDING_CLASSES = ("Clinical Finding", "Context-dependent", "Disorder")
ALLERGEN_CLASSES = ("Substance", "Organism")
OTHER_CONCEPTS = ("valueasconceptid", "unitconceptid", "routeconceptid")
UNMAPPED = ("", "0")


class Entry(NamedTuple):
    name: str = ""
    vocabulary: str = ""
    code: str = ""
    category: str = ""


NO_ENTRY = Entry()


class Omop:
    name = "OMOP"
    other_tables = """caresite cdmsource cohort cohortdefinition conceptancestor conceptclass conceptrelationship
        conceptsynonym conditionera cost domain doseera drugera drugstrength episode episodeevent factrelationship
        location metadata notenlp observationperiod payerplanperiod provider relationship sourcetoconceptmap specimen
        visitdetail vocabulary"""

    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self._entries: dict[str, Entry] = {}  # Only those in use: a whole vocabulary has millions.
        self._discharges: dict[str, Days | None] = {}
        self._concepts: dict[tuple[str, ...], Concept] = {}
        self._nameless: set[str] = set()
        self._from_the_site = cache(_site_entry)
        patient = itemgetter("personid")
        self.layouts = [
            Layout("person", "personid genderconceptid yearofbirth", patient, self._enrol, stage=0),
            Layout("death", "personid deathdate deathtypeconceptid", patient, self._learn_death),
            Layout(
                "visit_occurrence", "personid visitconceptid", patient, self._visit, self._stay, dated="visitenddate"
            ),
            Layout("note", "personid notedate notetext", patient, None, self._note, itemgetter("noteid"), "notedate"),
            *(
                Layout(name, f"personid {stem}conceptid {dated}", patient, partial(self._want, stem), facts, key, dated)
                for name, stem, dated, facts in (
                    ("condition_occurrence", "condition", "conditionstartdate", self._condition),
                    ("drug_exposure", "drug", "drugexposurestartdate", self._drug),
                    ("procedure_occurrence", "procedure", "proceduredate", self._procedure),
                    ("device_exposure", "device", "deviceexposurestartdate", self._device),
                    ("measurement", "measurement", "measurementdate", partial(self._result, "measurement")),
                    ("observation", "observation", "observationdate", self._observation),
                )
                for key in [itemgetter(f"{name.replace('_', '')}id")]
            ),
            Layout("concept", "conceptid conceptname vocabularyid conceptcode", learn=self._learn_concept, stage=2),
        ]

    def cautions(self) -> Iterable[tuple[str, str]]:
        if self._nameless:
            why = "They are not in a CONCEPT table in these files, so only the source value names them. Import it too."
            yield counted(len(self._nameless), "concept id"), why

    def _enrol(self, row: Row) -> None:
        sex = SEX_IDS.get(row["genderconceptid"]) or SEXES.get(row["gendersourcevalue"].lower(), Sex.UNKNOWN)
        year = row.whole_number("yearofbirth")
        month, day = (int(row.figure(f"{part}ofbirth") or 0) for part in ("month", "day"))
        if year and year not in YEARS:
            raise BadCell("Their year_of_birth is not a year.")
        born = span_of(year, month, month and day) if year else None
        own_id, number = row["personid"], row["personsourcevalue"]
        identifiers = tuple((OWN_ID, value) for value in dict.fromkeys((number, own_id)) if value)
        self._roll.add(Person(own_id, "", sex, born, identifiers=identifiers))

    def _learn_death(self, row: Row) -> None:
        self._roll.mark_dead(row["personid"])
        self._roll.mark_dead(row["personid"], row.days("deathdate", is_past=True))

    def _visit(self, row: Row) -> None:
        if row["visitconceptid"] in SETTINGS:
            self._discharges[row["visitoccurrenceid"]] = row.days("visitenddate")

    def _want(self, stem: str, row: Row) -> None:
        for column in (f"{stem}conceptid", f"{stem}sourceconceptid", *OTHER_CONCEPTS):
            self._entries.setdefault(row.get(column, ""), NO_ENTRY)
        if row[f"{stem}sourcevalue"] in DEATH_OBSERVATIONS:
            self._roll.mark_dead(row["personid"])

    def _learn_concept(self, row: Row) -> None:
        if row["conceptid"] in self._entries and row["conceptid"] not in UNMAPPED:
            entry = Entry(row["conceptname"], row["vocabularyid"], row["conceptcode"], row["conceptclassid"])
            self._entries[row["conceptid"]] = entry

    def _entry(self, row: Row, stem: str) -> Entry:
        concept_id = row[f"{stem}conceptid"]
        entry = self._entries.get(concept_id, NO_ENTRY)
        return entry if entry.name or concept_id in UNMAPPED else self._from_the_site(concept_id)

    def _concept(self, row: Row, stem: str, kind: Kind) -> Concept:
        key = kind, row[f"{stem}conceptid"], row[f"{stem}sourceconceptid"], row[f"{stem}sourcevalue"]
        if key not in self._concepts:
            self._concepts[key] = self._new_concept(row, stem, kind)
        return self._concepts[key]

    def _new_concept(self, row: Row, stem: str, kind: Kind) -> Concept:
        entries = dict.fromkeys(
            each for each in (self._entry(row, stem), self._entry(row, f"{stem}source")) if each.name
        )
        if not entries and row[f"{stem}conceptid"] not in UNMAPPED:
            self._nameless.add(row[f"{stem}conceptid"])
        name = next((entry.name for entry in entries), row[f"{stem}sourcevalue"])
        if concept := concept_from(kind, name, tuple((entry.vocabulary, entry.code) for entry in entries)):
            unless_nothing_known(concept)
            return concept
        raise Unusable("They have neither a known concept nor a source value.")

    def _stay(self, row: Row, patient: str) -> Iterator[Fact]:
        if setting := SETTINGS.get(row["visitconceptid"]):
            began = row.days("visitstartdate")
            yield stay(patient, setting, began, row.days("visitenddate") or began, row["visitoccurrenceid"])

    def _condition(self, row: Row, patient: str) -> Iterator[Fact]:
        concept = self._concept(row, "condition", Kind.CONDITION)
        fact = _dated(row, patient, concept, Status.ACTIVE, "conditionstartdate", "conditionenddate")
        is_listed = row["conditiontypeconceptid"] in PROBLEM_LISTS
        if row["conditionstatusconceptid"] == RESOLVED_CONDITION:
            fact = replace(fact, status=Status.ENDED)
        elif not is_listed and (self._entry(row, "conditionsource").vocabulary != "SNOMED" or fact.start == fact.end):
            fact = replace(fact, status=Status.MENTIONED, start=None, end=None)  # A billing code dates a mention.
        elif fact.end:
            fact = replace(fact, status=Status.ENDED)
        yield replace(fact, certain=row["conditionstatusconceptid"] not in UNCERTAIN_CONDITIONS)

    def _drug(self, row: Row, patient: str) -> Iterator[Fact]:
        concept = self._concept(row, "drug", Kind.MEDICATION)
        fact = _dated(row, patient, concept, Status.ENDED, "drugexposurestartdate", "drugexposureenddate")
        is_endless = not fact.end and NEVER.search(row["drugexposureenddate"])
        if not (fact.end or is_endless):
            fact = replace(fact, end=row.days("verbatimenddate") or _end_of_supply(fact.start, row))
        discharged = self._discharges.get(fact.visit)
        inpatient = bool(discharged and fact.end and fact.end.latest <= discharged.latest)
        # The model demands an end date, so an open order is given its start.
        is_open = fact.end == fact.start and not (row.days("verbatimenddate") or row.figure("dayssupply"))
        if is_endless:
            fact = replace(fact, status=Status.ACTIVE)
        elif not fact.end or (is_open and not inpatient):
            fact = replace(fact, status=Status.MENTIONED, end=None)
        elif fact.end and fact.end.latest > (self._roll.people[patient].as_of or self._today):
            fact = replace(fact, status=Status.ACTIVE)
        yield replace(fact, inpatient=inpatient, route=self._entry(row, "route").name or row["routesourcevalue"])

    def _procedure(self, row: Row, patient: str) -> Iterator[Fact]:
        concept = self._concept(row, "procedure", Kind.PROCEDURE)
        fact = _dated(row, patient, concept, Status.ENDED, "proceduredate", "procedureenddate")
        yield replace(fact, end=fact.end or fact.start)

    def _device(self, row: Row, patient: str) -> Iterator[Fact]:
        concept = self._concept(row, "device", Kind.PROCEDURE)
        status = Status.ENDED if row.days("deviceexposureenddate") else Status.ACTIVE
        yield _dated(row, patient, concept, status, "deviceexposurestartdate", "deviceexposureenddate")

    def _result(self, stem: str, row: Row, patient: str) -> list[Fact]:
        concept, timed = self._concept(row, stem, Kind.MEASUREMENT), f"{stem}datetime"
        blank = measured(patient, concept, row, timed if row.days(timed) else f"{stem}date", row["visitoccurrenceid"])
        written = row["valuesourcevalue"]
        if row.figure("valueasnumber") is None:
            text = self._entry(row, "valueas").name or row["valueasstring"] or written or row["valueasnumber"]
        else:
            sign = COMPARATORS.get(row["operatorconceptid"]) or written[:2].rstrip("0123456789. ")
            text = sign + row["valueasnumber"] if sign[:1] in ("<", ">") else row["valueasnumber"]
        unit = self._entry(row, "unit").code or row["unitsourcevalue"]
        normal = row.figure("rangelow"), row.figure("rangehigh")
        return measurements(row, "valueasnumber", blank, unit=unit, normal=normal, text=text)

    def _observation(self, row: Row, patient: str) -> Iterator[Fact]:
        """This table takes whatever fits no other: histories, allergies, findings and questionnaires."""
        asked, answer = self._entry(row, "observation"), self._entry(row, "valueas")
        topic, day = asked.name.lower(), row.days("observationdate")
        is_allergy = topic.startswith("allerg") or asked.category in ALLERGEN_CLASSES
        is_history = topic.startswith(("history of", "family history")) and answer.vocabulary == "SNOMED"
        has_value = answer.name or row["valueasnumber"] or row["valueasstring"]
        if not (is_allergy or is_history or (asked.category in FINDING_CLASSES and not has_value)):
            yield from self._result("observation", row, patient)
            return
        if answer.name.lower() in ("no", "absent", "negative", "false"):
            raise NothingSaid("They say only that none is known.")
        kind = Kind.ALLERGY if is_allergy else Kind.PROCEDURE if answer.category == "Procedure" else Kind.CONDITION
        names_it = answer.name and answer.category not in ("Answer", "Qualifier Value")
        yield Fact(
            patient,
            self._concept(row, "valueas" if names_it else "observation", kind),
            Status.ACTIVE if is_allergy else Status.ENDED if is_history else Status.MENTIONED,
            subject=Subject.FAMILY if topic.startswith("family history") else Subject.PATIENT,
            recorded=day.earliest if day else None,
            visit=row["visitoccurrenceid"],
        )

    def _note(self, row: Row, patient: str) -> Iterable[Fact]:
        if not (written := row.days("notedate")):
            raise Unusable("They have no date.")
        visit = row["visitoccurrenceid"]
        return read_note(row["notetext"], patient=patient, written=written.earliest, source="", visit=visit).facts


def _site_entry(concept_id: str) -> Entry:
    """From the vocabulary that `load_vocabulary` stored, since many exports leave theirs out."""
    vocabulary = site_vocabulary.loaded()
    found = vocabulary.concept(int(concept_id)) if vocabulary and concept_id.isdigit() else None
    return Entry(found.name, found.vocabulary, found.code, found.concept_class) if found else NO_ENTRY


def _end_of_supply(start: Days | None, row: Row) -> Days | None:
    supply_days = row.figure("dayssupply") or 0
    return Days.on(start.latest + timedelta(supply_days - 1)) if start and supply_days >= 1 else None


def _dated(row: Row, patient: str, concept: Concept, status: Status, start: str, end: str) -> Fact:
    began = row.days(start)
    recorded = began.earliest if began else None
    return Fact(
        patient, concept, status, start=began, end=row.days(end), recorded=recorded, visit=row["visitoccurrenceid"]
    )
