import csv
from datetime import date, datetime
from io import BytesIO, StringIO

import pytest
from openpyxl import load_workbook

from clinic_app.files.spreadsheets import MOST_CHARACTERS, as_csv, as_excel

LIKE_FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"]


def sheet_of(*rows):
    return load_workbook(BytesIO(as_excel({"Sheet": rows}))).active


@pytest.mark.parametrize("text", [*LIKE_FORMULAS, "{=1}", "007", "2026-01-15", "https://example.invalid", "<r>&</r>"])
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


@pytest.mark.parametrize(("character", "kept"), [("é", MOST_CHARACTERS), ("😀", MOST_CHARACTERS // 2)])
def test_text_is_cut_to_what_a_cell_can_hold(character, kept):
    assert sheet_of(["Text"], [character * (kept + 1)])["A2"].value == character * kept


def test_control_characters_are_escaped_as_excel_does_it():
    assert sheet_of(["Text"], ["a\x01\uffff"])["A2"].value == "a_x0001__xFFFF_"
