"""Condenses a patient's facts into the lists on their page."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ml.language.resolving import resolve
from ml.records import Days, Fact, Kind, Status, Subject

TREND_POINTS = 12
TREND_WIDTH, TREND_HEIGHT = 72, 16
FLAT_TREND = 0.2  # A trend spans at least this share of its values, so that noise looks like noise.


@dataclass(frozen=True)
class Entry:
    """All that the record says about one thing, oldest first."""

    facts: Sequence[Fact]

    @property
    def latest(self) -> Fact:
        return self.facts[-1]

    @property
    def leading(self) -> Fact:
        """The fact that speaks for the rest: a coded one before a note's, and one still going on before others."""
        return max(reversed(self.facts), key=lambda fact: (not fact.quote, fact.status == Status.ACTIVE))

    @property
    def dated(self) -> Days | None:
        return days_of(self.leading)

    @property
    def measured(self) -> Days | None:
        return days_of(self.latest)

    @property
    def flag(self) -> str:
        return flag_of(self.latest)

    @property
    def trend(self) -> str:
        """The points of an SVG polyline through the recent exact values that share the latest one's unit."""
        unit = self.latest.quantity and self.latest.quantity.unit
        daily = {
            fact.start.earliest.toordinal(): value.low
            for fact in self.facts
            if fact.start and (value := fact.quantity) and value.low == value.high and value.unit == unit
        }
        series = list(daily.items())[-TREND_POINTS:]
        if len(series) < 2:
            return ""
        (first_day, _), (last_day, _) = series[0], series[-1]
        lowest, highest = min(value for _, value in series), max(value for _, value in series)
        middle, span = (lowest + highest) / 2, max(highest - lowest, FLAT_TREND * abs(highest)) or 1
        return " ".join(
            f"{TREND_WIDTH * (day - first_day) / (last_day - first_day):.1f},"
            f"{TREND_HEIGHT * (0.5 - (value - middle) / span):.1f}"
            for day, value in series
        )


@dataclass(frozen=True)
class Section:
    current: Sequence[Entry]
    past: Sequence[Entry]
    in_notes: Sequence[Entry]

    def __bool__(self) -> bool:
        return bool(self.current or self.past or self.in_notes)


@dataclass(frozen=True)
class Note:
    written: date | None
    sentences: Sequence[str]


@dataclass(frozen=True)
class Summary:
    """Each list has the most recent first."""

    problems: Section
    drugs: Section
    procedures: Section
    family_history: Section
    values: Sequence[Entry]
    allergies: Sequence[Entry]
    notes: Sequence[Note]


def summarise(facts: Iterable[Fact], today: date) -> Summary:
    """What a record denies is left to the note that denies it."""
    by_kind: dict[Kind, list[Fact]] = defaultdict(list)
    family = []
    for fact in (_as_of(today, fact) for fact in facts):
        if fact.concept.kind == Kind.NOTE or (fact.status != Status.ABSENT and fact.subject == Subject.PATIENT):
            by_kind[fact.concept.kind].append(fact)
        elif fact.status != Status.ABSENT:
            family.append(fact)
    return Summary(
        problems=_section(by_kind[Kind.CONDITION]),
        drugs=_section(by_kind[Kind.MEDICATION]),
        procedures=_section(by_kind[Kind.PROCEDURE], can_end=False),
        family_history=_section(family, can_end=False),
        values=_values(by_kind[Kind.MEASUREMENT]),
        allergies=[entry for entry in _entries(by_kind[Kind.ALLERGY]) if not _is_past(entry)],
        notes=_notes(by_kind[Kind.NOTE]),
    )


def is_a_test(fact: Fact) -> bool:
    """Records file the answers to questionnaires, down to the address, among their results."""
    return bool(flag_of(fact) or resolve(fact.concept).terms)


def days_of(fact: Fact) -> Days | None:
    return fact.start or (Days.on(fact.recorded) if fact.recorded else None)


def flag_of(fact: Fact) -> str:
    """How a value stands against the laboratory's own range."""
    value = fact.quantity
    if value and value.normal_high is not None and value.low > value.normal_high:
        return "High"
    return "Low" if value and value.normal_low is not None and value.high < value.normal_low else ""


def _as_of(today: date, fact: Fact) -> Fact:
    """A course that has reached its end is over, even if nobody closed the order."""
    has_ended = fact.end and fact.end.latest < today and fact.status in (Status.ACTIVE, Status.MENTIONED)
    return replace(fact, status=Status.ENDED) if has_ended else fact


def _section(facts: Sequence[Fact], *, can_end: bool = True) -> Section:
    """Notes mostly repeat the coded list in other words, so where there is one they are set apart."""
    entries = _entries(facts)
    listed = [entry for entry in entries if not entry.leading.quote] or entries
    return Section(
        current=[entry for entry in listed if not (can_end and _is_past(entry))],
        past=[entry for entry in listed if can_end and _is_past(entry)],
        in_notes=[] if listed is entries else [entry for entry in entries if entry.leading.quote],
    )


def _values(facts: Sequence[Fact]) -> list[Entry]:
    """A note that quotes the day's result adds nothing to it. Tests come before questionnaires."""
    coded = defaultdict(list)
    for fact in facts:
        if fact.quantity and not fact.quote:
            coded[_day(fact), fact.quantity.low].append(fact)

    def is_repeat(quoted: Fact) -> bool:
        alike = coded.get((_day(quoted), quoted.quantity.low), []) if quoted.quantity else []
        return any(set(resolve(quoted.concept).terms).intersection(resolve(fact.concept).terms) for fact in alike)

    distinct = [fact for fact in facts if not (fact.quote and is_repeat(fact))]
    return sorted(_entries(distinct), key=lambda entry: (is_a_test(entry.latest), _day(entry.latest)), reverse=True)


def _entries(facts: Sequence[Fact]) -> list[Entry]:
    groups = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (_day(fact), fact.instant or -math.inf)):
        groups[fact.concept.name.casefold(), fact.specimen].append(fact)
    return sorted(map(Entry, groups.values()), key=lambda entry: _day(entry.leading), reverse=True)


def _notes(sentences: Sequence[Fact]) -> list[Note]:
    notes = defaultdict(list)
    for sentence in sentences:
        notes[sentence.recorded, sentence.source].append(sentence.quote)
    found = (Note(written, quotes) for (written, _), quotes in notes.items())
    return sorted(found, key=lambda note: note.written or date.min, reverse=True)


def _is_past(entry: Entry) -> bool:
    return entry.leading.status == Status.ENDED or entry.leading.inpatient


def _day(fact: Fact) -> date:
    return fact.start.earliest if fact.start else fact.recorded or date.min
