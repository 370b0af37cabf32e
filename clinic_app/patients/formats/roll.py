"""The people that a set of files describes."""

from collections.abc import Callable, Iterator

from clinic_app.patients.formats.identity import OWN_ID, disagreement, merged
from clinic_app.patients.formats.outcomes import RefusedPatient
from ml.records import Person


class Roll:
    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self.people: dict[str, Person] = {}
        self._is_known = is_known
        self._refused: dict[str, str] = {}
        self._survivors: dict[str, str] = {}

    def add(self, person: Person) -> None:
        """Where two people share an id, no record that uses it can be trusted to be either's."""
        known = self.people.get(person.id)
        if known and (difference := disagreement(known, person)):
            self.refuse(person.id, f"These files use this id for two people: one has {difference}.")
        elif person.id not in self._refused:
            self.people[person.id] = merged(known, person) if known else person

    def add_if_stored(self, patient_id: str) -> None:
        if patient_id not in self.people and self._is_known(patient_id):
            self.add(Person(patient_id, identifiers=((OWN_ID, patient_id),)))

    def refuse(self, patient_id: str, why: str) -> None:
        self.people.pop(patient_id, None)
        self._refused[patient_id] = why

    def join(self, old_id: str, new_id: str) -> None:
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
        yield from (RefusedPatient(f"Patient {patient_id}", why) for patient_id, why in self._refused.items())
        yield from sorted(self.people.values(), key=lambda person: person.estimated)
