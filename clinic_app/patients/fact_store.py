"""Writes facts in short transactions. A record that comes again is left alone, or replaced if it has changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from posixpath import dirname

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet

from clinic_app.patients import models
from clinic_app.patients.cohorts import chunks
from clinic_app.patients.fact_rows import COLUMNS, Row
from clinic_app.patients.formats.packing import CELLS, PackedFact
from clinic_app.patients.formats.text_notes import TEXT_NOTE
from clinic_app.patients.revisions import log_changes
from ml.records import Concept, Kind

FACTS_PER_TRANSACTION = 4000
ROWS_PER_STATEMENT = 50
SEEN_SLOTS = 2**24
WORDS_SHARED_BY_AN_EDIT = 0.6
TABLE = models.Fact._meta.db_table
QUOTE = CELLS.index("quote")
QUOTED = [f'"{column}"' for column in COLUMNS]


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
        self._revision = revision
        self._concept_ids = _ConceptIds()
        self._waiting: dict[tuple[int, str], tuple[Filing, Sequence[PackedFact]]] = {}
        self._waiting_facts = 0
        self._text_notes: dict[int, dict[str, set[str]]] = defaultdict(dict)
        self._deleted: set[str] = set()
        self._revised: set[tuple[int, str]] = set()

    @cached_property
    def _seen(self) -> bytearray:
        return bytearray(SEEN_SLOTS)

    def put(self, filing: Filing, source: str, facts: Sequence[PackedFact]) -> None:
        """The record `source` now says exactly this, which may be nothing."""
        if self._waiting_facts >= FACTS_PER_TRANSACTION or (filing.patient_id, source) in self._waiting:
            self._flush()
        self._waiting[filing.patient_id, source] = filing, facts
        self._waiting_facts += len(facts) or 1
        if source.startswith(TEXT_NOTE):
            self._text_notes[filing.patient_id][source] = _words(
                cells[QUOTE] for concept, cells in facts if concept.kind == Kind.NOTE
            )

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
        for some in chunks(keys, FACTS_PER_TRANSACTION):
            self._write([], list(models.Fact.objects.filter(pk__in=some).values_list("pk", "patient")))

    def _mark_repeated(self, keys: Iterable[int]) -> None:
        for pk in keys:
            self.repeated.extend(bytes(max(0, pk + 1 - len(self.repeated))))
            self.repeated[pk] = 1

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_facts = self._waiting, {}, 0
        if not waiting:
            return
        concept_ids = iter(self._concept_ids.of([fact[0] for _, facts in waiting.values() for fact in facts]))
        held = self._held(self._perhaps_held(waiting))
        added_in = self._revision.pk
        additions: list[Row] = []
        retirements: list[tuple[int, int]] = []
        for (patient_id, source), (filing, facts) in waiting.items():
            if len(facts) == 1 and (patient_id, source) not in held:  # As nearly every record is.
                additions.append((patient_id, next(concept_ids), *facts[0][1], source, filing.identifier_id, added_in))
                continue
            rows = dict.fromkeys([(patient_id, next(concept_ids), *cells, source) for _, cells in facts])
            if versions := held.get((patient_id, source)):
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
        places = ", ".join(["(%s, %s)"] * len(records))
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id, filed_under_id, {', '.join(QUOTED)} FROM (VALUES {places}) AS wanted CROSS JOIN {TABLE} "
                "WHERE patient_id = column1 AND source = column2 AND retired_in_id IS NULL",
                [value for record in records for value in record],
            )
            for row in cursor.fetchall():
                held.setdefault((row[2], row[-1]), {}).setdefault(row[1], {})[row[0]] = row[2:]
        return held

    def _write(self, additions: list[Row], retirements: list[tuple[int, int]]) -> None:
        """`retirements` pairs a fact's key with its patient's."""
        if not (additions or retirements):
            return
        patient_ids = {row[0] for row in additions} | {patient_id for _, patient_id in retirements}
        with transaction.atomic():
            _insert(additions)
            for ids in chunks(pk for pk, _ in retirements):
                models.Fact.objects.filter(pk__in=ids).update(retired_in=self._revision)
            log_changes(self._revision, patient_ids - self.changed_patients)
        self.changed_patients |= patient_ids
        self.counts.stored += len(additions)
        self.counts.retired += len(retirements)

    def _retire_edited_notes(self) -> None:
        """A text file has no id of its own. It is an edit if it mostly repeats an earlier one of the same date."""
        earlier = models.Fact.objects.filter(source__startswith=TEXT_NOTE, retired_in=None).exclude(
            added_in=self._revision
        )
        for patient_id, arrived in self._text_notes.items():
            if patient_id not in self.changed_patients:
                continue
            notes: dict[str, dict[int, str]] = defaultdict(dict)
            for pk, source, quote in earlier.filter(patient=patient_id).values_list("pk", "source", "quote"):
                notes[source][pk] = quote
            for source, quotes in notes.items():
                old, dated = _words(quotes.values()), dirname(source)
                new_words = [words for name, words in arrived.items() if name not in notes and dirname(name) == dated]
                is_edited = any(len(old & new) > WORDS_SHARED_BY_AN_EDIT * len(old | new) for new in new_words)
                if is_edited and source not in arrived:
                    self._write([], [(pk, patient_id) for pk in quotes])

    def _retire_misfiled(self) -> None:
        """A revised record that is new to one patient has left any other who had it, with the same concept and date."""
        if not self._revised:
            return
        rows = self._standing().values_list("pk", "patient", "source", "concept", "start")
        arrived = rows.filter(added_in=self._revision).iterator()
        claimed = {row[2:] for row in arrived if row[1:3] in self._revised}
        earlier = rows.exclude(added_in=self._revision).iterator() if claimed else ()
        self._write([], [row[:2] for row in earlier if row[2:] in claimed and row[1:3] not in self._revised])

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
            self._write([], [fact for source in found.keys() - shared for fact in found[source]])
            ambiguous += shared
        return ambiguous


class _ConceptIds:
    """Each distinct concept is stored once. It is looked up by a digest, as a name can be too long to index."""

    def __init__(self) -> None:
        self._known: dict[Concept, int] = {}

    def of(self, concepts: list[Concept]) -> list[int]:
        distinct = {id(concept): concept for concept in concepts}  # Readers share them, and hashing one is slow.
        self._learn({concept for concept in distinct.values() if concept not in self._known})
        keys = {address: self._known[concept] for address, concept in distinct.items()}
        return [keys[id(concept)] for concept in concepts]

    def _learn(self, concepts: set[Concept]) -> None:
        rows, by_digest = [], {}
        for concept in concepts:
            codes = [[code.system.value, code.value] for code in concept.codes]
            content = orjson.dumps([concept.kind, concept.name, codes])
            digest = int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)
            rows.append(models.Concept(digest=digest, kind=concept.kind, name=concept.name, codes=codes))
            by_digest[digest] = concept
        models.Concept.objects.bulk_create(rows, ignore_conflicts=True)
        for digests in chunks(by_digest):
            for digest, pk in models.Concept.objects.filter(digest__in=digests).values_list("digest", "pk"):
                self._known[by_digest[digest]] = pk


def _insert(rows: list[Row]) -> None:
    """Many rows to a statement, which takes a third less time than one each."""
    columns = [*QUOTED, "filed_under_id", "added_in_id"]
    insert, places = f"INSERT INTO {TABLE} ({', '.join(columns)}) VALUES ", f"({', '.join(['%s'] * len(columns))})"
    whole = len(rows) - len(rows) % ROWS_PER_STATEMENT
    groups = (list(chain.from_iterable(rows[n : n + ROWS_PER_STATEMENT])) for n in range(0, whole, ROWS_PER_STATEMENT))
    with connection.cursor() as cursor:
        cursor.executemany(insert + ", ".join([places] * ROWS_PER_STATEMENT), list(groups))
        cursor.executemany(insert + places, rows[whole:])


def _words(sentences: Iterable[str]) -> set[str]:
    return {word for sentence in sentences for word in sentence.casefold().split()}
