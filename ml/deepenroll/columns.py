"""Facts as numpy columns, about 100 bytes each. A `Fact` is made again only when someone asks to see it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from itertools import islice
from math import isnan, nan
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.cells import DAYS, FACTS_PER_BATCH, TEXTS, VALUES, Cells
from ml.records import Concept, Days, Fact, Quantity, Status, Subject

STATUS_CODES = {status: code for code, status in enumerate(Status)}
STATUSES = tuple(Status)

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Coded(Generic[Value]):
    """A column whose values repeat, so that a question is asked once of each. Fact i has `distinct[codes[i]]`."""

    codes: NDArray[np.int32]
    distinct: Sequence[Value]

    def __getitem__(self, facts: Indexes) -> "Coded[Value]":
        return Coded(self.codes[facts], self.distinct)

    def at(self, fact: int) -> Value:
        return self.distinct[self.codes[fact]]

    def ask(self, facts: Indexes, question: Callable[[Value], float]) -> NDArray[np.float64]:
        codes = self.codes[facts]
        asked = np.bincount(codes).nonzero()[0]
        answers = np.zeros(asked[-1] + 1 if len(asked) else 0)
        answers[asked] = [question(self.distinct[code]) for code in asked.tolist()]
        return answers[codes]


@dataclass(eq=False, repr=False)
class Columns:
    """Each is [facts]. Days are ordinals held as floats, so that a missing one is NaN and fails every comparison."""

    row: NDArray[np.int32]  # Whose fact it is.
    concept: Coded[Concept]
    status: NDArray[np.int8]  # Values of `STATUS_CODES`.
    certain: Flags
    family: Flags
    inpatient: Flags
    quoted: Flags
    start: NDArray[np.float32]  # [facts, 2] the earliest and the latest day that it can have been.
    end: NDArray[np.float32]  # [facts, 2]
    recorded: NDArray[np.float32]
    instant: NDArray[np.float64]
    values: NDArray[np.float64]  # [facts, 4] as `VALUES` names them.
    unit: Coded[str]
    result: Coded[str]
    specimen: Coded[str]
    route: Coded[str]
    visit: Coded[str]
    quote: Coded[str]
    source: Coded[str]

    @staticmethod
    def of_facts(facts: Iterable[Fact], rows: Mapping[str, int]) -> "Columns":
        """Facts about anyone who has no row are left out."""
        cells = (_cells(fact) for fact in facts if fact.patient in rows)
        batches = iter(lambda: list(islice(cells, FACTS_PER_BATCH)), [])
        return Columns.of_cells(Cells.empty().extended(batches), rows)

    @staticmethod
    def of_cells(
        cells: Cells,
        rows: Mapping[Any, int],
        concepts_of: Callable[[list], Sequence[Concept]] = list,
        days_of: Callable[[Any], Days | None] = lambda days: days,
    ) -> "Columns":
        """Takes the arrays over. Cells that stand for concepts and days are decoded once for each distinct one."""
        distinct, taken = cells.distinct, cells.arrays.pop

        def decoded(name: str, decode: Callable[[Any], object], dtype: Any) -> NDArray:
            return np.fromiter(map(decode, distinct[name]), dtype)[taken(name)]

        start, end, recorded = (decoded(name, lambda cell: ordinals(days_of(cell)), (np.float32, 2)) for name in DAYS)
        texts: dict[str, Any] = {name: Coded(taken(name), distinct[name]) for name in TEXTS}
        return Columns(
            row=decoded("patient", rows.__getitem__, np.int32),
            concept=Coded(taken("concept"), concepts_of(distinct["concept"])),
            status=decoded("status", STATUS_CODES.__getitem__, np.int8),
            certain=taken("certain"),
            family=decoded("subject", Subject.FAMILY.__eq__, bool),
            inpatient=taken("inpatient"),
            quoted=np.fromiter(map(bool, distinct["quote"]), bool)[texts["quote"].codes],
            start=start,
            end=end,
            recorded=recorded[:, 0].copy(),
            instant=taken("instant"),
            values=np.column_stack([taken(name) for name in VALUES]),
            **texts,
        )

    def taken(self, facts: Indexes) -> "Columns":
        return Columns(*(getattr(self, column.name)[facts] for column in fields(Columns)))

    def fact(self, index: int, patient: str) -> Fact:
        low, high, *normal = (None if isnan(value) else value for value in self.values[index].tolist())
        recorded, instant = self.recorded[index].item(), self.instant[index].item()
        return Fact(
            patient,
            self.concept.at(index),
            STATUSES[self.status[index]],
            bool(self.certain[index]),
            Subject.FAMILY if self.family[index] else Subject.PATIENT,
            _days(*self.start[index].tolist()),
            _days(*self.end[index].tolist()),
            None if isnan(recorded) else date.fromordinal(int(recorded)),
            None if low is None or high is None else Quantity(low, high, self.unit.at(index), *normal),
            inpatient=bool(self.inpatient[index]),
            instant=None if isnan(instant) else int(instant),
            **{name: getattr(self, name).at(index) for name in TEXTS if name != "unit"},
        )


def ordinals(days: Days | None) -> tuple[float, float]:
    return (days.earliest.toordinal(), days.latest.toordinal()) if days else (nan, nan)


def ranges(firsts: Indexes, ends: Indexes) -> tuple[Indexes, Indexes]:
    """All of `range(first, end)` for each pair in turn, and for each number the place of its pair."""
    counts = ends - firsts
    places = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(places)) + (ends - counts.cumsum())[places], places


def _days(earliest: float, latest: float) -> Days | None:
    return None if isnan(earliest) else Days(date.fromordinal(int(earliest)), date.fromordinal(int(latest)))


def _cells(fact: Fact) -> tuple:
    value = fact.quantity
    return (
        *(fact.patient, fact.concept, fact.status, fact.subject),
        *(fact.start, fact.end, fact.recorded and Days.on(fact.recorded)),
        *(value.unit if value else "", fact.result, fact.specimen, fact.route, fact.visit, fact.quote, fact.source),
        *(fact.certain, fact.inpatient, fact.instant),
        *((value.low, value.high, value.normal_low, value.normal_high) if value else (None,) * len(VALUES)),
    )
