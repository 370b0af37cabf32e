"""Times the coordinator's pages in a large clinic against a page with nothing on it, and the worker's look ahead.

python -m benchmarks.trial_pages [--patients N] [--trials N]

Standings are the clause check's, on invented patients with 100 facts each. One in ten is then made a candidate, and
scores and attention are random. Pages read only one patient's facts, so only the first few patients have any stored.
"""

import os
import statistics
import tempfile
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from time import process_time

import django
import numpy as np

from benchmarks.criteria import ELIGIBILITY, TODAY, invented_cohort, timed
from ml.deepenroll.check import check
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.planning.foresight import foresee
from ml.deepenroll.planning.grid import Grid
from ml.deepenroll.standings import Standing, Tier
from ml.deepenroll.tiers import tiers_of
from ml.deepenroll.trial import Trial as Protocol

WITH_RECORDS = 50
OVERRIDES = 200


def invented_grid(count: int) -> Grid:
    criteria, cohort = read_criteria(Protocol("", "", ELIGIBILITY)), invented_cohort(count)
    grid, random = Grid.blank(np.array([not one.ask_at_visit for one in criteria]), count), np.random.default_rng(0)
    grid.standings[:] = np.stack([check(criterion, cohort, TODAY).standings for criterion in criteria], axis=1)
    checking = timed(lambda: [check(criterion, cohort, TODAY) for criterion in criteria])
    grid.standings[::10] = np.maximum(grid.standings[::10], Standing.UNKNOWN)
    grid.attention[:] = random.integers(0, 101, grid.attention.shape)
    grid.rows["patient"], grid.rows["ceiling"] = np.arange(1, count + 1), Tier.ELIGIBLE
    grid.rows["tier"] = tiers_of(grid.standings[:, grid.counted].min(axis=1), Tier.ELIGIBLE)
    grid.rows["score"], grid.rows["age_days"] = random.random(count), random.random(count)
    looking = timed(lambda: foresee(criteria, grid, cohort, np.arange(count), TODAY, np.zeros(count, bool)))
    print(f"Worker: looking ahead takes {looking:.2f} s CPU, {looking / checking:.1f} × the clause check")
    print(f"Worker: packing takes {timed(grid.packed):.2f} s CPU, for {len(grid.packed()) / 1e6:.1f} MB a trial")
    return grid.ranked()


def fill(trial_count: int, grid: Grid) -> None:
    from django.utils import timezone

    from clinic_app.accounts.models import User
    from clinic_app.demo import patients
    from clinic_app.patients.models import Identifier, Patient, Revision
    from clinic_app.trials import actions
    from clinic_app.trials.columns import current_columns
    from clinic_app.trials.freshness import Inputs
    from clinic_app.trials.models import Case, Cells, Override, Screening, Trial
    from clinic_app.trials.results import results_of, summarise

    by = User.objects.create(username="timer", role="coordinator")
    patients.fill(by=by, today=timezone.localdate(), count=WITH_RECORDS)
    revision, names = Revision.objects.get(), (f"patient {n}" for n in range(len(grid) - WITH_RECORDS))
    added = Patient.objects.bulk_create(Patient(name=name, search_name=name, added_in=revision) for name in names)
    Identifier.objects.bulk_create(Identifier(patient=one, value=f"M{one.pk:07}", added_in=revision) for one in added)
    packed, inputs = grid.packed(), Inputs.now()
    for number in range(trial_count):
        trial = actions.add_trial(protocol=Protocol(f"T-{number}", f"Study {number} of diabetes", ELIGIBILITY), by=by)
        screening = Screening.objects.create(
            trial=trial, version_number=1, finished_at=timezone.now(), **asdict(inputs)
        )
        Cells.objects.create(screening=screening, criteria=list(map(asdict, current_columns(trial))), grid=packed)
        summarise(results_of(trial))
    Trial.objects.update(attempted_on=str(inputs))
    for case in Case.objects.bulk_create(Case(trial_id=1, patient_id=pk) for pk in range(1, OVERRIDES + 1)):
        Override.objects.create(case=case, criterion_id=3, standing=Standing.PASSES, reason="Seen", evidence=[], by=by)


def time_pages(patient_count: int) -> None:
    from django.test import Client

    from clinic_app.accounts.models import User

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="timer"))

    def milliseconds(request: str) -> float:
        url, _, form = request.partition(" ")
        started = process_time()
        response = client.post(url, form, "application/x-www-form-urlencoded") if form else client.get(url)
        assert response.status_code < 400
        return 1000 * (process_time() - started)

    pages = {
        "An empty page": "/jobs/",
        "Trials, searched and sorted": "/trials/?q=diabetes&order=eligible",
        "Heatmap, call list": "/trials/1/",
        "Heatmap, at the last patient": f"/trials/1/?list=all&patient={patient_count}",
        "Heatmap, everyone by name": "/trials/1/?list=all&sort=name&page=20",
        "Heatmap, worth rechecking": "/trials/1/?list=recheck",
        "Finding a patient": "/trials/1/ find=patient+1234",
        "Finding by a word that all share": "/trials/1/ find=patient",
        "A cell's evidence": "/trials/1/evidence/1/3/",
        "Review of one patient": "/trials/1/review/1/",
        "Saving an override": "/trials/1/review/2/overrides/4/ standing=passes&reason=Seen",
        "Next steps": "/trials/1/plan/",
        "Funnel": "/trials/1/criteria/",
        "Trials for one patient": "/trials/for-patient/1/",
    }
    times = {name: [milliseconds(request) for _ in range(6)] for name, request in pages.items()}
    baseline = statistics.median(times["An empty page"][1:])
    print(f"\n{'ms CPU':<34}{'first':>6}{'median':>8}{'× empty':>9}")
    for name, (first, *later) in times.items():
        print(f"{name:<34}{first:6.0f}{statistics.median(later):8.0f}{statistics.median(later) / baseline:9.1f}")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--patients", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(COHORTSCRIBE_DATA=folder, DJANGO_SETTINGS_MODULE="clinic_app.settings")
        from django.core.management import call_command

        from clinic_app import data_folder

        data_folder.claim(Path(folder), by_command="serve")
        django.setup()
        call_command("migrate", verbosity=0)
        fill(options.trials, invented_grid(options.patients))
        time_pages(options.patients)


if __name__ == "__main__":
    main()
