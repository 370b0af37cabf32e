"""What every benchmark is measured with. Memory and other processes' CPU time are read from Linux's /proc."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from enum import IntEnum
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.counting import count_queries

# Options reach the processes that do the work through the environment.
PEER_VARIABLE, SERVICES_VARIABLE = "BENCHMARK_PEER", "BENCHMARK_ON_SERVICES"
Value = TypeVar("Value")
_queries = [0]


class Size(IntEnum):
    SMALL = 0
    LARGE = 1

    def of(self, small: Value, large: Value) -> Value:
        return (small, large)[self]


@dataclass(frozen=True)
class Cost:
    """What was not measured is `None`."""

    seconds: float
    cpu_seconds: float | None = None
    peak_mb: float | None = None
    queries: int | None = None

    def times(self, factor: float) -> "Cost":
        return replace(self, seconds=factor * self.seconds, cpu_seconds=self.cpu_seconds and factor * self.cpu_seconds)


@dataclass(frozen=True)
class Figure:
    """Of a feature's several cases, such as its routes, the table shows the slowest."""

    feature: str
    interface: str
    size: Size
    given: str
    cost: Cost
    baseline: tuple[str, Cost] | None = None
    case: str = ""


def measured(work: Callable[[], Value]) -> tuple[Value, Cost]:
    """In this process. The peak is that of the whole process while `work` ran."""
    Path("/proc/self/clear_refs").write_text("5")
    began, cpu_before, queries_before = time.perf_counter(), time.process_time(), _queries[0]
    result = work()
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
    return result, Cost(seconds, cpu_seconds, peak_mb("self"), _queries[0] - queries_before)


def cost_of(work: Callable[[], object]) -> Cost:
    return measured(work)[1]


def percentile(costs: Sequence[Cost], share: float = 0.5) -> Cost:
    """The run that is at that rank by the clock, with the CPU time that is at that rank."""
    rank = round(share * (len(costs) - 1))
    chosen = sorted(costs, key=lambda cost: cost.seconds)[rank]
    return replace(chosen, cpu_seconds=chosen.cpu_seconds and sorted(cost.cpu_seconds for cost in costs)[rank])


def peak_mb(pid: int | str) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0  # A process that has ended has none.


def start_django() -> None:
    """On the clinic that the environment names. From now on `measured` counts its queries."""
    import django

    django.setup()
    logging.disable(logging.INFO)
    count_queries(_queries)


def apart(work: Callable[..., Value], *arguments: Any) -> Value:
    """In a new process, whose memory and caches are its own. An iterator comes back as a list."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_finished, work, *arguments).result()


def _finished(work: Callable[..., Iterable], *arguments: Any) -> Any:
    result = work(*arguments)
    return list(result) if isinstance(result, Iterator) else result
