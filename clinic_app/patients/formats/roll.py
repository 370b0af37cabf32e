"""The people that a set of files describes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date

from clinic_app.patients.formats.identity import OWN_ID, disagreement, merged
from clinic_app.patients.formats.note_dates import SHIFTED_YEARS
from clinic_app.patients.formats.outcomes import RefusedPatient
from ml.records import MAX_IDENTIFIER_CHARACTERS, Days, Person


class Roll:
    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self.people: dict[str, Person] = {}
        self._is_known = is_known
        self._refused: dict[str, str] = {}
        self._survivors: dict[str, str] = {}
        self._mentioned: set[str] = set()
        self._links: list[tuple[str, str]] = []
        self._deaths: dict[str, Days | None] = {}
        self._shifted_less_unshifted: dict[str, int] = defaultdict(int)
        self._last_shifted_days: dict[str, date] = {}

    def add(self, person: Person) -> None:
        """Where two people share an id, no record that uses it can be trusted to be either's."""
        known = self.people.get(person.id)
        texts = (person.id, person.name, *(text for pair in person.identifiers for text in pair))
        if max(map(len, texts)) > MAX_IDENTIFIER_CHARACTERS:
            self.refuse(person.id, f"Their name or an id has more than {MAX_IDENTIFIER_CHARACTERS} characters.")
        elif known and (difference := disagreement(known, person)):
            self.refuse(person.id, f"These files use this id for two people: one has {difference}.")
        elif person.id not in self._refused:
            self.people[person.id] = merged(known, person) if known else person

    def mention(self, patient_id: str) -> None:
        """A record is about this patient, who may be on file and not described in these files."""
        self._mentioned.add(patient_id)

    def link(self, old_id: str, new_id: str) -> None:
        self._links.append((old_id, new_id))

    def mark_dead(self, patient_id: str, died: Days | None = None) -> None:
        self._deaths[patient_id] = died or self._deaths.get(patient_id)

    def date_by(self, patient_id: str, day: date, times: int = 1) -> None:
        """One of the patient's dates. If most are shifted, the last of those stands in for today."""
        if day.year in SHIFTED_YEARS:
            self._shifted_less_unshifted[patient_id] += times
            if day > self._last_shifted_days.get(patient_id, date.min):
                self._last_shifted_days[patient_id] = day
        else:
            self._shifted_less_unshifted[patient_id] -= times

    def is_stored(self, patient_id: str) -> bool:
        return self._is_known(patient_id)

    def complete(self) -> None:
        """Adds what all the files together showed about each person."""
        people = self.people
        for patient_id in sorted(filter(self._is_known, self._mentioned - people.keys())):
            self.add(Person(patient_id, identifiers=((OWN_ID, patient_id),)))
        for old_id, new_id in self._links:
            self._join(old_id, new_id)
        for patient_id, died in self._deaths.items():
            if found := self.find(patient_id):
                people[found] = replace(people[found], dead=True, died=people[found].died or died)
        for patient_id, last_day in self._last_shifted_days.items():
            # One year typed as 2205 among ordinary dates is a slip, not a shift.
            if self._shifted_less_unshifted[patient_id] > 0 and (found := self.find(patient_id)):
                people[found] = replace(people[found], as_of=max(last_day, people[found].as_of or last_day))

    def refuse(self, patient_id: str, why: str) -> None:
        self.people.pop(patient_id, None)
        self._refused[patient_id] = why

    def _join(self, old_id: str, new_id: str) -> None:
        """Files the records of `old_id` under `new_id`, if both are here and can be one person."""
        old, new = self.find(old_id), self.find(new_id)
        if old and new and old != new:
            # A duplicate registration has a record number of its own, which is no sign of another person.
            unnumbered = Person(old, self.people[old].name, self.people[old].sex, self.people[old].born)
            if not disagreement(self.people[new], unnumbered):
                together = merged(self.people.pop(old), self.people[new])
                self.people[new] = merged(Person(new), together)
                self._survivors[old] = new

    def find(self, patient_id: str | None) -> str | None:
        while patient_id in self._survivors:
            patient_id = self._survivors[patient_id]
        return patient_id if patient_id in self.people else None

    def call(self) -> Iterator[Person | RefusedPatient]:
        for patient_id, why in self._refused.items():
            yield RefusedPatient(f"Patient {patient_id[:MAX_IDENTIFIER_CHARACTERS]}", why)
        yield from sorted(self.people.values(), key=lambda person: person.estimated)
