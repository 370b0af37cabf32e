"""Writes facts in short transactions. A record that comes again is left alone, or replaced if it has changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from posixpath import dirname

import orjson
from django.db.models import QuerySet

from clinic_app.patients import fact_table, models
from clinic_app.patients.cohorts import chunks
from clinic_app.patients.fact_rows import Row
from clinic_app.patients.formats.packing import PackedFact
from clinic_app.patients.formats.text_notes import TEXT_NOTE
from clinic_app.patients.revisions import log_changes
from clinic_app.patients.turns import Turns

CONCEPTS_PER_TRANSACTION = 1000
SEEN_SLOTS = 2**24
WORDS_SHARED_BY_AN_EDIT = 0.6


@dataclass(frozen=True, slots=True)
class Filing:
    """Whose record a fact goes in, and the identifier that its sender used."""

    patient_id: int
    identifier_id: int | None = None


@dataclass
class FactCounts:
    stored: int = 0
    unchanged: int = 0
    retired: int = 0


class FactStore:
    def __init__(self, revision: models.Revision) -> None:
        self.counts = FactCounts()
        self.changed_patients: set[int] = set()
        self.repeated = bytearray()  # Has a 1 at the key of each fact that has come again.
        self.new_patients: set[int] = set()
        self.turns = Turns()
        self._revision = revision
        self._concept_ids = _ConceptIds(self.turns)
        self._waiting: dict[tuple[int, str], tuple[Filing, Sequence[PackedFact]]] = {}
        self._waiting_facts = 0
        self._text_notes: dict[int, set[str]] = defaultdict(set)
        self._deleted: set[str] = set()
        self._revised: set[tuple[int, str]] = set()

    @cached_property
    def _seen(self) -> bytearray:
        return bytearray(SEEN_SLOTS)

    def put(self, filing: Filing, source: str, facts: Sequence[PackedFact]) -> None:
        """The record `source` now says exactly this, which may be nothing."""
        record = filing.patient_id, source
        if self._waiting.get(record) == (filing, facts):
            self.counts.unchanged += len(facts)
            return
        if self._waiting_facts >= self.turns.rows or record in self._waiting:
            self._flush()
        self._waiting[record] = filing, facts
        self._waiting_facts += len(facts) or 1
        if source.startswith(TEXT_NOTE) and filing.patient_id not in self.new_patients:
            self._text_notes[filing.patient_id].add(source)

    def delete(self, source: str) -> None:
        self._deleted.add(source)

    def claim(self, filing: Filing, source: str) -> None:
        """The record that was just put is a later version, so an earlier one may be in the wrong patient's record."""
        self._revised.add((filing.patient_id, source))

    def finish(self) -> list[str]:
        """Returns the deleted records that were left alone because several patients have one of that id."""
        self._flush()
        self._retire_edited_notes()
        self._retire_misfiled()
        return self._retire_deleted()

    def retire(self, keys: Iterable[int]) -> None:
        remaining = iter(keys)
        while some := list(islice(remaining, self.turns.rows)):
            self._write([], list(models.Fact.objects.filter(pk__in=some).values_list("pk", "patient")))

    def _mark_repeated(self, keys: Iterable[int]) -> None:
        for pk in keys:
            if pk >= len(self.repeated):
                self.repeated.extend(bytes(pk + 1 - len(self.repeated)))
            self.repeated[pk] = 1

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_facts = self._waiting, {}, 0
        if not waiting:
            return
        concept_ids = self._concept_ids.including({fact[0] for _, facts in waiting.values() for fact in facts})
        held = self._held(self._perhaps_held(waiting))
        added_in = self._revision.pk
        additions: list[Row] = []
        retirements: list[tuple[int, int]] = []
        for record, (filing, facts) in waiting.items():
            (patient_id, source), versions = record, held.get(record)
            if len(facts) == 1 and not versions:  # As nearly every record is.
                concept, cells = facts[0]
                additions.append((patient_id, concept_ids[concept], *cells, source, filing.identifier_id, added_in))
                continue
            rows = dict.fromkeys([(patient_id, concept_ids[concept], *cells, source) for concept, cells in facts])
            if versions:
                own = versions.get(filing.identifier_id, {})
                same = [old for old in versions.values() if rows.keys() == set(old.values())]
                # A text note may be dated by its import, so only its words, which name it, say whether it has changed.
                if own not in same and not source.startswith(TEXT_NOTE):
                    retirements += [(pk, patient_id) for pk in own]
                if same or source.startswith(TEXT_NOTE):
                    self._mark_repeated(pk for old in same for pk in old)
                    self.counts.unchanged += len(facts)
                    continue
            additions += [(*row, filing.identifier_id, added_in) for row in rows]
            self.counts.unchanged += len(facts) - len(rows)
        self._write(additions, retirements)

    def _perhaps_held(self, records: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
        """A new patient can only have the records that this import has sent, whose hashes are marked."""
        if not self.new_patients:
            return list(records)
        seen, new, found = self._seen, self.new_patients, []
        for record in records:
            slot = hash(record) % SEEN_SLOTS
            if seen[slot] or record[0] not in new:
                found.append(record)
            seen[slot] = 1
        return found

    def _held(self, records: list[tuple[int, str]]) -> dict[tuple[int, str], dict[int | None, dict[int, Row]]]:
        """For each record, the rows that stand, by the identifier that they were filed under and then by key."""
        held: dict[tuple[int, str], dict[int | None, dict[int, Row]]] = {}
        if not records:
            return held
        for row in fact_table.standing(records):
            held.setdefault((row[2], row[-1]), {}).setdefault(row[1], {})[row[0]] = row[2:]
        return held

    def _write(self, additions: list[Row], retirements: list[tuple[int, int]]) -> None:
        """`retirements` pairs a fact's key with its patient's."""
        if not (additions or retirements):
            return
        patient_ids = {row[0] for row in additions} | {patient_id for _, patient_id in retirements}
        with self.turns.take():
            fact_table.insert(additions)
            for ids in chunks(pk for pk, _ in retirements):
                models.Fact.objects.filter(pk__in=ids).update(retired_in=self._revision)
            log_changes(self._revision, patient_ids - self.changed_patients)
        self.changed_patients |= patient_ids
        self.counts.stored += len(additions)
        self.counts.retired += len(retirements)

    def _retire_edited_notes(self) -> None:
        """A text file has no id of its own. It is an edit if it mostly repeats an earlier one of the same date."""
        standing = models.Fact.objects.filter(source__startswith=TEXT_NOTE, retired_in=None)
        for patient_id in self._text_notes.keys() & self.changed_patients:
            earlier: dict[str, dict[int, str]] = defaultdict(dict)
            added: dict[str, dict[int, str]] = defaultdict(dict)
            rows = standing.filter(patient=patient_id).values_list("pk", "source", "quote", "added_in")
            for pk, source, quote, added_in in rows:
                (added if added_in == self._revision.pk else earlier)[source][pk] = quote
            new_notes = [(dirname(source), _words(quotes.values())) for source, quotes in added.items()]
            for source in earlier.keys() - self._text_notes[patient_id]:
                old, rivals = _words(earlier[source].values()), (w for day, w in new_notes if day == dirname(source))
                if any(len(old & new) > WORDS_SHARED_BY_AN_EDIT * len(old | new) for new in rivals):
                    self.retire(earlier[source])

    def _retire_misfiled(self) -> None:
        """A revised record that is new to one patient has left any other who had it, with the same concept and date."""
        if not self._revised:
            return
        rows = self._standing().values_list("pk", "patient", "source", "concept", "start")
        arrived = rows.filter(added_in=self._revision).iterator()
        claimed = {row[2:] for row in arrived if row[1:3] in self._revised}
        earlier = rows.exclude(added_in=self._revision).iterator() if claimed else ()
        self.retire([row[0] for row in earlier if row[2:] in claimed and row[1:3] not in self._revised])

    def _standing(self) -> QuerySet[models.Fact]:
        """The facts that this revision's sender has a say over."""
        return models.Fact.objects.filter(retired_in=None, added_in__origin=self._revision.origin)

    def _retire_deleted(self) -> list[str]:
        ambiguous = []
        standing = self._standing()
        for sources in chunks(sorted(self._deleted)):
            found = defaultdict(list)
            for source, pk, patient_id in standing.filter(source__in=sources).values_list("source", "pk", "patient"):
                found[source].append((pk, patient_id))
            shared = [source for source, facts in found.items() if len({patient_id for _, patient_id in facts}) > 1]
            self.retire(pk for source in found.keys() - shared for pk, _ in found[source])
            ambiguous += shared
        return ambiguous


class _ConceptIds:
    """Each distinct concept is stored once. It is looked up by a digest, as a name can be too long to index."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._known: dict[bytes, int] = {}

    def including(self, packed: set[bytes]) -> dict[bytes, int]:
        rows, by_digest = [], {}
        for content in packed.difference(self._known):
            kind, name, codes = orjson.loads(content)
            digest = int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
            rows.append(models.Concept(digest=digest, kind=kind, name=name, codes=codes))
            by_digest[digest] = content
        for start in range(0, len(rows), CONCEPTS_PER_TRANSACTION):
            with self._turns.take():
                models.Concept.objects.bulk_create(rows[start:][:CONCEPTS_PER_TRANSACTION], ignore_conflicts=True)
        for digests in chunks(by_digest):
            for digest, pk in models.Concept.objects.filter(digest__in=digests).values_list("digest", "pk"):
                self._known[by_digest[digest]] = pk
        return self._known


def _words(sentences: Iterable[str]) -> set[str]:
    return {word for sentence in sentences for word in sentence.casefold().split()}
