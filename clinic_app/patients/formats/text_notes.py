"""Plain-text notes: a file is one note, about the patient whose id is the file's stem."""

import hashlib
import re
from collections.abc import Callable, Iterator
from datetime import date

from clinic_app.patients.formats.identity import OWN_ID, disagreement
from clinic_app.patients.formats.roll import Roll
from clinic_app.sources import Source
from ml.errors import BadInput
from ml.language.notes import Note, read_note
from ml.records import Fact, Person

MAX_NOTE_BYTES = 2**20
TEXT_NOTE = "Note/"  # Followed by a digest of the words, since a text file has neither an id nor a date.
PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|manifest|(sha\d+|md5)sums?)(\b|_)", re.IGNORECASE)


class NoteReader:
    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self._notes: dict[Source, Note] = {}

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
        if "\0" in text:
            return "This is not text; save it as UTF-8."
        if text[0] in "{[" and '"resourceType"' in text:
            return "This is FHIR, not a note; rename it to end in .json."
        digest = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
        note = read_note(text, patient=patient_id, written=self._today, source=TEXT_NOTE + digest)
        person = Person(patient_id, sex=note.sex, born=note.born, identifiers=((OWN_ID, patient_id),), estimated=True)
        if difference := disagreement(self._roll.people.get(patient_id, person), person):
            return f"The patient with this id has {difference} in the other files."
        self._roll.add(person)
        self._notes[source] = note
        return ""

    def read(self, source: Source, report: Callable[[int], None]) -> Iterator[Fact]:
        facts = self._notes.pop(source).facts if source in self._notes else ()
        return (fact for fact in facts if fact.patient in self._roll.people)
