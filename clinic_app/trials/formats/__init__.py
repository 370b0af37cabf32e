"""Reads trials from the files that people hand over. No Django."""

import re
from collections.abc import Callable, Iterator, Sequence

from clinic_app.files.sources import Skipped, Source
from clinic_app.tables import TABLE_SUFFIXES
from clinic_app.trials.formats import api_v2, legacy_xml, site_csv
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

MAX_FILE_BYTES = 2**29
MAX_TRIALS = 1_000_000
MAX_CRITERIA_CHARACTERS = 100_000
MAX_IDENTIFIER_LENGTH = 100
_SIGN = r"[^\w\n]"
CRITERIA_HEADING = re.compile(
    rf"^{_SIGN}*+(\w++{_SIGN}++){{0,2}}(inclusion|exclusion|eligibility)( criteria)?{_SIGN}*?(:|$)", re.I | re.M
)
PROTOCOL_NUMBER = re.compile(r"[a-z]*[-_ ]?\d[\d-]*", re.I)
STRAY_TEXT = "It has no inclusion or exclusion heading. If it does hold a trial's criteria, import it by itself."


def read_trials(
    sources: Sequence[Source], progress: Callable[[float], None] | None = None
) -> Iterator[Trial | Skipped]:
    """Every trial in `sources`, and what was passed over. A damaged file raises `BadInput`.

    A trial without criteria is kept, with `eligibility` empty, so that the caller can say so.
    """
    for number, source in enumerate(sources):
        if progress:
            progress(number / len(sources))
        reader = _READERS.get(source.suffix)
        if reader is None:
            yield Skipped(
                str(source.name), "Not a trial file. Use ClinicalTrials.gov JSON, XML or CSV, or criteria as .txt."
            )
            continue
        if source.path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{source.name.name} is over {MAX_FILE_BYTES // 2**20} MiB; export the trials in parts.")
        for earlier, item in enumerate(reader(source)):
            if earlier == MAX_TRIALS:
                raise BadInput(f"{source.name.name} has more than {MAX_TRIALS:,} trials; export them in parts.")
            yield item if isinstance(item, Skipped) else _vetted(item, source, is_alone=len(sources) == 1)


def _vetted(trial: Trial, source: Source, *, is_alone: bool) -> Trial | Skipped:
    if len(trial.id) > MAX_IDENTIFIER_LENGTH or not trial.id.isprintable():
        why = f"An identifier must be plain text of at most {MAX_IDENTIFIER_LENGTH} characters."
        return Skipped(str(source.name), why)
    if len(trial.eligibility) > MAX_CRITERIA_CHARACTERS:
        limit = f"{MAX_CRITERIA_CHARACTERS:,} characters"
        return Skipped(trial.id, f"Its criteria run to more than {limit}. Give only the eligibility section.")
    if not is_alone and _is_stray_text(source, trial):
        return Skipped(str(source.name), STRAY_TEXT)
    return trial


def _is_stray_text(source: Source, trial: Trial) -> bool:
    """Folders of trials come with a README or terms of use, and any text can be read as criteria."""
    is_text = source.suffix in (".txt", ".md")
    return is_text and not (PROTOCOL_NUMBER.fullmatch(trial.id) or CRITERIA_HEADING.search(trial.eligibility))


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
    **dict.fromkeys(TABLE_SUFFIXES, site_csv.read),
    ".txt": _read_pasted,
    ".md": _read_pasted,
}
