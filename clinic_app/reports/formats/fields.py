"""The names that people give to the parts of a report, and a report made from such parts."""

import re
from collections.abc import Iterable
from enum import Enum
from unicodedata import normalize

from clinic_app.files.sources import Skipped
from ml.clara.reports import PastReport
from ml.studies import Modality

MAX_REPORT_CHARACTERS = 50_000


class Field(Enum):
    """Each value lists the column names, keys and headings that mean the field."""

    FINDINGS = "findings, finding, factual findings, description, eeg description, description of the record"
    IMPRESSION = (
        "impression, impressions, conclusion, conclusions, interpretation, opinion, clinical correlation, "
        "findings and impression, findings impression, impression and clinical correlation"
    )
    WHOLE = "report, text, report text"
    ID = "id, uid, report id, study id, accession, accession number"
    ANCHORS = "anchors, anchor words, labels"
    AUTHOR = "author, radiologist, neurologist, reader, signed by, electronically signed by, reported by, dictated by"
    MODALITY = "modality"
    PRIVATE = "patient, name, patient name, first name, last name, surname, patient id, mrn, referring physician"
    OTHER = (
        "history, clinical history, clinical information, indication, indications, reason for exam, comparison, "
        "comparisons, technique, technical description, exam, examination, procedure, medications, date, dob, "
        "recommendation, recommendations, notification, addendum, signature, clinical details, clinical indication, "
        "clinical data, reason for study, date of birth, date of study, study date, exam date, attending, cc"
    )


FIELDS = {name: field for field in Field for name in field.value.split(", ")}
_BY_LETTERS = {name.replace(" ", ""): field for name, field in FIELDS.items()}
_MODALITIES = dict.fromkeys(("xray", "cxr", "chestxray", "cr", "dx", "xr"), Modality.XRAY) | {"eeg": Modality.EEG}

Parts = list[tuple[Field, str]]


def field_named(name: str) -> Field:
    return _BY_LETTERS.get(_letters(name), Field.OTHER)


def report_from(parts: Iterable[tuple[Field, str]], where: str) -> PastReport | Skipped:
    values: dict[Field, list[str]] = {field: [] for field in Field}
    for field, text in parts:
        if text.strip():
            values[field].append(
                "\n".join(" ".join(line.split()) for line in normalize("NFC", text).strip().splitlines())
            )
    findings, impression = "\n".join(values[Field.FINDINGS]), "\n".join(values[Field.IMPRESSION])
    if not findings and not impression:
        return Skipped(where, "It has no Findings and no Impression.")
    if len(findings) + len(impression) > MAX_REPORT_CHARACTERS:
        return Skipped(where, f"It is longer than {MAX_REPORT_CHARACTERS:,} characters.")
    named = _letters("".join(values[Field.MODALITY][:1]))
    if named and named not in _MODALITIES:
        return Skipped(where, "Its modality is neither xray nor eeg.")
    anchors = (anchor.strip(" []'\"") for text in values[Field.ANCHORS] for anchor in re.split(r"[;,|\n]", text))
    # In a text file, whatever follows such a heading's line is not part of its value.
    author, private = ([text.partition("\n")[0] for text in values[field]] for field in (Field.AUTHOR, Field.PRIVATE))
    return PastReport(
        id="".join(values[Field.ID][:1]),
        findings=findings,
        impression=impression,
        anchors=tuple(filter(None, anchors)),
        author="".join(author[:1]),
        modality=_MODALITIES.get(named),
        private=tuple(private),
    )


def _letters(name: str) -> str:
    """Through capitals, since a heading is found whatever its case, and that takes "ı" for "i" and "ſ" for "s"."""
    return re.sub(r"[\W_]", "", name.upper().lower())
