"""The table of how illnesses present, for notes that describe a problem without naming it."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "data" / "presentations"


class Presentation(NamedTuple):
    names: str
    findings: str
    is_common: bool


@cache
def presentations() -> tuple[Presentation, ...]:
    found = []
    for path in sorted(FOLDER.glob("*.txt")):
        heading = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                heading = line
            elif line.strip() and not line.startswith("#"):
                names, _, findings = line.partition(": ")
                found.append(Presentation(names, findings, heading == "[common]"))
    return tuple(found)
