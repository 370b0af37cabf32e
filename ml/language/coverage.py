"""How much of what real criteria name is in the vocabulary, by disease area."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ml.datasets import is_held_out, records_in
from ml.figures import Setup, Table
from ml.language.datafiles import settings
from ml.language.terminology import terminology

# The labels that Chia and LCT give to the names of conditions, drugs, procedures and tests.
_NAMES = {"Condition", "Drug", "Procedure", "Measurement", "Device"}
_LCT_NAMES = {f"{label}-Name" for label in ("Condition", "Drug", "Procedure", "Observation", "Immunization")}
_SOURCES = {"chia": _NAMES, "lct": _LCT_NAMES}


class Phrase(NamedTuple):
    area: str
    text: str
    is_studied: bool  # A trial's own condition, and not a name marked in its criteria.


def tables(setup: Setup) -> Iterator[Table]:
    """The `test` split is the fifth of the trials that was left out when missing terms were counted."""
    counts: dict[str, Counter[str]] = {area: Counter() for area in (*settings("areas"), "other", "all")}
    for phrase in islice(phrases(setup.data, held_out=setup.split in (None, "test")), setup.limit):
        whole = terminology().term_for_phrase(phrase.text).known
        for count in (counts[phrase.area], counts["all"]):
            if phrase.is_studied:
                count.update(studied=1, studied_whole=whole)
            else:
                count.update(named=1, whole=whole, part=whole or bool(terminology().mentions(phrase.text)))
    header = ["Area", "Names in criteria", "Are a term", "Hold a term", "Trials' conditions", "Are a term"]
    yield Table("Vocabulary coverage", header, [_row(area, count) for area, count in counts.items()])


def phrases(data: Path, *, held_out: bool) -> Iterator[Phrase]:
    for source, labels in _SOURCES.items():
        for trial in _trials(data / "parses" / f"{source}.jsonl.gz", held_out):
            area = _area_of(trial["text"])
            yield from (Phrase(area, found["text"], False) for found in trial["entities"] if found["type"] in labels)
    for path in (data / "trials" / "registry.jsonl.gz", data / "judgements" / "trials.jsonl.gz"):
        for trial in _trials(path, held_out):
            conditions = trial["conditions"] or []
            area = _area_of(" ".join([trial["title"] or "", *conditions]))
            yield from (Phrase(area, condition, True) for condition in conditions)


def _trials(path: Path, held_out: bool) -> Iterator[dict[str, Any]]:
    return (trial for trial in records_in(path) if is_held_out(trial["nct_id"]) == held_out)


def _area_of(text: str) -> str:
    votes = Counter(found.lastgroup for found in _area_words().finditer(text.lower()))
    return str(votes.most_common(1)[0][0]) if votes else "other"


@cache
def _area_words() -> re.Pattern[str]:
    areas = (f"(?P<{area}>{'|'.join(words.split())})" for area, words in settings("areas").items())
    return re.compile(rf"\b(?:{'|'.join(areas)})")


def _row(area: str, count: Counter[str]) -> list[str | int | float]:
    named, studied = count["named"] or 1, count["studied"] or 1
    shares = count["whole"] / named, count["part"] / named
    return [area, count["named"], *shares, count["studied"], count["studied_whole"] / studied]
