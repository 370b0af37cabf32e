"""Lays criteria out as the heatmap's columns, and gives its script what it draws."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from clinic_app.trials.columns import Column
from clinic_app.trials.matches import Match
from clinic_app.trials.wording import LOOKS
from ml.deepenroll.standings import Standing

GROUP_TITLES = {"I": "Inclusion", "E": "Exclusion", "V": "Ask at the visit"}


@dataclass(frozen=True)
class Group:
    title: str
    criteria: list[Column]


def groups_of(criteria: Sequence[Column]) -> list[Group]:
    groups = (Group(title, [c for c in criteria if c.code[0] == letter]) for letter, title in GROUP_TITLES.items())
    return [group for group in groups if group.criteria]


def is_still_to_ask(criterion: Column, standing: int) -> bool:
    return criterion.ask_at_visit and standing not in (Standing.PASSES, Standing.FAILS)


def columns_of(criteria: Sequence[Column], matches: Sequence[Match]) -> list[Group]:
    """A thing to ask at the visit is a column only where it has been answered for one of these patients."""
    return groups_of(
        [c for c in criteria if not all(is_still_to_ask(c, match.standings[c.index]) for match in matches)]
    )


def drawing_of(columns: Sequence[Group], matches: Sequence[Match]) -> dict[str, Any]:
    return {
        "looks": {int(standing): asdict(look) for standing, look in LOOKS.items()},
        "columns": [
            {"id": column.id, "index": column.index, "code": column.code, "text": column.text, "group": number}
            for number, group in enumerate(columns)
            for column in group.criteria
        ],
        "rows": [
            {
                "id": match.patient.pk,
                "name": str(match.patient),
                "standings": match.standings,
                "attention": match.attention,
                "overrides": match.overrides,
            }
            for match in matches
        ],
    }
