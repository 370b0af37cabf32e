"""The lines of data/templates.toml, which a drafted report falls back on."""

from dataclasses import dataclass
from functools import cache

from ml.clara.datafiles import rules
from ml.clara.words import BLANK, Words, plain, written_words
from ml.studies import Modality


@dataclass(frozen=True)
class Line:
    """`place` runs from 0 at the start of a report to 1 at its end."""

    finding: str
    name: str
    part: str
    place: float
    is_sided: bool
    measured: tuple[Words, ...]
    present: Words
    absent: tuple[Words, ...]


@cache
def lines(modality: Modality) -> tuple[Line, ...]:
    table = rules("templates")[modality]["line"]
    return tuple(
        Line(
            line["finding"],
            line.get("name", line["finding"].lower()),
            line.get("part", ""),
            (number + 0.5) / len(table),
            line.get("sided", False),
            tuple(map(_with_blanks, line.get("measured", ()))),
            _with_blanks(line.get("present", "")),
            tuple(map(_with_blanks, line.get("absent", ()))),
        )
        for number, line in enumerate(table)
    )


def _with_blanks(sentence: str) -> Words:
    return tuple(word if BLANK.match(word) else plain(word) for word in written_words(sentence))
