"""Invented files in the formats that are not tables."""

import io
import json
import zipfile
from datetime import date, datetime

import numpy as np
from edfio import Bdf, BdfSignal, Edf, EdfAnnotation, EdfSignal, Patient
from openpyxl import Workbook

from tests.ml.eeg.test_vendors import PERSYST, SAMPLES, brainvision
from tests.patients import fhir_samples as fhir
from tests.reports.formats import test_archives as reports
from tests.trials.formats import test_trial_files as trials

PERIOD = {"start": "2026-01-05T08:30:00Z", "end": "2026-01-09"}
VISIT = {"encounter": {"reference": "Encounter/e1"}}
YEARS = {"value": 40, "code": "a"}
DOSAGE = {"route": {"text": "oral"}, "timing": {"repeat": {"boundsDuration": {"value": 2, "unit": "weeks"}}}}
MIXTURE = {"resourceType": "Medication", "id": "x", "ingredient": [{"itemReference": {"reference": "#y"}}]}
INGREDIENT = {"resourceType": "Medication", "id": "y", "code": fhir.coded("519", "rxnorm", "Allopurinol")}
RESULT = {"value": 7.5, "comparator": ">", "unit": "mg/dL", "code": "mg/dL", "system": "http://unitsofmeasure.org"}
RESOURCES = [
    fhir.patient("p2", deceasedDateTime="2025", link=[{"other": {"reference": "Patient/p1"}, "type": "replaced-by"}]),
    fhir.about("Encounter", "e1", status="finished", period=PERIOD, **{"class": {"code": "IMP"}}),
    fhir.condition(onsetAge=YEARS, abatementString="in 2019", clinicalStatus=fhir.coded("resolved"), **VISIT),
    fhir.condition(onsetRange={"low": YEARS, "high": YEARS}, recordedDate="2020-03", meta={"versionId": "2"}),
    fhir.observation(valueQuantity=RESULT, referenceRange=[{"low": {"value": 3}, "high": {"value": 7}}]),
    fhir.observation(valueString="< 5 mg/dL", specimen={"display": "Urine"}, effectiveTiming={"event": ["2026"]}),
    fhir.observation(component=[{"code": {"text": "Cells"}, "valueRange": {"low": RESULT, "high": RESULT}}]),
    fhir.observation(valueRatio={"numerator": {"value": 1}, "denominator": {"value": 80}}),
    fhir.order(authoredOn="2026-01-05", dosageInstruction=[DOSAGE], dispenseRequest={"validityPeriod": PERIOD}),
    fhir.order(medicationReference={"reference": "#x"}, contained=[MIXTURE, INGREDIENT], **VISIT),
    fhir.about("Procedure", status="completed", code=fhir.coded("80146002"), performedPeriod=PERIOD),
    fhir.about("AllergyIntolerance", reaction=[{"substance": {"text": "Penicillin"}}]),
    fhir.about("Immunization", status="completed", vaccineCode={"text": "MMR"}, occurrenceDateTime="1999"),
    fhir.about("FamilyMemberHistory", relationship={"text": "Mother"}, condition=[{"code": {"text": "Gout"}}]),
    fhir.about("DocumentReference", content=[{"attachment": fhir.attachment("<p>No gout.</p>", "text/html")}]),
    fhir.about("DiagnosticReport", conclusion="EF 30%.", conclusionCode=[{"text": "Gout"}], issued="2026-01-05"),
]
PATIENT = fhir.patient(identifier=[{"system": "urn:ward", "value": "007", "type": fhir.coded("MR")}])


def records():
    yield from ({"a.ndjson": fhir.lines(PATIENT, resource)} for resource in RESOURCES)
    yield {"a.json": fhir.bundle(PATIENT, *RESOURCES[1:5]), "deleted.ndjson": fhir.deletion("Condition/c1")}
    yield {"007.txt": "Date: 12 March 2019\nA 60-year-old woman with gout. HbA1c 8.1%."}
    yield _workbook_parts()


def trial_files():
    yield {"a.json": json.dumps({"studies": [trials.study()]})}
    yield {"a.xml": trials.XML}
    yield {"GOUT-1.txt": trials.CRITERIA, "README.md": "Terms of use"}


def report_archives():
    yield {"a.jsonl": json.dumps(reports.ROW | {"anchors": ["Cardiomegaly"], "modality": "xray"})}
    yield {"a.xml": reports.XML}
    yield {"a.txt": f"Patient: Iris Vale\nFINDINGS: {reports.FINDINGS}\nIMPRESSION: {reports.IMPRESSION}\n" * 2}


def recordings():
    details = {"patient": Patient(code="007", sex="F", birthdate=date(1960, 4, 25), name="Iris_Vale")}
    for file, signal in ((Edf, EdfSignal), (Bdf, BdfSignal)):
        signals = [signal(np.sin(np.arange(192)), 64, label=name, physical_dimension="uV") for name in ("F3", "C3")]
        content = file(signals, annotations=[EdfAnnotation(1, 0.5, "Eyes shut")], **details).to_bytes()
        yield from ({"a.edf": content}, {"a.edf": content.replace(b"DF+C", b"DF+D").replace(b"+2\x14", b"+7\x14")})
    yield brainvision() | {"ward.eeg": SAMPLES[:200].tobytes()}
    yield {"ward.lay": PERSYST.format(born="05/02/49"), "ward.dat": SAMPLES[:200].tobytes()}


def _workbook_parts():
    book = Workbook()
    for row in (["MRN", "Visit date", "HbA1c"], ["007", datetime(2026, 3, 4), 0.075], [None, None, 8.5]):
        book.active.append(row)
    book.active["C2"].number_format = "0.0%"
    book.active.merge_cells("A2:A3")
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as parts:
        wanted = (name for name in parts.namelist() if "theme" not in name and "docProps" not in name)
        return {f"ward.xlsx/{name}": parts.read(name) for name in wanted}
