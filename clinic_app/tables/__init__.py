"""Tables as people save them: any separator or encoding, a title above the header, Excel workbooks. No Django."""

from clinic_app.tables.cells import AmbiguousCell, BadCell, Row, Spelling, is_rounded, rows_of
from clinic_app.tables.grids import TABLE_SUFFIXES, Table, column_key, tables_in
from clinic_app.tables.workbooks import tidied

__all__ = [
    "TABLE_SUFFIXES",
    "AmbiguousCell",
    "BadCell",
    "Row",
    "Spelling",
    "Table",
    "column_key",
    "is_rounded",
    "rows_of",
    "tables_in",
    "tidied",
]
