"""Files for the importers. Each function fills a folder, for `cache.cached`."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import orjson

from benchmarks.inputs.trials import invented_trials
from ml.language.terminology import terminology

CHILDREN = 5
NOTE = (
    "Visit {n}: a woman with type 2 diabetes and a stroke {n} days ago presents with cough. Denies fever or chills "
    "for {n} hours. Takes metformin {n} mg. BP 142/88, creatinine 1.{n} mg/dL. Her father had gout at {n}.\n"
)
VISITS_IN_A_NOTE = 5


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
        write_table(folder / f"{name}.csv", " ".join(COLUMNS[name]), rows, delimiter="\t")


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


def write_lines(path: Path, items: Iterable[dict]) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(item) + b"\n" for item in items)


def write_table(path: Path, headings: str, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([headings.split(), *rows])
