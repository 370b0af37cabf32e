"""The two statements that an import repeats for every batch of facts, each as its database runs it fastest."""

from collections.abc import Sequence
from itertools import chain

from django.db import connection

from clinic_app.patients.fact_rows import COLUMNS, Row
from clinic_app.patients.models import Fact

ROWS_PER_STATEMENT = 50
TABLE = Fact._meta.db_table
WRITTEN = (*COLUMNS, "filed_under_id", "added_in_id")


def insert(rows: Sequence[Row]) -> None:
    """Each has the `WRITTEN` columns."""
    if rows:
        (_copy if connection.vendor == "postgresql" else _insert_in_groups)(rows)


def standing(records: Sequence[tuple[int, str]]) -> list[Row]:
    """The key, the identifier and the `COLUMNS` of each unretired fact of these patients' sources."""
    columns = _listed(("id", "filed_under_id", *COLUMNS))
    is_wanted = "patient_id = column1 AND source = column2 AND retired_in_id IS NULL"
    if connection.vendor == "postgresql":
        # OFFSET keeps it to the index. Its statistics lag behind an import, and it would scan the table for each batch.
        wanted = "unnest(%s::bigint[], %s::text[]) AS wanted (column1, column2)"
        query = f"SELECT {columns} FROM {wanted}, LATERAL (SELECT * FROM {TABLE} WHERE {is_wanted} OFFSET 0) AS found"
        values: list = list(map(list, zip(*records, strict=True)))
    else:
        places = ", ".join(["(%s, %s)"] * len(records))
        query = f"SELECT {columns} FROM (VALUES {places}) AS wanted CROSS JOIN {TABLE} WHERE {is_wanted}"
        values = list(chain(*records))
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return cursor.fetchall()


def _copy(rows: Sequence[Row]) -> None:
    statement = f"COPY {TABLE} ({_listed(WRITTEN)}) FROM STDIN"
    # Named types spare the driver a look at each value. Booleans come packed as 0 and 1, which PostgreSQL reads.
    types = {field.column: field.db_type(connection) for field in Fact._meta.concrete_fields}
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(["smallint" if types[name] == "boolean" else types[name] for name in WRITTEN])
        for row in rows:
            copy.write_row(row)


def _insert_in_groups(rows: Sequence[Row]) -> None:
    """Many rows to a statement, which takes a third less time than one each."""
    opening, places = f"INSERT INTO {TABLE} ({_listed(WRITTEN)}) VALUES ", f"({', '.join(['%s'] * len(WRITTEN))})"
    whole = len(rows) - len(rows) % ROWS_PER_STATEMENT
    groups = [tuple(chain(*rows[n : n + ROWS_PER_STATEMENT])) for n in range(0, whole, ROWS_PER_STATEMENT)]
    with connection.cursor() as cursor:
        cursor.executemany(opening + ", ".join([places] * ROWS_PER_STATEMENT), groups)
        cursor.executemany(opening + places, rows[whole:])


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
