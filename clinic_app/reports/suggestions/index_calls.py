"""Calls on the sentence index in a form that a side process can run, without Django."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ml.clara.prototypes import PrototypeIndex, search
from ml.clara.reports import Ask, Drafted, Request
from ml.runtime import prefer_checkpoints_in
from ml.studies import Analysis, Modality


def on_index(folder: Path, modality: Modality, method: Callable[[PrototypeIndex, Any], Any], argument: Any) -> Any:
    with closing(PrototypeIndex(folder, modality)) as index:
        return method(index, argument)


def draft_apart(
    index: Path, checkpoints: Path, analysis: Analysis, author: str, ask: Ask, request: Request, sections: Drafted
) -> Drafted:
    """A draft can take half a second, for which no typist should wait."""
    from ml.clara.completion import Session
    from ml.clara.drafting import draft

    prefer_checkpoints_in(checkpoints)
    session = Session(analysis.modality, author=author, analysis=analysis)
    return draft(session, ask, request, sections, partial(search, index, analysis.modality))
