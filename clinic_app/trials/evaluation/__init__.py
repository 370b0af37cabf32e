"""The parts of `evaluate matching`."""

from collections.abc import Callable, Iterable

from clinic_app.trials.evaluation import audit
from ml.figures import Setup, Table
from ml.language import coverage

PARTS: dict[str, Callable[[Setup], Iterable[Table]]] = {
    "audit": audit.tables,
    "vocabulary": coverage.tables,
}
