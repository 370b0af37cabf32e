"""Facts as plain cells, which are quick to send between processes and to store."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from clinic_app.patients.formats.outcomes import Filed
from ml.records import Concept, Days, Fact, Status, Subject

CELLS = (
    *("status", "certain", "subject", "start", "end", "recorded"),
    *("low", "high", "unit", "normal_low", "normal_high"),
    *("result", "specimen", "route", "inpatient", "visit", "quote", "instant"),
)
NO_QUANTITY = (None, None, "", None, None)
PLAIN = {member: member.value for member in (*Status, *Subject)}  # The driver binds a plain string or int much faster.

PackedFact = tuple[Concept, tuple[Any, ...]]
PackedRecord = tuple[str, str, Sequence[PackedFact]]  # The patient, the source and its facts.


def packed(record: Filed) -> PackedRecord:
    return record.facts[0].patient, record.source, list(map(packed_fact, record.facts))


def packed_fact(fact: Fact) -> PackedFact:
    start, end, recorded, value = fact.start, fact.end, fact.recorded, fact.quantity
    return fact.concept, (
        PLAIN[fact.status],
        int(fact.certain),
        PLAIN[fact.subject],
        start and _printed(start.earliest, start.latest),
        end and _printed(end.earliest, end.latest),
        recorded and _printed(recorded, recorded),
        *((value.low, value.high, value.unit, value.normal_low, value.normal_high) if value else NO_QUANTITY),
        fact.result,
        fact.specimen,
        fact.route,
        int(fact.inpatient),
        fact.visit,
        fact.quote,
        fact.instant,
    )


@lru_cache(maxsize=100_000)
def _printed(earliest: date, latest: date) -> str:
    return str(Days(earliest, latest))
