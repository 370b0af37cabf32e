"""Where suggestions are worked out: the edit model on one thread of the server, and the rest in other processes."""

import gc
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from threading import Event, Thread
from typing import TYPE_CHECKING, Any, TypeVar

from django.conf import settings
from django.db import connection

from clinic_app.reports.models import Study
from clinic_app.reports.suggestions import sentence_batches
from clinic_app.reports.suggestions.editor_messages import request_from, sections_in
from clinic_app.reports.suggestions.index_calls import draft_apart
from clinic_app.reports.suggestions.sentence_index import ANY_QUERY, SentenceIndex, index_folder
from clinic_app.reports.suggestions.side_process import SideProcess
from ml.clara import prototypes
from ml.clara.candidates import Candidates, Query
from ml.clara.reports import Ask, Drafted
from ml.language.terminology import terminology
from ml.studies import Analysis, Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session, Suggestion

Result = TypeVar("Result")
FOLLOW_SECONDS, RETRY_SECONDS = 1, 5
logger = logging.getLogger(__name__)
model_thread = ThreadPoolExecutor(1, "suggestions")
# A search never waits for a rebuild or a draft, nor a draft for an archive.
searcher, slow_work, archive_work = SideProcess(), SideProcess(), SideProcess()
is_warm = Event()


def start_session(study: Study, author: str) -> "Session":
    """Call it on `model_thread`. The first call loads the model."""
    from ml.clara.completion import Session

    return Session(Modality(study.modality), author=author, analysis=study.analysis)


def prepare_index(modality: Modality, query: Query = ANY_QUERY) -> None:
    """Blocks until the index can answer `query`, and holds every signed report and no withdrawn one."""
    index = SentenceIndex(modality, slow_work.call)
    index.add_signed()
    index.repair(query)


def add_signed(modality: Modality) -> None:
    """Costs only a few queries if there is nothing new."""
    SentenceIndex(modality, slow_work.call).add_signed()


def search(modality: Modality, query: Query) -> Future[Candidates]:
    return searcher.submit(prototypes.search, index_folder(), modality, query)


def alternatives_once(study: Study, typed: Mapping[str, Any], author: str) -> list["Suggestion"]:
    """For a caller with no socket, which would rather wait for the index than be answered twice."""
    request, session = request_from(typed), _on_model_thread(start_session, study, author)
    if query := _on_model_thread(session.query_for, request):
        prepare_index(session.modality, query)
        _on_model_thread(session.receive, search(session.modality, query).result())
    return _on_model_thread(session.alternatives, request)


def draft_once(study: Study, typed: Mapping[str, Any], author: str) -> Drafted:
    """`typed` has the editor's fields and an `ask`. Raises `BadInput`."""
    modality = Modality(study.modality)
    prepare_index(modality)
    about = study.analysis or Analysis(modality, {}), author, Ask(typed["ask"]), request_from(typed), sections_in(typed)
    return slow_work.call(draft_apart, index_folder(), settings.MODELS_DIR, *about)


def warm_up() -> None:
    """In the background, load the models so that the first typist does not wait, and then follow the database."""
    Thread(target=_keep_up, daemon=True).start()


def _on_model_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    return model_thread.submit(function, *arguments).result()


def _keep_up() -> None:
    followed = None
    while True:
        try:
            if not is_warm.is_set():
                _warm_up()
            if (latest := sentence_batches.latest()) is None or latest != followed:
                _follow_database()
            followed = latest
        except Exception:
            logger.exception("Suggestions could not be brought up to date")
            connection.close()
            time.sleep(RETRY_SECONDS)
        time.sleep(FOLLOW_SECONDS)


def _warm_up() -> None:
    for modality in Modality:
        alternatives_once(Study(modality=modality), {}, author="")
    import_module("scipy.signal")  # Otherwise the first page of trace waits seconds for its filters.
    terminology()  # And the first evidence, chart or signature half a second for the vocabulary.
    gc.freeze()  # A full collection over all that has been loaded would stall every typist for a tenth of a second.
    is_warm.set()


def _follow_database() -> None:
    for modality in Modality:
        add_signed(modality)
        SentenceIndex(modality, archive_work.call).add_all()
