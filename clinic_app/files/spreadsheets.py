"""Writes CSV and Excel files in which text stays text: a spreadsheet would run a cell that starts like a formula."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from io import BytesIO, StringIO

CSV_TYPE = "text/csv; charset=utf-8"
EXCEL_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
COLUMN_WIDTH = 18

Cell = str | float | date | None
Rows = Iterable[Sequence[Cell]]  # The first is the header.


def as_csv(rows: Rows) -> bytes:
    """With a byte order mark, without which Excel misreads accents."""
    csv.writer(text := StringIO()).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def as_excel(sheets: Mapping[str, Rows]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Font

    def cell_for(value: Cell, *, is_header: bool) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        cell.data_type = "s"
        if is_header:
            cell.font = Font(bold=True)
        return cell

    workbook = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes, sheet.sheet_format.defaultColWidth = "A2", COLUMN_WIDTH
        for number, row in enumerate(rows):
            sheet.append([cell_for(value, is_header=not number) for value in row])
    workbook.save(file := BytesIO())
    return file.getvalue()


def _inert(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_SIGNS) else cell
