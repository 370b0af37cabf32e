"""Write for the author's review: the rest of begun sentences, a whole report from its anchors, or its Impression."""

from collections.abc import Iterable
from dataclasses import replace

from ml.clara.candidates import Query, Search, SimilarReport
from ml.clara.completion import Session
from ml.clara.drafting.findings import FindingsWriter
from ml.clara.drafting.finishing import finish, precedents
from ml.clara.drafting.impression import impression_of, without_stand_in
from ml.clara.guards.word_kinds import ENDING_BLANK
from ml.clara.reports import Ask, Drafted, Request, Section
from ml.clara.typed import Draft
from ml.clara.words import STOP, TRAILING_OFF, Words, fingerprint, is_closing, joined, opening
from ml.errors import BadInput

MOST_BEGUN_SENTENCES = 40


def draft(session: Session, ask: Ask, request: Request, sections: Drafted, search: Search) -> Drafted:
    """`sections`, which `request` was made from, with the draft added. Raises `BadInput`."""
    if ask is Ask.SENTENCE:
        after_caret = getattr(sections, request.section)[len(request.text) :]
        return replace(sections, **{request.section: request.text + rest(session, request, search) + after_caret})
    known = replace(request, text="", earlier=sections.findings, later=without_stand_in(sections.impression))
    if ask is Ask.REPORT and TRAILING_OFF.search(sections.findings):
        known = replace(known, earlier=from_outline(session, known, search))
    elif ask is Ask.REPORT:
        known = replace(known, earlier=_after(sections.findings, findings_for(session, known, search)))
    return Drafted(known.earlier, _after(known.later, impression_of(session, known)))


def findings_for(session: Session, request: Request, search: Search, *, edits: bool = True) -> str:
    """The sentences to add to the Findings, which are the request's `earlier`."""
    anchors = request.anchors or session.read(request).anchors
    session.receive(search(Query(Section.FINDINGS, anchors=anchors, author=session.author, wants_reports=True)))
    return FindingsWriter(session, request, edits=edits).write()


def from_outline(session: Session, request: Request, search: Search) -> str:
    """The Findings, which are the request's `earlier`, with an end for each sentence that trails off in dots."""
    *parts, last = TRAILING_OFF.split(request.earlier)
    if len(parts) > MOST_BEGUN_SENTENCES:
        raise BadInput(f"{len(parts)} sentences end in dots; a draft finishes up to {MOST_BEGUN_SENTENCES}.")
    request = replace(request, section=Section.FINDINGS, earlier="")
    drafts = [Draft.of(replace(request, text=f"{part} ")) for part in (*parts, last)]
    reports, text = _reports_like(session, request, drafts, search), ""
    for number, part in enumerate(parts):
        later = f"\n\n{f'{STOP} '.join([*parts[number + 1 :], last])}\n\n{request.later}"
        begun = replace(request, text=f"{text}{part} ", later=later)
        ending = _ending(session, begun, search, reports, drafts[number + 1].sentences) or ENDING_BLANK + STOP
        text += part + ("" if is_closing(ending[0]) else " ") + ending
    return text + last


def rest(session: Session, request: Request, search: Search) -> str:
    """What to append at the caret to finish its sentence."""
    return _ending(session, request, search, _reports_like(session, request, [Draft.of(request)], search), [])


def _reports_like(session: Session, request: Request, drafts: list[Draft], search: Search) -> tuple[SimilarReport, ...]:
    """Only what the author wrote is a clue to their wording, so this is asked before any sentence is finished."""
    query = Query(
        request.section,
        previous=tuple(fingerprint(one.words) for draft in drafts for one in draft.previous),
        openings=tuple(opening(words) for draft in drafts for words in draft.sentences),
        unfinished=tuple(opening(draft.words) for draft in drafts if draft.words),
        anchors=session.read(request).anchors,
        author=session.author,
    )
    return search(query).reports


def _ending(
    session: Session, request: Request, search: Search, reports: Iterable[SimilarReport], later: list[Words]
) -> str:
    session.fetch(request, search)
    reading = session.read(request)
    words = () if reading.draft.is_inside else finish(session, reading, precedents(reading.draft, later, reports))
    return session.written(words, reading.draft, request.text) if words else ""


def _after(typed: str, added: str) -> str:
    if not (typed.strip() and added):
        return added or typed
    ended = typed if typed.rstrip()[-1] in ".?!" or typed.endswith("\n") else f"{typed.rstrip()}."
    return ended + joined([added], after=ended)
