"""One test's results over time, laid out for an SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from clinic_app.chart.summary import Entry
from ml.records import Fact, Quantity

LEFT, RIGHT, TOP, BOTTOM = 44, 470, 10, 150
MOST_POINTS = 300
LARGEST = 1e15
SECONDS_IN_DAY = 86_400


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    day: date
    value: Quantity

    @property
    def is_bound(self) -> bool:
        return self.value.low != self.value.high


@dataclass(frozen=True)
class Plot:
    """`normal` is the top and height of the band that the latest result gives as normal."""

    name: str
    unit: str
    points: Sequence[Point]
    ticks: Sequence[tuple[float, str]]
    normal: tuple[float, float] | None
    left_out: int  # Results in another unit, or before the latest `MOST_POINTS`.

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)


def plot_of(entry: Entry) -> Plot | None:
    """`None` unless the latest result is a number, and an earlier one has the same unit."""
    latest = entry.latest.quantity
    measured = [(fact, fact.start.earliest, fact.quantity) for fact in entry.facts if fact.start and fact.quantity]
    series = [result for result in measured if latest and result[2].unit == latest.unit][-MOST_POINTS:]
    if not latest or len(series) < 2:
        return None
    times, values = [_time(fact, day) for fact, day, _ in series], [_middle(value) for _, _, value in series]
    limits = [limit for limit in (latest.normal_low, latest.normal_high) if limit is not None]
    if not all(abs(value) < LARGEST for value in values + limits):
        return None
    ticks = _round_steps(min(values + limits), max(values + limits))

    def x(time: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (time - min(times)) / (max(times) - min(times) or 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    top = TOP if latest.normal_high is None else y(latest.normal_high)
    bottom = BOTTOM if latest.normal_low is None else y(latest.normal_low)
    return Plot(
        entry.latest.concept.name,
        latest.printed_unit,
        [Point(x(time), y(at), day, value) for time, at, (_, day, value) in zip(times, values, series, strict=True)],
        [(y(tick), f"{tick:.6g}") for tick in ticks],
        (top, round(bottom - top, 1)) if limits and bottom > top else None,
        len(measured) - len(series),
    )


def _time(fact: Fact, day: date) -> float:
    return day.toordinal() + (fact.instant or 0) % SECONDS_IN_DAY / SECONDS_IN_DAY


def _middle(value: Quantity) -> float:
    """ "> 60" is drawn at 60."""
    finite = [end for end in (value.low, value.high) if math.isfinite(end)]
    return round(sum(end / len(finite) for end in finite), 9)


def _round_steps(lowest: float, highest: float) -> list[float]:
    """Three to six multiples of 1, 2 or 5 that span the values."""
    span = max(highest - lowest, abs(highest) / 5, 1 / LARGEST)
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 4)
    first = math.floor(lowest / step)
    return [step * count for count in range(first, max(first + 2, math.ceil(highest / step)) + 1)]
