"""Times an import into a fresh SQLite clinic against just parsing the same bytes, and saving and signing meanwhile.

python -m benchmarks.importing [PATH] [--patients N]

PATH is anything that can be imported. Without it, FHIR NDJSON for invented patients is written first.
"""

import argparse
import csv
import multiprocessing
import os
import resource
import time
from collections import deque
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import django
import orjson

VALUES_EACH = 150
PROCESSES = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
SECONDS_BETWEEN_SAVES = 0.2


def write_export(folder: Path, patients: int) -> Path:
    random = Random(0)
    with (folder / "export.ndjson").open("wb") as file:
        for number in range(patients):
            patient = {"resourceType": "Patient", "id": f"p{number}", "gender": "female", "birthDate": "1960-01-01"}
            file.write(orjson.dumps(patient) + b"\n")
            for _ in range(VALUES_EACH):
                code = random.randrange(200)
                observation = {
                    "resourceType": "Observation",
                    "id": f"{random.getrandbits(128):032x}",
                    "status": "final",
                    "code": {
                        "coding": [{"system": "http://loinc.org", "code": f"{code}-0", "display": f"Test {code}"}]
                    },
                    "subject": {"reference": f"Patient/p{number}"},
                    "effectiveDateTime": f"{date(2020, 1, 1) + timedelta(random.randrange(2000))}T09:00:00Z",
                    "valueQuantity": {"value": round(random.uniform(1, 200), 1), "unit": "mg/dL"},
                }
                file.write(orjson.dumps(observation) + b"\n")
    return folder / "export.ndjson"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def parse(path: Path, suffix: str) -> None:
    if suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as text:
            deque(csv.reader(text), maxlen=0)
    elif suffix in (".json", ".ndjson"):
        with path.open("rb") as file:
            deque(map(orjson.loads, file if suffix == ".ndjson" else [file.read()]), maxlen=0)


def keep_reporting(ready: Any, stop: Any, results: Any) -> None:
    """A clinician in another process, who saves a draft and signs it, again and again."""
    django.setup()
    from benchmarks.reporting import clinician_at_work

    steps, waits = clinician_at_work(), {}
    next(steps), next(steps)  # The first signature loads the vocabulary.
    ready.set()
    while not stop.wait(SECONDS_BETWEEN_SAVES):
        step, seconds = next(steps)
        waits.setdefault(step, []).append(seconds)
    results.put(waits)


def measure(path: Path) -> None:
    from django.conf import settings
    from django.core.management import call_command

    from clinic_app.accounts.models import User
    from clinic_app.patients.formats.side_reading import read_ahead
    from clinic_app.patients.importing import store
    from clinic_app.sources import unpacked

    call_command("migrate", verbosity=0)
    operator, spawning = User.objects.operator(), multiprocessing.get_context("spawn")
    ready, stop, results = spawning.Event(), spawning.Event(), spawning.Queue()
    spawning.Process(target=keep_reporting, args=(ready, stop, results), daemon=True).start()
    with unpacked([path]) as sources:

        def run_import() -> Any:
            return store(read_ahead(sources, today=date.today(), data_dir=settings.DATA_DIR), origin="", by=operator)

        assert ready.wait(40)
        timings = {"parse only": timed(lambda: [parse(source.path, source.suffix) for source in sources])[1]}
        account, timings["import"] = timed(run_import)
        storing, reading = (resource.getrusage(who).ru_maxrss / 1e3 for who in PROCESSES)
        stop.set()
        timings["import again"] = timed(run_import)[1]
        megabytes = sum(source.path.stat().st_size for source in sources) / 1e6

    facts = account.facts.stored + account.facts.unchanged
    print(f"{account.new_patients:,} patients, {facts:,} facts, {megabytes:.0f} MB")
    for step, seconds in timings.items():
        print(
            f"{step:14}{seconds:7.2f} s{facts / seconds:12,.0f} facts/s{seconds / timings['parse only']:7.1f} × parsing"
        )
    for step, waits in results.get().items():
        print(f"{step} meanwhile: at most {1000 * max(waits):.0f} ms, of {len(waits)}")
    print(f"Peak memory {storing:.0f} MB to store, and {reading:.0f} MB to read")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("path", nargs="?", type=Path)
    parser.add_argument("--patients", type=int, default=1000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ.update(COHORTSCRIBE_DATA=scratch, DJANGO_SETTINGS_MODULE="clinic_app.settings")
        django.setup()
        measure(options.path or write_export(Path(scratch), options.patients))
