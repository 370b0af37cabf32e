"""Files for the importers. Each function fills a folder, for `cache.cached`."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

import orjson

from benchmarks.inputs.trials import invented_trials
from ml.language.terminology import terminology

VALUES_EACH, TESTS = 150, 200
CHILDREN = 5
NOTE = (
    "Visit {n}: a woman with type 2 diabetes and a stroke {n} days ago presents with cough. Denies fever or chills "
    "for {n} hours. Takes metformin {n} mg. BP 142/88, creatinine 1.{n} mg/dL. Her father had gout at {n}.\n"
)
VISITS_IN_A_NOTE = 5
SHEET_COLUMNS = {"MRN": "patient", "Test": "measurement", "Result": "value", "Units": "unit", "Collected": "date"}


def fhir(folder: Path, patients: int) -> None:
    people = (
        {"resourceType": "Patient", "id": f"p{number}", "gender": "female", "birthDate": "1960-01-01"}
        for number in range(patients)
    )
    observations = (
        {
            "resourceType": "Observation",
            "id": f"{number * 0x9E3779B97F4A7C15 % 2**64:032x}",
            "status": "final",
            "code": {"coding": [{"system": "http://loinc.org", "code": f"{test}-0", "display": f"Test {test}"}]},
            "subject": {"reference": f"Patient/p{patient}"},
            "effectiveDateTime": f"{day}T09:00:00Z",
            "valueQuantity": {"value": value, "unit": "mg/dL"},
        }
        for number, patient, test, day, value in _results(patients)
    )
    write_lines(folder / "Patient.ndjson", people)
    write_lines(folder / "Observation.ndjson", observations)


def mimic(folder: Path, patients: int) -> None:
    people = ((number, "F", 60, 2020) for number in range(1, patients + 1))
    _write_table(folder / "patients.csv", "subject_id gender anchor_age anchor_year", people)
    _write_table(folder / "d_labitems.csv", "itemid label fluid", ((n, f"Test {n}", "Blood") for n in range(TESTS)))
    rows = ((n, who + 1, test, f"{day} 09:00:00", v, v, "mg/dL") for n, who, test, day, v in _results(patients))
    _write_table(folder / "labevents.csv", "labevent_id subject_id itemid charttime value valuenum valueuom", rows)


def sheet(folder: Path, patients: int) -> None:
    rows = ((f"S{who}", f"Test {test}", value, "mg/dL", day) for _, who, test, day, value in _results(patients))
    _write_table(folder / "results.csv", " ".join(SHEET_COLUMNS), rows)


def notes(folder: Path, patients: int) -> None:
    for number in range(patients):
        visits = range(number * VISITS_IN_A_NOTE, (number + 1) * VISITS_IN_A_NOTE)
        (folder / f"N{number}.txt").write_text("".join(NOTE.format(n=1 + visit % 97) for visit in visits))


def trials(folder: Path, count: int) -> None:
    for trial in invented_trials(count):
        (folder / f"T{trial.id}.txt").write_text(trial.eligibility)


def reports(folder: Path, sentences: int) -> None:
    from benchmarks.inputs.sentences import archive

    fields = ("id", "findings", "impression", "anchors")
    write_lines(folder / "reports.jsonl", ({name: getattr(one, name) for name in fields} for one in archive(sentences)))


def vocabulary(folder: Path, size: int) -> None:
    """A tree of `size` concepts, with its whole closure as Athena gives it."""
    from ml.language.site_loading import COLUMNS

    words = [word for term in terminology() for word in term.name.split()]
    pick, ids = Random(0).sample, range(1, size + 1)
    tables: dict[str, Iterable[Sequence[object]]] = {
        "CONCEPT": ((n, " ".join(pick(words, 4)), "Condition", "SNOMED", "Disorder", "S", n) for n in ids),
        "CONCEPT_SYNONYM": ((n, " ".join(pick(words, 4))) for n in ids),
        "CONCEPT_RELATIONSHIP": ((n, n // CHILDREN, kind, "") for n in ids for kind in ("Is a", "Has site", "Due to")),
        "CONCEPT_ANCESTOR": ((n, n // CHILDREN**up, up) for n in ids for up in range(12) if n // CHILDREN**up),
    }
    for name, rows in tables.items():
        _write_table(folder / f"{name}.csv", " ".join(COLUMNS[name]), rows, delimiter="\t")


def films(folder: Path, count: int) -> None:
    """A 1,955 by 1,841 chest film, each time of another patient."""
    from pydicom.uid import generate_uid

    film = _chest_film()
    for number in range(count):
        film.PatientID, film.PatientName, film.AccessionNumber = f"F{count}-{number}", f"Test^P{number}", ""
        film.StudyInstanceUID, film.SOPInstanceUID = generate_uid(), generate_uid()
        film.save_as(folder / f"{number}.dcm")


def pictures(folder: Path, count: int) -> None:
    """Each is another crop of that film, so that the encoder does all its work."""
    import numpy as np
    from PIL import Image

    pixels = _chest_film().pixel_array[::6, ::6]
    film = Image.fromarray((255 - 255 * (pixels / pixels.max())).astype(np.uint8))
    for number in range(count):
        left, top, right = number % 12, number // 12 % 12, number // 144
        film.crop((left, top, film.width - right, film.height)).save(folder / f"film-{number}.jpg")


def eeg(folder: Path, half_hours: int) -> None:
    """19 channels at 200 Hz: one simulated half hour, again and again."""
    from ml.eeg.edf import read_edf
    from ml.eeg.simulation import simulate_recording

    simulate_recording(path := folder / "eeg.edf", seed=0, findings=["Sleep", "Focal Slowing"], seconds=1800)
    content, header_bytes = path.read_bytes(), read_edf(path).header_bytes
    header = content[:236] + b"%-8d" % (1800 * half_hours) + content[244:header_bytes]
    path.write_bytes(header + content[header_bytes:] * half_hours)


def _chest_film():
    from pydicom import dcmread
    from pydicom.data import get_testdata_file

    return dcmread(str(get_testdata_file("RG1_UNCR.dcm", download=False)))


def _results(patients: int) -> Iterator[tuple[int, int, int, date, float]]:
    """Each one's number, patient, test, day and value."""
    random = Random(0)
    for number in range(patients * VALUES_EACH):
        day = date(2020, 1, 1) + timedelta(random.randrange(2000))
        yield number, number // VALUES_EACH, random.randrange(TESTS), day, round(random.uniform(1, 200), 1)


def write_lines(path: Path, items: Iterable[dict]) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(item) + b"\n" for item in items)


def _write_table(path: Path, headings: str, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([headings.split(), *rows])
