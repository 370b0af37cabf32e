from argparse import ArgumentParser
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from django.conf import settings

from clinic_app.commands import PlainCommand
from clinic_app.files.sources import Source, unpacked
from clinic_app.storage import site_models
from clinic_app.tables import TABLE_SUFFIXES, Table, column_key, tables_in
from ml.errors import BadInput
from ml.language.site_loading import COLUMNS, Rows, build

ATHENA_SEPARATOR = "\t"
CPT4_FILE = "CONCEPT_CPT4"  # Codes without names, which Athena's own script merges into CONCEPT.


class Command(PlainCommand):
    help = "Load the site's OMOP vocabulary, in place of any earlier one. It is used from the server's next start."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="Athena's ZIP file, a folder or tables")

    def handle(self, *, paths: list[Path], **options: Any) -> None:
        settings.SCRATCH_DIR.mkdir(parents=True, exist_ok=True)
        with site_models.published(), unpacked(paths, settings.SCRATCH_DIR) as sources:
            for line in load(sources, settings.DATA_DIR):
                self.stdout.write(line)
        self.stdout.write(
            "Restart every server and worker to use it. Screenings are then out of date until they rerun."
        )


def load(sources: list[Source], folder: Path) -> list[str]:
    """Build the store, and say what became of each table's rows."""
    tables = _tables_by_name(sources)
    counts = build({name: _rows(table, COLUMNS[name]) for name, table in tables.items()}, folder)
    lines = []
    for name in COLUMNS:
        count = counts.get(name)
        fates = ", ".join(f"{number:,} {fate}" for fate, number in sorted((count or {}).items()))
        lines.append(f"{name}: not given" if count is None else f"{name}: {count.total():,} rows; {fates or 'empty'}")
    return lines


def _tables_by_name(sources: list[Source]) -> dict[str, Table]:
    """A table is known by its columns, so its file may have any name."""
    wanted = {name: set(map(column_key, columns)) for name, columns in COLUMNS.items()}
    known = set().union(*wanted.values())
    tables: dict[str, Table] = {}
    for source in sources:
        stem = source.name.stem.upper()
        if source.suffix not in TABLE_SUFFIXES or stem == CPT4_FILE:
            continue
        for table in tables_in(source, known.__contains__):
            name = next((name for name, keys in wanted.items() if keys <= set(table.keys)), "")
            if name in tables:
                raise BadInput(f"{tables[name]} and {table} are both {name} tables; give one of each.")
            if not name and stem in COLUMNS:
                raise BadInput(f"{table} must have the columns {', '.join(COLUMNS[stem])}; download it again.")
            if name:
                tables[name] = table
    if "CONCEPT" not in tables:
        raise BadInput(f"There is no CONCEPT table here. It needs the columns {', '.join(COLUMNS['CONCEPT'])}.")
    return tables


def _rows(table: Table, columns: tuple[str, ...]) -> Rows:
    # Athena quotes nothing, so a name there may hold a lone quote. A quoted heading shows another origin.
    unquoted = replace(table, has_quoting=False)
    if table.separator == ATHENA_SEPARATOR and not any('"' in cell for cell in _header_of(unquoted)):
        table = unquoted
    pick = itemgetter(*(table.keys.index(column_key(column)) for column in columns))
    for number, cells in table.rows():
        if len(cells) > len(table.header):
            raise BadInput(f"{table}, row {number:,}, has more cells than the header; download it again.")
        yield number, pick(cells)


def _header_of(table: Table) -> list[str]:
    return next(islice(table.grid(), table.header_row - 1, None))
