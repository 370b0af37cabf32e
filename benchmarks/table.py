"""Lays figures out as the one table, with the small input beside the large."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from benchmarks.harness import Cost, Figure, Size

HEADER = ("Feature", "By", "Input", "Small", "Large", "Peak MB", "Queries", "Peer or baseline")
SLOW_PAGE_SECONDS = 0.2
QUERIES_OF_CHANCE = 3  # A fuller page may have a pager, or a kind of row that the other lacks.
Pair = dict[Size, Figure]
Clock = Callable[[Cost], float]


def by_the_clock(cost: Cost) -> float:
    return cost.seconds


def by_cpu_time(cost: Cost) -> float:
    """The clock's, where none was measured or it was under a tick."""
    return cost.cpu_seconds or cost.seconds


def markdown(figures: Iterable[Figure], clock: Clock, *, lists_all: bool) -> str:
    rows = [HEADER, ("---",) * len(HEADER)]
    for pairs in _features(figures):
        pairs.sort(key=lambda pair: -clock(pair[max(pair)].cost))
        if lists_all or len(pairs) == 1:
            rows += [_row(pair, clock, "") for pair in pairs]
        else:
            rows.append(_row(pairs[0], clock, f", worst of {len(pairs)}"))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def gaps(figures: Iterable[Figure], clock: Clock) -> Iterator[str]:
    """Routes that are slow, or whose queries grow with the clinic."""
    for pair in (pair for pairs in _features(figures) for pair in pairs):
        first, last = pair[min(pair)], pair[max(pair)]
        if last.interface in ("page", "API") and last.case:
            if clock(last.cost) > SLOW_PAGE_SECONDS:
                yield f"{last.case} takes {_time(clock(last.cost))}"
            if last.cost.queries > first.cost.queries + QUERIES_OF_CHANCE:
                yield f"{last.case} goes from {first.cost.queries} queries to {last.cost.queries}"


def _features(figures: Iterable[Figure]) -> list[list[Pair]]:
    features: dict[tuple[str, str], dict[str, Pair]] = defaultdict(lambda: defaultdict(dict))
    for figure in figures:
        features[figure.feature, figure.interface][figure.case][figure.size] = figure
    return [list(cases.values()) for cases in features.values()]


def _row(pair: Pair, clock: Clock, of_several: str) -> tuple[str, ...]:
    def both(printed: Callable[[Figure], str]) -> str:
        return " → ".join(dict.fromkeys(filter(None, (printed(pair[size]) for size in sorted(pair)))))

    last = pair[max(pair)]
    return (
        f"{last.feature}{of_several}" + (f": `{last.case}`" if last.case else ""),
        last.interface,
        re.sub(r"^(\S+)( .*) (→ \S+\2)$", r"\1 \3", both(lambda figure: figure.given)),  # A unit is said once.
        *(_time(clock(pair[size].cost)) if size in pair else "" for size in Size),
        both(lambda figure: f"{figure.cost.peak_mb:,.0f}" if figure.cost.peak_mb else ""),
        both(lambda figure: "" if figure.cost.queries is None else f"{figure.cost.queries:,}"),
        _compared(last, clock),
    )


def _compared(figure: Figure, clock: Clock) -> str:
    if not figure.baseline:
        return ""
    name, theirs = figure.baseline[0], clock(figure.baseline[1])
    ratio = clock(figure.cost) / theirs
    return f"{name}, {_time(theirs)}: " + (
        f"{_number(ratio)}× as long" if ratio >= 1 else f"{_number(1 / ratio)}× as fast"
    )


def _time(seconds: float) -> str:
    return f"{_number(seconds)} s" if seconds >= 1 else f"{_number(1000 * seconds)} ms"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
