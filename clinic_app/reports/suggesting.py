"""Where suggestions are worked out: the edit model on one thread of the server, and Whoosh in other processes."""

import logging
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Any

from django.db import connection

from clinic_app.reports.models import Study
from clinic_app.reports.sentence_index import ANY_QUERY, SentenceIndex, index_folder
from clinic_app.reports.side_process import SideProcess
from ml.clara import prototypes
from ml.clara.candidates import Candidates, Query
from ml.clara.reports import Request, Section
from ml.studies import Analysis, Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session, Suggestion

logger = logging.getLogger(__name__)
model_thread = ThreadPoolExecutor(1, "suggestions")
# Two, so that a search never waits for a rebuild.
searcher, index_writer = SideProcess(), SideProcess()


def start_session(modality: Modality, analysis: Analysis | None, author: str) -> "Session":
    """Call it on `model_thread`. The first call loads torch and the model."""
    from ml.clara.completion import Session

    embedding, measurements = (analysis.embedding, analysis.measurements) if analysis else ((), {})
    return Session(modality, author=author, embedding=embedding, measurements=measurements)


def request_from(typed: Mapping[str, Any], analysis: Analysis | None) -> Request:
    """`typed` is what `TypingSerializer` has validated."""
    section = Section(typed["section"])
    text = typed[section]
    caret = typed.get("caret", len(text))
    is_findings = section is Section.FINDINGS
    return Request(
        section,
        text[:caret],
        anchors=tuple(typed["anchors"]),
        predicted=analysis.suggested if analysis else (),
        earlier="" if is_findings else typed["findings"],
        later=f"{text[caret:]}\n{typed['impression'] if is_findings else ''}".strip(),
    )


def prepare_index(modality: Modality, query: Query = ANY_QUERY) -> None:
    """Blocks until the index can answer `query`, and holds every signed report."""
    index = SentenceIndex(modality, index_writer.call)
    index.repair(query)
    index.add_signed()


def search(modality: Modality, query: Query) -> Future[Candidates]:
    return searcher.submit(prototypes.search, index_folder(), modality, query)


def suggest_once(study: Study, typed: Mapping[str, Any], author: str) -> "Suggestion":
    """For a caller with no socket, which would rather wait for the index than be answered twice."""
    modality, request = Modality(study.modality), request_from(typed, study.analysis)
    session = model_thread.submit(start_session, modality, study.analysis, author).result()
    if query := model_thread.submit(session.query_for, request).result():
        prepare_index(modality, query)
        model_thread.submit(session.receive, search(modality, query).result()).result()
    return model_thread.submit(session.suggest, request).result()


def warm_up() -> None:
    """Start loading the models and the index in the background, so that the first typist does not wait."""
    Thread(target=_warm_up, daemon=True).start()


def _warm_up() -> None:
    blank = {"section": Section.FINDINGS, "findings": "", "impression": "", "anchors": []}
    try:
        for modality in Modality:
            suggest_once(Study(modality=modality), blank, author="")
        import_module("scipy.signal")  # Otherwise the first page of trace waits seconds for its filters.
    except Exception:
        logger.exception("Suggestions could not be warmed up")
    finally:
        connection.close()
