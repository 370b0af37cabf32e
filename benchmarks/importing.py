"""Times an import into a fresh SQLite clinic against just parsing the same bytes, in CPU seconds.

python -m benchmarks.importing [PATH]

PATH is a folder or archive of FHIR files. Without it, NDJSON for 1,000 invented patients is written first.
"""

import os
import resource
import sys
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

PATIENTS, VALUES_EACH = 1000, 150


def write_export(folder: Path) -> Path:
    random = Random(0)
    with (folder / "export.ndjson").open("wb") as file:
        for number in range(PATIENTS):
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
    started = time.process_time()
    return work(), time.process_time() - started


def measure(path: Path) -> None:
    from django.core.management import call_command
    from django.db import connection

    from clinic_app.accounts.models import User
    from clinic_app.patients.cohorts import load_records
    from clinic_app.patients.formats import read_records
    from clinic_app.patients.importing import store
    from clinic_app.sources import unpacked

    call_command("migrate", verbosity=0)
    operator, begun_at, holds = User.objects.operator(), [0.0], [0.0]

    def watch_the_write_lock(execute: Callable, sql: str, *arguments: Any) -> Any:
        if sql.startswith("BEGIN"):
            begun_at[0] = time.process_time()
        elif connection.in_atomic_block:
            connection.on_commit(lambda: holds.append(time.process_time() - begun_at[0]))
        return execute(sql, *arguments)

    with unpacked([path]) as sources, connection.execute_wrapper(watch_the_write_lock):

        def parse() -> None:
            for source in (source for source in sources if source.suffix in (".json", ".ndjson")):
                with source.path.open("rb") as file:
                    deque(map(orjson.loads, file if source.suffix == ".ndjson" else [file.read()]), maxlen=0)

        def run_import() -> Any:
            return store(read_records(sources, today=date.today()), origin="", by=operator)

        timings = {"parse only (orjson)": timed(parse)[1]}
        timings["read as facts"] = timed(lambda: deque(read_records(sources, today=date.today()), maxlen=0))[1]
        account, timings["import"] = timed(run_import)
        timings["  of which, storing"] = timings["import"] - timings["read as facts"]
        timings["import again"] = timed(run_import)[1]
        megabytes = sum(source.path.stat().st_size for source in sources) / 1e6
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    timings["load for screening"] = timed(load_records)[1]

    print(f"{account.new_patients:,} patients, {account.facts.stored:,} facts, {megabytes:.0f} MB")
    for step, seconds in timings.items():
        ratio = seconds / timings["parse only (orjson)"]
        print(f"{step:22}{seconds:7.2f} s{account.facts.stored / seconds:12,.0f} facts/s{ratio:7.1f} × parsing")
    print(f"Longest write transaction {1000 * max(holds):.0f} ms; peak memory while importing {peak_megabytes:.0f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ.update(COHORTSCRIBE_DATA=scratch, DJANGO_SETTINGS_MODULE="clinic_app.settings")
        django.setup()
        measure(Path(sys.argv[1]) if sys.argv[1:] else write_export(Path(scratch)))
