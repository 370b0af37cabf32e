"""Runs `cohortscribe` as a user would, and watches it from outside."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile
from threading import Event, Thread

import httpx

from benchmarks.harness import SERVICES_VARIABLE, Cost, peak_mb

SAMPLE_SECONDS, PATIENCE_SECONDS = 0.05, 300


class Running:
    """A process and all that it starts. Their peaks of memory are added up, and only its own queries are counted."""

    def __init__(self, *arguments: object, is_counted: bool = True, python: tuple[str, ...] = ("-m", "clinic_app")):
        self._tally, self._errors = NamedTemporaryFile(buffering=0), TemporaryFile("w+")  # noqa: SIM115
        self._tally.write(bytes(8))
        start = ("-m", "benchmarks.counting", self._tally.name) if is_counted else python
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors, "text": True}
        self._began, self._cpu_seconds, self._peak_mb, self._is_over = time.perf_counter(), {}, 0.0, Event()
        self.process = subprocess.Popen([sys.executable, *start, *map(str, arguments)], **pipes)
        Thread(target=self._keep_sampling, daemon=True).start()

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, error_type: object, *error: object) -> None:
        self._is_over.set()
        with self.process, self._tally, self._errors:
            for pid in _family(self.process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if error_type:
                self._errors.seek(0)
                sys.stderr.write(self._errors.read()[-3000:])

    def cost(self) -> Cost:
        """So far."""
        seconds = time.perf_counter() - self._began
        self._sample()
        queries = int.from_bytes(Path(self._tally.name).read_bytes(), sys.byteorder)
        return Cost(seconds, sum(self._cpu_seconds.values()), self._peak_mb, queries)

    def since(self, earlier: Cost) -> Cost:
        now = self.cost()
        spent = {name: getattr(now, name) - getattr(earlier, name) for name in ("seconds", "cpu_seconds", "queries")}
        return replace(now, **spent)

    def ask(self, line: str) -> str:
        print(line, file=self.process.stdin, flush=True)
        return self.read_line()

    def read_line(self) -> str:
        line = self.process.stdout.readline()
        assert line, f"{self.process.args} printed nothing more."
        return line

    def finish(self) -> Cost:
        self.process.stdin.close()
        self.output = self.process.stdout.read()
        ended = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)  # Left in /proc for the last sample.
        assert ended.si_status == 0, f"{self.process.args} failed."
        return self.cost()

    def address(self) -> str:
        """Of a server, as it announces it."""
        return next(found[0] for line in iter(self.read_line, "") if (found := re.search(r"http://[\d.:]+", line)))

    def _keep_sampling(self) -> None:
        while not self._is_over.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        megabytes = 0.0
        for pid in _family(self.process.pid):
            with suppress(OSError):
                ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
                self._cpu_seconds |= {pid: sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")}
                megabytes += peak_mb(pid)
        self._peak_mb = max(self._peak_mb, megabytes)


def _family(pid: int) -> list[int]:
    children = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (thread / "children").read_text().split())
    return [pid, *(member for child in children for member in _family(child))]


def command(*arguments: object, **options: object) -> Cost:
    with Running(*arguments, **options) as running:
        return running.finish()


def wait_for(url: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS, verify=False) as client:
        while not client.get(url).is_success:
            assert time.monotonic() < deadline, f"{url} was never ready."
            time.sleep(0.1)


@contextmanager
def new_clinic() -> Iterator[Path]:
    """Its data folder, which commands and new processes use meanwhile. The parent folder is for scratch files."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="cohortscribe-bench-") as scratch:
        folder = Path(scratch, "clinic")
        os.environ.update(COHORTSCRIBE_DATA=str(folder), COHORTSCRIBE_DEMO_DATA=str(folder.with_name("demo")))
        try:
            with _database():
                yield folder
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def _database() -> Iterator[None]:
    if not os.environ.get(SERVICES_VARIABLE):
        yield
        return
    from tests.services import servers

    with servers.started(is_durable=True) as (services, *_):
        os.environ.update(services.new_clinic(), COHORTSCRIBE_THROWAWAY_SERVICES="1")
        yield
