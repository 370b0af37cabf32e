"""Chia and LCT as labelled lines, with one split by trial for both."""

import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ml.datasets import is_held_out, records_in

Place = tuple[int, int]  # Characters of a line.

# Chia draws its spans differently, so its types are labels of their own.
CHIA = "chia:"
_CHIA_TYPES = {"Condition", "Drug", "Procedure", "Measurement", "Observation", "Device", "Visit", "Person"}
_CHIA_TYPES |= {"Qualifier", "Value", "Temporal", "Multiplier", "Negation", "Mood"}
OWNERS = {"Condition", "Drug", "Procedure", "Observation", "Allergy", "Encounter", "Age", "Immunization"}
DEPENDENTS = {"Eq-Comparison", "Modifier", "Severity", "Stability", "Acuteness", "Polarity", "Negation", "Exception"}
# What a comparison is to its owner.
USES = ("Numeric-Filter", "Temporality", "Duration", "Stage", "Dose", "Minimum-Count")
_OWNED = (*USES, "Severity", "Stability", "Acuteness", "Polarity")
_OWNING = ("Modifies", "Negates", "From")
_LINE = re.compile(r"[^\s-][^\n]*")


class Comparison(NamedTuple):
    operators: tuple[str, ...]
    values: tuple[Place, ...]
    units: tuple[Place, ...]


@dataclass
class Line:
    """`labels` holds types, and finer ones such as "Eq-Operator=GT". Each link is a dependent and its owner."""

    text: str
    is_chia: bool
    labels: set[tuple[Place, str]] = field(default_factory=set)
    links: set[tuple[Place, Place]] = field(default_factory=set)
    comparisons: list[Comparison] = field(default_factory=list)


def split_of(nct_id: str) -> str:
    """A fifth of the trials are `test`, and a twentieth `validation`."""
    return "test" if is_held_out(nct_id) else "validation" if zlib.crc32(nct_id.encode()) % 20 == 1 else "train"


def lines_in(data: Path, corpus: str, split: str) -> list[Line]:
    documents = (one for one in records_in(data / "parses" / f"{corpus}.jsonl.gz") if split_of(one["nct_id"]) == split)
    return [line for document in documents for line in _Document(document, is_chia=corpus == "chia").lines]


class _Document:
    def __init__(self, record: dict[str, Any], *, is_chia: bool) -> None:
        found = list(_LINE.finditer(record["text"]))
        self.lines = [Line(one[0].rstrip(), is_chia) for one in found]
        self._places: dict[str, tuple[Line, Place]] = {}
        for entity in record["entities"]:
            (start, end), *pieces = entity["spans"]
            for one, line in zip(found, self.lines, strict=True):
                if one.start() <= start < end <= one.end() and entity["offsets_ok"] and not pieces:
                    self._places[entity["id"]] = line, (start - one.start(), end - one.start())
                    self._label(entity["id"], entity["type"])
        if not is_chia:
            self._read_events([row.split() for row in record["ann"].splitlines() if row.strip()])

    def _label(self, name: str, label: str) -> None:
        line, place = self._places[name]
        if line.is_chia and label in _CHIA_TYPES:
            line.labels.add((place, CHIA + label))
        elif not line.is_chia and not label.endswith("-Name"):  # A name repeats the span of its event.
            line.labels.add((place, label))

    def _read_events(self, rows: list[list[str]]) -> None:
        events = {row[0]: [pair.split(":") for pair in row[1:]] for row in rows if row[0].startswith("E")}
        triggers = {name: pairs[0][1] for name, pairs in events.items()}
        self._places |= {name: self._places[span] for name, span in triggers.items() if span in self._places}
        operators = {row[2]: row[3] for row in rows if row[1] == "Eq-Operator-Value" and row[2] in self._places}
        for name, operator in operators.items():
            self._label(name, f"Eq-Operator={operator}")
        for name, ((kind, _), *pairs) in events.items():
            if name not in self._places:
                continue
            line, place = self._places[name]
            parts: dict[str, list[str]] = defaultdict(list)
            for role, part in pairs:
                if part in self._places and self._places[part][0] is line:
                    parts[role.rstrip("0123456789")].append(part)
            for role in USES:
                for part in parts[role]:
                    self._label(part, f"Eq-Comparison={role}")
            line.links |= {(owned, place) for owned in self._of(parts, *_OWNED)}
            line.links |= {(place, owner) for owner in self._of(parts, *_OWNING)}
            if kind == "Eq-Comparison":
                signs = tuple(operators[one] for one in sorted(parts["Operator"], key=self._start) if one in operators)
                units = self._of(parts, "Unit", "Temporal-Unit", "Per")
                line.comparisons.append(Comparison(signs, self._of(parts, "Value"), units))

    def _start(self, name: str) -> Place:
        return self._places[name][1]

    def _of(self, parts: dict[str, list[str]], *roles: str) -> tuple[Place, ...]:
        return tuple(sorted(self._start(part) for role in roles for part in parts[role]))
