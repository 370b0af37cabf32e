"""Each module has `measure(sizes)`, which yields figures, and is run in a process of its own."""

import traceback
from collections.abc import Sequence
from importlib import import_module

from benchmarks.harness import Figure, Size

SUITES = ("start", "clinic", "socket", "screening", "imports", "batch", "language", "models")


def run_suite(name: str, sizes: Sequence[Size]) -> tuple[list[Figure], bool]:
    """And whether it got to its end. What was measured before a failure is kept."""
    figures = []
    try:
        for figure in import_module(f"benchmarks.suites.{name}").measure(sizes):
            figures.append(figure)
    except Exception:
        traceback.print_exc()
        return figures, False
    return figures, True
