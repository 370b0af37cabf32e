"""Facts as plain cells, which are quick to send between processes and to store."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import orjson

from clinic_app.patients.formats.outcomes import Filed
from ml.records import Concept, Days, Fact, Status, Subject

CELLS = (
    *("status", "certain", "subject", "start", "end", "recorded"),
    *("low", "high", "unit", "normal_low", "normal_high"),
    *("result", "specimen", "route", "inpatient", "visit", "quote", "instant"),
)
CONCEPTS_REMEMBERED = 50_000
PLAIN = {member: member.value for member in (*Status, *Subject)}  # The driver binds a plain string or int much faster.

PackedFact = tuple[bytes, tuple[Any, ...]]  # The concept's kind, name and codes as JSON, and the `CELLS`.
PackedRecord = tuple[str, str, Sequence[PackedFact]]  # The patient, the source and its facts.

# Readers share concepts, and hashing one is slow. Keeping each alive keeps its address its own.
_concepts_by_address: dict[int, tuple[bytes, Concept]] = {}


def packed(record: Filed) -> PackedRecord:
    first = (facts := record.facts)[0]
    return first.patient, record.source, [packed_fact(first)] if len(facts) == 1 else list(map(packed_fact, facts))


def packed_fact(fact: Fact) -> PackedFact:
    start, end, recorded, value = fact.start, fact.end, fact.recorded, fact.quantity
    concept = _concepts_by_address.get(id(fact.concept)) or _remember(fact.concept)
    return concept[0], (
        PLAIN[fact.status],
        1 if fact.certain else 0,
        PLAIN[fact.subject],
        start and _printed(start.earliest, start.latest),
        end and _printed(end.earliest, end.latest),
        recorded and _printed(recorded, recorded),
        value and value.low,
        value and value.high,
        value.unit if value else "",
        value and value.normal_low,
        value and value.normal_high,
        fact.result,
        fact.specimen,
        fact.route,
        1 if fact.inpatient else 0,
        fact.visit,
        fact.quote,
        fact.instant,
    )


def _remember(concept: Concept) -> tuple[bytes, Concept]:
    if len(_concepts_by_address) >= CONCEPTS_REMEMBERED:
        _concepts_by_address.clear()
    content = orjson.dumps([concept.kind, concept.name, [[code.system, code.value] for code in concept.codes]])
    return _concepts_by_address.setdefault(id(concept), (content, concept))


@lru_cache(maxsize=100_000)
def _printed(earliest: date, latest: date) -> str:
    return str(Days(earliest, latest))
