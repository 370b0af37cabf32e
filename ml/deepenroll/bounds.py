"""What narrows a clause: a range of values, a grade, a tense or a window of time. `str()` reads each aloud."""

from dataclasses import dataclass
from enum import StrEnum

DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}
SEVERITIES = ("mild", "moderate", "severe", "very severe")


class Tense(StrEnum):
    PLAIN = ""
    NOW = "current"
    EVER = "ever"


class Scale(StrEnum):
    """What a limit's number multiplies."""

    ABSOLUTE = ""
    UPPER = "× upper limit of normal"
    LOWER = "× lower limit of normal"


class Ladder(StrEnum):
    SEVERITY = "severity"
    STAGE = "stage"
    GRADE = "grade"
    CLASS = "class"


@dataclass(frozen=True)
class Grade:
    """Both ends are inclusive. A severity counts from 1 in `SEVERITIES`; stage IIIB is 3.2, and III is 3.0 to 3.9."""

    scale: Ladder
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        low, high = (None if step is None else self._named(step) for step in (self.low, self.high))
        span = f"{low} or worse" if not high else f"up to {high}" if not low else " to ".join({low: 0, high: 0})
        return span if self.scale is Ladder.SEVERITY else f"{self.scale} {span}"

    def _named(self, step: float) -> str:
        whole, part = divmod(round(step * 10), 10)
        if self.scale is Ladder.SEVERITY and 1 <= whole <= len(SEVERITIES):
            return SEVERITIES[whole - 1]
        return f"{whole}{'ABCD'[part - 1 : part]}"


@dataclass(frozen=True)
class Limit:
    value: float
    inclusive: bool = True
    unit: str = ""
    scale: Scale = Scale.ABSOLUTE

    def __str__(self) -> str:
        return f"{self.value:,.10g} {self.scale or self.unit}".strip()


@dataclass(frozen=True)
class Range:
    low: Limit | None = None
    high: Limit | None = None

    @property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in (self.low, self.high) if limit)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"= {self.low}"
        low, high = self.low, self.high
        if low and high and low.inclusive and high.inclusive:
            is_one_unit = (low.unit, low.scale) == (high.unit, high.scale)
            return f"{Limit(low.value) if is_one_unit else low} to {high}"
        above = f"{'≥' if low.inclusive else '>'} {low}" if low else ""
        below = f"{'≤' if high.inclusive else '<'} {high}" if high else ""
        return " and ".join(filter(None, (above, below)))


@dataclass(frozen=True)
class Window:
    """Days back from the as-of day. With `onset`, it is the beginning that must lie within `most_days`."""

    least_days: int | None = None
    most_days: int | None = None
    onset: bool = False

    def __str__(self) -> str:
        least = "" if self.least_days is None else f"begun at least {_period(self.least_days)} ago"
        most = (
            ""
            if self.most_days is None
            else f"{'begun ' * self.onset}in the last {_period(self.most_days).removeprefix('1 ')}"
        )
        return ", ".join(filter(None, (least, most)))


def _period(days: int) -> str:
    """In the unit that it was most likely written in."""
    for unit in ("year", "month"):
        count = round(days / DAYS_IN[unit])
        if count and abs(days - count * DAYS_IN[unit]) < 1 and (unit == "year" or days not in (30, 60)):
            return f"{count} {unit}{'s' * (count != 1)}"
    count, unit = (days // 7, "week") if days and days % 7 == 0 else (days, "day")
    return f"{count} {unit}{'s' * (count != 1)}"
