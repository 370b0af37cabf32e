"""Copies every row between PostgreSQL and a snapshot with the same migrations, a row at a time."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Field, Model

# How to select a value in the form in which Django keeps it in SQLite. Any other type needs no change.
AS_IN_SQLITE = {
    "jsonb": "{}::text",
    "inet": "host({})",
    "uuid": "replace({}::text, '-', '')",
    "timestamp with time zone": "{} AT TIME ZONE 'UTC'",
}
SEQUENCE = "pg_get_serial_sequence(%s, %s)"
# Each gives the statement that drops something, and the one that makes it again.
INDEXES_AND_FOREIGN_KEYS = """
    SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE relnamespace = current_schema()::regnamespace AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
    UNION ALL
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = current_schema()::regnamespace AND contype = 'f'
"""


def copy_out(path: Path) -> None:
    """Replace the snapshot's rows with the clinic's."""
    with closing(sqlite3.connect(path)) as snapshot:
        snapshot.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-131072")
        # An index is far quicker to build than to keep up, and a trigger would refuse the emptying.
        later = "SELECT type, name, sql FROM sqlite_master WHERE type IN ('index', 'trigger') AND sql IS NOT NULL"
        for kind, name, _ in (set_aside := snapshot.execute(later).fetchall()):
            snapshot.execute(f'DROP {kind} "{name}"')
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            for model, table, fields in _tables():
                _copy_table_out(cursor, snapshot, table, fields)
                # The audit trail names deleted rows by their numbers, so none may be given out again.
                cursor.execute(f"SELECT pg_sequence_last_value({SEQUENCE})", [table, model._meta.pk.column])
                if last := cursor.fetchone()[0]:
                    snapshot.execute("DELETE FROM sqlite_sequence WHERE name = ?", [model._meta.db_table])
                    snapshot.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [model._meta.db_table, last])
        for _, _, statement in set_aside:
            snapshot.execute(statement)
        snapshot.commit()


def _copy_table_out(cursor: Any, snapshot: sqlite3.Connection, table: str, fields: Sequence[Field]) -> None:
    values = (AS_IN_SQLITE.get(str(field.db_type(connection)), "{}").format(f'"{field.column}"') for field in fields)
    select = f"SELECT {', '.join(values)} FROM {table}"
    cursor.execute(f"{select} LIMIT 0")
    types, places = [column.type_code for column in cursor.description], ", ".join("?" * len(fields))
    snapshot.execute(f"DELETE FROM {table}")
    with cursor.copy(f"COPY ({select}) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(types)
        snapshot.executemany(f"INSERT INTO {table} ({_columns(fields)}) VALUES ({places})", copy.rows())


@contextmanager
def copied_in(path: Path) -> Iterator[None]:
    """Fill an empty database from the snapshot. Tables and rows are one transaction, which ends with the block."""
    with closing(sqlite3.connect(path)) as snapshot, transaction.atomic(), connection.cursor() as cursor:
        call_command("migrate", verbosity=0)
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # No table can be altered while a check of it is pending.
        cursor.execute(INDEXES_AND_FOREIGN_KEYS)
        for drop, _ in (set_aside := cursor.fetchall()):
            cursor.execute(drop)
        last_ids = dict(snapshot.execute("SELECT name, seq FROM sqlite_sequence"))
        for model, table, fields in _tables():
            cursor.execute(f"TRUNCATE {table}")  # Migrations add some rows.
            jsonb = [place for place, field in enumerate(fields) if field.db_type(connection) == "jsonb"]
            with cursor.copy(f"COPY {table} ({_columns(fields)}) FROM STDIN") as copy:
                for row in snapshot.execute(f"SELECT {_columns(fields)} FROM {table}"):
                    copy.write_row(_storable(row, jsonb) if jsonb else row)
            if last := last_ids.get(model._meta.db_table):
                cursor.execute(f"SELECT setval({SEQUENCE}, %s)", [table, model._meta.pk.column, last])
        for _, create in set_aside:
            cursor.execute(create)
        cursor.execute(f"ANALYZE {', '.join(table for _, table, _ in _tables())}")
        yield


def _storable(row: Sequence[Any], jsonb: list[int]) -> list[Any]:
    """Our backend knows which escapes jsonb refuses."""
    cells = list(row)
    for place in jsonb:
        if cells[place] and "\\u" in cells[place]:
            cells[place] = connection.ops.adapt_json_value(json.loads(cells[place]), None)
    return cells


def _tables() -> Iterator[tuple[type[Model], str, Sequence[Field]]]:
    for model in apps.get_models(include_auto_created=True):
        if model._meta.managed and not model._meta.proxy:
            yield model, f'"{model._meta.db_table}"', model._meta.local_concrete_fields


def _columns(fields: Sequence[Field]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)
