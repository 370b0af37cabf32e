"""Calls on the sentence index in a form that a side process can run, without Django."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from ml.clara.prototypes import PrototypeIndex
from ml.studies import Modality


def on_index(folder: Path, modality: Modality, method: Callable[[PrototypeIndex, Any], Any], argument: Any) -> Any:
    with closing(PrototypeIndex(folder, modality)) as index:
        return method(index, argument)
