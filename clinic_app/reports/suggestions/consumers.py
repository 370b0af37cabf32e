"""The editor's socket. A key press waits only for the edit model; sentences from the index arrive behind it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from channels.db import database_sync_to_async
from django.http import Http404

from clinic_app.accounts.roles import Ability
from clinic_app.accounts.sockets import CLOSE_MALFORMED, CLOSE_TOO_FAST, GuardedSocket
from clinic_app.backends import broadcasts, full_disk
from clinic_app.reports.models import Study
from clinic_app.reports.suggestions import sentence_batches, suggesting
from clinic_app.reports.suggestions.editor_messages import is_well_formed, request_from
from clinic_app.reports.worklist import open_study
from clinic_app.server.metrics import SUGGESTION_SECONDS
from ml.clara.candidates import Candidates, Query
from ml.clara.prototypes import IndexUnavailable
from ml.clara.reports import Ask, Drafted, Request
from ml.errors import BadInput
from ml.studies import Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session

CLOSE_FAULT = 4500
PAUSE_SECONDS = 0.35  # Alternatives cost as much again, and nobody reads them between keys.
MAX_WAITING_DRAFTS = 5
logger = logging.getLogger(__name__)
_on_any_thread = partial(database_sync_to_async, thread_sensitive=False)  # For calls that may wait long.
_index_thread = ThreadPoolExecutor(1, "index")  # Every open editor hears of a signing; one connection serves them all.


class EditorSocket(GuardedSocket):
    """docs/reference/routes.md has the messages. Of keys that arrive during a suggestion, the latest is answered."""

    ability = Ability.WRITE_REPORTS
    message_types = frozenset({"key", *Ask})
    study: Study

    def __init__(self) -> None:
        super().__init__()
        self._typed: dict[str, Any] = {}
        self._has_paused = False
        self._pause: asyncio.TimerHandle | None = None
        self._query: Query | None = None
        self._candidates: Candidates | None = None
        self._needs_answer, self._needs_search = asyncio.Event(), asyncio.Event()
        self._asks: asyncio.Queue[dict[str, Any]] = asyncio.Queue(MAX_WAITING_DRAFTS)
        self._tasks: list[asyncio.Task[None]] = []

    def type_of(self, message: dict[str, Any]) -> str:
        return str(message.get("ask", "key"))

    async def admit(self) -> bool:
        try:
            pk = self.scope["url_route"]["kwargs"]["pk"]
            self.study = await database_sync_to_async(open_study)(pk, by=self.user, reading="suggestions")
        except Http404:
            return False
        self.modality = Modality(self.study.modality)
        return True

    async def accept(self, *arguments: Any, **options: Any) -> None:
        await super().accept(*arguments, **options)
        loops = (self._keep_answering, self._keep_searching, self._keep_drafting, self._keep_listening)
        self._tasks = [asyncio.create_task(self._or_hang_up(loop)) for loop in loops]

    async def close(self, *arguments: Any, **options: Any) -> None:
        self._stop()  # Nothing more may be sent, least of all to someone who has signed out.
        await super().close(*arguments, **options)

    async def disconnect(self, code: int) -> None:
        self._stop()

    async def receive_json(self, content: dict[str, Any], **options: Any) -> None:
        if not is_well_formed(content):
            await self.close(CLOSE_MALFORMED)
        elif "ask" not in content:
            self._take_key(content)
        elif self._asks.full():
            await self.close(CLOSE_TOO_FAST)
        else:
            self._asks.put_nowait(content)

    def _take_key(self, typed: dict[str, Any]) -> None:
        self._typed, self._has_paused = typed, typed.get("alternatives", False)
        self._needs_answer.set()
        if self._pause:
            self._pause.cancel()
        self._pause = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._note_pause)

    def _note_pause(self) -> None:
        self._has_paused = True
        self._needs_answer.set()

    async def _keep_answering(self) -> None:
        session = await self._start_session()
        await self.send_json({"study": self.study.pk, "status": "ready"})
        answered = None
        while await self._needs_answer.wait():
            self._needs_answer.clear()
            if self.study.awaits_analysis and self._has_paused:
                await self.study.arefresh_from_db(fields=["encoded", "analysis_error"])
                if self.study.encoded:
                    session, self._query = await self._start_session(), None
            typed, candidates, self._candidates = self._typed, self._candidates, None
            with SUGGESTION_SECONDS.time():
                request = request_from(typed)
                offered, query = await _on_model_thread(_respond, session, request, candidates, self._has_paused)
            if query and query != self._query:
                self._query = query
                self._needs_search.set()
            first = offered[0] if offered else {"text": "", "source": ""}
            answer = {
                "id": typed["id"],
                "suggestion": first["text"],
                "source": first["source"],
                "alternatives": offered,
            }
            if typed is self._typed and answer != answered:
                answered = answer
                await self.send_json({"study": self.study.pk, **answer})

    async def _keep_searching(self) -> None:
        await _on_any_thread(suggesting.add_signed)(self.modality)
        while await self._needs_search.wait():
            self._needs_search.clear()
            query = self._query
            assert query
            try:
                self._candidates = await asyncio.wrap_future(suggesting.search(self.modality, query))
            except IndexUnavailable:
                await _on_any_thread(suggesting.repair_index)(self.modality, query)
                self._candidates = await asyncio.wrap_future(suggesting.search(self.modality, query))
            self._needs_answer.set()

    async def _keep_listening(self) -> None:
        """What is signed or withdrawn on any server changes the sentence that is being typed here."""
        add_signed = _on_any_thread(suggesting.add_signed, executor=_index_thread)

        async def search_again() -> None:
            await add_signed(self.modality)
            if self._query:
                self._needs_search.set()

        await broadcasts.listen(sentence_batches.TOPIC, search_again)

    async def _keep_drafting(self) -> None:
        draft = _on_any_thread(self._draft)
        while typed := await self._asks.get():
            try:
                answer: dict[str, Any] = {"draft": asdict(await draft(typed))}
            except BadInput as error:
                answer = {"error": str(error)}
            await self.send_json({"study": self.study.pk, "id": typed["id"], **answer})

    def _draft(self, typed: dict[str, Any]) -> Drafted:
        study = Study.objects.visible_to(self.user).get(pk=self.study.pk)  # It may have been analysed since.
        return suggesting.draft_once(study, typed, self.user.username)

    def _start_session(self) -> Awaitable["Session"]:
        return _on_model_thread(suggesting.start_session, self.study, self.user.username)

    async def _or_hang_up(self, loop: Callable[[], Awaitable[None]]) -> None:
        """The page reconnects, and goes on saving meanwhile."""
        try:
            await loop()
        except Exception as error:
            logger.exception("Suggestions for %s failed", self.study)
            await self.close(full_disk.CLOSE_CODE if full_disk.is_cause_of(error) else CLOSE_FAULT)

    def _stop(self) -> None:
        for task in self._tasks:
            if task is not asyncio.current_task():
                task.cancel()


def _respond(
    session: "Session", request: Request, candidates: Candidates | None, wants_all: bool
) -> tuple[list[dict[str, str]], Query | None]:
    if candidates:
        session.receive(candidates)
    try:
        offered = session.alternatives(request) if wants_all else session.alternatives(request, most=1)
    except BadInput:  # The draft is longer than completion reads.
        return [], None
    return [{"text": one.text, "source": one.source} for one in offered], session.query_for(request)


def _on_model_thread(function: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
    return asyncio.wrap_future(suggesting.model_thread.submit(function, *arguments))
