"""Plain-text notes: a file is one note, about the patient whose id is the file's stem."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from statistics import mode

from clinic_app.files.sources import Report, Skipped, Source
from clinic_app.patients.formats.identity import OWN_ID, disagreement
from clinic_app.patients.formats.lookup import Lookup
from clinic_app.patients.formats.note_dates import own_dates
from clinic_app.patients.formats.outcomes import Caution, Filed
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.guessing import names_patients
from clinic_app.tables.grids import ROWS_SEARCHED, SEPARATORS
from ml.errors import BadInput
from ml.language.notes import read_note
from ml.records import Person

MAX_NOTE_BYTES = 2**20
NOTES_IN_MEMORY = 500
TEXT_NOTE = "Note/"  # Followed by its own date, if it has one, and a digest of its words.
PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|manifest|(sha\d+|md5)sums?)(\b|_)", re.IGNORECASE)


class NoteReader:
    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self._notes = Lookup(NOTES_IN_MEMORY)
        self._first_named: dict[str, str] = {}

    def survey(self, source: Source) -> str:
        """Why the file cannot be used, if it cannot."""
        patient_id = source.name.stem.strip()
        if PAPERWORK.match(patient_id):
            return "This is a data set's paperwork, not a note."
        if source.path.stat().st_size > MAX_NOTE_BYTES:
            return f"A note can be up to {MAX_NOTE_BYTES // 2**20} MiB; save one note in each file."
        try:
            text = "\n".join(source.text().splitlines()).strip()
        except BadInput as error:
            return str(error)
        if not text:
            return "The file is empty."
        if text[0] in "{[" and '"resourceType"' in text:
            return "This is FHIR, not a note; rename it to end in .json."
        if _is_a_table(text):
            return "This is a table, not a note; rename it to end in .csv."
        digest = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
        dates = own_dates(text, self._today)
        written, name = (dates[0], f"{dates[0]}/{digest}") if dates else (self._today, digest)
        note = read_note(text, patient=patient_id, written=written, source=TEXT_NOTE + name)
        person = Person(patient_id, sex=note.sex, born=note.born, identifiers=((OWN_ID, patient_id),), estimated=True)
        if self._is_a_common_name(patient_id, digest):
            self._roll.refuse(patient_id, "Several notes have this file name. Name each after its patient's id.")
        if difference := disagreement(self._roll.people.get(patient_id, person), person):
            return f"The patient with this id has {difference} in the other files."
        self._roll.add(person)
        self._notes.put(repr(source), (note.facts, dates))
        return ""

    def read(self, source: Source, report: Report) -> Iterator[Filed | Skipped]:
        facts, dates = self._notes[repr(source)]
        if patient_id := self._roll.find(source.name.stem.strip()):
            yield from [Filed(facts[0].source, [replace(fact, patient=patient_id) for fact in facts])] if facts else ()
            if len(dates) > 1:
                why = f"Its date can be {dates[0]} or {dates[1]}. The earlier was used; YYYY-MM-DD leaves no doubt."
                yield Caution(str(source.name), why)

    def _is_a_common_name(self, patient_id: str, digest: str) -> bool:
        """As "letter.txt" is, in a folder for each patient."""
        is_registered = patient_id in self._roll.people and not self._roll.people[patient_id].estimated
        has_digits = any(character.isdigit() for character in patient_id)
        return not (is_registered or has_digits) and self._first_named.setdefault(patient_id, digest) != digest


def _is_a_table(text: str) -> bool:
    """Excel saves a sheet with tabs as .txt. Read as a note, everyone's results would become one new patient's."""
    lines = [line for line in text.split("\n", ROWS_SEARCHED)[:ROWS_SEARCHED] if line.strip()]
    for separator in SEPARATORS:
        usual = mode(line.count(separator) for line in lines)
        rows = [line.split(separator) for line in lines if line.count(separator) == usual > 1]
        if len(rows) > max(1, len(lines) / 2) and names_patients(rows[0]):
            return True
    return False
