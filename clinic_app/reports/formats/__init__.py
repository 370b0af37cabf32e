"""Read an archive of past reports: JSON Lines, CSV, Excel, text files or Open-i's XML. No Django."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from clinic_app.files.sources import Skipped, Source
from clinic_app.reports.formats import headed_text, open_i, tables
from clinic_app.tables import TABLE_SUFFIXES
from ml.clara.reports import PastReport
from ml.clara.words import fingerprint
from ml.errors import BadInput

MAX_FILE_BYTES = 2**29
MAX_REPORTS = 1_000_000

_READERS: dict[str, Callable[[Source], Iterator[PastReport | Skipped]]] = {
    ".jsonl": tables.read_json,
    ".ndjson": tables.read_json,
    ".json": tables.read_json,
    **dict.fromkeys(TABLE_SUFFIXES, tables.read_table),
    ".txt": headed_text.read,
    ".xml": open_i.read,
}


def read_archive(sources: Iterable[Source]) -> Iterator[PastReport | Skipped]:
    """A report's id comes from its own id and its text, so reading the same archive again gives the same ids."""
    unnamed: Counter[str] = Counter()
    for source in sources:
        for item in _read(source):
            if isinstance(item, PastReport):
                text = fingerprint([item.findings, "\n", item.impression])
                # Normal reports are often word for word the same, and each of them counts.
                unnamed[text] += not item.id
                item = replace(item, id=fingerprint([item.id or f"#{unnamed[text]}", text]))
            yield item


def _read(source: Source) -> list[PastReport | Skipped]:
    """A file that turns out to be unreadable gives none of its reports."""
    name = str(source.name)
    if source.suffix not in _READERS:
        return [Skipped(name, f"Not an archive of reports; use {', '.join(_READERS)}.")]
    if source.path.stat().st_size > MAX_FILE_BYTES:
        return [Skipped(name, f"Larger than {MAX_FILE_BYTES // 2**20} MiB; split it into several files.")]
    try:
        items = list(islice(_READERS[source.suffix](source), MAX_REPORTS + 1))
    except BadInput as error:
        return [Skipped(name, str(error))]
    if len(items) > MAX_REPORTS:
        return [Skipped(name, f"It has more than {MAX_REPORTS:,} reports; split it into several files.")]
    return items or [Skipped(name, "It holds no reports.")]
