"""The parts of `manage.py evaluate completion`."""

from collections.abc import Callable, Iterable

from ml.clara.evaluation import keys, reciting, writing
from ml.eeg import evaluation as eeg
from ml.figures import Setup, Table
from ml.xray import evaluation as xray

PARTS: dict[str, Callable[[Setup], Iterable[Table]]] = {
    "keys": keys.keys,
    "ablations": keys.ablations,
    "eeg-keys": keys.eeg_keys,
    "drafts": writing.drafts,
    "anchors": writing.anchor_counts,
    "prefixes": writing.prefixes,
    "reciting": reciting.reciting,
    "films": xray.films,
    "heat": xray.heat,
    "eeg": eeg.anchors,
}
