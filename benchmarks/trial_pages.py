"""Times the coordinator's pages in a large clinic, against a page with nothing on it.

Pages only read stored results, so the results here are random arrays of the right size.
Run it as `python -m benchmarks.trial_pages`.
"""

import os
import statistics
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from types import SimpleNamespace

import django
import numpy as np

CRITERIA = 25


def fill(trial_count: int, patient_count: int) -> None:
    from django.utils import timezone

    from clinic_app.accounts.models import User
    from clinic_app.patients.models import Patient, Revision
    from clinic_app.trials import actions
    from clinic_app.trials.freshness import Inputs
    from clinic_app.trials.models import Screening, Trial
    from clinic_app.trials.results import pack
    from ml.deepenroll.criteria import read_criteria
    from ml.deepenroll.trial import Trial as Protocol

    by = User.objects.operator()
    revision = Revision.objects.create(version=1, by=by)
    Patient.objects.bulk_create(Patient(name=f"Patient {n}", added_in=revision) for n in range(patient_count))
    text = "Inclusion criteria:\n" + "".join(f"- Hemoglobin above {n} g/dL\n" for n in range(CRITERIA))
    random, shape, inputs = np.random.default_rng(0), (patient_count, CRITERIA), Inputs.now()
    screened = SimpleNamespace(
        criteria=read_criteria(Protocol("", "", text)),
        standings=random.integers(-2, 3, shape, np.int8),
        attention=random.random(shape),
        tiers=random.choice(4, patient_count, p=[0.5, 0.4, 0.07, 0.03]),
        scores=random.random(patient_count),
    )
    packed = pack(screened, range(1, patient_count + 1)) | vars(inputs) | {"finished_at": timezone.now()}
    for number in range(trial_count):
        trial = actions.add_trial(protocol=Protocol(f"T-{number}", f"Study {number} of anaemia", text), by=by)
        Screening.objects.create(trial=trial, version_number=1, **packed)
    Trial.objects.update(attempted_on=str(inputs))


def time_pages(patient_count: int) -> None:
    from django.test import Client

    from clinic_app.accounts.models import User

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create(username="timer", role="coordinator"))

    def milliseconds(url: str) -> float:
        assert client.get(url).status_code == 200
        times = []
        for _ in range(9):
            start = time.process_time()
            client.get(url)
            times.append(1000 * (time.process_time() - start))
        return statistics.median(times)

    baseline = milliseconds("/jobs/")
    pages = {
        "An empty page": "/jobs/",
        "Trials, searched and sorted": "/trials/?q=anaemia&order=eligible",
        "A trial's heatmap": f"/trials/1/?patient={patient_count}",
        "Trials for one patient": "/trials/for-patient/1/",
    }
    for name, url in pages.items():
        taken = milliseconds(url)
        print(f"{name:<30}{taken:6.0f} ms CPU {taken / baseline:6.1f} × the empty page")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=700)
    parser.add_argument("--patients", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(COHORTSCRIBE_DATA=folder, DJANGO_SETTINGS_MODULE="clinic_app.settings")
        from django.core.management import call_command

        from clinic_app import data_folder

        data_folder.claim(Path(folder), by_command="serve")
        django.setup()
        call_command("migrate", verbosity=0)
        fill(options.trials, options.patients)
        time_pages(options.patients)


if __name__ == "__main__":
    main()
