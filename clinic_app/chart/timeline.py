"""A patient's record as dated events, the latest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from clinic_app.chart.summary import days_of, flag_of, is_a_test
from ml.records import Days, Fact, Kind, Status, Subject

BEGINNINGS = {
    Kind.CONDITION: "Began",
    Kind.MEDICATION: "Started",
    Kind.MEASUREMENT: "Results",
    Kind.PROCEDURE: "Care",
    Kind.ALLERGY: "Allergy",
}
ENDINGS = {Kind.CONDITION: "Resolved", Kind.MEDICATION: "Stopped"}
ORDER = (
    "Study",
    "Care",
    "Began",
    "Noted",
    "Allergy",
    "Started",
    "Renewed",
    "Given",
    "Planned",
    "Results",
    "Resolved",
    "Stopped",
    "Note",
)


@dataclass(frozen=True)
class Event:
    text: str
    flag: str = ""
    url: str = ""


@dataclass(frozen=True)
class Day:
    """`events` are grouped under the labels in `ORDER`. A date that is only known roughly is a day of its own."""

    when: Days
    events: dict[str, list[Event]]


Dated = tuple[Days, str, Event]


def timeline(facts: Iterable[Fact], today: date, others: Iterable[Dated] = ()) -> list[Day]:
    """What a note says is left in the note, and what is denied or a relative's is left out."""
    days: dict[Days, dict[str, dict[Event, None]]] = defaultdict(lambda: defaultdict(dict))
    noted: set[tuple[date, str]] = set()
    for fact in sorted(facts, key=lambda fact: fact.concept.kind == Kind.MEASUREMENT and not is_a_test(fact)):
        if fact.concept.kind == Kind.NOTE and fact.recorded and (fact.recorded, fact.source) not in noted:
            noted.add((fact.recorded, fact.source))
            days[Days.on(fact.recorded)]["Note"][Event(fact.quote)] = None
        elif not fact.quote and fact.subject == Subject.PATIENT and fact.status != Status.ABSENT:
            for when, label, event in _events(fact, today):
                days[when][label][event] = None
    for when, label, event in others:
        days[when][label][event] = None
    for events in days.values():
        for renewed in events.get("Started", {}).keys() & events.get("Stopped", {}).keys():
            events["Renewed"][renewed] = None
            del events["Started"][renewed], events["Stopped"][renewed]
    latest_first = sorted(days, key=lambda when: (when.earliest, when.latest), reverse=True)
    return [
        Day(when, {label: list(days[when][label]) for label in ORDER if days[when][label]}) for when in latest_first
    ]


def _events(fact: Fact, today: date) -> Iterator[Dated]:
    kind, value = fact.concept.kind, fact.quantity or fact.result
    event = Event(
        f"{fact.concept.name}: {value}" if value else fact.concept.name,
        flag_of(fact) or "Unconfirmed" * (not fact.certain),
    )
    is_one_off = kind == Kind.MEDICATION and (fact.inpatient or fact.start == fact.end)
    if fact.status == Status.PLANNED and (when := days_of(fact)):
        yield when, "Planned", event
    elif fact.start:
        yield fact.start, "Given" if is_one_off else BEGINNINGS[kind], event
    elif fact.recorded:
        yield Days.on(fact.recorded), "Results" if kind == Kind.MEASUREMENT else "Noted", event
    if fact.end and fact.end.earliest <= today and kind in ENDINGS and not is_one_off:
        yield fact.end, ENDINGS[kind], event
