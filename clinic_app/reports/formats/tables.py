"""Reports as rows: JSON Lines (or a JSON array) and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

import orjson

from clinic_app.reports.formats.fields import Field, field_named, report_from
from clinic_app.reports.formats.headed_text import headed_parts
from clinic_app.sources import Skipped, Source
from ml.clara.reports import PastReport
from ml.errors import BadInput

ROWS_ABOVE_HEADER = 20
_TEXT_FIELDS = {Field.FINDINGS, Field.IMPRESSION, Field.WHOLE}


def read_json(source: Source) -> Iterator[PastReport | Skipped]:
    text = source.text()
    if (whole := _parsed(text)) is not None:
        rows = enumerate(whole if isinstance(whole, list) else [whole], 1)
        yield from (_from_object(row, f"{source.name}, item {number}") for number, row in rows)
    elif text.lstrip().startswith("["):
        raise BadInput("It is not valid JSON; it may have been cut short.")
    else:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        yield from (
            _from_object(_parsed(line), f"{source.name}, line {number}") for number, line in lines if line.strip()
        )


def read_csv(source: Source) -> Iterator[PastReport | Skipped]:
    text = source.text()
    delimiter, header_row, header = _header(text)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, row in islice(enumerate(rows, 1), header_row, None):
            where = f"{source.name}, row {number}"
            if "".join(row[len(header) :]).strip():
                yield Skipped(where, f"It has more cells than the header; put quotes around text with {delimiter!r}.")
            elif "".join(row).strip() and row != header:
                yield _from_row(zip(header, row, strict=False), where)
    except csv.Error as error:
        raise BadInput(f"Line {rows.line_num} cannot be read ({error}); look for an unclosed quote.") from error


def _header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter, the header's row number and its cells. A title such as "Report" is outranked by the header."""
    lines = list(islice(io.StringIO(text[: 2**16], newline=None), ROWS_ABOVE_HEADER))
    found = [
        (sum(field != Field.OTHER for field in fields), len(cells), -number, delimiter, cells)
        for delimiter in "|\t;,"
        for number, line in enumerate(lines, 1)
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        if (fields := set(map(field_named, cells))) & _TEXT_FIELDS
    ]
    if not found:
        raise BadInput("It has no column named findings, impression or report; name the columns in its first row.")
    _, _, number, delimiter, cells = max(found, key=lambda header: (*header[:3], header[3] == ","))
    return delimiter, -number, cells


def _parsed(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def _from_object(row: object, where: str) -> PastReport | Skipped:
    if not isinstance(row, dict):
        return Skipped(where, "It is not a JSON object; write one object a line.")
    cells = ((key, item) for key, value in row.items() for item in (value if isinstance(value, list) else [value]))
    return _from_row(((key, str(item)) for key, item in cells if isinstance(item, str | int | float)), where)


def _from_row(cells: Iterable[tuple[str, str]], where: str) -> PastReport | Skipped:
    parts = [(field_named(name), text) for name, text in cells]
    if not any(text.strip() for field, text in parts if field in (Field.FINDINGS, Field.IMPRESSION)):
        parts += [part for field, text in parts if field == Field.WHOLE for part in headed_parts(text)]
    return report_from(parts, where)
