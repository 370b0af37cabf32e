"""Finds the header in a CSV file or an Excel sheet, and gives the rows below it as text."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from io import TextIOWrapper
from itertools import chain, islice

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from clinic_app.sources import Source
from ml.errors import BadInput

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
SEPARATORS = ",;\t|"
ROWS_SEARCHED = 40
MAX_COLUMNS = 2000
MAX_CELL_CHARACTERS = 2**20
MAX_LINE_CHARACTERS = 4 * 2**20
MAX_WORKBOOK_BYTES = 2**30  # Unpacked. A sheet is held in memory whole.
ROWS_BETWEEN_REPORTS = 2000
NOT_A_HEADING = re.compile(r"[-+<>\d\s.,:/%TZ]+")

csv.field_size_limit(MAX_CELL_CHARACTERS)
Report = Callable[[int], None]
Knows = Callable[[str], bool]


def column_key(heading: str) -> str:
    """ "Patient ID", "patient_id" and "PATIENTID" are one column."""
    return re.sub(r"[\W_]", "", heading.casefold())


@dataclass(frozen=True)
class Table:
    """`sheet` is set for a workbook, and `separator` for text. Rows are numbered as a spreadsheet shows them."""

    source: Source
    sheet: str = ""
    separator: str = ""
    encoding: str = ""
    header: tuple[str, ...] = ()
    header_row: int = 0
    has_quoting: bool = True

    def __str__(self) -> str:
        return f"{self.source.name}, sheet {self.sheet}" if self.sheet else str(self.source.name)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(column_key, self.header))

    def rows(self, report: Report = lambda bytes_read: None) -> Iterator[tuple[int, list[str]]]:
        """Each row with something in it, trimmed. It is longer than the header only if the extra cells are filled."""
        header, width, short_rows = list(self.header), len(self.header), 0
        number = last_short = 0
        for number, cells in islice(enumerate(self.grid(report), 1), self.header_row, None):
            if not any(cells):
                continue
            if len(cells) < width:
                short_rows, last_short = short_rows + 1, number
                cells += [""] * (width - len(cells))
            elif len(cells) > width and not any(cells[width:]):
                del cells[width:]
            if cells != header:
                yield number, cells
        if short_rows == 1 and last_short == number > self.header_row + 2 and not self._ends_its_last_line():
            raise BadInput(f"{self} is cut short in row {number:,}; export it again.")

    def grid(self, report: Report = lambda bytes_read: None) -> Iterator[list[str]]:
        return _sheet_rows(self.source, self.sheet) if self.sheet else self._text_rows(report)

    def _text_rows(self, report: Report) -> Iterator[list[str]]:
        with self.source.path.open("rb") as raw, TextIOWrapper(raw, self.encoding, newline="") as file:
            lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
            number = 0
            try:
                text = chain([next(lines, "").removeprefix("\ufeff")], lines)
                reader = csv.reader(
                    text,
                    delimiter=self.separator,
                    quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
                    skipinitialspace=True,
                    strict=bool(self.header),
                )
                for number, cells in enumerate(reader, 1):
                    yield list(map(str.strip, cells))
                    if number % ROWS_BETWEEN_REPORTS == 0:
                        report(raw.tell())
            except csv.Error as error:
                raise BadInput(f"{self}, row {number + 1:,}, has a stray quote or a cell over 1 MiB.") from error
            except UnicodeError as error:
                raise BadInput(f"{self} mixes text encodings; save it as UTF-8.") from error

    def _ends_its_last_line(self) -> bool:
        with self.source.path.open("rb") as file:
            file.seek(-2, 2)
            return bool(set(file.read()) & set(b"\r\n"))


def tables_in(source: Source, knows: Knows = lambda key: False) -> list[Table]:
    """One table for a text file, and one for each visible sheet of a workbook, less those that are empty.

    `knows` says whether a `column_key` is one that the caller expects, which tells a header from a title.
    """
    if source.suffix in WORKBOOK_SUFFIXES:
        found = [_headed([Table(source, sheet)], knows) for sheet in _sheet_names(source)]
    else:
        encoding = source.encoding()
        found = [_headed([Table(source, "", separator, encoding) for separator in SEPARATORS], knows)]
    return [table for table in found if table]


def _headed(readings: Sequence[Table], knows: Knows) -> Table | None:
    """The likeliest header has the most known headings, then rows of its own width below it, then the most cells."""
    best, best_rank = None, None
    for table in readings:
        rows = [(n, cells) for n, cells in enumerate(islice(table.grid(), ROWS_SEARCHED), 1) if any(cells)]
        usual_width = next(iter(Counter(len(cells) for _, cells in rows[::-1]).most_common(1)), (0,))[0]
        fullest = max((sum(map(bool, cells)) for _, cells in rows if len(cells) <= usual_width), default=0)
        for number, cells in rows:
            headings = [cell for cell in cells[: MAX_COLUMNS + 1] if cell]
            known = len({key for key in map(column_key, headings) if knows(key)})
            is_wordy = 2 * sum(not NOT_A_HEADING.fullmatch(cell) for cell in headings) > len(headings)
            is_full = len(cells) >= usual_width and 4 * len(headings) >= 3 * fullest and is_wordy
            rank = (known if known > 1 else 0, is_full and usual_width > 1, is_full, known, -number, len(cells))
            if best_rank is None or rank > best_rank:
                last = max(index for index, cell in enumerate(cells) if cell)
                best, best_rank = replace(table, header=tuple(cells[: last + 1]), header_row=number), rank
    if best and len(best.header) > MAX_COLUMNS:
        raise BadInput(f"{best} has more than {MAX_COLUMNS:,} columns; keep only those that are needed.")
    return best


def _sheet_names(source: Source) -> list[str]:
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in _workbook(source).sheets_metadata if (sheet.typ, sheet.visible) == shown]


def _sheet_rows(source: Source, name: str) -> Iterator[list[str]]:
    """A cell that is merged down over several rows, as a patient's id often is, counts in each."""
    try:
        sheet = _workbook(source).get_sheet_by_name(name, load_merged_cells=source.suffix != ".ods")
    except CalamineError as error:
        raise _unreadable(source) from error
    if not sheet.height:
        return
    first_column = sheet.start[1] if sheet.start else 0
    merged_until = {top_left: last_row for top_left, (last_row, _) in sheet.merged_cell_ranges or ()}
    carried: dict[int, tuple[int, str]] = {}
    for row, values in enumerate(sheet.iter_rows()):
        cells = list(map(_as_text, values))
        for index, cell in enumerate(cells if merged_until else ()):
            if (row, first_column + index) in merged_until:
                carried[index] = merged_until[row, first_column + index], cell
            elif index in carried and row <= carried[index][0]:
                cells[index] = carried[index][1]
        yield cells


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
