"""The parts of `evaluate matching`."""

from collections.abc import Callable, Iterable

from clinic_app.trials.evaluation import audit, physicians, ranking, synthetic
from ml.deepenroll.reading import evaluation as reading
from ml.deepenroll.tagging import evaluation as tagging
from ml.figures import Setup, Table
from ml.language import coverage

PARTS: dict[str, Callable[[Setup], Iterable[Table]]] = {
    "criteria": physicians.tables,
    "ranking": ranking.tables,
    "encoder": synthetic.encoder_tables,
    "audit": audit.tables,
    "splitting": reading.splitting,
    "parsing": reading.parsing,
    "tagger": tagging.evaluate,
    "vocabulary": coverage.tables,
    "experiment": synthetic.experiment_tables,
}
