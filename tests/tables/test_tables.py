import csv
import io
from datetime import date, datetime
from pathlib import PurePosixPath

import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from clinic_app.files import sources
from clinic_app.files.sources import Source
from clinic_app.tables import AmbiguousCell, BadCell, Spelling, rows_of, tables_in
from ml.errors import BadInput

ROWS = [["MRN", "Name", "Result"], ["007", "Zoë, NA", "7.5"], ["8", 'O"Neil', ""]]


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    def write(content, name="t.csv"):
        path = tmp_path_factory.mktemp("tables") / "0"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tables_in(Source(PurePosixPath(name), path))[0]

    return write


def saved(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def cells(table):
    return [list(table.header), *(row for _, row in table.rows())]


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]),
    title=st.sampled_from([[], [["Lab export, week 3"]], [["Clinic", "", ""], [], ["Printed", "2026-01-05", ""]]]),
    gap=st.sampled_from([[], [[]], [["", "", ""]], [ROWS[0]]]),
)
def test_a_table_reads_the_same_however_it_was_saved(table_of, separator, encoding, title, gap):
    assert cells(table_of(saved([*title, *ROWS[:2], *gap, ROWS[2]], separator).encode(encoding))) == ROWS


def test_an_accent_far_into_a_large_file_decides_its_encoding(table_of):
    table = table_of(("id,name\n" + "1,Lee\n" * 200_000 + "2,Zoë\n").encode("windows-1252"))
    assert cells(table)[-1] == ["2", "Zoë"]


def test_a_workbook_gives_its_dates_and_numbers_exactly(table_of):
    book = Workbook()
    for row in ([], ["Ward list"], ["MRN", "Seen", "Result"], [1042, datetime(2026, 3, 4), 1.025], [None, None, 2]):
        book.active.append([None, *row])
    book.active.merge_cells("B4:B5")
    book.save(file := io.BytesIO())
    row, merged = rows_of(table_of(file.getvalue(), "t.xlsx"))
    assert (row["mrn"], str(row.days("seen")), row.figure("result"), row.number) == ("1042", "2026-03-04", 1.025, 4)
    assert (merged["mrn"], merged["seen"]) == ("1042", "")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"PK\x03\x04 and no more", "t.xlsx", "damaged"),
        ('a,b\n1,2\n3,"open\n4,5\n', "t.csv", "row 3, has a stray quote"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\n1,2", "t.csv", "cut short in row 5"),
    ],
)
def test_a_damaged_table_is_refused_with_its_cause(table_of, content, name, cause):
    with pytest.raises(BadInput, match=cause):
        cells(table_of(content, name))


@given(
    day=st.dates(date(1950, 1, 1), date(2025, 12, 31)),
    form=st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y%m%d"]
    ),
)
def test_a_date_reads_the_same_however_it_is_spelt(table_of, day, form):
    table = table_of(saved([["id", "day"], [1, day.strftime(form)], [2, date(2020, 3, 25).strftime(form)]]))
    assert str(next(rows_of(table)).days("day", is_past=True)) == day.isoformat()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1960", "1960-01-01 to 1960-12-31"), ("Feb 2024", "2024-02-01 to 2024-02-29"), ("45000", "2023-03-15")],
)
def test_a_date_is_as_exact_as_it_is_written(table_of, text, expected):
    assert str(next(rows_of(table_of(f"id,day\n1,{text}\n"))).days("day")) == expected


@pytest.mark.parametrize("text", ["31/02/2020", "soon", "<2020", "12", "2020-13-01", "00:00.0"])
def test_what_is_no_date_is_refused_by_its_column(table_of, text):
    with pytest.raises(BadCell, match="Seen on is not a date"):
        next(rows_of(table_of(f"id,Seen on\n1,{text}\n"))).days("seenon")


@pytest.mark.parametrize(
    "text",
    [
        *("1900-01-01 00:00:00.000", "01/01/1900", "30.12.1899", "1753-01-01", "12/31/2999", "9999-12-31"),
        *("0000-00-00 00:00:00", "00000000", "1/0/1900", "00.01.1900", "00-Jan-00", "00:00:00"),
        *("__/__/____", "NaT", "(null)"),
    ],
)
def test_a_placeholder_is_no_date(table_of, text):
    assert next(rows_of(table_of(f"id,day\n1,{text}\n"))).days("day") is None


def test_a_percentage_in_an_old_workbook_is_what_it_shows(table_of):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Labs")
    for column, (heading, value, shown) in enumerate([("MRN", 1, "General"), ("HbA1c", 0.075, "0.0%")], 1):
        sheet.write(1, column, heading)
        sheet.write(2, column, value, xlwt.easyxf(num_format_str=shown))
    book.save(file := io.BytesIO())
    assert cells(table_of(file.getvalue(), "t.xls"))[1][-2:] == ["1", "7.5%"]


def test_an_ambiguous_date_is_never_guessed(table_of):
    table = table_of("id,day\n1,03/04/2020\n")
    with pytest.raises(AmbiguousCell, match=r"row 2, column day.*day or month first"):
        next(rows_of(table)).days("day")
    assert str(next(rows_of(table, Spelling(day_first=False))).days("day")) == "2020-03-04"


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["7,5", "1.234", "1,234"], [7.5, 1234, 1.234]),
        (["7.5", "1.234", "1,234"], [7.5, 1.234, 1234]),
        (["1.234,5", "1,234.5", "1 234", "−2", "0,125", "1e3"], [1234.5, 1234.5, 1234, -2, 0.125, 1000]),
        (["n/a", "7.5.1", "1e999", "inf"], [None] * 4),
    ],
)
def test_other_rows_settle_what_a_number_means(table_of, written, numbers):
    table = table_of(saved([["id", "value"], *enumerate(written)], ";"))
    assert [row.figure("value") for row in rows_of(table)] == numbers


def test_an_ambiguous_number_is_never_guessed(table_of):
    with pytest.raises(AmbiguousCell, match="a decimal or thousands"):
        next(rows_of(table_of("id;value\n1;250,000\n"))).figure("value")


def test_a_percentage_is_read_as_the_workbook_shows_it(table_of):
    book = Workbook()
    for row in ([], [None, "MRN", "HbA1c"], [None, 1, 0.075], [], [None, 2, 8.5], [None, 3, 0.5]):
        book.active.append(row)
    book.active["C3"].number_format, book.active["C5"].number_format = "0.0%", '0.0"%"'
    book.save(file := io.BytesIO())
    assert [row["hba1c"] for row in rows_of(table_of(file.getvalue(), "t.xlsx"))] == ["7.5%", "8.5", "0.5"]


@pytest.mark.parametrize("characters", range(1, 12))
def test_rows_are_the_same_wherever_a_passage_of_the_file_ends(table_of, monkeypatch, characters):
    monkeypatch.setattr(sources, "PASSAGE_CHARACTERS", characters)
    rows = [*ROWS, ["9", "Two\r\nlines", "é"]]
    table = table_of(saved(rows).encode("utf-8-sig"))
    assert (cells(table), [number for number, _ in table.rows()]) == (rows, [2, 3, 4])


def test_a_row_that_is_too_long_is_named_by_its_own_number(table_of):
    with pytest.raises(BadInput, match="row 62, has a stray quote, a cell over 1 MiB or more than 4 MiB"):
        cells(table_of("a,b\n" + "1,2\n" * 60 + ("x" * 999_999 + ",") * 5))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("size", range(8, 30, 2))
def test_the_encoding_is_the_same_wherever_the_first_block_ends(table_of, monkeypatch, encoding, size):
    monkeypatch.setattr(sources, "BLOCK", size)
    table = table_of("\ufeffid,name\n1,김é\n".encode(encoding))
    assert cells(table) == [["id", "name"], ["1", "김é"]]
