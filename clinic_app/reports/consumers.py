"""The editor's socket. A key press waits only for the edit model; sentences from the index arrive behind it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from channels.db import database_sync_to_async
from django.http import Http404
from rest_framework.exceptions import ValidationError

from clinic_app.accounts.roles import Ability
from clinic_app.accounts.sockets import CLOSE_MALFORMED, GuardedSocket
from clinic_app.reports import suggesting
from clinic_app.reports.models import Study
from clinic_app.reports.serializers import KeyPressSerializer
from clinic_app.reports.worklist import open_study
from ml.clara.candidates import Candidates, Query
from ml.clara.prototypes import IndexUnavailable
from ml.clara.reports import Request
from ml.errors import BadInput
from ml.studies import Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session

CLOSE_FAULT = 4500
logger = logging.getLogger(__name__)


class EditorSocket(GuardedSocket):
    """docs/clinicians.md describes the messages. Whatever arrives during a suggestion, only the latest is answered."""

    ability = Ability.WRITE_REPORTS
    study: Study

    def __init__(self) -> None:
        super().__init__()
        self._typed: dict[str, Any] = {}
        self._query: Query | None = None
        self._candidates: Candidates | None = None
        self._needs_answer, self._needs_search = asyncio.Event(), asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._key_press = KeyPressSerializer()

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
        self._tasks = [
            asyncio.create_task(self._or_hang_up(loop)) for loop in (self._keep_answering, self._keep_searching)
        ]

    async def close(self, *arguments: Any, **options: Any) -> None:
        self._stop()  # Nothing more may be sent, least of all to someone who has signed out.
        await super().close(*arguments, **options)

    async def disconnect(self, code: int) -> None:
        self._stop()

    async def receive_json(self, content: dict[str, Any], **options: Any) -> None:
        try:
            self._typed = self._key_press.run_validation(content)
        except ValidationError:
            return await self.close(CLOSE_MALFORMED)
        return self._needs_answer.set()

    async def _keep_answering(self) -> None:
        session = await self._start_session()
        await self.send_json({"study": self.study.pk, "status": "ready"})
        answered = None
        while await self._needs_answer.wait():
            self._needs_answer.clear()
            if self.study.awaits_analysis:
                await self.study.arefresh_from_db(fields=["encoded", "analysis_error"])
                session = await self._start_session() if self.study.encoded else session
            typed, candidates, self._candidates = self._typed, self._candidates, None
            request = suggesting.request_from(typed, self.study.analysis)
            suggestion, query = await _on_model_thread(_respond, session, request, candidates)
            if query and query != self._query:
                self._query = query
                self._needs_search.set()
            answer = {"study": self.study.pk, "id": typed["id"], **suggestion}
            if typed is self._typed and answer != answered:
                await self.send_json(answered := answer)

    async def _keep_searching(self) -> None:
        prepare = partial(database_sync_to_async(suggesting.prepare_index, thread_sensitive=False), self.modality)
        await prepare()
        while await self._needs_search.wait():
            self._needs_search.clear()
            query = self._query
            assert query
            try:
                self._candidates = await asyncio.wrap_future(suggesting.search(self.modality, query))
            except IndexUnavailable:
                await prepare(query)
                self._candidates = await asyncio.wrap_future(suggesting.search(self.modality, query))
            self._needs_answer.set()

    def _start_session(self) -> Awaitable["Session"]:
        return _on_model_thread(suggesting.start_session, self.modality, self.study.analysis, self.user.username)

    async def _or_hang_up(self, loop: Callable[[], Awaitable[None]]) -> None:
        """The page reconnects, and goes on saving meanwhile."""
        try:
            await loop()
        except Exception:
            logger.exception("Suggestions for %s failed", self.study)
            await self.close(CLOSE_FAULT)

    def _stop(self) -> None:
        for task in self._tasks:
            if task is not asyncio.current_task():
                task.cancel()


def _respond(
    session: "Session", request: Request, candidates: Candidates | None
) -> tuple[dict[str, str], Query | None]:
    if candidates:
        session.receive(candidates)
    try:
        suggestion = session.suggest(request)
    except BadInput:  # The draft is longer than completion reads.
        return {"suggestion": "", "source": ""}, None
    return {"suggestion": suggestion.text, "source": suggestion.source}, session.query_for(request)


def _on_model_thread(function: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
    return asyncio.wrap_future(suggesting.model_thread.submit(function, *arguments))
