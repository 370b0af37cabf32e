"""Times each command's start, by the clock and in CPU time, against an empty Django project's.

python -m benchmarks.start_up [REPEATS]
"""

import compileall
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import urlopen

from pydicom.data import get_testdata_file

from clinic_app import command_list

ROOT = Path(__file__).parents[1]
MANAGE = [sys.executable, "-m", "clinic_app"]
EMPTY_DJANGO = """
import django
from django.conf import settings
settings.configure(INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"])
django.setup()
"""
Cost = tuple[float, float]  # Seconds by the clock, and of CPU.


@contextmanager
def running(command: list[str], folder: Path) -> Iterator[subprocess.Popen]:
    folders = {"COHORTSCRIBE_DATA": str(folder / "clinic"), "COHORTSCRIBE_DEMO_DATA": str(folder / "demo")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | folders, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def cost_of(command: list[str], wait: Callable[[subprocess.Popen], object], folder: Path) -> Cost:
    """The CPU time is the process's own, without a worker's."""
    began, cpu_before = time.perf_counter(), children_cpu()
    with running(command, folder) as process:
        wait(process)
        seconds = time.perf_counter() - began
    return seconds, children_cpu() - cpu_before


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def its_end(process: subprocess.Popen) -> None:
    process.communicate()
    assert process.returncode == 0


def first_line(process: subprocess.Popen) -> None:
    process.stdin.write('{"section": "findings", "text": "The heart "}\n')
    process.stdin.flush()
    assert process.stdout.readline().startswith("{")


def answer_at(path: str, process: subprocess.Popen) -> None:
    address = next(found[0] for line in process.stdout if (found := re.search(r"http://[\d.:]+", line)))
    while True:
        with suppress(HTTPError), urlopen(address + path):
            return
        time.sleep(0.1)


def cases(folder: Path) -> Iterator[tuple[str, list[str], Callable[[subprocess.Popen], object]]]:
    """In order, since a later start needs the data folder that a first one leaves."""
    (folder / "P1.txt").write_text("A 61-year-old woman with type 2 diabetes. HbA1c is 8.4%.")
    (folder / "T1.txt").write_text("Inclusion Criteria:\n* Type 2 diabetes\n* HbA1c above 7%")
    files = ["--trials", str(folder / "T1.txt"), "--patients", str(folder / "P1.txt")]
    serve, sign_in_page = [*MANAGE, "serve", "--port", "0"], partial(answer_at, "/sign-in/")
    yield "An empty Django project (baseline)", [sys.executable, "-c", EMPTY_DJANGO], its_end
    yield "`--help`", [*MANAGE, "--help"], its_end
    yield "`serve`, first start, to the first page", serve, sign_in_page
    yield "`serve`, later, to the first page", serve, sign_in_page
    yield "`serve`, later, to `/ready/` with models warm", serve, partial(answer_at, "/ready/")
    yield "`demo`, first start, to the first page", [*MANAGE, "demo", "--port", "0"], sign_in_page
    yield "`match`, first line", [*MANAGE, "match", *files], first_line
    yield "`complete`, first line", [*MANAGE, "complete", "--modality", "xray"], first_line
    yield "`analyse`, first line", [*MANAGE, "analyse", get_testdata_file("RG1_UNCR.dcm")], first_line


def main(repeats: int = 3) -> None:
    for package in ("clinic_app", "ml"):  # As pip does when it installs them.
        compileall.compile_dir(ROOT / package, quiet=1)
    costs: dict[str, list[Cost]] = {}
    for _ in range(repeats):
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, command, wait in cases(Path(folder)):
                costs.setdefault(name, []).append(cost_of(command, wait, Path(folder)))
    with TemporaryDirectory() as folder:
        helps = {name: cost_of([*MANAGE, name, "--help"], its_end, Path(folder)) for name in command_list.NAMES}
    slowest = max(helps, key=lambda name: helps[name][1])
    costs["`COMMAND --help`"], costs[f"`{slowest} --help`, the slowest"] = [*helps.values()], [helps[slowest]]

    baseline = median(seconds for seconds, _ in next(iter(costs.values())))
    print("| Start (median) | Seconds | CPU seconds | Times the baseline |\n|---|---|---|---|")
    for name, samples in costs.items():
        seconds, cpu = map(median, zip(*samples, strict=True))
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {seconds / baseline:.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
