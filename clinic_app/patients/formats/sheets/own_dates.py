"""Which columns a date belongs to, in a sheet that has several, as "HbA1c date" and "Date of diagnosis"."""

import re
from collections.abc import Mapping, Sequence

from clinic_app.patients.formats.sheets.mapping import OF_EACH_COLUMN, SUBJECTS, Role
from clinic_app.tables import column_key

DATE_WORDS = {"date", "dt", "when"}
FILLERS = {"of", "last", "latest", "most", "recent", "test", "result", "taken", "done"}
DIAGNOSED = {"diagnosis", "diagnosed", "dx"}


def named_by(heading: str, header: Sequence[str], columns: Mapping[str, Role]) -> list[str]:
    """The keys of the columns that a date's heading names."""
    said = _words(heading)
    if said.isdisjoint(DATE_WORDS) or all(map(str.isdigit, topic := said - DATE_WORDS - FILLERS)):
        return []
    if topic <= DIAGNOSED:
        return [key for key, role in columns.items() if role in (Role.CONDITION, Role.CONDITIONS)][:1]
    return [key for each in header if topic <= _words(each) and _is_datable(columns.get(key := column_key(each)))]


def own_dates(header: Sequence[str], columns: Mapping[str, Role]) -> dict[str, str]:
    """From a column's key to that of its own date. A date that names no column belongs to its neighbour."""
    in_order = [(each, columns.get(column_key(each))) for each in header]
    relevant = [(heading, role) for heading, role in in_order if role == Role.OWN_DATE or _is_datable(role)]
    side = 1 if relevant and relevant[0][1] == Role.OWN_DATE else -1
    dates: dict[str, str] = {}
    for index, (heading, role) in enumerate(relevant):
        if role == Role.OWN_DATE:
            neighbours = [column_key(each) for each, _ in relevant[index + side : index + side + 1]]
            dates |= dict.fromkeys(named_by(heading, header, columns) or neighbours, column_key(heading))
    return dates


def _is_datable(role: Role | None) -> bool:
    return role in OF_EACH_COLUMN or role in SUBJECTS


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub("(?<=[a-z0-9])(?=Date)|(?<=Date)", " ", heading).casefold()))
