"""What a reader knows about one kind of table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from clinic_app.tables import Row, Spelling, Table
from ml.records import Fact


@dataclass(frozen=True, eq=False)
class Layout:
    """Column names are keys, as `column_key` makes them.

    `learn` sees every row before any is read, in order of `stage`. `facts` is given the row's patient, and leaves the
    facts' source empty. `dated` is the column that shows whether dates are shifted.
    """

    name: str
    columns: str = ""  # Those that tell it from other tables, separated by spaces.
    patient: Callable[[Row], str] | None = None
    learn: Callable[[Row], None] | None = None
    facts: Callable[[Row, str], Iterable[Fact]] | None = None
    row_id: Callable[[Row], str] | None = None
    dated: str = ""
    stage: int = 1
    file_name: str = ""  # For tables that only their names tell apart.
    spelling: Spelling = field(default_factory=Spelling)

    def fits(self, table: Table) -> bool:
        is_named = any(self.file_name in name for name in table.names)
        return is_named and set(self.columns.split()) <= set(table.keys)


class Dialect(Protocol):
    """A family of tables that refer to each other."""

    name: str
    layouts: list[Layout]
    other_tables: str  # The names of those that we do not read.

    def cautions(self) -> Iterable[tuple[str, str]]: ...
