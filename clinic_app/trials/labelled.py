"""Reads the public data that matching is trained and measured on. docs/models.md gives the layout."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from clinic_app.files.sources import unpacked
from clinic_app.patients.formats import gather, read_records
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.learning.grades import Grade
from ml.deepenroll.learning.lessons import Judgement
from ml.deepenroll.learning.training import Labelled, Synthetic
from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.language.notes import read_note
from ml.records import Person

AS_OF = date(2026, 6, 1)  # Any day will do: notes are dated on it, and each simulated record has a day of its own.

_VERDICTS = {
    "included": Verdict.ENTAILMENT,
    "not excluded": Verdict.ENTAILMENT,
    "not applicable": Verdict.ENTAILMENT,
    "not enough information": Verdict.NEUTRAL,
    "not included": Verdict.CONTRADICTION,
    "excluded": Verdict.CONTRADICTION,
}

Row = dict[str, Any]


def registry(data: Path) -> list[Trial]:
    """Less those that people have graded, so that nothing learnt from these has seen one."""
    graded = {row["nct_id"] for row in _rows(data / "judgements" / "trials.jsonl.gz")}
    return [_trial(row) for row in _rows(data / "trials" / "registry.jsonl.gz") if row["nct_id"] not in graded]


def synthetic(data: Path) -> Synthetic:
    """Each simulated patient is judged on the last day of their record, while its results are fresh."""
    trials = registry(data)
    with unpacked([data / "records" / "synthea" / "ndjson-615"]) as sources:
        people, facts, _ = gather(read_records(sources, today=AS_OF))
    last_days: dict[str, date] = {}
    for fact in facts:
        if fact.start:
            last_days[fact.patient] = max(fact.start.latest, last_days.get(fact.patient, date.min))
    return Synthetic(trials, [replace(person, as_of=last_days.get(person.id)) for person in people], facts, AS_OF)


def for_training(data: Path) -> Labelled:
    """Only the `train` split of each set."""
    criteria, sigir, trec = (rows_in(data, name, "train") for name in ("criteria", "sigir2016", "trec2021"))
    graded = [*grades(data, sigir, tells_eligibility=False), *grades(data, trec, tells_eligibility=True)]
    cohort = noted(criteria_notes(criteria) | {row["patient"]: row["note"] for row in (*sigir, *trec)})
    return Labelled(cohort, [judgement(row) for row in criteria], [grade for grade, _ in graded])


def rows_in(data: Path, name: str, split: str) -> list[Row]:
    rows = [row for row in _rows(data / "judgements" / f"{name}.jsonl") if row["split"] == split]
    if not rows:
        raise BadInput(f"{name}.jsonl has no {split} split. Choose train or test.")
    return rows


def grades(data: Path, topics: Sequence[Row], *, tells_eligibility: bool) -> list[tuple[Grade, int]]:
    """Each with the assessors' 0, 1 or 2. Conditions are hidden, since relevant trials more often came with them.

    TREC tells eligibility: its 1 is excluded and its 2 eligible. Its trials of other conditions are left out.
    """
    rows = {row["nct_id"]: row | {"conditions": None} for row in _rows(data / "judgements" / "trials.jsonl.gz")}
    found = []
    for topic in topics:
        for nct_id, level in topic["grades"].items():
            if nct_id in rows and (level or not tells_eligibility):
                trial, eligible = _trial(rows[nct_id]), level == 2 if tells_eligibility else None
                found.append((Grade(topic["patient"], trial, read_criteria(trial), AS_OF, level > 0, eligible), level))
    return found


def judgement(row: Row) -> Judgement:
    cited = tuple(text for number, text in enumerate(_sentences(row)) if number in row["evidence_sentences"])
    criterion = read_criterion(row["kind"], " ".join(row["criterion"].split()))
    return Judgement(numbered(row), criterion, verdict(row["label"]), AS_OF, cited)


def verdict(label: str) -> Verdict:
    return _VERDICTS[label]


def criteria_notes(rows: Sequence[Row]) -> dict[str, str]:
    return {numbered(row): "\n".join(_sentences(row)) for row in rows}


def noted(notes: Mapping[str, str]) -> Cohort:
    """A patient for each note."""
    read = {patient: read_note(text, patient=patient, written=AS_OF) for patient, text in notes.items()}
    people = [Person(patient, sex=note.sex, born=note.born) for patient, note in read.items()]
    return Cohort(people, (fact for note in read.values() for fact in note.facts))


def numbered(row: Row) -> str:
    """The physicians saw the graded patients' notes with a sentence on consent added."""
    return f"{row['patient']}, numbered"


def _sentences(row: Row) -> list[str]:
    return [sentence.strip() for sentence in re.split(r"(?m)^\d+\. ", row["note"])[1:]]


def _rows(path: Path) -> list[Row]:
    with unpacked([path]) as [source]:
        return list(map(json.loads, source.path.read_bytes().splitlines()))


def _trial(row: Row) -> Trial:
    return registered_trial(
        nct_id=row["nct_id"],
        title=row["title"] or "",
        eligibility=row["eligibility"] or "",
        summary=row["summary"] or "",
        conditions=row["conditions"] or (),
        sex=row["sex"] or "",
        minimum_age=row["min_age"] or "",
        maximum_age=row["max_age"] or "",
    )
