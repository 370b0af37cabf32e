"""Finds the resources in a FHIR JSON or NDJSON file."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from clinic_app.files.documents import json_in
from clinic_app.files.sources import Report, Source
from ml.errors import BadInput

Json = dict[str, Any]
Entry = tuple[Json, str]  # A resource, and the `fullUrl` that its bundle gave it.

MAX_DOCUMENT_CHARACTERS = 256 * 2**20
MAX_BUNDLE_NESTING = 8
BLANKS: tuple[object, ...] = (None, "", [], {})
DELETION = "(deletion)"  # The type of the stand-in for a bundle entry that deletes a resource.

# Fields that R4 renamed or restructured. Read as R4, such a resource would lose its status or its "not".
EARLIER_FIELDS = {
    "Condition": {"context", "assertedDate", "dateRecorded", "abatementBoolean", "patient"},
    "AllergyIntolerance": {"assertedDate", "substance"},
    "MedicationRequest": {"context"},
    "MedicationStatement": {"taken", "wasNotTaken"},
    "MedicationAdministration": {"notGiven", "wasNotGiven"},
    "Observation": {"context", "related"},
    "Procedure": {"context", "notDone", "notPerformed"},
    "Immunization": {"notGiven", "wasNotGiven"},
    "DocumentReference": {"indexed"},
}
PROBLEMS = ("Condition", "AllergyIntolerance")


class UnreadableFile(BadInput):
    """A file that stands alone cannot be read. The other files are none the worse for it."""


def documents(
    source: Source, report: Report = lambda bytes_read: None, skim: Callable[[str], bool] = lambda lines: False
) -> Iterator[list[Entry]]:
    """The resources of each JSON document in the file: one document, or one on each line.

    `skim` is offered each passage of lines after the first, and says whether it has dealt with them itself.
    A fault among lines raises plain BadInput, as going on would give every patient a record with a part missing.
    """
    with source.path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    has_lines, is_first, lines_before = source.suffix != ".json", True, 0
    try:
        for passage in source.passages(encoding, MAX_DOCUMENT_CHARACTERS, report):
            lines = passage.removesuffix("\n").split("\n")
            is_skimmed = not is_first and skim(passage)
            has_lines = has_lines or (is_skimmed and not passage.isspace())
            for number, line in enumerate(() if is_skimmed else lines, lines_before + 1):
                if not line or line.isspace():
                    continue
                if is_first and not line.rstrip().endswith("}"):
                    with source.path.open(encoding=encoding) as whole:
                        yield _entries(whole.read(min(MAX_DOCUMENT_CHARACTERS + 1, source.path.stat().st_size)), 1)
                    return
                has_lines, is_first = has_lines or not is_first, False
                yield _entries(line, number)
            lines_before += len(lines)
    except (UnreadableFile, UnicodeError) as error:
        why = str(error) if isinstance(error, UnreadableFile) else "It is not UTF-8, as FHIR must be; export it again."
        if has_lines:
            raise BadInput(f"{source.name.name}: {why} Nothing was imported.") from error
        raise UnreadableFile(why) from error


def _entries(text: str, first_line: int) -> list[Entry]:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise UnreadableFile(f"One JSON document can be up to {MAX_DOCUMENT_CHARACTERS >> 20} MiB; export NDJSON.")
    try:
        document = json_in(text)
    except BadInput as error:
        raise UnreadableFile(str(error)) from None
    except orjson.JSONDecodeError as error:
        fault = "is cut short" if text.count("{") > text.count("}") else "is damaged"
        raise UnreadableFile(f"The JSON {fault} at line {first_line + error.lineno - 1:,}; export it again.") from None
    if "null" in text:
        document = _without_blanks(document)
    entries: list[Entry] = []
    for resource in document if isinstance(document, list) else (document,):
        _collect(resource, "", entries, 0)
    return entries


def _without_blanks(value: Any) -> Any:
    """FHIR leaves out what it does not know, but an export by way of a table has `"abatementDateTime": null`."""
    if isinstance(value, dict):
        fields = ((name, _without_blanks(inner)) for name, inner in value.items())
        return {name: inner for name, inner in fields if inner not in BLANKS}
    if isinstance(value, list):
        return [inner for inner in map(_without_blanks, value) if inner not in BLANKS]
    return value


def _collect(resource: Any, full_url: str, entries: list[Entry], depth: int) -> None:
    if not isinstance(resource, dict) or not isinstance(kind := resource.get("resourceType"), str):
        return
    if kind != "Bundle":
        if kind in EARLIER_FIELDS and (
            not resource.keys().isdisjoint(EARLIER_FIELDS[kind]) or (kind in PROBLEMS and _has_bare_status(resource))
        ):
            raise UnreadableFile(f"Its {kind} resources are FHIR STU3 or older; export it again as R4.")
        entries.append((resource, full_url))
        return
    if depth == MAX_BUNDLE_NESTING:
        raise UnreadableFile(f"Bundles are nested more than {MAX_BUNDLE_NESTING} deep; export them apart.")
    listed = resource.get("entry") or []
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise UnreadableFile("A bundle's `entry` is not a list of entries; export it again.")
    found: list[Entry] = []
    for entry in listed:
        request = entry.get("request")
        if isinstance(request, dict) and request.get("method") == "DELETE":
            found.append(({"resourceType": DELETION, "url": str(request.get("url"))}, ""))
        else:
            _collect(entry.get("resource"), str(entry.get("fullUrl") or ""), found, depth + 1)
    # A history lists the newest version first, and the last one read is the one that counts.
    entries.extend(reversed(found) if resource.get("type") == "history" else found)


def _has_bare_status(resource: Json) -> bool:
    return isinstance(resource.get("clinicalStatus") or resource.get("verificationStatus"), str)
