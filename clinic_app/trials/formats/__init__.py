"""Reads trials from the files that people hand over. No Django."""

from collections.abc import Callable, Iterator, Sequence

from clinic_app.sources import Skipped, Source
from clinic_app.trials.formats import api_v2, legacy_xml
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

MAX_FILE_BYTES = 2**29
MAX_CRITERIA_CHARACTERS = 100_000


def read_trials(sources: Sequence[Source]) -> Iterator[Trial | Skipped]:
    """Every trial in `sources`, and what was passed over. A damaged file raises `BadInput`.

    A trial without criteria is kept, with `eligibility` empty, so that the caller can say so.
    """
    for source in sources:
        reader = _READERS.get(source.suffix)
        if reader is None:
            yield Skipped(
                str(source.name), "Not a trial file. Use ClinicalTrials.gov JSON or XML, or criteria as .txt."
            )
            continue
        if source.path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{source.name.name} is over {MAX_FILE_BYTES // 2**20} MiB; export the trials in parts.")
        for item in reader(source):
            if isinstance(item, Trial) and len(item.eligibility) > MAX_CRITERIA_CHARACTERS:
                limit = f"{MAX_CRITERIA_CHARACTERS:,} characters"
                yield Skipped(item.id, f"Its criteria run to more than {limit}. Give only the eligibility section.")
            else:
                yield item


def _read_pasted(source: Source) -> Iterator[Trial | Skipped]:
    """A text file is one trial's criteria, and its name is the trial's."""
    if text := "\n".join(source.text().splitlines()).strip():
        yield Trial(id=source.name.stem, title=source.name.stem, eligibility=text)
    else:
        yield Skipped(str(source.name), "The file is empty.")


_READERS: dict[str, Callable[[Source], Iterator[Trial | Skipped]]] = {
    ".json": api_v2.read,
    ".jsonl": api_v2.read,
    ".ndjson": api_v2.read,
    ".xml": legacy_xml.read,
    ".txt": _read_pasted,
    ".md": _read_pasted,
}
