"""Gathers the public data that the matching network learns from, and trains it."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random
from typing import Any

from clinic_app.patients.formats import gather, read_records
from clinic_app.sources import unpacked
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.lessons import Judgement
from ml.deepenroll.network import Verdict
from ml.deepenroll.score_training import Grade
from ml.deepenroll.training import DEFAULT_ENCODER, Material, train_matcher
from ml.deepenroll.trial import Trial
from ml.language.notes import read_note
from ml.records import Fact, Person

AS_OF = date(2026, 6, 1)  # Any day will do: notes are dated on it, and each simulated record has a day of its own.
REGISTRY_TRIALS = 800
_VERDICTS = {
    "included": Verdict.ENTAILMENT,
    "not excluded": Verdict.ENTAILMENT,
    "not applicable": Verdict.ENTAILMENT,
    "not enough information": Verdict.NEUTRAL,
    "not included": Verdict.CONTRADICTION,
    "excluded": Verdict.CONTRADICTION,
}


def train(data: Path, output: Path, encoder: str = DEFAULT_ENCODER) -> None:
    matcher, figures = train_matcher(read_material(data), encoder)
    matcher.save(output, figures)
    sys.stderr.write(f"On held-out trials and patients: {json.dumps(figures)}\n")


def read_material(data: Path) -> Material:
    """Only the `train` split of the judgements is used."""
    labelled, sigir, trec = (
        [row for row in _rows(data / "judgements" / f"{name}.jsonl") if row["split"] == "train"]
        for name in ("criteria", "sigir2016", "trec2021")
    )
    judged = {row["nct_id"]: row for row in _rows(data / "judgements" / "trials.jsonl.gz")}
    grades = [*_grades(sigir, judged, tells_eligibility=False), *_grades(trec, judged, tells_eligibility=True)]
    registry = [row for row in _rows(data / "trials" / "registry.jsonl.gz") if row["nct_id"] not in judged]
    sampled = Random(0).sample(registry, min(len(registry), REGISTRY_TRIALS))
    trials = dict.fromkeys([*(grade.trial for grade in grades), *map(_trial, sampled)])

    people, facts = _simulated(data / "records" / "synthea" / "ndjson-615")
    notes = {row["patient"]: row["note"] for row in (*sigir, *trec)}
    notes |= {f"labelled-{row['patient']}": "\n".join(_sentences(row)) for row in labelled}
    for patient, text in notes.items():
        note = read_note(text, patient=patient, written=AS_OF)
        people.append(Person(patient, sex=note.sex, born=note.born))
        facts += note.facts
    judgements = [_judgement(row) for row in labelled]
    return Material([trial for trial in trials if trial.eligibility], people, facts, judgements, grades, AS_OF)


def _rows(path: Path) -> list[dict[str, Any]]:
    with unpacked([path]) as [source]:
        return list(map(json.loads, source.path.read_bytes().splitlines()))


def _trial(row: dict[str, Any]) -> Trial:
    return registered_trial(
        nct_id=row["nct_id"],
        title=row["title"] or "",
        eligibility=row["eligibility"] or "",
        summary=row["summary"] or "",
        conditions=(),  # In the judgements, relevant trials more often come with them, which would be learnt.
        sex=row["sex"] or "",
        minimum_age=row["min_age"] or "",
        maximum_age=row["max_age"] or "",
    )


def _grades(topics: list[dict], trials: dict[str, dict], *, tells_eligibility: bool) -> Iterator[Grade]:
    for topic in topics:
        for nct_id, grade in topic["grades"].items():
            if nct_id in trials:
                eligible = grade == 2 if tells_eligibility and grade else None
                yield Grade(topic["patient"], _trial(trials[nct_id]), relevant=grade > 0, eligible=eligible)


def _simulated(folder: Path) -> tuple[list[Person], list[Fact]]:
    """Each is judged on the last day of their record, while its results are fresh."""
    with unpacked([folder]) as sources:
        people, facts, _ = gather(read_records(sources, today=AS_OF))
    last_days: dict[str, date] = {}
    for fact in facts:
        if fact.start:
            last_days[fact.patient] = max(fact.start.latest, last_days.get(fact.patient, date.min))
    return [replace(person, as_of=last_days.get(person.id)) for person in people], facts


def _sentences(row: dict[str, Any]) -> list[str]:
    return [sentence.strip() for sentence in re.split(r"(?m)^\d+\. ", row["note"])[1:]]


def _judgement(row: dict[str, Any]) -> Judgement:
    cited = tuple(text for number, text in enumerate(_sentences(row)) if number in row["evidence_sentences"])
    criterion = read_criterion(row["kind"], " ".join(row["criterion"].split()))
    return Judgement(f"labelled-{row['patient']}", criterion, _VERDICTS[row["label"]], cited)
