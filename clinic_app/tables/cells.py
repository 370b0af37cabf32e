"""Reads a row's dates and numbers. Where one could mean two things, the rest of the table decides, or nobody does."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import islice
from operator import countOf

from clinic_app.files.sources import Report
from clinic_app.tables.dates import BLANK_DATE, day_first_in, days_in, instant_in, needs_order, plain_day, without_clock
from clinic_app.tables.grids import Table
from ml.errors import BadInput
from ml.records import Days

MISSING_NUMBERS = frozenset({-999, -9999, -99999})  # As statistics packages write it. -99 can be a real result.
NO_VALUE = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "none", "unknown"}
    | {"#n/a", "<na>", "nan", "null", "(null)", "[null]", "<null>", "\\n", "(blank)"}  # As programs write it.
    | {f"{number}{zeros}" for number in MISSING_NUMBERS for zeros in ("", ".0", ",0", ".00", ",00")}
)
YEARS_AHEAD = 10  # How far in the future a two-digit year may lie, as the end of a course does.
SIGNS_WEIGHED = 500
LONGEST_NUMBER = 40
LONGEST_DATE = 80
NUMBER = re.compile(r"[-+]?(\d{1,3}([ '’]\d{3})+|[\d.,]*\d)([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)
PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d\d?|\.\d{4,20})?")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d", re.IGNORECASE)
PLAIN_SIGNS = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
PLAINLY_DECIMAL = re.compile(r"[-+<>=≤≥ ]*(?:\d+([.,])(?:\d\d?|\d{4,})|(?:0|\d{4,})([.,])\d+)(?![\d.,/-])")


class BadCell(BadInput):
    """One row cannot be used. The message names the column, and not the value."""


class AmbiguousCell(BadInput):
    """Nothing in the table shows which of two things its dates or numbers mean."""


@dataclass(frozen=True)
class Spelling:
    """What someone has said about a table. `None` leaves it to the table's own cells."""

    day_first: bool | None = None
    decimal_comma: bool | None = None
    is_shifted: bool = False  # Its dates were moved a century or two, to hide them.


class Conventions:
    """One table's spelling, worked out only when a cell needs it."""

    def __init__(self, table: Table, spelling: Spelling, rows: Callable[[], Iterable[Sequence[str]]]) -> None:
        self.table, self._rows = table, rows
        self.year, self.is_shifted = date.today().year, spelling.is_shifted
        self._day_first, self._stated_comma = spelling.day_first, spelling.decimal_comma
        self._commas: dict[str, bool] = {}

    def heading(self, column: str) -> str:
        return self.table.header[self.table.keys.index(column)]

    def day_first(self, row: "Row", column: str) -> bool:
        if self._day_first is None:
            shown = _agreed(day_first_in(cell) for cells in self._rows() for cell in cells)
            if shown is None:
                raise self.doubt(row, column, "day or month first", "Write dates as YYYY-MM-DD")
            self._day_first = shown
        return self._day_first

    def decimal_comma(self, row: "Row", column: str, text: str) -> bool:
        if self._stated_comma is not None:
            return self._stated_comma
        if column not in self._commas:
            index = self.table.keys.index(column)
            shown = _agreed(_comma_in(cells[index]) for cells in self._rows())
            if shown is None and "." in text and self.table.separator != ";":
                return self._commas.setdefault(column, False)
            if shown is None:
                shown = _agreed(_comma_in(cell) for cells in self._rows() for cell in cells)
            if shown is None:
                raise self.doubt(row, column, "a decimal or thousands", "Leave out thousands separators")
            self._commas[column] = shown
        return self._commas[column]

    def doubt(self, row: "Row", column: str, meanings: str, remedy: str) -> AmbiguousCell:
        where = f"{self.table}, row {row.number:,}, column {self.heading(column)}"
        return AmbiguousCell(f"{where}: “{row[column]}” can be {meanings}, and no other row settles it. {remedy}.")


class Row(dict[str, str]):
    """Cells by `column_key`. A column that the table lacks is empty."""

    __slots__ = ("conventions", "is_too_long", "number")
    conventions: Conventions
    is_too_long: bool  # It has more cells than the header, so they may be in the wrong columns.
    number: int

    def __missing__(self, column: str) -> str:
        return ""

    @property
    def is_footnote(self) -> bool:
        """Such as "(28 rows affected)"."""
        return countOf(self.values(), "") == len(self) - 1

    def days(self, column: str, *, is_past: bool = False) -> Days | None:
        if not (text := self.get(column)):
            return None
        if days := plain_day(text[:11]):
            return days
        if len(text) < 10 and text.lower() in NO_VALUE:
            return None
        year = self.conventions.year + (0 if is_past else YEARS_AHEAD)
        try:
            if len(text) > LONGEST_DATE:
                raise ValueError
            if BLANK_DATE.fullmatch(text := without_clock(text)):
                return None
            day_first = needs_order(text) and self.conventions.day_first(self, column)
            days = days_in(text, day_first, year)
            if self.conventions.is_shifted and days != days_in(text, day_first, year + 100):
                raise self.conventions.doubt(self, column, "in any century", "Write years with four digits")
            return days
        except AmbiguousCell:
            raise
        except (ValueError, OverflowError):
            raise BadCell(f"Their {self.conventions.heading(column)} is not a date.") from None

    def instant(self, column: str, days: Days | None) -> int | None:
        return instant_in(self[column], days.earliest) if days and _may_hold_a_time(self[column]) else None

    def figure(self, column: str, text: str | None = None) -> float | None:
        """The number in the cell, or in `text`, a part of it. `None` if it is not one."""
        text = self.get(column) if text is None else text
        if not text:
            return None
        if (plain := _plain_number(text[: LONGEST_NUMBER + 1])) is not None:
            return plain
        text = text.translate(PLAIN_SIGNS)
        if len(text) > LONGEST_NUMBER or not NUMBER.fullmatch(text):
            return None
        if DECIMAL_OR_THOUSANDS.fullmatch(text):
            is_decimal = self.conventions.decimal_comma(self, column, text) == ("," in text)
            text = text if is_decimal else text[:-4] + text[-3:]
        elif grouped := GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            number = float(re.sub(r"[\s'’]", "", text).replace(",", "."))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def whole_number(self, column: str) -> int | None:
        """`None` only if the cell says that there is none."""
        if self[column].lower() in NO_VALUE:
            return None
        if (number := self.figure(column)) is None or not number.is_integer():
            raise BadCell(f"Their {self.conventions.heading(column)} is not a whole number.")
        return int(number)


def rows_of(
    table: Table,
    spelling: Spelling | None = None,
    report: Report = lambda bytes_read: None,
    sample: Sequence[tuple[int, list[str]]] | None = None,
) -> Iterator[Row]:
    """The table's rows or, for a preview, a `sample` of them that was taken earlier."""

    def again() -> Iterator[list[str]]:
        return (cells for _, cells in (table.rows() if sample is None else sample))

    conventions, keys = Conventions(table, spelling or Spelling(), again), table.keys
    for number, cells in table.rows(report) if sample is None else sample:
        row = Row(zip(keys, cells))  # noqa: B905 - Passing `strict` makes each row a tenth slower.
        row.conventions, row.number, row.is_too_long = conventions, number, len(cells) > len(keys)
        yield row


def is_rounded(identifier: str) -> bool:
    """A spreadsheet saves a long id as 1.23457E+11, which many others then share."""
    return "+" in identifier and bool(ROUNDED.match(identifier))


@lru_cache(maxsize=20_000)
def _plain_number(text: str) -> float | None:
    return float(text) if PLAIN_NUMBER.fullmatch(text) else None


def _may_hold_a_time(text: str) -> bool:
    return len(text) <= LONGEST_DATE and (len(text) > 10 or text[5:6] in (".", ","))


def _comma_in(text: str) -> bool | None:
    found = PLAINLY_DECIMAL.match(text)
    return (found[1] or found[2]) == "," if found else None


def _agreed(signs: Iterable[bool | None]) -> bool | None:
    seen = set(islice((sign for sign in signs if sign is not None), SIGNS_WEIGHED))
    return seen.pop() if len(seen) == 1 else None
