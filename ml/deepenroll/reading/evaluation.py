"""How well real eligibility text is split and read: the parts of `evaluate matching` that need no patient."""

import csv
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from itertools import islice
from typing import Any

from ml.datasets import records_in
from ml.deepenroll.criteria import Criterion, headings_in, read_criteria
from ml.deepenroll.trial import Trial
from ml.figures import Setup, Table

_SOURCES = ("judgements/trials.jsonl.gz", "parses/lct.jsonl.gz")
_WORD = re.compile(r"[^\W_]+")
_LIST_MARKER = re.compile(r"\d{1,2}|[A-Za-z]|[ivx]{2,4}")


def splitting(setup: Setup) -> Iterator[Table]:
    counts: Counter[str] = Counter()
    for record in islice(records_in(setup.data / "trials" / "registry.jsonl.gz"), setup.limit):
        trial = trial_of(record)
        criteria = [one for one in read_criteria(trial) if one.span]
        counts["Trials"] += 1
        counts["Criteria"] += len(criteria)
        counts["Criteria to ask at the visit"] += sum(one.ask_at_visit for one in criteria)
        counts["Other criteria understood in full"] += sum(one.understood and not one.ask_at_visit for one in criteria)
        counts["Words in no criterion, heading or list marker"] += len(lost_words(trial))
    yield Table("Reading the registry's trials", ("Counted", "Number"), list(counts.items()))


def lost_words(trial: Trial) -> list[str]:
    spans = sorted([*(one.span for one in read_criteria(trial) if one.span), *headings_in(trial)])
    edges = [0, *(edge for span in spans for edge in span), len(trial.eligibility)]
    gaps = (trial.eligibility[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [word for gap in gaps for word in _WORD.findall(gap) if not _LIST_MARKER.fullmatch(word)]


def parsing(setup: Setup) -> Iterator[Table]:
    """A verdict is on one reading, so those that have changed since are counted apart."""
    text = (files("ml.deepenroll") / "data" / "judged_readings.csv").read_text(encoding="utf-8")
    labels = list(csv.DictReader(text.splitlines()))[: setup.limit]
    wanted = {label["trial"] for label in labels}
    records = (record for source in _SOURCES for record in records_in(setup.data / source))
    trials = {record["nct_id"]: trial_of(record) for record in records if record["nct_id"] in wanted}
    counts: Counter[str] = Counter()
    for label in labels:
        span = int(label["start"]), int(label["end"])
        now = next((one for one in read_criteria(trials[label["trial"]]) if one.span == span), None)
        counts[label["verdict"]] += 1
        counts["changed"] += not now or fingerprint(now) != label["reading"]
    rows = {
        "Right": counts["whole"] + counts["right"],
        "Right, with every word understood": counts["whole"],
        "Not right, but cannot fail a patient wrongly": counts["unread"],
        "Not right, and could": counts["unsafe"],
        "Read differently since they were judged": counts["changed"],
    }
    title = f"{len(labels)} random criteria that a record could settle (model-labelled)"
    yield Table(title, ("Reading", "Criteria", "Share"), [(name, n, n / len(labels)) for name, n in rows.items()])


def fingerprint(criterion: Criterion) -> str:
    """Stands for the reading, which would quote the trial."""
    return f"{zlib.crc32(criterion.reading().encode()):08x}"


def trial_of(record: dict[str, Any]) -> Trial:
    text = record.get("eligibility") or record.get("text") or ""
    return Trial(record["nct_id"], record.get("title") or "", text, conditions=tuple(record.get("conditions") or ()))
