import csv
from datetime import date, datetime
from io import BytesIO, StringIO

import pytest
from openpyxl import load_workbook

from clinic_app.files.spreadsheets import MOST_CHARACTERS, as_csv, as_excel

LIKE_FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"]


def sheet_of(*rows):
    return load_workbook(BytesIO(as_excel({"Sheet": rows}))).active


@pytest.mark.parametrize("text", [*LIKE_FORMULAS, "{=1}", "007", "2026-01-15", "https://example.invalid", " <&>\n"])
def test_text_stays_text_in_a_workbook_even_below_a_number(text):
    cell = sheet_of(["Value"], [1], [text])["A3"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_a_csv_disarms_text_that_starts_like_a_formula_and_nothing_else():
    (row,) = csv.reader(StringIO(as_csv([[*LIKE_FORMULAS, -1, "a=1", "", None]]).decode("utf-8-sig")))
    assert row == [*(f"'{text}" for text in LIKE_FORMULAS), "-1", "a=1", "", ""]


def test_a_column_that_starts_empty_keeps_its_dates_and_numbers():
    sheet = sheet_of(["Day", "Score"], [None, None], [date(2026, 1, 15), 0.25])
    assert [*sheet.values][2] == (datetime(2026, 1, 15), 0.25)


def test_an_empty_sheet_has_its_header():
    assert next(sheet_of(["Name", "Age"]).values) == ("Name", "Age")


def test_text_is_cut_to_what_a_cell_can_hold():
    assert sheet_of(["Text"], ["é" * (MOST_CHARACTERS + 1)])["A2"].value == "é" * MOST_CHARACTERS
