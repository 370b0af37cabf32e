"""Reports as rows: JSON Lines (or a JSON array), CSV and Excel."""

import io
from collections.abc import Iterable, Iterator

import orjson

from clinic_app.files.documents import json_in
from clinic_app.files.sources import Skipped, Source
from clinic_app.reports.formats.fields import Field, field_named, report_from
from clinic_app.reports.formats.headed_text import headed_parts
from clinic_app.tables import tables_in
from ml.clara.reports import PastReport
from ml.errors import BadInput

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


def read_table(source: Source) -> Iterator[PastReport | Skipped]:
    tables = tables_in(source, lambda key: field_named(key) is not Field.OTHER)
    tables = [table for table in tables if _TEXT_FIELDS.intersection(map(field_named, table.header))]
    if not tables:
        raise BadInput("It has no column named findings, impression or report; name the columns in its first row.")
    for table in tables:
        for number, cells in table.rows():
            where = f"{table}, row {number}"
            if len(cells) > len(table.header):
                yield Skipped(
                    where, f"It has more cells than the header; put quotes around text with {table.separator!r}."
                )
            else:
                yield _from_row(zip(table.header, cells, strict=True), where)


def _parsed(text: str) -> object:
    try:
        return json_in(text)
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
