"""The cells of an Excel workbook, as text. Excel's readers run only in a confined process."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time
from io import BytesIO, StringIO
from pathlib import Path
from unicodedata import normalize

import orjson
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from clinic_app.files.sources import Source
from ml.confinement import Reply, confined
from ml.errors import BadInput

MAX_WORKBOOK_BYTES = 2**30  # Unpacked, and again as text.
MAX_SHEETS = 500
MAX_CELL_CHARACTERS = 2**20
LEAST_SECONDS, SECONDS_PER_MIB = 60, 20
UNREADABLE = "is damaged, has a password, is not a workbook or has cells far apart; save it again as .xlsx or CSV."
TOO_LARGE = "unpacks to more than 1 GiB, or has a cell over 1 MiB; save its sheets as CSV."
STYLES = "xl/styles.xml"
PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
PERCENT_FORMAT = re.compile(r"[0#] ?%")  # In quotes or after a backslash, the sign is only shown.
OTHER_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f]")
UNSEEN = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # Marks of width, direction and byte order.


@dataclass(frozen=True)
class Sheet:
    """Its rows are kept as compressed lines of JSON, as they are gone through several times."""

    name: str
    is_alone: bool
    packed: bytes = field(repr=False, compare=False)

    def rows(self) -> Iterator[list[str]]:
        with gzip.open(BytesIO(self.packed)) as lines:
            yield from map(orjson.loads, lines)


def sheets_in(source: Source) -> list[Sheet]:
    """Those that are visible."""
    seconds = LEAST_SECONDS + SECONDS_PER_MIB * source.path.stat().st_size / 2**20
    try:
        sizes, packed = confined(_packed_sheets, source.path, seconds=seconds, otherwise=UNREADABLE)
    except BadInput as error:
        raise BadInput(f"{source.name.name} {error}") from error
    stream = BytesIO(packed)
    return [Sheet(name, len(sizes) == 1, stream.read(size)) for name, size in sizes]


def _packed_sheets(file_name: str) -> Reply:
    """Each sheet's name and size, then the sheets."""
    book, packed, sizes, text_bytes = _workbook(path := Path(file_name)), BytesIO(), [], 0
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if len(names) > MAX_SHEETS:
        raise BadInput(f"has more than {MAX_SHEETS} sheets; keep only those that are needed.")
    for name in names:
        start, sheet = packed.tell(), book.get_sheet_by_name(name, load_merged_cells=True)
        with gzip.open(packed, "wb", compresslevel=1) as lines:
            for cells in _rows(sheet, _percentages(path, name)):
                text_bytes += lines.write(line := orjson.dumps(cells, option=orjson.OPT_APPEND_NEWLINE))
                has_long_cell = len(line) > MAX_CELL_CHARACTERS and max(map(len, cells)) > MAX_CELL_CHARACTERS
                if has_long_cell or text_bytes > MAX_WORKBOOK_BYTES:
                    raise BadInput(TOO_LARGE)
        sizes.append((tidied(name), packed.tell() - start))
    return sizes, packed.getvalue()


def _rows(sheet: CalamineSheet, percentages: Iterator[list[int]]) -> Iterator[list[str]]:
    """A cell that is merged down over several rows, as a patient's id often is, counts in each."""
    if not sheet.height:
        return
    first_column = sheet.start[1] if sheet.start else 0
    merged_until = {top_left: last_row for top_left, (last_row, _) in sheet.merged_cell_ranges or ()}
    carried: dict[int, tuple[int, str]] = {}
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


def _percentages(path: Path, name: str) -> Iterator[list[int]]:
    """The columns, in each row, that show "7.5%" and hold 0.075. The faster reader knows nothing of formats."""
    return (_xlsx_percentages if zipfile.is_zipfile(path) else _xls_percentages)(path, name)


def _xls_percentages(path: Path, name: str) -> Iterator[list[int]]:
    import xlrd

    book = xlrd.open_workbook(path, StringIO(), formatting_info=True)
    shown = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    for cells in book.sheet_by_name(name).get_rows():
        yield [index for index, cell in enumerate(cells) if PERCENT_FORMAT.search(shown[cell.xf_index])]


def _xlsx_percentages(path: Path, name: str) -> Iterator[list[int]]:
    with zipfile.ZipFile(path) as parts:
        if STYLES not in parts.namelist() or not PERCENT_STYLE.search(parts.read(STYLES)):
            return
    from openpyxl import load_workbook  # It refuses entities, as defusedxml is installed.

    with path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=True)) as book:
        book[name].reset_dimensions()
        for cells in book[name].iter_rows():
            yield [index for index, cell in enumerate(cells) if PERCENT_FORMAT.search(cell.number_format or "")]


def _workbook(path: Path) -> CalamineWorkbook:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as parts:
            if sum(part.file_size for part in parts.infolist()) > MAX_WORKBOOK_BYTES:
                raise BadInput(TOO_LARGE)
    with path.open("rb") as file:
        return CalamineWorkbook.from_filelike(file)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = f"{cell:.15g}"
        return f"{text}0" if text[-4:-3] == "." else text  # "1.234" could be taken for a thousand and more.
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return tidied(str(cell)).strip()


def tidied(text: str) -> str:
    """Text that looks the same is the same. NUL pads old systems' fields, and a Mac may write an accent apart."""
    text = text.replace("\0", " ")
    return text if text.isascii() else normalize("NFC", UNSEEN.sub("", OTHER_SPACE.sub(" ", text)))
