"""The cells of an Excel workbook, as text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from io import StringIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from clinic_app.sources import Source
from ml.errors import BadInput

MAX_WORKBOOK_BYTES = 2**30  # Unpacked. A sheet is held in memory whole.
STYLES = "xl/styles.xml"
PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
PERCENT_FORMAT = re.compile(r"[0#] ?%")  # In quotes or after a backslash, the sign is only shown.


def sheet_names(source: Source) -> list[str]:
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in _workbook(source).sheets_metadata if (sheet.typ, sheet.visible) == shown]


def sheet_rows(source: Source, name: str) -> Iterator[list[str]]:
    """A cell that is merged down over several rows, as a patient's id often is, counts in each."""
    try:
        sheet = _workbook(source).get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError as error:
        raise _unreadable(source) from error
    if not sheet.height:
        return
    first_column = sheet.start[1] if sheet.start else 0
    merged_until = {top_left: last_row for top_left, (last_row, _) in sheet.merged_cell_ranges or ()}
    carried: dict[int, tuple[int, str]] = {}
    percentages = _percentages(source, name)
    for row, values in enumerate(sheet.iter_rows()):
        cells = list(map(_as_text, values))
        for index in (column - first_column for column in next(percentages, ())):
            if 0 <= index < len(values) and isinstance(share := values[index], int | float):
                cells[index] = f"{_as_text(100.0 * share)}%"
        for index, cell in enumerate(cells if merged_until else ()):
            if (row, first_column + index) in merged_until:
                carried[index] = merged_until[row, first_column + index], cell
            elif index in carried and row <= carried[index][0]:
                cells[index] = carried[index][1]
        yield cells


def _percentages(source: Source, name: str) -> Iterator[list[int]]:
    """The columns, in each row, that show "7.5%" and hold 0.075. The faster reader knows nothing of formats."""
    return (_xlsx_percentages if zipfile.is_zipfile(source.path) else _xls_percentages)(source, name)


def _xls_percentages(source: Source, name: str) -> Iterator[list[int]]:
    import xlrd

    try:
        book = xlrd.open_workbook(source.path, StringIO(), formatting_info=True)
        shown = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        for cells in book.sheet_by_name(name).get_rows():
            yield [index for index, cell in enumerate(cells) if PERCENT_FORMAT.search(shown[cell.xf_index])]
    except (AssertionError, LookupError, ValueError, xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise _unreadable(source) from error


def _xlsx_percentages(source: Source, name: str) -> Iterator[list[int]]:
    with zipfile.ZipFile(source.path) as parts:
        if STYLES not in parts.namelist() or not PERCENT_STYLE.search(parts.read(STYLES)):
            return
    from openpyxl import load_workbook

    try:
        with source.path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=True)) as book:
            book[name].reset_dimensions()
            for cells in book[name].iter_rows():
                yield [index for index, cell in enumerate(cells) if PERCENT_FORMAT.search(cell.number_format or "")]
    except (LookupError, SyntaxError, TypeError, ValueError) as error:
        raise _unreadable(source) from error


def _workbook(source: Source) -> CalamineWorkbook:
    try:
        if zipfile.is_zipfile(source.path):
            with zipfile.ZipFile(source.path) as parts:
                if sum(part.file_size for part in parts.infolist()) > MAX_WORKBOOK_BYTES:
                    raise BadInput(f"{source.name.name} unpacks to more than 1 GiB; save its sheets as CSV.")
        with source.path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _unreadable(source) from error


def _unreadable(source: Source) -> BadInput:
    return BadInput(f"{source.name.name} is damaged, has a password or is not a workbook; save it again as .xlsx.")


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = f"{cell:.15g}"
        return f"{text}0" if text[-4:-3] == "." else text  # "1.234" could be taken for a thousand and more.
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).strip()
