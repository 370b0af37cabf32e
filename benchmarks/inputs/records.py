"""The same invented care as FHIR, as MIMIC-IV's tables and as a clinic's own sheet, for `cache.cached`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import UUID

from benchmarks.inputs.files import write_lines, write_table

VISITS_EACH = 10
VISIT = ("test",) * 11 + ("diagnosis", "drug", "drug", "procedure")
CONCEPTS = 2000  # Of each kind. A few are common, and most are rare.
SYSTEMS = {"test": "http://loinc.org", "drug": "http://www.nlm.nih.gov/research/umls/rxnorm"}
SNOMED, UCUM = "http://snomed.info/sct", "http://unitsofmeasure.org"
UNITS = ("mg/dL", "mmol/L", "%", "g/dL", "U/L")
SHEET_COLUMNS = {"MRN": "patient", "Type": "kind", "Item": "item", "Result": "value", "Units": "unit", "Date": "date"}
MIMIC_COLUMNS = {
    "patients": "subject_id gender anchor_age anchor_year",
    "admissions": "subject_id hadm_id admittime dischtime",
    "labevents": "subject_id hadm_id labevent_id itemid charttime value valueuom ref_range_lower ref_range_upper",
    "diagnoses_icd": "subject_id hadm_id icd_code icd_version",
    "procedures_icd": "subject_id hadm_id icd_code icd_version chartdate",
    "prescriptions": "subject_id hadm_id pharmacy_id starttime stoptime drug_type drug dose_val_rx dose_unit_rx route",
    "d_labitems": "itemid label fluid",
    "d_icd_diagnoses": "icd_code icd_version long_title",
    "d_icd_procedures": "icd_code icd_version long_title",
}


class Event(NamedTuple):
    id: int
    kind: str
    concept: int
    at: datetime
    value: float | str

    @property
    def name(self) -> str:
        return f"Invented {self.kind} {self.concept}"

    @property
    def unit(self) -> str:
        return UNITS[self.concept % len(UNITS)]


class Visit(NamedTuple):
    id: int
    patient: int
    start: datetime
    end: datetime
    events: list[Event]


def fhir_export(folder: Path, patients: int) -> None:
    resources = defaultdict(list)
    for number in range(patients):
        names = {"name": [{"given": ["Ann"], "family": f"Test{number}"}], "identifier": [{"value": f"M{number}"}]}
        resources["Patient"].append({"id": _uuid(number), "gender": "female", "birthDate": "1960-01-01"} | names)
    for visit in _visits(patients):
        about = {"subject": {"reference": f"Patient/{_uuid(visit.patient)}"}}
        period = {"start": f"{visit.start.isoformat()}Z", "end": f"{visit.end.isoformat()}Z"}
        setting = {"status": "finished", "class": {"code": "AMB" if visit.id % 10 else "IMP"}, "period": period}
        resources["Encounter"].append({"id": _uuid(visit.id)} | about | setting)
        about |= {"encounter": {"reference": f"Encounter/{_uuid(visit.id)}"}}
        for event in visit.events:
            kind, fields = _resource(event)
            resources[kind].append({"id": _uuid(event.id)} | about | fields)
    for kind, listed in resources.items():
        write_lines(folder / f"{kind}.ndjson", ({"resourceType": kind} | each for each in listed))


def mimic_tables(folder: Path, patients: int) -> None:
    tables: dict[str, list[tuple]] = defaultdict(list)
    tables["patients"] = [(number + 1, "F", 60, 2020) for number in range(patients)]
    tables["d_labitems"] = [(number, f"Invented test {number}", "Blood") for number in range(CONCEPTS)]
    for name in ("diagnoses", "procedures"):
        tables[f"d_icd_{name}"] = [(f"A{number:04}", 10, f"Invented {name} {number}") for number in range(CONCEPTS)]
    for visit in _visits(patients):
        stay = visit.patient + 1, visit.id
        tables["admissions"].append((*stay, visit.start, visit.end))
        for event in visit.events:
            code = f"A{event.concept:04}", 10
            name, cells = {
                "test": ("labevents", (event.id, event.concept, event.at, event.value, event.unit, 4, 90)),
                "diagnosis": ("diagnoses_icd", code),
                "procedure": ("procedures_icd", (*code, event.at.date())),
                "drug": ("prescriptions", (event.id, event.at, visit.end, "MAIN", event.name, 20, "mg", "PO")),
            }[event.kind]
            tables[name].append((*stay, *cells))
    for name, headings in MIMIC_COLUMNS.items():
        write_table(folder / f"{name}.csv", headings, tables[name])


def clinic_sheet(folder: Path, patients: int) -> None:
    rows = (
        (f"S{visit.patient}", one.kind, one.name, *((one.value, one.unit) if one.kind == "test" else ("", "")), day)
        for visit in _visits(patients)
        for one in visit.events
        for day in [f"{one.at:%d/%m/%Y %H:%M}"]
    )
    write_table(folder / "records.csv", " ".join(SHEET_COLUMNS), rows)


def _visits(patients: int) -> Iterator[Visit]:
    """A visit's events happen at three moments. One result in ten is a word."""
    random = Random(0)
    for number in range(patients * VISITS_EACH):
        start = datetime(2015, 1, 1) + timedelta(seconds=random.randrange(10 * 365 * 86_400))
        moments = sorted(start + timedelta(minutes=random.randrange(2000)) for _ in range(3))
        events = [
            Event(
                number * len(VISIT) + place,
                kind,
                int(CONCEPTS ** random.random()) - 1,
                random.choice(moments),
                round(random.lognormvariate(3, 1), 2) if random.random() < 0.9 else "Negative",
            )
            for place, kind in enumerate(VISIT)
        ]
        yield Visit(number + 1, number // VISITS_EACH, start, moments[-1] + timedelta(hours=1), events)


def _resource(event: Event) -> tuple[str, dict]:
    at, code = f"{event.at.isoformat()}Z", _coded(SYSTEMS.get(event.kind, SNOMED), event.concept, event.name)
    if event.kind == "diagnosis":
        status = _coded("http://terminology.hl7.org/CodeSystem/condition-clinical", "active", "Active")
        return "Condition", {"code": code, "clinicalStatus": status, "onsetDateTime": at, "recordedDate": at}
    if event.kind == "procedure":
        return "Procedure", {"code": code, "status": "completed", "performedPeriod": {"start": at, "end": at}}
    if event.kind == "drug":
        dosage = [{"route": _coded(SNOMED, 26643006, "Oral"), "timing": {"repeat": {"frequency": 2, "period": 1}}}]
        order = {"status": "active" if event.id % 3 else "stopped", "intent": "order", "dosageInstruction": dosage}
        return "MedicationRequest", {"medicationCodeableConcept": code, "authoredOn": at} | order
    category = [_coded("http://terminology.hl7.org/CodeSystem/observation-category", "laboratory", "Laboratory")]
    quantity = {"value": event.value, "unit": event.unit, "system": UCUM, "code": event.unit}
    value = {"valueString": event.value} if isinstance(event.value, str) else {"valueQuantity": quantity}
    dates = {"effectiveDateTime": at, "issued": at}
    return "Observation", {"status": "final", "category": category, "code": code} | dates | value


def _coded(system: str, code: object, name: str) -> dict:
    return {"coding": [{"system": system, "code": str(code), "display": name}], "text": name}


def _uuid(number: int) -> str:
    return str(UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))
