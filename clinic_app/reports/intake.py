"""Takes in a batch of study files, and says what became of each."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.db import transaction
from django.urls import reverse

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs.kinds import Outcome, Receipt
from clinic_app.reports import encoding, filing, storage
from clinic_app.reports.models import Study, StudyFile
from clinic_app.sources import Source
from ml.eeg.edf import read_recording
from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import modality_of
from ml.xray.film import Film
from ml.xray.reading import read_film

FILES_PER_BATCH = 16  # Their decoded films stay in memory until they are encoded.


class Fate(StrEnum):
    NEW = "new studies"
    VIEW = "further views"
    REPEAT = "already here"
    REFUSED = "refused"


@dataclass(frozen=True)
class Arrival:
    name: str
    fate: Fate
    study_id: int | None = None
    remark: str = ""


def take_in(sources: Sequence[Source], *, by: User, progress: Callable[[float, str], None]) -> Receipt:
    if not sources:
        raise BadInput("There are no files in what was sent; choose DICOM, PNG, JPEG or EDF files.")
    arrivals: list[Arrival] = []
    for start in range(0, len(sources), FILES_PER_BATCH):
        batch = sources[start : start + FILES_PER_BATCH]
        films: dict[str, Film] = {}
        for done, source in enumerate(batch):
            progress((start + done / 2) / len(sources), f"Reading file {start + done + 1:,} of {len(sources):,}")
            arrivals.append(_receive(source, films, by=by))
        progress((start + len(batch) / 2) / len(sources), "Analysing")
        encoding.encode([arrival.study_id for arrival in arrivals[start:] if arrival.study_id], films)
    fates = Counter(arrival.fate for arrival in arrivals)
    counts = {"files": len(arrivals)} | {fate.value: fates[fate] for fate in Fate}
    studies = Study.objects.defer("encoded").in_bulk({arrival.study_id for arrival in arrivals if arrival.study_id})
    arrivals.sort(key=lambda arrival: arrival.fate is not Fate.REFUSED)  # Only the receipt tells of these.
    outcomes = [_outcome(arrival, studies.get(arrival.study_id)) for arrival in arrivals]
    return Receipt(counts, outcomes, reverse("reports:worklist"), "Open the worklist")


def _receive(source: Source, films: dict[str, Film], *, by: User) -> Arrival:
    try:
        return _store(source, films, by=by)
    except BadInput as error:
        return Arrival(str(source.name), Fate.REFUSED, remark=str(error))


def _store(source: Source, films: dict[str, Film], *, by: User) -> Arrival:
    """Adds the decoded film to `films`, by checksum, so that the encoder need not decode it again."""
    modality = modality_of(source.path)
    with source.path.open("rb") as original:
        sha256 = hashlib.file_digest(original, "sha256").hexdigest()
    file = StudyFile(sha256=sha256, name=str(source.name), size_bytes=source.path.stat().st_size)
    earlier = StudyFile.objects.filter(sha256=sha256)
    if file.path.exists() and (known := earlier.first()):
        return Arrival(file.name, Fate.REPEAT, known.study_id)

    content = read_film(source.path) if modality is Modality.XRAY else read_recording(source.path)
    file.view, file.remark = content.header.view, content.remark
    storage.keep_original(file, source.path)
    if isinstance(content, Film):
        storage.keep_pixels(file, content)
        films[sha256] = content
    with transaction.atomic():
        if known := earlier.first():  # Another job has just stored it, or its original had been lost.
            return Arrival(file.name, Fate.REPEAT, known.study_id)
        file.study = filing.study_for(modality, content.header, by=by)
        fate = Fate.VIEW if file.study.files.exists() else Fate.NEW
        file.save()
        audit.record(audit.Action.IMPORTED, str(file), by=by, patient_ids=[file.study.patient_id])
    return Arrival(file.name, fate, file.study_id, file.remark)


def _outcome(arrival: Arrival, study: Study | None) -> Outcome:
    if study is None:
        return Outcome(arrival.name, f"Refused. {arrival.remark}", is_problem=True)
    happened = {Fate.NEW: f"New {study.kind}:", Fate.VIEW: "A further view of", Fate.REPEAT: "Already here as"}
    troubles = [arrival.remark, study.doubt and f"Unidentified. {study.doubt}", study.analysis_error]
    text = " ".join(filter(None, [f"{happened[arrival.fate]} {study}.", *troubles]))
    return Outcome(arrival.name, text, study.get_absolute_url(), is_problem=any(troubles))
