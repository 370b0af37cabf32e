"""Takes in a batch of study files, and says what became of each."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.urls import reverse

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.files.sources import Skipped, Source
from clinic_app.jobs.kinds import Outcome, Receipt
from clinic_app.patients.turns import lock_records
from clinic_app.reports import originals
from clinic_app.reports.intake import encoding, filing
from clinic_app.reports.intake.sorting import Arrival, Fate, Item, sort_upload
from clinic_app.reports.models import Study, StudyFile
from ml.errors import BadInput
from ml.previews import Preview, previews

FILES_PER_BATCH = 32
FILES_PER_TRANSACTION = 8  # Each commit waits for the disk, and each autosave for a commit.
COPIERS = 4  # Hashing and copying release the interpreter, and mostly wait for the disk.
ALWAYS_COUNTED = (Fate.NEW, Fate.VIEW, Fate.REPEAT, Fate.REFUSED)
HAPPENED = {Fate.VIEW: "A further view of", Fate.PART: "Part of", Fate.REPEAT: "Already here as"}


def take_in(
    sources: Sequence[Source],
    damaged: Sequence[Skipped],
    scratch: Path,
    *,
    by: User,
    progress: Callable[[float, str], None],
) -> Receipt:
    """`damaged` are the archives that could not be opened. Each counts as one refused file."""
    if not (total := len(sources) + len(damaged)):
        raise BadInput("There are no files in what was sent; choose films or EEG recordings.")
    upload = sort_upload(sources, scratch)
    arrivals = [*(Arrival(each.name, Fate.REFUSED, trouble=each.why) for each in damaged), *upload.settled]
    for arrival in _receive_all(upload.items, by=by):
        arrivals.append(arrival)
        progress(len(arrivals) / (total + 1), f"File {len(arrivals):,} of {total:,}")
    return _receipt(arrivals)


def _receive_all(items: Sequence[Item], *, by: User) -> Iterator[Arrival]:
    """While one batch is encoded, the next is being decoded."""
    with ThreadPoolExecutor(COPIERS) as copiers:
        previewed = zip(items, previews(item.source.path for item in items), strict=True)
        while batch := list(islice(previewed, FILES_PER_BATCH)):
            for item, error in batch:
                if isinstance(error, BadInput):
                    yield from _with_parts(Arrival(str(item.source.name), Fate.REFUSED, trouble=str(error)), item)
            yield from _receive(
                [(item, preview) for item, preview in batch if isinstance(preview, Preview)], copiers, by
            )


def _receive(batch: Sequence[tuple[Item, Preview]], copiers: ThreadPoolExecutor, by: User) -> list[Arrival]:
    """The first files are filed while later ones are copied, and nothing is waited for inside a transaction."""
    files = copiers.map(originals.keep_original, [item.source for item, _ in batch])
    kept, arrivals, films = zip(files, batch, strict=True), [], {}
    while some := list(islice(kept, FILES_PER_TRANSACTION)):
        with transaction.atomic():
            lock_records()
            for file, (item, preview) in some:
                arrivals += _with_parts(_file(file, item, preview, by=by), item)
                films[file.sha256] = preview.film
    encoding.encode({arrival.study_id for arrival in arrivals if arrival.study_id}, films)
    return arrivals


def _file(file: StudyFile, item: Item, preview: Preview, *, by: User) -> Arrival:
    label = filing.label_of(preview.header, item.listing)
    file.view, file.remark, file.image_digest = label.header.view, preview.remark, _image_digest(preview)
    same = Q(sha256=file.sha256) | Q(image_digest=file.image_digest) if file.image_digest else Q(sha256=file.sha256)
    if known := {each.sha256: each for each in StudyFile.objects.filter(same)}:
        if not (first := known.get(file.sha256)):
            first = next(iter(known.values()))
            originals.forget_original(file)
        trouble = filing.relabel(first.study, label, by=by) if item.listing else ""
        return Arrival(file.name, Fate.REPEAT, first.study_id, trouble=trouble)
    file.study = filing.study_for(preview.modality, label, by=by)
    fate = Fate.VIEW if file.study.files.exists() else Fate.NEW
    file.save()
    audit.record(audit.Action.IMPORTED, str(file), by=by, patient_ids=[file.study.patient_id])
    return Arrival(file.name, fate, file.study_id, trouble=file.remark)


def _image_digest(preview: Preview) -> str:
    """An archive rewrites a file's bytes at each export. Its UID alone will not do, since anonymisers reuse them."""
    header = preview.header
    if not (preview.film and header.instance_uid):
        return ""
    whose = f"{header.instance_uid} {header.study_uid} {header.patient_id} {header.name} {header.born} {header.sex}"
    return hashlib.sha256(ascii(whose).encode() + preview.film.levels.tobytes()).hexdigest()


def _with_parts(arrival: Arrival, item: Item) -> list[Arrival]:
    part = replace(arrival, fate=Fate.PART, trouble="") if arrival.fate is Fate.NEW else arrival
    return [arrival, *(replace(part, name=name) for name in item.parts)]


def _receipt(arrivals: Sequence[Arrival]) -> Receipt:
    fates = Counter(arrival.fate for arrival in arrivals)
    counts = {"files": len(arrivals)} | {f.value: fates[f] for f in Fate if fates[f] or f in ALWAYS_COUNTED}
    studies = Study.objects.defer("encoded").in_bulk({arrival.study_id for arrival in arrivals if arrival.study_id})
    # Refusals come first, since only the receipt tells of them.
    ordered = sorted(arrivals, key=lambda arrival: (arrival.fate is not Fate.REFUSED, arrival.fate is not Fate.INDEX))
    outcomes = [_outcome(arrival, studies.get(arrival.study_id)) for arrival in ordered]
    return Receipt(counts, outcomes, reverse("reports:worklist"), "Open the worklist")


def _outcome(arrival: Arrival, study: Study | None) -> Outcome:
    if study is None:
        text = f"{arrival.note or 'Refused.'} {arrival.trouble}".strip()
        return Outcome(arrival.name, text, is_problem=bool(arrival.trouble))
    troubles = [
        arrival.trouble,
        study.doubt and f"Unidentified. {study.doubt}",
        study.doubt_of_date,
        study.analysis_error,
    ]
    troubles = [] if arrival.fate is Fate.PART else list(filter(None, troubles))
    text = " ".join([f"{HAPPENED.get(arrival.fate, f'New {study.kind}:')} {study}.", *troubles])
    return Outcome(arrival.name, text, study.get_absolute_url(), is_problem=bool(troubles))
