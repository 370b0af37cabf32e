"""What a record says, whatever format it came in. Readers make these, and matching reads them."""

import math
import re
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import TypeVar, dataclass_transform

MAX_IDENTIFIER_CHARACTERS = 300  # For names too. Two of them fit an entry of a PostgreSQL index, in any script.

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True)
def _numerous(cls: type[Value]) -> type[Value]:
    """A dataclass that only mypy keeps frozen. Imports make millions, and a frozen one takes four times as long."""
    return dataclass(cls, slots=True, unsafe_hash=True)


class Kind(StrEnum):
    CONDITION = "condition"
    MEDICATION = "medication"
    MEASUREMENT = "measurement"
    PROCEDURE = "procedure"
    ALLERGY = "allergy"
    NOTE = "note"  # One sentence of a note, held in `Fact.quote`.


class Status(StrEnum):
    ACTIVE = "active"
    ENDED = "ended"  # Resolved, stopped or completed.
    MENTIONED = "mentioned"  # Recorded with no word on whether it goes on, as a billing code is.
    PLANNED = "planned"
    ABSENT = "absent"  # Refuted, denied, not taken or not done.


class Subject(StrEnum):
    PATIENT = "patient"
    FAMILY = "family"


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"
    UNKNOWN = "unknown"


class System(StrEnum):
    ICD10 = "icd10"
    ICD9 = "icd9"
    ICD10_PROCEDURE = "icd10pcs"
    ICD9_PROCEDURE = "icd9proc"
    SNOMED = "snomed"
    RXNORM = "rxnorm"
    LOINC = "loinc"
    TERM = "term"  # The id of one of our own terms, for a concept found in a note.
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Code:
    system: System
    value: str


@dataclass(frozen=True, slots=True)
class Concept:
    """What a fact is about. Many facts share one, so linking is done once for each."""

    kind: Kind
    name: str
    codes: tuple[Code, ...] = ()


@dataclass(frozen=True, slots=True)
class Days:
    """A date known to lie in this inclusive range: "1960" is every day of that year."""

    earliest: date
    latest: date

    @classmethod
    def on(cls, day: date) -> "Days":
        return cls(day, day)

    def __str__(self) -> str:
        if self.earliest == self.latest:
            return self.earliest.isoformat()
        return f"{self.earliest.isoformat()} to {self.latest.isoformat()}"


@_numerous
class Quantity:
    """A value known to lie in this inclusive range, in the record's own unit.

    "> 60" runs from the next float above 60 to infinity.
    """

    low: float
    high: float
    unit: str = ""
    normal_low: float | None = None
    normal_high: float | None = None

    def __str__(self) -> str:
        return f"{self.amount} {self.printed_unit}".strip()

    @property
    def amount(self) -> str:
        """As a clinician would write it: "8.1", "> 60", "2–4"."""
        if self.low == self.high:
            return _printed(self.low)
        if math.isinf(self.high):
            return f"{'>' if self.low > round(self.low, 9) else '≥'} {_printed(self.low)}"
        if math.isinf(self.low):
            return f"{'<' if self.high < round(self.high, 9) else '≤'} {_printed(self.high)}"
        return f"{_printed(self.low)}–{_printed(self.high)}"

    @property
    def printed_unit(self) -> str:
        """Without UCUM's markup: "mm[Hg]" is mmHg, and "{score}" is no unit."""
        return re.sub(r"^\{.*\}$|_av|_i(?=\])|[\[\]{}]", "", self.unit).replace("_", " ").replace("10*", "×10^")


def _printed(number: float) -> str:
    number = round(number, 9) + 0.0  # Undoes the step past a strict bound, and turns -0 into 0.
    return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"


@_numerous
class Fact:
    """One thing that a record says.

    `start` is the onset, first dose or time of measuring. `recorded` is when it was written down, which
    dates a mention and not an onset.
    """

    patient: str
    concept: Concept
    status: Status = Status.ACTIVE
    certain: bool = True
    subject: Subject = Subject.PATIENT
    start: Days | None = None
    end: Days | None = None
    recorded: date | None = None
    quantity: Quantity | None = None
    result: str = ""  # A value that is not a number: "negative", "Never smoker".
    specimen: str = ""
    route: str = ""
    inpatient: bool = False
    visit: str = ""
    quote: str = ""  # The sentence that says it, when it comes from a note.
    source: str = ""  # The record's own id, such as "Condition/42".
    instant: int | None = None  # When a value was measured, in seconds since 1970. It orders one day's values.


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str = ""
    sex: Sex = Sex.UNKNOWN
    born: Days | None = None
    dead: bool = False
    died: Days | None = None
    as_of: date | None = None  # Set where the record's dates are shifted, and then used in place of today.
    identifiers: tuple[tuple[str, str], ...] = ()  # (issuer, identifier)
    estimated: bool = False  # Sex and birth were read from a note's wording, so a registration outranks them.
