"""Fuzz our parsers with atheris: python -m benchmarks.fuzz [TARGET ...] [--minutes 10] [--folder FOLDER]

Each target runs for so many minutes of CPU time. A fault is any exception but BadInput, a warning, or a hang. The run
goes on past it, and keeps the shortest input of each kind in FOLDER/TARGET/faults. A later run tries those first, and
carries on from the inputs in FOLDER/TARGET/corpus.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from random import Random

import atheris

NAMES = ("criteria", "quantities", "notes", "records")
HANG_SECONDS = 5
LONGEST_INPUT = 16_384
LIBFUZZER_OPTIONS = (
    f"-max_len={LONGEST_INPUT} -entropic_scale_per_exec_time=1 -rss_limit_mb=4096 -timeout=3600 -report_slow_units=3600"
)
ROOT = Path(__file__).parents[1]


class Hang(BaseException):
    """Not an Exception, which a parser might catch."""


class Campaign:
    def __init__(self, name: str, folder: Path, minutes: float) -> None:
        with atheris.instrument_imports(include=["ml", "clinic_app"]):
            from ml.errors import BadInput
            from tests.fuzzing.targets import TARGETS
        self.name, self.target, self.refusal = name, TARGETS[name], BadInput
        self.corpus, self.faults = folder / name / "corpus", folder / name / "faults"
        self.seconds, self.executions, self.shortest = 60 * minutes, 0, {}

    def start(self) -> None:
        for folder in (self.corpus, self.faults):
            folder.mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(self.target.examples()):
            (self.corpus / f"example-{number}").write_bytes(example)
        for fault in self.faults.iterdir():
            fault.replace(self.corpus / fault.name)
        self.target.run(self.target.examples()[0])  # Loads the vocabulary, which is no hang.
        warnings.simplefilter("error")
        signal.signal(signal.SIGVTALRM, self.interrupt)
        arguments = [sys.argv[0], *LIBFUZZER_OPTIONS.split(), f"-artifact_prefix={self.faults}/", str(self.corpus)]
        atheris.Setup(arguments, self.run, custom_mutator=self.mutated)
        self.began = time.process_time()
        atheris.Fuzz()

    def interrupt(self, *_: object) -> None:
        raise Hang

    def mutated(self, data: bytes, longest: int, seed: int) -> bytes:
        random = Random(seed)
        if random.random() < 0.1:  # libFuzzer's own changes, which learn from the comparisons that the code makes.
            return atheris.Mutate(data, longest)
        return self.target.mutated(data, random.choice(self.target.examples()), random)[:longest]

    def run(self, data: bytes) -> None:
        self.executions += 1
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            self.target.run(data)
        except self.refusal:
            pass
        except BaseException as fault:  # A panic in a Rust library is no Exception either.
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            self.keep(data, fault)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if (spent := time.process_time() - self.began) > self.seconds:
            print(
                f"{self.name}: {self.executions:,} inputs in {spent:.0f} s of CPU, {len(self.shortest)} faults",
                flush=True,
            )
            os._exit(bool(self.shortest))  # libFuzzer has no way back, and counts only time on the clock.

    def keep(self, data: bytes, fault: BaseException) -> None:
        ours = [
            f for f in traceback.extract_tb(fault.__traceback__) if ".venv" not in f.filename and f.filename != __file__
        ]
        place = next(frame for frame in reversed(ours) if Path(frame.filename).is_relative_to(ROOT))
        kind = f"{type(fault).__name__}-{Path(place.filename).stem}-{place.name.strip('<>')}"
        if kind not in self.shortest:
            print(f"{self.name}: {kind}, line {place.lineno}: {str(fault)[:200]!r}", flush=True)
        if len(data) < self.shortest.get(kind, LONGEST_INPUT + 1):
            self.shortest[kind] = len(data)
            (self.faults / kind).write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", default=NAMES, metavar="TARGET", help=", ".join(NAMES))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "cohortscribe-fuzz"))
    options = parser.parse_args()
    if len(options.targets) == 1:
        Campaign(options.targets[0], options.folder, options.minutes).start()
    command = [sys.executable, "-m", "benchmarks.fuzz", f"--minutes={options.minutes}", f"--folder={options.folder}"]
    sys.exit(max(subprocess.call([*command, name]) != 0 for name in options.targets))


if __name__ == "__main__":
    main()
