"""Stores what a reader yields as one revision, and accounts for all of it."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.files.sources import Skipped
from clinic_app.jobs.models import Job
from clinic_app.patients import editions, revisions
from clinic_app.patients.fact_store import FactCounts, FactStore, Filing
from clinic_app.patients.formats.identity import merged
from clinic_app.patients.formats.outcomes import Filed, Listing, RefusedPatient, Revised, Withdrawn
from clinic_app.patients.formats.packing import PackedRecord, packed
from clinic_app.patients.formats.side_reading import OBJECTS_BETWEEN_COLLECTIONS, Item
from clinic_app.patients.models import Change, Patient, Revision
from clinic_app.patients.registry import DoubtfulIdentity, Registry, issued_by
from ml.records import Person

PEOPLE_PER_TRANSACTION = 150
REMEDY = "If these records come from another system, import them under that system's name."


@dataclass
class Account:
    """What became of everything that was read."""

    new_patients: int = 0
    updated_patients: int = 0
    unchanged_patients: int = 0
    facts: FactCounts = field(default_factory=FactCounts)
    refused_facts: int = 0
    kept_facts: int = 0  # Earlier ones that the new tables lack, but may not have meant to delete.
    has_changes: bool = False
    skipped: list[Skipped] = field(default_factory=list)


def store(
    items: Iterable[Item],
    *,
    origin: str,
    by: User,
    job: Job | None = None,
    is_complete: bool = False,
    on_publishing: Callable[[Account], object] = lambda account: None,
) -> Account:
    """Each person must come before their facts. If anything goes wrong, nothing is kept.

    With `is_complete`, a table holds all there is of its kind about its patients, so what it lacks is retired.
    `on_publishing` is called inside the last transaction, and stands or falls with it.
    """
    with revisions.staged(origin=origin, by=by, job=job) as revision, _rare_collections():
        import_ = _Import(revision)
        for item in items:
            import_.take(packed(item) if isinstance(item, Filed) else item)
        return import_.finish(on_publishing, is_complete=is_complete)


@contextmanager
def _rare_collections() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Import:
    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._facts = FactStore(revision)
        self._account = Account(facts=self._facts.counts)
        self._waiting: list[Person] = []
        self._filings: dict[str, Filing] = {}
        self._new = self._facts.new_patients
        self._listings: list[Listing] = []
        self._described: set[int] = set()
        self._corrections: dict[int, Patient] = {}

    def take(self, item: Person | PackedRecord | Skipped) -> None:
        if self._waiting and (len(self._waiting) == PEOPLE_PER_TRANSACTION or not isinstance(item, Person)):
            self._register_waiting()
        if isinstance(item, tuple):
            patient, source, facts = item
            if filing := self._filings.get(patient):
                self._facts.put(filing, source, facts)
            else:
                self._account.refused_facts += len(facts)
        elif isinstance(item, Person):
            self._waiting.append(item)
        elif isinstance(item, Listing):
            self._listings.append(item)
        elif not isinstance(item, Withdrawn | Revised):
            self._account.skipped.append(item)
        elif item.patient is None:
            self._facts.delete(item.name)
        elif filing := self._filings.get(item.patient):
            if isinstance(item, Revised):
                self._facts.claim(filing, item.name)
            else:
                self._facts.put(filing, item.name, ())

    def finish(self, on_publishing: Callable[[Account], object], *, is_complete: bool) -> Account:
        self._register_waiting()
        account, revision = self._account, self._revision
        why = "It was not deleted, as several patients have a record of this id."
        account.skipped += [Skipped(source, why) for source in self._facts.finish()]
        on_file = {name: each.patient_id for name, each in self._filings.items() if each.patient_id not in self._new}
        for comparison in editions.compare(revision, self._listings, on_file, self._facts.repeated):
            outdated = comparison.outdated(is_complete=is_complete)
            self._facts.retire(outdated)
            account.kept_facts += comparison.absent - len(outdated)
        changed = self._described | self._facts.changed_patients
        account.new_patients, account.updated_patients = len(self._new), len(changed - self._new)
        account.unchanged_patients = len({filing.patient_id for filing in self._filings.values()} - changed)
        corrections = {pk: patient.details() for pk, patient in self._corrections.items()}
        with self._facts.turns.take():
            audit.record(audit.Action.IMPORTED, f"records, {revision}", by=revision.by, patient_ids=changed)
            if changed:
                Patient.save_details(corrections)
                account.has_changes = True
                revisions.publish(revision)
            on_publishing(account)
        return account

    def _register_waiting(self) -> None:
        people, self._waiting = [issued_by(self._revision.origin, person) for person in self._waiting], []
        if people:
            with self._facts.turns.take():
                self._register(people)

    def _register(self, people: list[Person]) -> None:
        origin = self._revision.origin
        registry, entries = Registry(people, self._revision), {}
        for person in people:
            try:
                entries[person.id] = registry.enter(person)
            except DoubtfulIdentity as doubt:
                self._account.skipped.append(RefusedPatient(f"Patient {person.id}", f"{doubt} {REMEDY}"))
        registry.save_additions()
        described, before = set(), []
        for sender_id, entry in entries.items():
            patient = entry.patient
            self._filings[sender_id] = Filing(patient.pk, entry.identifiers[origin, sender_id].pk)
            if patient.added_in_id == self._revision.pk:
                self._new.add(patient.pk)
            if any(row.added_in_id == self._revision.pk for row in entry.identifiers.values()):
                described.add(patient.pk)
            if patient.as_person() != replace(entry.person, id=str(patient.pk), identifiers=()):
                if patient.pk not in self._corrections:
                    before.append(Change(revision=self._revision, patient=patient, before=patient.details()))
                corrected = self._corrections.setdefault(patient.pk, patient)
                corrected.describe_as(merged(corrected.as_person(), entry.person))
                described.add(patient.pk)
        Change.objects.bulk_create(
            before, update_conflicts=True, update_fields=["before"], unique_fields=["revision", "patient"]
        )
        revisions.log_changes(self._revision, described)
        self._described |= described
