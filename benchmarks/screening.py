"""Times screening the demo clinic, against one patient at a time: `python -m benchmarks.screening [COUNT]`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import django

SAMPLE = 20
seconds: dict[str, float] = {}


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds[step] = time.process_time() - start
    print(f"{step:<42}{seconds[step]:7.2f} s")


def main(count: int) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clinic_app.settings")
    django.setup()
    from clinic_app.demo.patients import generate
    from clinic_app.demo.trials import protocols
    from ml.deepenroll.cohort import Cohort

    today, trials = date.today(), protocols()
    people, facts = generate(today=today, count=count)
    print(f"{len(people):,} patients, {len(facts):,} facts, {len(trials)} trials; processor time")
    with timed("Import and load the models"):
        from ml.deepenroll.matcher import trained_matcher
        from ml.deepenroll.screening import explain, screen

        matcher = trained_matcher()
    with timed("Build the cohort and embed its visits"):
        cohort = Cohort(people, facts)
        matcher.read(cohort, today)
    with timed("Read and screen the trials"):
        for trial in trials:
            screen(trial, cohort, today)
    print(f"{'In all':<42}{sum(seconds.values()):7.2f} s")

    with timed("Screen them again"):
        for trial in trials:
            screen(trial, cohort, today)
    with timed(f"The same for {SAMPLE} patients, one at a time"):
        for row in range(SAMPLE):
            alone = cohort.alone(row)
            for trial in trials:
                screen(trial, alone, today)
    with timed("Explain one patient for one trial"):
        explain(trials[0], cohort.alone(0), 0, today)
    together = len(people) * len(trials) / seconds["Screen them again"]
    apart = SAMPLE * len(trials) / seconds[f"The same for {SAMPLE} patients, one at a time"]
    print(f"{together:,.0f} pairs a second, {together / apart:.0f} times as many as one patient at a time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
