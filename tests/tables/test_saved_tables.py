"""Each kind of imported table, saved as people save it, gives the same result or a message that names the cause."""

import csv
import io
import re
from datetime import datetime
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from unicodedata import normalize

import pytest
from openpyxl import Workbook

from clinic_app.files.sources import Source
from ml.errors import BadInput
from tests.sample_tables import KINDS

DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
DECIMAL = re.compile(r"\d+\.\d+")


def saved(rows, separator=",", encoding="utf-8", ending="\r\n", opening="", **options):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return ".csv", (opening + text.getvalue()).encode(encoding)


def with_mark(rows):
    return saved(rows, encoding="utf-8-sig")[1]


def with_cells(rows, pattern, respelled):
    return [[respelled(cell) if pattern.fullmatch(cell) else cell for cell in row] for row in rows]


def with_dates(rows, form, clock=" %H:%M"):
    return with_cells(rows, DATE, lambda cell: datetime.fromisoformat(cell).strftime(form + clock * (" " in cell)))


def with_decimal_commas(rows):
    return with_cells(rows, DECIMAL, lambda cell: cell.replace(".", ","))


def with_title(rows):
    blanks = [""] * (len(rows[0]) - 1)
    return [["Riverside Clinic; weekly export", *blanks], ["Printed 2026-06-01", *blanks], ["", *blanks], *rows]


def day_number(cell):
    return f"{(datetime.fromisoformat(cell) - datetime(1899, 12, 30)).total_seconds() / 86_400:.11g}"


def workbook(rows):
    book = Workbook()
    for row in rows:
        typed = (datetime.fromisoformat(cell) if DATE.fullmatch(cell) else cell for cell in row)
        book.active.append([None, *(float(c) if re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", str(c)) else c for c in typed)])
    book.save(file := io.BytesIO())
    return ".xlsx", file.getvalue()


WAYS = {
    "semicolons": lambda rows: saved(rows, ";"),
    "bars": lambda rows: saved(rows, "|"),
    "a line that names the separator": lambda rows: saved(rows, ";", opening="sep=;\r\n"),
    "every cell quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda rows: saved(with_decimal_commas(rows), ";"),
    "decimal commas in quotes": lambda rows: saved(with_decimal_commas(rows)),
    "whole numbers as floats": lambda rows: saved(with_cells(rows, re.compile(r"[1-9]\d*"), "{}.0".format)),
    "numbers with exponents": lambda rows: saved(with_cells(rows, re.compile(r"60|41\.5"), lambda n: f"{float(n):E}")),
    "day first": lambda rows: saved(with_dates(rows, "%d/%m/%Y")),
    "month first": lambda rows: saved(with_dates(rows, "%-m/%-d/%Y", " %-I:%M:%S %p")),
    "months by name": lambda rows: saved(with_dates(rows, "%B %-d, %Y")),
    "years of two digits": lambda rows: saved(with_dates(rows, "%d-%b-%y")),
    "dates without dashes": lambda rows: saved(with_dates(rows, "%Y%m%d")),
    "Excel's day numbers": lambda rows: saved(with_cells(rows, DATE, day_number)),
    "Excel's CSV": lambda rows: saved(rows, encoding="windows-1252"),
    "Excel's CSV UTF-8": lambda rows: saved(rows, encoding="utf-8-sig"),
    "Excel's Unicode text": lambda rows: saved(rows, "\t", "utf-16"),
    "an old Mac's line ends": lambda rows: saved(rows, ending="\r", quoting=csv.QUOTE_ALL),
    "a Mac's accents": lambda rows: saved([[normalize("NFD", cell) for cell in row] for row in rows]),
    "no-break spaces": lambda rows: saved([[cell.replace(" ", "\xa0") for cell in row] for row in rows]),
    "a narrow space before PM": lambda rows: saved(with_dates(rows, "%b %-d, %Y", " %-I:%M\u202f%p")),
    "marks of direction": lambda rows: saved([[f"\u202a{cell}\u202c" for cell in row] for row in rows]),
    "two exports joined": lambda rows: (".csv", b"".join(with_mark(part) for part in (rows[:2], rows[:1] + rows[2:]))),
    "title rows": lambda rows: saved(with_title(rows)),
    "a bare title": lambda rows: saved([["Export"], [], *rows]),
    "empty rows": lambda rows: saved([each for row in rows for each in ([], row, [""] * len(row))]),
    "empty columns": lambda rows: saved([["", *row, "", ""] for row in rows]),
    "a repeated header": lambda rows: saved([*rows[:2], rows[0], *rows[2:]]),
    "untidy headings": lambda rows: saved([[rows[0][0].upper(), *map(" {} ".format, rows[0][1:])], *rows[1:]]),
    "a German Excel": lambda rows: saved(with_title(with_decimal_commas(with_dates(rows, "%d.%m.%Y"))), ";", "cp1252"),
    "a workbook": lambda rows: workbook(with_title(rows)),
}
# Where nothing in a table shows what its cells mean.
CAUSES = {("mimic", "years of two digits"): "century"}


@cache
def result_of(kind, way=None):
    files, read = KINDS[kind]
    with TemporaryDirectory() as folder:
        sources = []
        for name, text in files.items():
            suffix, content = WAYS.get(way, saved)(list(csv.reader(io.StringIO(text))))
            (path := Path(folder, name).with_suffix(suffix)).write_bytes(content)
            sources.append(Source(PurePosixPath(path.name), path))
        return read(sources)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_table_says_the_same_however_it_was_saved_or_the_message_says_why_not(kind, way):
    if cause := CAUSES.get((kind, way)):
        with pytest.raises(BadInput, match=cause):
            result_of(kind, way)
    else:
        assert result_of(kind, way) == result_of(kind)


@pytest.mark.parametrize("ids", ["1.23457E+11,1", "1,1.23457E+11"])
def test_ids_that_a_spreadsheet_has_rounded_join_no_two_patients_or_rows(tmp_path, ids):
    header = "measurement_id,person_id,measurement_concept_id,measurement_date,value_as_number"
    files, read = KINDS["omop"]
    files = {"PERSON.csv": files["PERSON.csv"], "MEASUREMENT.csv": f"{header}\n{ids},8,2025-01-02,60\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    _, facts, [problem] = read([Source(PurePosixPath(name), tmp_path / name) for name in files])
    assert not facts
    assert "has rounded" in problem


def test_an_omop_value_that_is_no_number_is_reported_or_kept_as_written(tmp_path):
    files, read = KINDS["omop"]
    files = files | {"MEASUREMENT.csv": files["MEASUREMENT.csv"].replace(",60,", ",#VALUE!,").replace("41.5", "<15")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    _, facts, [problem] = read([Source(PurePosixPath(name), tmp_path / name) for name in files])
    assert [str(fact.quantity) for fact in facts if fact.quantity] == ["< 15"]
    assert "spreadsheet's error" in problem


@pytest.mark.parametrize("footer", ["(2 rows affected)", "Total,,3908", "Mean:,,1954"])
def test_a_tables_footer_is_no_patient(tmp_path, footer):
    files, read = KINDS["omop"]
    (path := tmp_path / "PERSON.csv").write_text(files[path.name] + footer + "\n")
    assert [person.id for person in read([Source(PurePosixPath(path.name), path)])[0]] == ["1", "2"]
