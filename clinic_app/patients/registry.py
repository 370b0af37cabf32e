"""Decides which stored patient a description is about, and registers those who are new."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clinic_app.patients.formats.identity import OWN_ID, disagreement, merged, share_birthday, share_name
from clinic_app.patients.models import Identifier, Patient, Revision
from clinic_app.patients.turns import lock_records
from ml.errors import BadInput
from ml.records import Person

COUNTER_DIGITS = 5  # An id this short is a row number, which many systems will have given to someone.


class DoubtfulIdentity(BadInput):
    """Storing this could put one person's records under another's name."""


@dataclass(eq=False)
class Entry:
    """A patient's row, and what is known about them so far, which the row may not say yet."""

    patient: Patient
    person: Person
    identifiers: dict[tuple[str, str], Identifier]


class Registry:
    """The stored patients who share an identifier's value with any of `people`. Use it within one transaction."""

    def __init__(self, people: Sequence[Person], revision: Revision) -> None:
        lock_records()
        self._revision = revision
        self._holders: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        self.entries: list[Entry] = []
        sharing = Identifier.objects.filter(value__in={value for person in people for _, value in person.identifiers})
        if not (ids := set(sharing.order_by().values_list("patient", flat=True))):
            return
        identifiers: dict[int, dict[tuple[str, str], Identifier]] = defaultdict(dict)
        for row in Identifier.objects.filter(patient__in=ids):
            identifiers[row.patient_id][row.issuer, row.value] = row
        for patient in Patient.objects.filter(pk__in=ids):
            held = identifiers[patient.pk]
            self.entries.append(Entry(patient, patient.as_person(tuple(held)), held))
            for issuer, value in held:
                self._holders[value].append((issuer, self.entries[-1]))

    def enter(self, person: Person) -> Entry:
        """The entry for this person, with what they add to it. Raises DoubtfulIdentity."""
        if entry := self._by_identifier(person) or self._by_value(person):
            entry.person = merged(entry.person, person)
        else:
            entry = Entry(Patient(number=person.identifiers[0][1], added_in=self._revision), person, {})
            self.entries.append(entry)
        for issuer, value in person.identifiers:
            if (issuer, value) not in entry.identifiers:
                row = Identifier(patient=entry.patient, issuer=issuer, value=value, added_in=self._revision)
                entry.identifiers[issuer, value] = row
                self._holders[value].append((issuer, entry))
        return entry

    def save_additions(self) -> None:
        """New patients and identifiers. Changes to a known patient's details wait for publication."""
        newcomers = [entry for entry in self.entries if entry.patient.pk is None]
        for entry in newcomers:
            entry.patient.describe_as(entry.person)
        Patient.objects.bulk_create(entry.patient for entry in newcomers)
        Identifier.objects.bulk_create(
            row for entry in self.entries for row in entry.identifiers.values() if row.pk is None
        )

    def _by_identifier(self, person: Person) -> Entry | None:
        shared = [
            (issuer, value, entry)
            for issuer, value in person.identifiers
            for held_issuer, entry in self._holders[value]
            if held_issuer == issuer
        ]
        if not shared:
            return None
        for _, _, entry in shared:
            _check_agreement(entry.person, person)
        entry = _only([entry for _, _, entry in shared])
        if all(issuer == OWN_ID for issuer, _, _ in shared):
            _check_confirmed(entry.person, person, max((value for _, value, _ in shared), key=len))
        return entry

    def _by_value(self, person: Person) -> Entry | None:
        """A note or a film gives a record number without its issuer, or spells the issuer in its own way."""
        found, doubt = [], None
        for issuer, value in person.identifiers:
            for held_issuer, entry in self._holders[value]:
                known = entry.person
                try:
                    _check_agreement(known, person)
                    _check_confirmed(known, person, value)
                except DoubtfulIdentity as error:
                    doubt = error
                    continue
                is_plainly_same = share_name(known, person) and share_birthday(known, person)
                is_loose_note = (known.estimated or person.estimated) and not _is_counter(value)
                if (
                    is_plainly_same
                    or is_loose_note
                    or issuer == OWN_ID
                    or (held_issuer == OWN_ID and not _is_counter(value))
                ):
                    found.append(entry)
        if doubt and not found and all(issuer == OWN_ID for issuer, _ in person.identifiers):
            raise doubt
        return _only(found) if found else None


def issued_by(origin: str, person: Person) -> Person:
    """Names the issuer of the ids that the sending system gave."""
    identifiers = ((origin if issuer == OWN_ID else issuer, value) for issuer, value in person.identifiers)
    return replace(person, identifiers=tuple(dict.fromkeys(identifiers)))


def _check_agreement(known: Person, new: Person) -> None:
    if difference := disagreement(known, new):
        raise DoubtfulIdentity(f"A patient on file has this id and {difference}.")


def _check_confirmed(known: Person, new: Person, value: str) -> None:
    if known.estimated or new.estimated or not _is_counter(value) or not (known.born or known.name):
        return
    if not (share_name(known, new) or (known.born and known.born == new.born)):
        raise DoubtfulIdentity(
            "A patient on file has this short id, and no name or birth date shows it is the same one."
        )


def _is_counter(value: str) -> bool:
    return value.isdigit() and len(value) <= COUNTER_DIGITS


def _only(entries: Sequence[Entry]) -> Entry:
    if len(set(entries)) > 1:
        raise DoubtfulIdentity("More than one patient on file has this id.")
    return entries[0]
