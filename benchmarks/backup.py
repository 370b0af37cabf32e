"""Times `backup` and `restore` on an invented clinic. Run: python -m benchmarks.backup [--facts N] [--studies N]

The baseline is `cp -r` of the stopped clinic's folder, followed by a SHA-256 of each copy.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.services import servers

STUDY_BYTES = 2**21
MANAGE = [sys.executable, "-m", "clinic_app"]
FILL = """
import datetime, os, pathlib
from django.conf import settings
from django.db import connection
from clinic_app.accounts.models import User
from clinic_app.demo import patients
from clinic_app.patients.models import Fact
from clinic_app.reports.models import Report, Study
from clinic_app.reports.originals import keep_original
from clinic_app.sources import Source

patients.fill(by=User.objects.operator(), today=datetime.date(2026, 6, 1), count=100)
columns = ", ".join(f'"{{field.column}}"' for field in Fact._meta.concrete_fields[1:])
while (lacking := {facts} - Fact.objects.count()) > 0:
    connection.cursor().execute(
        f"INSERT INTO patients_fact ({{columns}}) SELECT {{columns}} FROM patients_fact LIMIT {{lacking}}"
    )
noise = os.urandom({study_bytes} - 8)
for number in range({studies}):
    (path := settings.SCRATCH_DIR / "film").write_bytes(number.to_bytes(8) + noise)
    file = keep_original(Source(pathlib.PurePosixPath("film"), path))
    path.unlink()
    file.study = Report.objects.create(study=Study.objects.create(modality="xray")).study
    file.save()
"""
HASH_ALL = "cp -r {0}/clinic {0}/copy && find {0}/copy -type f -exec openssl sha256 {{}} + && rm -r {0}/copy"


def timed(command: list, environment: dict[str, str]) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU, and peak memory in MB. PostgreSQL's own are not counted."""
    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=2_000_000)
    parser.add_argument("--studies", type=int, default=1000, help="of 2 MiB each")
    parser.add_argument("--postgresql", action="store_true", help="also restore to one that it starts, and back it up")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        own = {k: v for k, v in os.environ.items() if not k.startswith(("COHORTSCRIBE_", "DATABASE_URL", "REDIS_URL"))}
        clinic, restored, moved = (own | {"COHORTSCRIBE_DATA": str(folder / n)} for n in ("clinic", "new", "moved"))
        fill = FILL.format(facts=options.facts, studies=options.studies, study_bytes=STUDY_BYTES)
        timed([*MANAGE, "migrate"], clinic)
        timed([*MANAGE, "shell", "--command", fill], clinic)
        steps = {
            "Baseline": (["sh", "-c", HASH_ALL.format(folder)], own),
            "First backup": ([*MANAGE, "backup", folder / "backups"], clinic),
            "Next backup": ([*MANAGE, "backup", folder / "backups"], clinic),
            "Check": ([*MANAGE, "restore", "--check", folder / "backups"], restored),
            "Restore": ([*MANAGE, "restore", folder / "backups"], restored),
        }
        if options.postgresql:
            moved["DATABASE_URL"] = stack.enter_context(servers.started())[0].new_clinic()["DATABASE_URL"]
            steps["Restore to PostgreSQL"] = [*MANAGE, "restore", folder / "backups"], moved
            steps["Next backup, of PostgreSQL"] = [*MANAGE, "backup", folder / "backups"], moved
        times = {name: timed(*step) for name, step in steps.items()}
    print("| | Seconds | CPU seconds | Times the baseline's CPU | Peak MB |\n|---|---|---|---|---|")
    for name, (seconds, cpu, megabytes) in times.items():
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {cpu / times['Baseline'][1]:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
