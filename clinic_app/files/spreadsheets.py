"""Writes CSV and Excel files in which text stays text: a spreadsheet would run a cell that starts like a formula."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from io import BytesIO, StringIO
from itertools import chain

CSV_TYPE = "text/csv; charset=utf-8"
EXCEL_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMULA_SIGNS = frozenset("=+-@\t\r")
COLUMN_WIDTH = 18
MOST_CHARACTERS = 32_767  # In a cell, by Excel's own limit. It counts an emoji as two.

Cell = str | float | date | None
Rows = Iterable[Sequence[Cell]]  # The first is the header, in which no heading comes twice.


def as_csv(rows: Rows) -> bytes:
    """With a byte order mark, without which Excel misreads accents."""
    inert = ([f"'{c}" if isinstance(c, str) and c[:1] in FORMULA_SIGNS else c for c in row] for row in rows)
    csv.writer(text := StringIO()).writerows(inert)
    return text.getvalue().encode("utf-8-sig")


def as_excel(sheets: Mapping[str, Rows]) -> bytes:
    from rustpy_xlsxwriter import write_worksheets

    write_worksheets(
        [(title, _records(iter(rows))) for title, rows in sheets.items()],
        file := BytesIO(),
        bold_headers=True,
        freeze_panes={"general": {"row": 1}},
        column_width={"general": COLUMN_WIDTH},
        datetime_format="yyyy-mm-dd",
    )
    return file.getvalue()


def _records(rows: Iterator[Sequence[Cell]]) -> Iterator[dict[str, Cell]]:
    """The writer takes its headings from the first record, so an empty sheet needs a blank one."""
    header = [_cut(str(heading)) for heading in next(rows)]
    for row in chain([next(rows, [None] * len(header))], rows):
        yield {name: _cut(c) if isinstance(c, str) else c for name, c in zip(header, row, strict=True)}


def _cut(text: str) -> str:
    if len(text) <= MOST_CHARACTERS // 2:
        return text
    return text.encode("utf-16-le")[: 2 * MOST_CHARACTERS].decode("utf-16-le", "ignore")
