"""Write for the author's review: the rest of a sentence, a whole report from its anchors, or its Impression."""

from collections.abc import Callable
from dataclasses import replace

from ml.clara.candidates import Candidates, Query
from ml.clara.completion import Session
from ml.clara.findings_writer import FindingsWriter
from ml.clara.finishing import finish
from ml.clara.impression import impression_of
from ml.clara.reports import Ask, Drafted, Request, Section
from ml.clara.words import joined

Search = Callable[[Query], Candidates]


def draft(session: Session, ask: Ask, request: Request, sections: Drafted, search: Search) -> Drafted:
    """`sections`, which `request` was made from, with the draft added. Raises `BadInput`."""
    if ask is Ask.SENTENCE:
        session.fetch(request, search)
        after_caret = getattr(sections, request.section)[len(request.text) :]
        return replace(sections, **{request.section: request.text + rest(session, request) + after_caret})
    known = replace(request, text="", earlier=sections.findings, later=sections.impression)
    added = findings_for(session, known, search) if ask is Ask.REPORT else ""
    known = replace(known, earlier=_after(sections.findings, added))
    return Drafted(known.earlier, _after(sections.impression, impression_of(session, known)))


def findings_for(session: Session, request: Request, search: Search, *, edits: bool = True) -> str:
    """The sentences to add to the Findings, which are the request's `earlier`."""
    anchors = request.anchors or session.read(request).anchors
    session.receive(search(Query(Section.FINDINGS, anchors=anchors, author=session.author, wants_reports=True)))
    return FindingsWriter(session, request, edits=edits).write()


def rest(session: Session, request: Request) -> str:
    reading = session.read(request)
    words = () if reading.draft.is_inside else finish(session, reading)
    return session.written(words, reading.draft, request.text) if words else ""


def _after(typed: str, added: str) -> str:
    if not (typed.strip() and added):
        return added or typed
    ended = typed if typed.rstrip()[-1] in ".?!" or typed.endswith("\n") else f"{typed.rstrip()}."
    return ended + joined([added], after=ended)
