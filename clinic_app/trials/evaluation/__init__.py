"""The parts of `evaluate matching`."""

from collections.abc import Callable, Iterable

from ml.figures import Setup, Table
from ml.language import coverage

PARTS: dict[str, Callable[[Setup], Iterable[Table]]] = {
    "vocabulary": coverage.tables,
}
