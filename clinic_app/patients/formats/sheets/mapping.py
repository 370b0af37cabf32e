"""What each column of a clinic's own table holds."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum, auto
from itertools import islice
from types import SimpleNamespace
from typing import Any

from clinic_app.tables import Table, column_key
from ml.errors import BadInput
from ml.records import Kind

NO_COLUMN = "\0"  # An empty key is that of a column with no heading.
SAMPLE_ROWS = 50
SAMPLE_CHARACTERS = 2000


class Role(StrEnum):
    """`data/roles.toml` has each one's label, and the headings that suggest it."""

    PATIENT = auto()
    FULL_NAME = auto()
    GIVEN_NAME = auto()
    FAMILY_NAME = auto()
    SEX = auto()
    BORN = auto()
    AGE = auto()
    DIED = auto()
    ALIVE = auto()
    CONDITION = auto()
    MEDICATION = auto()
    MEASUREMENT = auto()
    PROCEDURE = auto()
    ALLERGY = auto()
    ITEM = auto()
    KIND = auto()
    CODE = auto()
    SYSTEM = auto()
    VALUE = auto()
    UNIT = auto()
    NORMAL_LOW = auto()
    NORMAL_HIGH = auto()
    NORMAL_RANGE = auto()
    SPECIMEN = auto()
    ROUTE = auto()
    STATUS = auto()
    CANCELLED = auto()
    RELATIVE = auto()
    CONDITIONS = auto()
    MEDICATIONS = auto()
    PROCEDURES = auto()
    ALLERGIES = auto()
    OWN_VALUE = auto()
    HAS_CONDITION = auto()
    TAKES_DRUG = auto()
    NOTE = auto()
    DATE = auto()
    OWN_DATE = auto()
    START = auto()
    END = auto()
    VISIT = auto()
    ROW_ID = auto()
    YEAR = auto()
    DATE_MINUTES = auto()
    START_MINUTES = auto()
    END_MINUTES = auto()


SUBJECTS = (Role.CONDITION, Role.MEDICATION, Role.MEASUREMENT, Role.PROCEDURE, Role.ALLERGY, Role.ITEM)
LISTS = {
    Role.CONDITIONS: Kind.CONDITION,
    Role.MEDICATIONS: Kind.MEDICATION,
    Role.PROCEDURES: Kind.PROCEDURE,
    Role.ALLERGIES: Kind.ALLERGY,
}
FLAGS = {Role.HAS_CONDITION: Kind.CONDITION, Role.TAKES_DRUG: Kind.MEDICATION}
OF_EACH_COLUMN = {*LISTS, *FLAGS, Role.OWN_VALUE, Role.NOTE}
REPEATABLE = {*OF_EACH_COLUMN, Role.OWN_DATE, Role.DIED}
DETAILS = {Role.FULL_NAME, Role.GIVEN_NAME, Role.FAMILY_NAME, Role.SEX, Role.BORN, Role.AGE, Role.DIED, Role.ALIVE}
MINUTES = {Role.DATE_MINUTES, Role.START_MINUTES, Role.END_MINUTES}


@dataclass(frozen=True)
class SheetMapping:
    """`columns` and `names` go by `column_key`. With no columns, the table is left out.

    `names` gives what a column of results or of yes and no is about, as "Urea (mg/dL)", where its heading does not.
    """

    columns: Mapping[str, Role] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    day_first: bool | None = None
    decimal_comma: bool | None = None
    code_system: str = ""
    blanks: tuple[str, ...] = ()  # What stands for nothing, such as "-1".
    inpatient: bool = False
    path_separator: str = ""  # Where names are paths, as "heart|rhythm|atrial fibrillation" is.
    path_from: int = 0  # The first level that is not just a category. Below zero, it counts from the end.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "SheetMapping":
        try:
            plain = cls(**stored)
            columns = {column_key(heading): Role(role) for heading, role in plain.columns.items()}
            names = {column_key(heading): str(name) for heading, name in plain.names.items()}
            texts: dict[str, Any] = {name: str(getattr(plain, name)) for name in ("code_system", "path_separator")}
            blanks, path_from = tuple(map(str, plain.blanks)), int(plain.path_from)
            return replace(plain, columns=columns, names=names, blanks=blanks, path_from=path_from, **texts)
        except (AttributeError, TypeError, ValueError) as error:
            raise BadInput(f"The mapping is not as docs/reference/records.md describes: {error}.") from error

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def column(self, role: Role) -> str:
        return next((key for key, held in self.columns.items() if held == role), NO_COLUMN)

    def columns_by_role(self) -> SimpleNamespace:
        """As attributes, such as `row_id`. A row takes dozens of look-ups, and naming a `Role` is slow."""
        return SimpleNamespace(**{role.value: self.column(role) for role in Role})

    def problem(self) -> str:
        """What stops the table from being read this way, if anything does."""
        roles = Counter(self.columns.values())
        subjects = [role for role in SUBJECTS if roles[role]]
        faults = (
            (not (roles[Role.PATIENT] or roles[Role.VISIT]), "Choose the column that holds the patient's id."),
            (any(n > 1 and role not in REPEATABLE for role, n in roles.items()), "Two columns have the same meaning."),
            (len(subjects) > 1, "A row can be about one thing. Mark the other columns as lists."),
            (bool(roles[Role.ITEM]) != bool(roles[Role.KIND]), "An item needs a column for its kind, and the reverse."),
            (roles[Role.MEASUREMENT] and not roles[Role.VALUE], "Choose the column that holds the test's result."),
            (roles[Role.VALUE] and not {Role.MEASUREMENT, Role.ITEM} & set(subjects), "Choose the test's column."),
            (roles[Role.CODE] and not subjects, "Say what the codes stand for: mark them as a diagnosis, say."),
            (MINUTES & set(roles) and not roles[Role.VISIT], "Minutes are counted from a visit; choose its column."),
            (not (subjects or (DETAILS | OF_EACH_COLUMN) & set(roles)), "Choose at least one column to import."),
        )
        return next((why for is_fault, why in faults if is_fault), "") if self.columns else ""


@dataclass(frozen=True)
class Sample:
    """The top of a table, which is enough to guess its mapping and to preview it."""

    name: str
    header: Sequence[str]
    rows: Sequence[tuple[int, list[str]]]
    separator: str = ""

    @classmethod
    def of(cls, table: Table) -> "Sample":
        rows = [(n, [cell[:SAMPLE_CHARACTERS] for cell in cells]) for n, cells in islice(table.rows(), SAMPLE_ROWS)]
        return cls(str(table), table.header, rows, table.separator)

    def values(self, index: int) -> list[str]:
        return list(dict.fromkeys(cells[index] for _, cells in self.rows if cells[index]))


@dataclass(eq=False)
class NeedsMapping(Exception):
    """Nobody has said what the columns of these tables hold."""

    samples: Sequence[Sample]


Mappings = Callable[[Sequence[str]], SheetMapping | None]  # From a header, if its mapping is known.


def layout_key(header: Iterable[str]) -> str:
    """The same for the same headings, in any order and spelling."""
    return hashlib.sha256(" ".join(sorted(filter(None, map(column_key, header)))).encode()).hexdigest()[:12]
