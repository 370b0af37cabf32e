"""`match`: judge patients for trials, from files to JSON Lines."""

import json
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from clinic_app.commands import PlainCommand
from clinic_app.files.sources import Skipped, unpacked
from clinic_app.trials.formats import read_trials
from clinic_app.trials.formats.pairs import read_pairs
from ml.deepenroll.standings import Assessment, Tier
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

if TYPE_CHECKING:
    from ml.deepenroll.cohort import Cohort
    from ml.deepenroll.criteria import Criterion

TRIALS_AT_ONCE = 250


class Command(PlainCommand):
    help = "Judge patients for trials, and print a line of JSON for each pair. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--trials", type=Path, required=True, help="a file, folder or archive of trials")
        parser.add_argument("--patients", type=Path, required=True, help="a file, folder or archive of records")
        parser.add_argument("--pairs", type=Path, help="a CSV with the columns patient,trial (default: every pair)")
        parser.add_argument("--as-of", metavar="YYYY-MM-DD", help="the day to judge on (default: today)")

    def handle(self, *args: Any, **options: Any) -> None:
        as_of = _day(options["as_of"])
        trials, cohort = self._read_trials(options["trials"]), self._read_cohort(options["patients"], as_of)
        wanted = _wanted_rows(options["pairs"], trials, cohort)
        for line in _lines([trials[trial_id] for trial_id in wanted], wanted, cohort, as_of):
            self.stdout.write(json.dumps(line))

    def _read_trials(self, path: Path) -> dict[str, Trial]:
        trials: dict[str, Trial] = {}
        with unpacked([path]) as sources:
            for trial in read_trials(sources):
                if isinstance(trial, Skipped):
                    self._note(trial)
                elif trials.setdefault(trial.id, trial) != trial:
                    raise BadInput(f"The files hold two different versions of {trial.id}. Keep only one.")
        if not trials:
            raise BadInput(f"{path.name} holds no trials. Give ClinicalTrials.gov JSON or XML, or criteria as .txt.")
        if bare := sum(not trial.eligibility for trial in trials.values()):
            self.stderr.write(f"Trials with no criteria text, judged on condition, age and sex alone: {bare:,}.")
        return trials

    def _read_cohort(self, path: Path, as_of: date) -> "Cohort":
        from clinic_app.patients.formats import gather, read_records
        from ml.deepenroll.cohort import Cohort

        with unpacked([path]) as sources:
            people, facts, skipped = gather(read_records(sources, today=as_of))
        for item in skipped:
            self._note(item)
        if not people:
            raise BadInput(f"{path.name} holds no patients. Give FHIR R4 files or notes as .txt.")
        return Cohort(people, facts)

    def _note(self, skipped: Skipped) -> None:
        self.stderr.write(f"Skipped {skipped.name}: {skipped.why}")


def _day(text: str | date | None) -> date:
    try:
        return date.fromisoformat(str(text)) if text else date.today()
    except ValueError as error:
        raise BadInput(f"--as-of is {text!r}; write it as YYYY-MM-DD.") from error


def _wanted_rows(path: Path | None, trials: dict[str, Trial], cohort: "Cohort") -> dict[str, list[int]]:
    rows = {person.id: row for row, person in enumerate(cohort.people)}
    if path is None:
        return dict.fromkeys(trials, list(rows.values()))  # noqa: RUF024 (never changed)
    with unpacked([path]) as sources:
        if len(sources) != 1:
            raise BadInput("--pairs takes one CSV file, with the columns patient and trial.")
        pairs = read_pairs(sources[0], rows, trials)
    return {trial_id: [rows[patient] for patient in patients] for trial_id, patients in pairs.items()}


def _lines(trials: list[Trial], wanted: dict[str, list[int]], cohort: "Cohort", as_of: date) -> Iterator[dict]:
    from ml.deepenroll.screening import assessments, read_ahead, screen

    for number, trial in enumerate(tqdm(trials, unit="trial", disable=None)):
        if number % TRIALS_AT_ONCE == 0:
            read_ahead(trials[number : number + TRIALS_AT_ONCE])
        screening = screen(trial, cohort, as_of, wanted[trial.id])
        for index, row in enumerate(screening.rows):
            cells = (screening.criteria, assessments(screening, index, cohort, as_of), screening.attention[index])
            yield {
                "patient": cohort.people[row].id,
                "trial": trial.id,
                "score": round(float(screening.scores[index]), 6),
                "tier": Tier(screening.tiers[index]).name.lower(),
                "deceased": cohort.people[row].dead,
                "has_criteria_text": bool(trial.eligibility),
                "criteria": [_cell(*cell) for cell in zip(*cells, strict=True)],
            }


def _cell(criterion: "Criterion", assessment: Assessment, attention: float) -> dict[str, Any]:
    return {
        "kind": criterion.kind,
        "text": criterion.text,
        "standing": assessment.standing.name.lower(),
        "reason": assessment.reason,
        "attention": round(float(attention), 3),
        "evidence": [{"text": e.text, "date": e.day and e.day.isoformat()} for e in assessment.evidence],
    }
