"""Boil OMOP's vocabulary tables down to the one file that linking reads."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from ml.errors import BadInput
from ml.language.datafiles import settings
from ml.language.site_vocabulary import FILE_NAME, name_key
from ml.language.terminology import essential_words
from ml.records import Kind

# The cells that each table's rows must give, in this order.
COLUMNS = {
    "CONCEPT": (
        "concept_id",
        "concept_name",
        "domain_id",
        "vocabulary_id",
        "concept_class_id",
        "standard_concept",
        "concept_code",
    ),
    "CONCEPT_SYNONYM": ("concept_id", "concept_synonym_name"),
    "CONCEPT_RELATIONSHIP": ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"),
    "CONCEPT_ANCESTOR": ("descendant_concept_id", "ancestor_concept_id", "min_levels_of_separation"),
}
KEPT = "kept"

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -400000;
CREATE TABLE loaded (version);
CREATE TABLE concept (id INTEGER PRIMARY KEY, name, vocabulary, code, concept_class, system, kind, is_class);
CREATE TABLE name (words TEXT, concept INTEGER, PRIMARY KEY (words, concept)) WITHOUT ROWID;
CREATE TABLE link (child INTEGER, parent INTEGER, PRIMARY KEY (child, parent)) WITHOUT ROWID;
"""
_BY_CODE = "CREATE INDEX by_code ON concept (system, replace(code, '.', ''))"
_LONGEST_ID = 18

Rows = Iterable[tuple[int, Sequence[str]]]  # Each with its number in the file.
Counts = dict[str, Counter[str]]  # For each table, what became of its rows. They add up to the rows read.


def build(tables: Mapping[str, Rows], folder: Path) -> Counts:
    """Store the tables, of which only CONCEPT is needed. The earlier store stays unless all of them are read."""
    with TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, FILE_NAME)
        with closing(sqlite3.connect(path)) as store:
            counts = _Builder(store).fill(tables)
        path.replace(folder / FILE_NAME)
    return counts


class _Builder:
    def __init__(self, store: sqlite3.Connection) -> None:
        self.store, self.rules = store, settings("omop")
        self.systems, self.domains = (
            {name.casefold(): ours for name, ours in self.rules[table].items()} for table in ("vocabularies", "domains")
        )
        self.kinds: dict[int, Kind | None] = {}  # Of every concept kept; None where it is not looked for by name.
        self.counts: Counts = {}

    def fill(self, tables: Mapping[str, Rows]) -> Counts:
        self.store.executescript(_SCHEMA)
        self.counts = {name: Counter() for name in COLUMNS if name in tables}
        self._insert("concept", 8, self._concepts(tables["CONCEPT"]))
        if not self.kinds:
            raise BadInput(f"CONCEPT has no row of {', '.join(self.rules['vocabularies'])}; download one of them.")
        self._insert("name", 2, self._names(self.store.execute("SELECT id, name FROM concept")))
        self._insert("name", 2, self._names(self._synonyms(tables.get("CONCEPT_SYNONYM", ()))))
        self._insert("link", 2, self._relationships(tables.get("CONCEPT_RELATIONSHIP", ())))
        self._insert("link", 2, self._ancestors(tables.get("CONCEPT_ANCESTOR", ())))
        self._insert("loaded", 1, [(uuid4().hex,)])
        self.store.execute(_BY_CODE)
        self.store.commit()
        return self.counts

    def _insert(self, table: str, width: int, rows: Iterable[Sequence[str | int]]) -> None:
        self.store.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * width)})", rows)

    def _concepts(self, rows: Rows) -> Iterator[Sequence[str | int]]:
        count = self.counts["CONCEPT"]
        for number, (cell, name, domain, vocabulary, concept_class, standard, code) in rows:
            concept_id = _whole(cell, "CONCEPT", number)
            if not (system := self.systems.get(vocabulary.casefold())):
                count["of another vocabulary"] += 1
            elif concept_id in self.kinds:
                count["repeated"] += 1
            else:
                count[KEPT] += 1
                kind, standard = self.domains.get(domain.casefold(), ""), standard.upper()
                is_product = any(word in concept_class for word in self.rules["products"])
                self.kinds[concept_id] = Kind(kind) if kind and standard in ("S", "C") and not is_product else None
                yield concept_id, name, vocabulary, code, concept_class, system, kind, standard == "C"

    def _names(self, names: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int]]:
        for concept_id, name in names:
            if (kind := self.kinds[concept_id]) and (words := essential_words(name, kind)):
                yield name_key(words), concept_id

    def _synonyms(self, rows: Rows) -> Iterator[tuple[int, str]]:
        for number, (cell, name) in rows:
            concept_id = _whole(cell, "CONCEPT_SYNONYM", number)
            is_wanted = self.kinds.get(concept_id)
            self.counts["CONCEPT_SYNONYM"][KEPT if is_wanted else "of a concept not looked for by name"] += 1
            if is_wanted:
                yield concept_id, name

    def _relationships(self, rows: Rows) -> Iterator[tuple[int, int]]:
        table, upward = "CONCEPT_RELATIONSHIP", frozenset(map(str.casefold, self.rules["upward"]))
        for number, (child, parent, relationship, invalid) in rows:
            if relationship.casefold() not in upward:
                self.counts[table]["of another kind"] += 1
            elif invalid.upper() in ("D", "U"):
                self.counts[table]["withdrawn"] += 1
            else:
                yield from self._link(table, number, child, parent)

    def _ancestors(self, rows: Rows) -> Iterator[tuple[int, int]]:
        table = "CONCEPT_ANCESTOR"
        for number, (child, parent, levels) in rows:
            if _whole(levels, table, number) > 1:
                self.counts[table]["implied by nearer ones"] += 1
            else:
                yield from self._link(table, number, child, parent)

    def _link(self, table: str, number: int, child: str, parent: str) -> Iterator[tuple[int, int]]:
        ends = _whole(child, table, number), _whole(parent, table, number)
        if ends[0] == ends[1]:
            self.counts[table]["from a concept to itself"] += 1
        elif ends[0] in self.kinds and ends[1] in self.kinds:
            self.counts[table][KEPT] += 1
            yield ends
        else:
            self.counts[table]["with a concept that was not kept"] += 1


def _whole(cell: str, table: str, number: int) -> int:
    if not cell.isdecimal() or len(cell) > _LONGEST_ID:
        raise BadInput(
            f"{table}, row {number:,}, has “{cell[:30]}” where a whole number belongs. "
            "Use the file as it was downloaded, not as a spreadsheet saved it."
        )
    return int(cell)
