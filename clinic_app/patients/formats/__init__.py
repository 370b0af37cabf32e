"""Turns files of patient records into people and facts. No Django."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from clinic_app.files.sources import Report, Skipped, Source
from clinic_app.patients.formats.outcomes import Filed, Listing, Revised, Used, Withdrawn
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.mapping import Mappings
from clinic_app.tables import TABLE_SUFFIXES
from ml.errors import BadInput
from ml.records import Fact, Person

Progress = Callable[[float, str], None]
SURVEY_SHARE = 0.2
UNKNOWN_KIND = "This is not FHIR (.json, .ndjson), a table (.csv, .tsv, .xlsx) or a note (.txt)."


def read_records(
    sources: Sequence[Source],
    *,
    today: date,
    progress: Progress | None = None,
    is_known: Callable[[str], bool] = lambda patient_id: False,
    mappings: Mappings | None = None,
) -> Iterator[Person | Filed | Skipped]:
    """Every person once, then each record's facts. Files may come in any order.

    The files are read twice, so that facts are never held in memory: a survey finds the people and whatever facts
    refer to. `today` dates notes that have no date. `is_known` says whether a patient that the files refer to, but
    do not describe, is already stored. Raises BadInput if no file holds records.

    `mappings` gives what people have said about a clinic's own tables, and one that it lacks raises NeedsMapping.
    Without it, their columns are guessed.
    """
    # Every command loads this package, and the readers take a fifth of a second.
    from clinic_app.patients.formats.fhir import FhirReader
    from clinic_app.patients.formats.tabular.reader import TableReader
    from clinic_app.patients.formats.text_notes import NoteReader

    roll = Roll(is_known)
    fhir, notes, tables = FhirReader(roll, today), NoteReader(roll, today), TableReader(roll, today, mappings)
    readers: dict[str, FhirReader | NoteReader | TableReader] = {
        **dict.fromkeys((".json", ".ndjson", ".jsonl"), fhir),
        **dict.fromkeys(TABLE_SUFFIXES, tables),
        ".txt": notes,
    }
    usable, skipped = [], []

    def survey(chosen: Iterable[Source], start: float, end: float) -> None:
        for source, _ in _tracked(list(chosen), progress, start, end, "Checking the files"):
            reader = readers.get(source.suffix)
            if why := reader.survey(source) if reader else UNKNOWN_KIND:
                skipped.append(Skipped(str(source.name), why))
            else:
                usable.append(source)

    survey((source for source in sources if source.suffix != ".txt"), 0, SURVEY_SHARE / 2)
    fhir.name_patients()
    skipped += tables.place_strangers(are_alone=all(source.suffix in TABLE_SUFFIXES for source in sources))
    usable = [source for source in usable if source.suffix not in TABLE_SUFFIXES or tables.uses(source)]
    tables.learn(lambda share: progress(SURVEY_SHARE * (1 + share) / 2, "Checking the tables") if progress else None)
    survey((source for source in sources if source.suffix == ".txt"), SURVEY_SHARE, SURVEY_SHARE)  # Against the rest.
    if not usable:
        causes = " ".join(f"{file.name}: {file.why}" for file in skipped[:10])
        raise BadInput(f"No file holds patient records. {causes or 'Give FHIR R4 files, tables or notes.'}")

    yield from skipped
    roll.complete()
    yield from roll.call()
    for source, report in _tracked(usable, progress, SURVEY_SHARE, 1, "Reading records"):
        yield from readers[source.suffix].read(source, report)
    yield from fhir.tallies()
    yield from tables.tallies()


def gather(items: Iterable[Person | Filed | Skipped]) -> tuple[list[Person], list[Fact], list[Skipped]]:
    """What an import would leave in an empty clinic: the last version of each record, less those withdrawn."""
    people, skipped, deleted = [], [], set()
    records: dict[str, dict[str, list[Fact]]] = defaultdict(dict)
    for item in items:
        if isinstance(item, Filed):
            source, facts = item.source, item.facts
            records[source][facts[0].patient] = [f if f.source else replace(f, source=source) for f in facts]
        elif isinstance(item, Person):
            people.append(item)
        elif isinstance(item, Withdrawn) and item.patient:
            records[item.name].pop(item.patient, None)
        elif isinstance(item, Withdrawn):
            deleted.add(item.name)
        elif not isinstance(item, Revised | Used | Listing):
            skipped.append(item)
    kept = (holders for source, holders in records.items() if source not in deleted or len(holders) > 1)
    return people, [fact for holders in kept for facts in holders.values() for fact in facts], skipped


def _tracked(
    sources: Sequence[Source], progress: Progress | None, start: float, end: float, step: str
) -> Iterator[tuple[Source, Report]]:
    """Each source, with a function that is told how many of its bytes have been read."""
    sizes = [source.path.stat().st_size for source in sources]
    total, done = max(1, sum(sizes)), 0

    def report(bytes_read: int) -> None:
        if progress:
            progress(start + (end - start) * min(1, (done + bytes_read) / total), step)

    for source, size in zip(sources, sizes, strict=True):
        report(0)
        yield source, report
        done += size
