"""Lays criteria out as the heatmap's columns, and gives its script what it draws."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from clinic_app.trials.matches import Match
from clinic_app.trials.results import StoredCriterion
from clinic_app.trials.wording import LOOKS

GROUP_TITLES = {"I": "Inclusion", "E": "Exclusion", "V": "Ask at the visit"}


@dataclass(frozen=True)
class Group:
    title: str
    criteria: list[StoredCriterion]


def groups_of(criteria: Sequence[StoredCriterion]) -> list[Group]:
    groups = (Group(title, [c for c in criteria if c.code[0] == letter]) for letter, title in GROUP_TITLES.items())
    return [group for group in groups if group.criteria]


def columns_of(criteria: Sequence[StoredCriterion], matches: Sequence[Match]) -> list[Group]:
    """A thing to ask at the visit is a column only where a note has already answered it for one of these patients."""
    return groups_of([c for c in criteria if not all(c.is_still_to_ask(match.standings[c.index]) for match in matches)])


def drawing_of(columns: Sequence[Group], matches: Sequence[Match]) -> dict[str, Any]:
    return {
        "looks": {int(standing): asdict(look) for standing, look in LOOKS.items()},
        "columns": [
            {"index": criterion.index, "code": criterion.code, "text": criterion.text, "group": number}
            for number, group in enumerate(columns)
            for criterion in group.criteria
        ],
        "rows": [
            {"id": m.patient.pk, "name": str(m.patient), "standings": m.standings, "attention": m.attention}
            for m in matches
        ],
    }
