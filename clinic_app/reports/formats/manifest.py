"""A manifest: a table, sent with the files, that says whose each one is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import islice
from pathlib import PurePosixPath

from clinic_app.files.archives import ARCHIVE_SUFFIXES
from clinic_app.files.sources import MAX_FILES, Source
from clinic_app.tables import AmbiguousCell, BadCell, Row, column_key, is_rounded, rows_of, tables_in, tidied
from ml.errors import BadInput
from ml.records import Sex
from ml.study_files import Header

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 64
# Where a table has two of a column's headings, the earlier one here is used.
HEADINGS = {
    "file": "file path, path, file, file name, image file, image path, image name, image, recording, image index",
    "patient_id": "patient id, mrn, record number, medical record number, patient number, hospital number, subject id",
    "issuer": "issuer, issuer of patient id",
    "name": "patient name, full name, name",
    "given": "first name, given name, forename",
    "family": "last name, family name, surname",
    "born": "birth date, date of birth, dob, born, patient birth date",
    "sex": "sex, gender, patient sex, patient gender",
    "taken": "study date, exam date, date performed, performed on, performed, date",
    "accession": "accession, accession number, study id",
    "view": "view, view position, projection",
    "description": "description, study description, study",
    "referrer": "referrer, referring physician, referred by",
    "institution": "institution, institution name, facility",
}
SEXES = dict.fromkeys(("f", "female", "woman"), Sex.FEMALE) | dict.fromkeys(("m", "male", "man"), Sex.MALE)
_KEYS = {column: [column_key(each) for each in headings.split(", ")] for column, headings in HEADINGS.items()}
_KNOWN = {key for keys in _KEYS.values() for key in keys}

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Listing:
    """What one row says of one file, or the `doubt` that keeps it from being believed."""

    manifest: PurePosixPath
    row: int
    file: str
    header: Header
    doubt: str = ""


def read_manifest(source: Source) -> list[Listing]:
    if source.path.stat().st_size > MAX_BYTES:
        raise BadInput(f"A manifest may be {MAX_BYTES // 2**20} MiB at most; send the files in parts.")
    listings = []
    for table in tables_in(source, _KNOWN.__contains__):
        columns = {column: next((key for key in keys if key in table.keys), "-") for column, keys in _KEYS.items()}
        if "-" not in (columns["file"], columns["patient_id"]):
            rows = islice((row for row in rows_of(table) if row[columns["file"]]), MAX_FILES + 1)
            listings += [_listing(source, row, columns) for row in rows]
        if len(listings) > MAX_FILES:
            raise BadInput(f"A manifest may list {MAX_FILES:,} files at most; send them in parts.")
    if not listings:
        raise BadInput("A table is read as a manifest, and needs rows under the headings “file” and “patient id”.")
    return listings


def link(listings: Sequence[Listing], names: Sequence[PurePosixPath]) -> tuple[dict[int, Listing], list[Listing]]:
    """The listing for each file that has one, by its place in `names`; and the listings whose file is missing."""
    files = _Files(names)
    homes = {listing.manifest: _parts(str(listing.manifest))[:-1] for listing in listings}
    # A manifest speaks for its own folder, unless it is the only one and lies apart from the files.
    is_apart = len(homes) == 1 and not any(name.is_relative_to(home.parent) for name in names for home in homes)
    linked: dict[int, Listing] = {}
    missing = []
    for listing in listings:
        fitting = files.fitting(_parts(listing.file), () if is_apart else homes[listing.manifest])
        if not fitting:
            missing.append(listing)
        elif len(fitting) > 1:
            doubt = (
                f"Row {listing.row} of the manifest fits several files; give each its folder, and send them as a ZIP."
            )
            listing = replace(listing, doubt=doubt)
        for place in fitting:
            earlier = linked.setdefault(place, listing)
            if not earlier.doubt and earlier.header != listing.header:
                doubt = f"Rows {earlier.row} and {listing.row} of the manifest disagree about this file."
                linked[place] = replace(earlier, doubt=doubt)
    return linked, missing


class _Files:
    """Indexed by path, since every patient's folder may hold a file of the same name."""

    def __init__(self, names: Sequence[PurePosixPath]) -> None:
        self.paths = [_parts(str(name)) for name in names]
        self.at, self.unpacked_at, self.ending_in = (defaultdict[Parts, list[int]](list) for _ in range(3))
        for place, (*folders, name) in enumerate(self.paths):
            inside = [folder for folder in folders if not folder.endswith(ARCHIVE_SUFFIXES)]
            for spelling in {name, PurePosixPath(name).stem}:  # A spreadsheet often leaves out ".png".
                self.at[*folders, spelling].append(place)
                self.unpacked_at[*inside, spelling].append(place)
                for ending in _endings((*inside, spelling)):
                    self.ending_in[ending].append(place)

    def fitting(self, wanted: Parts, folder: Parts) -> list[int]:
        """A path is taken from the manifest's own folder. Failing that, either path may be the end of the other."""
        if beside := self.at.get(folder + wanted):
            return beside
        shorter = (place for ending in _endings(wanted)[1:] for place in self.unpacked_at.get(ending, ()))
        alike = (*self.ending_in.get(wanted, ()), *shorter)
        return [place for place in alike if self.paths[place][: len(folder)] == folder]


def _endings(parts: Parts) -> list[Parts]:
    """The whole first."""
    return [parts[start:] for start in range(max(0, len(parts) - MAX_DEPTH), len(parts))]


def _parts(path: str) -> Parts:
    parts = re.split(r"[\\/]", tidied(path).casefold())
    return tuple(part for part in parts if part not in ("", ".", "..")) or ("",)


def _listing(source: Source, row: Row, columns: dict[str, str]) -> Listing:
    listing = Listing(source.name, row.number, row[columns["file"]], Header())
    try:
        return replace(listing, header=_header(row, columns))
    except AmbiguousCell:
        raise
    except BadInput as error:
        return replace(listing, doubt=f"Row {row.number} of the manifest cannot be used. {error}")


def _header(row: Row, columns: dict[str, str]) -> Header:
    cells = {column: " ".join(row[key].split()) for column, key in columns.items()}
    if row.is_too_long:
        raise BadCell("It has more cells than the header; put quotes around a name with a comma.")
    if is_rounded(cells["patient_id"]):
        raise BadCell("A spreadsheet has rounded its patient id; format that column as text.")
    family, given = ([*re.split(r"\s*[,^]\s*", cells["name"], maxsplit=1), ""])[:2]
    taken = _day(row, columns["taken"])
    return Header(
        patient_id=cells["patient_id"],
        issuer=cells["issuer"],
        name=f"{cells['given'] or given} {cells['family'] or family}".replace("^", " ").strip(),
        sex=SEXES.get(cells["sex"].casefold(), Sex.UNKNOWN),
        born=_day(row, columns["born"]),
        taken=datetime.combine(taken, time()) if taken else None,
        accession=cells["accession"],
        view=cells["view"].upper(),
        description=cells["description"],
        referrer=cells["referrer"],
        institution=cells["institution"],
    )


def _day(row: Row, column: str) -> date | None:
    """A year alone is not a day, and is left out rather than made one."""
    days = row.days(column, is_past=True)
    return days.earliest if days and days.earliest == days.latest else None
