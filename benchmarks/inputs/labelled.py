"""Invented stand-ins for what `train` and `evaluate` read. Their labels are arbitrary, and serve only for timing."""

from dataclasses import asdict
from itertools import cycle
from pathlib import Path

from benchmarks.inputs import files
from benchmarks.inputs.sentences import report_to_type
from benchmarks.inputs.trials import invented_trials

CRITERIA_A_PATIENT, ARCHIVED_FOR_EACH_TYPED = 10, 8


def reported_films(folder: Path, count: int) -> None:
    files.pictures(folder, count)
    for number, film in enumerate(sorted(folder.iterdir())):
        report = report_to_type(number)
        film.with_suffix(".txt").write_text(f"FINDINGS: {report.findings}\nIMPRESSION: {report.impression}\n")


def reports_to_type(folder: Path, count: int) -> None:
    """Laid out as Open-i is, with no films."""
    splits = ["test"] * count + ["train"] * count * ARCHIVED_FOR_EACH_TYPED
    rows = (asdict(report_to_type(number)) | {"split": split, "images": []} for number, split in enumerate(splits))
    (folder := folder / "xray" / "open-i").mkdir(parents=True)
    files.write_lines(folder / "reports.jsonl", rows)


def judged_criteria(folder: Path, count: int) -> None:
    criteria = (line[2:] for trial in invented_trials(count) for line in trial.eligibility.splitlines() if "* " in line)
    labels = cycle(("excluded", "not excluded", "not enough information"))

    def row(number: int, criterion: str, label: str) -> dict:
        patient = 1 + number // CRITERIA_A_PATIENT
        note = "".join(f"{n}. {text}.\n" for n, text in enumerate(files.NOTE.format(n=patient).split(". ")))
        judged = {"label": label, "gpt4_label": label, "evidence_sentences": [0] * (number % 2)}
        asked = {"nct_id": str(number), "trial_title": "A study", "kind": "exclusion", "criterion": criterion}
        return {"patient": patient, "split": "test", "note": note} | asked | judged

    (folder := folder / "judgements").mkdir()
    files.write_lines(folder / "criteria.jsonl", map(row, range(count), criteria, labels))
