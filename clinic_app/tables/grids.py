"""Finds the header in a CSV file or an Excel sheet, and gives the rows below it as text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import StringIO
from itertools import chain, islice, zip_longest

from clinic_app.files.sources import PASSAGE_CHARACTERS, Report, Source
from clinic_app.tables.workbooks import MAX_CELL_CHARACTERS, Sheet, sheets_in, tidied
from ml.errors import BadInput

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
SEPARATORS = ",;\t|"
ROWS_SEARCHED = 40
MAX_COLUMNS = 2000
MAX_HEADING_CHARACTERS = 2000
MAX_ROW_CHARACTERS = 4 * 2**20
MOST_AT_ONCE = MAX_ROW_CHARACTERS + 2 * PASSAGE_CHARACTERS  # A row of many lines ends in a passage with others.
NOT_A_HEADING = re.compile(r"[-+<>\d\s.,:/%TZ]+")
# Ids and codes that were saved as numbers: a column with gaps gets "8532.0", and a German Excel makes 250.4 "250,4".
# Some exports guard them against that, as ="007" or '007.
GUARDED = r"""="(.+)"|'(\w{0,20}\d[\w.-]{0,40})"""
LABELS = [
    (re.compile(r"(?:(?<!ac)id\d?|^mrn|^patient|flag)$"), re.compile(rf"(\d+)[.,]0|{GUARDED}")),
    (re.compile(r"code$|^icd9"), re.compile(r"(\d{4,})[.,]0|(\d{2,3}),(\d\d?)|" + GUARDED)),
]

csv.field_size_limit(MAX_CELL_CHARACTERS)
Knows = Callable[[str], bool]


def column_key(heading: str) -> str:
    """ "Patient ID", "patient_id" and "PATIENTID" are one column."""
    return re.sub(r"[\W_]", "", heading.casefold())


@dataclass(frozen=True)
class Table:
    """`sheet` is set for a workbook, and `separator` for text. Rows are numbered as a spreadsheet shows them."""

    source: Source
    sheet: Sheet | None = None
    separator: str = ""
    encoding: str = ""
    header: tuple[str, ...] = ()
    header_row: int = 0
    has_quoting: bool = True
    written_header: tuple[str, ...] = ()
    on_cut: Callable[[int], None] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.source.name}, sheet {self.sheet.name}" if self.sheet else str(self.source.name)

    @property
    def names(self) -> list[str]:
        """As keys: the sheet's and, unless it has other sheets, the file's."""
        file_name = column_key(self.source.name.stem)
        return [column_key(self.sheet.name), *[file_name] * self.sheet.is_alone] if self.sheet else [file_name]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(column_key, self.header))

    def with_units_in_headings(self, is_unit: Callable[[str], bool]) -> "Table":
        """A row of nothing but units, right under the header, is a part of it."""
        units = [cell.strip("()[]") for cell in next(islice(self.grid(), self.header_row, None), ())]
        if not any(units) or units[0] or not all(map(is_unit, filter(None, units))):
            return self
        pairs = zip_longest(self.header, units[: len(self.header)])
        header = tuple(f"{heading} ({unit})" if unit else heading for heading, unit in pairs)
        return replace(self, header=header, header_row=self.header_row + 1, written_header=self.header)

    def with_distinct_headings(self) -> "Table":
        """A second "Date" becomes "Date #2", so that neither hides the other."""
        header, keys = [], Counter[str]()
        for heading in self.header:
            keys[key := column_key(heading)] += 1
            header.append(f"{heading} #{keys[key]}" if key and keys[key] > 1 else heading)
        return replace(self, header=tuple(header), written_header=self.written_header or self.header)

    def rows(self, report: Report = lambda bytes_read: None) -> Iterator[tuple[int, list[str]]]:
        """Each row with something in it, trimmed. It is longer than the header only if the extra cells are filled.

        A last row that is cut short raises BadInput or, with `on_cut`, is left out and has its number handed to that.
        """
        header, width, short_rows = list(self.written_header or self.header), len(self.header), 0
        held_back, labels = None, _label_columns(self.keys)
        for number, cells in islice(enumerate(self.grid(report), 1), self.header_row, None):
            if not any(cells):
                continue
            if held_back:
                yield held_back
                held_back = None
            if (missing := width - len(cells)) > 0:
                short_rows += 1
                cells += [""] * missing
            elif missing and not any(cells[width:]):
                del cells[width:]
            for index, spelling in labels:
                may_be_altered = (cell := cells[index]) and ("." in cell or "," in cell or cell[0] in "='")
                if may_be_altered and (found := spelling.fullmatch(cell)):
                    cells[index] = ".".join(filter(None, found.groups()))
            if missing > 0 and short_rows == 1 and number > self.header_row + 2 and not self._ends_its_last_line():
                held_back = number, cells
            elif cells != header:
                yield number, cells
        if held_back and self.on_cut:
            self.on_cut(held_back[0])
        elif held_back:
            raise BadInput(f"{self} is cut short in row {held_back[0]:,}; export it again.")

    def grid(self, report: Report = lambda bytes_read: None) -> Iterator[list[str]]:
        return self.sheet.rows() if self.sheet else self._text_rows(report)

    def _text_rows(self, report: Report) -> Iterator[list[str]]:
        number = row_characters = 0

        def passages() -> Iterator[StringIO]:
            nonlocal row_characters
            for text in self.source.passages(self.encoding, MOST_AT_ONCE, report, newline=""):
                if (row_characters := row_characters + len(text)) > MOST_AT_ONCE:
                    raise csv.Error
                yield StringIO(tidied(text), newline="")

        reader = csv.reader(
            chain.from_iterable(passages()),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=bool(self.header),
        )
        try:
            for cells in reader:
                number, row_characters = number + 1, 0
                yield list(map(str.strip, cells))
        except csv.Error as error:
            trouble = "has a stray quote, a cell over 1 MiB or more than 4 MiB in all"
            raise BadInput(f"{self}, row {number + 1:,}, {trouble}.") from error
        except UnicodeError as error:
            raise BadInput(f"{self} mixes text encodings; save it as UTF-8.") from error

    def _ends_its_last_line(self) -> bool:
        with self.source.path.open("rb") as file:
            file.seek(-2, 2)
            return bool(set(file.read()) & set(b"\r\n"))


def _label_columns(keys: Sequence[str]) -> list[tuple[int, re.Pattern[str]]]:
    return [(index, spelling) for index, key in enumerate(keys) for heading, spelling in LABELS if heading.search(key)]


def tables_in(source: Source, knows: Knows = lambda key: False) -> list[Table]:
    """One table for a text file, and one for each visible sheet of a workbook, less those that are empty.

    `knows` says whether a `column_key` is one that the caller expects, which tells a header from a title.
    """
    if source.suffix in WORKBOOK_SUFFIXES:
        found = [_headed([Table(source, sheet)], knows) for sheet in sheets_in(source)]
    else:
        encoding = source.encoding()
        found = [_headed([Table(source, None, separator, encoding) for separator in SEPARATORS], knows)]
    return [table for table in found if table]


def _headed(readings: Sequence[Table], knows: Knows) -> Table | None:
    """The likeliest header has the most known headings, then rows of its own width below it, then the most cells."""
    best, best_rank = None, None
    for table in readings:
        top = (cells[: MAX_COLUMNS + 1] for cells in islice(table.grid(), ROWS_SEARCHED))
        rows = [(number, cells) for number, cells in enumerate(top, 1) if any(cells)]
        usual_width = next(iter(Counter(len(cells) for _, cells in rows[::-1]).most_common(1)), (0,))[0]
        fullest = max((sum(map(bool, cells)) for _, cells in rows if len(cells) <= usual_width), default=0)
        for number, cells in rows:
            headings = [cell for cell in cells if cell]
            known = len({key for key in map(column_key, headings) if knows(key)})
            is_wordy = 2 * sum(not NOT_A_HEADING.fullmatch(cell) for cell in headings) > len(headings)
            is_full = len(cells) >= usual_width and 4 * len(headings) >= 3 * fullest and is_wordy
            rank = (known if known > 1 else 0, is_full and usual_width > 1, is_full, known, -number, len(cells))
            if best_rank is None or rank > best_rank:
                last = max(index for index, cell in enumerate(cells) if cell)
                best, best_rank = replace(table, header=tuple(cells[: last + 1]), header_row=number), rank
    if best and len(best.header) > MAX_COLUMNS:
        raise BadInput(f"{best} has more than {MAX_COLUMNS:,} columns; keep only those that are needed.")
    if best and max(map(len, best.header)) > MAX_HEADING_CHARACTERS:
        raise BadInput(f"{best} has no header, or a heading of more than {MAX_HEADING_CHARACTERS:,} characters.")
    return best
