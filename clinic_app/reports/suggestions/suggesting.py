"""Where suggestions are worked out: the edit model on one thread of the server, and the rest in other processes."""

import gc
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from django.conf import settings

from clinic_app.reports.models import Study
from clinic_app.reports.suggestions import sentence_batches
from clinic_app.reports.suggestions.editor_messages import request_from, sections_in
from clinic_app.reports.suggestions.index_calls import draft_apart
from clinic_app.reports.suggestions.sentence_index import ANY_QUERY, SentenceIndex, index_folder
from clinic_app.reports.suggestions.side_process import SideProcess
from ml.clara import prototypes
from ml.clara.candidates import Candidates, Query
from ml.clara.reports import Ask, Drafted
from ml.studies import ANCHORS, Analysis, Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session, Suggestion

Result = TypeVar("Result")
FOLLOW_SECONDS = 1
model_thread = ThreadPoolExecutor(1, "suggestions")
# A search never waits for a rebuild or a draft, nor a draft for an archive.
searcher, slow_work, archive_work = SideProcess(), SideProcess(), SideProcess()


def start_session(study: Study, author: str) -> "Session":
    """Call it on `model_thread`. The first call loads the model."""
    from ml.clara.completion import Session

    return Session(Modality(study.modality), author=author, analysis=study.analysis)


def add_signed(modality: Modality) -> None:
    """Blocks until the index holds every signed report and no withdrawn one. If it does, this costs a few queries."""
    SentenceIndex(modality, slow_work.call).add_signed()


def repair_index(modality: Modality, query: Query = ANY_QUERY) -> None:
    """For a caller that has met `IndexUnavailable`. Blocks until the index can answer `query`."""
    SentenceIndex(modality, slow_work.call).repair(query)


def search(modality: Modality, query: Query) -> Future[Candidates]:
    return searcher.submit(prototypes.search, index_folder(), modality, query)


def alternatives_once(study: Study, typed: Mapping[str, Any], author: str) -> list["Suggestion"]:
    """For a caller with no socket, which would rather wait for the index than be answered twice."""
    request, session = request_from(typed), _on_model_thread(start_session, study, author)
    if query := _on_model_thread(session.query_for, request):
        _on_model_thread(session.receive, _candidates_for(session.modality, query))
    return _on_model_thread(session.alternatives, request)


def draft_once(study: Study, typed: Mapping[str, Any], author: str) -> Drafted:
    """`typed` has the editor's fields and an `ask`. Raises `BadInput`."""
    modality = Modality(study.modality)
    about = study.analysis or Analysis(modality, {}), author, Ask(typed["ask"]), request_from(typed), sections_in(typed)
    return _with_index(modality, lambda: slow_work.call(draft_apart, index_folder(), settings.MODELS_DIR, *about))


def load_models() -> None:
    for modality in Modality:
        session = _on_model_thread(start_session, Study(modality=modality), "")
        _on_model_thread(session.alternatives, request_from({}))


def open_indexes() -> None:
    for modality in Modality:
        _candidates_for(modality, ANY_QUERY)


def rehearse_drafting() -> None:
    """So that the first real draft finds its process started, its code loaded and the clinic's usual sentences read.

    Each anchor is a call of its own, so a real draft waits for one at most.
    """
    for modality in Modality:
        for anchors in ([], *([anchor] for anchor in ANCHORS[modality])):
            typed = {"ask": Ask.REPORT, "anchors": anchors, "rest_is_normal": not anchors}
            draft_once(Study(modality=modality), typed, author="")
    slow_work.call(gc.freeze)  # Or a draft in every few would wait while the collector walks all that was read.


def follow_database() -> NoReturn:
    """Indexes whatever is signed, withdrawn or imported, on this machine or another."""
    followed = None
    while True:
        if (latest := sentence_batches.latest()) is None or latest != followed:
            for modality in Modality:
                add_signed(modality)
                SentenceIndex(modality, archive_work.call).add_all()
        followed = latest
        time.sleep(FOLLOW_SECONDS)


def _candidates_for(modality: Modality, query: Query) -> Candidates:
    return _with_index(modality, lambda: search(modality, query).result(), query)


def _with_index(modality: Modality, use: Callable[[], Result], query: Query = ANY_QUERY) -> Result:
    add_signed(modality)
    try:
        return use()
    except prototypes.IndexUnavailable:
        repair_index(modality, query)
        return use()


def _on_model_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    return model_thread.submit(function, *arguments).result()
