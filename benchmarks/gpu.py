"""Each model's speed on the GPU, beside this machine's CPU: `python -m benchmarks.gpu`.

It needs `ml` and this folder, and neither Django nor a database. Without a GPU it times the CPU alone.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import torch

from benchmarks.inputs.cohort import TODAY, invented_cohort
from benchmarks.inputs.sentences import XRAY, archive, report_to_type
from benchmarks.inputs.trials import TRIAL
from ml.clara.completion import Session
from ml.clara.prototypes import temporary_index
from ml.clara.reports import Request, Section
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.matcher import trained_matcher
from ml.devices import on_gpu, run_on
from ml.xray.analysis import BATCH_FILMS, encode_films
from ml.xray.network import SIDE_PIXELS

RUNS, BATCHES, REPORTS, SENTENCES = 3, 4, 4, 4000


def seconds_for(work: Callable[[], object]) -> float:
    """The median, after a run to warm up. `work` must bring its results back to the CPU."""
    times = []
    for _ in range(1 + RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[1:])


def pairs_a_second(patients: int) -> Callable[[], float]:
    """Linking, alignment, comparison and both heads, for a cohort that is already embedded."""
    cohort, criteria = invented_cohort(patients), read_criteria(TRIAL)

    def measure() -> float:
        matcher = trained_matcher()
        premises, reading = Premises([criteria], matcher.encoder), matcher.read(cohort, TODAY)
        judge = lambda: [judged.trials.cpu() for _, _, judged in matcher.judge(premises, reading)]  # noqa: E731
        return patients / seconds_for(judge)

    return measure


def films_a_second() -> float:
    """From 224-pixel pictures in the CPU's memory to anchors back in it."""
    films = torch.rand(BATCHES * BATCH_FILMS["cuda" if on_gpu() else "cpu"], 1, SIDE_PIXELS, SIDE_PIXELS)
    return len(films) / seconds_for(lambda: encode_films(films))


def suggestion_ms() -> float:
    """The 95th percentile of a key press, guards included. The index is read apart, as in the server."""
    times = []
    with temporary_index(XRAY, archive(SENTENCES)) as index:
        for number, report in enumerate(map(report_to_type, range(1 + REPORTS))):
            session = Session(XRAY)
            for end in range(len(report.findings)):
                session.fetch(request := Request(Section.FINDINGS, report.findings[:end], report.anchors), index.search)
                started = time.perf_counter()
                session.suggest(request)
                times += [time.perf_counter() - started] if number else []
    return 1000 * float(np.percentile(times, 95))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=200_000 if on_gpu() else 20_000)
    measures = {
        "Patient-trial pairs a second": (pairs_a_second(parser.parse_args().patients), "5,000,000"),
        "Decoded films a second": (films_a_second, "5,000"),
        "A suggestion, p95 in ms": (suggestion_ms, "10"),
    }
    devices = {"cpu": f"CPU, {torch.get_num_threads()} threads"}
    if on_gpu():
        devices["cuda"] = torch.cuda.get_device_name()
    print(f"| Measure | {' | '.join(devices.values())} | Target on an H100 |\n|{'---|' * (len(devices) + 2)}")
    for name, (measure, target) in measures.items():
        figures = (f"{run_on(device, measure):,.1f}" for device in devices)
        print(f"| {name} | {' | '.join(figures)} | {target} |", flush=True)


if __name__ == "__main__":
    main()
