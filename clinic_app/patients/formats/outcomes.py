"""What readers yield besides people: records, and what they have to say about everything else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from operator import attrgetter

from clinic_app.files.sources import Skipped
from ml.records import Fact


@dataclass(slots=True)
class Filed:
    """All that one record says, which is never nothing. Its facts need not carry their `source` yet."""

    source: str
    facts: Sequence[Fact]


def filed(facts: Iterable[Fact]) -> Iterator[Filed]:
    """The records of facts that carry their source, and come with each record's together."""
    return (Filed(source, list(some)) for (source, _), some in groupby(facts, attrgetter("source", "patient")))


def counted(count: int, thing: str) -> str:
    """Such as "6 rows of labs.csv", from "row of labs.csv"."""
    noun, of, whole = thing.partition(" of ")
    return f"{count:,} {noun}{'s' * (count != 1)}{of}{whole}"


@dataclass(frozen=True)
class RefusedPatient(Skipped):
    """Nothing is read for this patient id."""


@dataclass(frozen=True)
class Tally(Skipped):
    """How many records of the kind `name` were passed over for one reason."""

    count: int
    is_problem: bool


@dataclass(frozen=True)
class Withdrawn(Skipped):
    """The record `name` no longer says anything, so facts stored from it must go. A deletion names no patient."""

    patient: str | None


@dataclass(frozen=True)
class Revised(Skipped):
    """An earlier version of the record `name` may have been filed under another patient, by mistake."""

    patient: str


@dataclass(frozen=True)
class Caution(Skipped):
    """`name` was read, on an assumption that someone should check."""


@dataclass(frozen=True)
class Used(Skipped):
    """How many records of the kind `name` gave a person, a fact or something that a fact refers to."""

    count: int


@dataclass(frozen=True)
class Listing(Skipped):
    """Tables gave the records whose source begins with `name`, over these days. One that they lack may be gone."""

    first: date | None
    last: date | None
    misread: frozenset[str]  # The patients with a row that could not be read, which may be any that is lacking.


@dataclass(frozen=True)
class Unused(Skipped):
    """A table that is known to hold nothing for us, so that nobody need check it."""
