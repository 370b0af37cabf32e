"""Sockets are closed unless their class names an ability. They check it for each message, and also when silent."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson
from asgiref.sync import sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import DatabaseError, connection
from django.http import HttpRequest
from django.utils import timezone

from clinic_app.accounts import audit, sign_ins
from clinic_app.accounts.access import allows
from clinic_app.accounts.models import SignIn, User
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail.visits import coming_from

CLOSE_MALFORMED, CLOSE_DENIED, CLOSE_TOO_FAST, CLOSE_UNCHECKED = 4400, 4403, 4429, 1011
MAX_MESSAGES, PER_SECONDS = 1000, 10  # Over three times what a held key sends.
WATCH_SECONDS = 2.0


class GuardedSocket(AsyncJsonWebsocketConsumer):
    """Subclasses set `ability` and `message_types`, and write `admit`, `type_of` and `receive_json`.

    `receive_json` is only ever given an object of one of those types.
    """

    ability: Ability | None = None
    message_types: frozenset[str] = frozenset()
    user: User
    _sign_in: SignIn | None = None
    _allowed_by: tuple[Any, ...] | None = None
    _watch: asyncio.Task[None] | None = None

    async def admit(self) -> bool:
        """Whether `self.user` may open this particular socket."""
        return False

    def type_of(self, message: dict[str, Any]) -> str:
        raise NotImplementedError

    async def __call__(self, scope: dict[str, Any], receive: Callable, send: Callable) -> None:
        try:
            with coming_from(scope["client"][0] if scope.get("client") else ""):
                await super().__call__(scope, receive, send)
        finally:
            if self._watch:
                self._watch.cancel()

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels closes the database before each message, and opening it again costs more than a suggestion."""
        await (self.websocket_receive if message["type"] == "websocket.receive" else super().dispatch)(message)

    async def connect(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=MAX_MESSAGES)
        if not await self._is_allowed():
            await self.close(CLOSE_DENIED)
        elif self._is_from_our_page() and await self.admit():
            await self.accept()
            self._watch = asyncio.create_task(self._keep_checking())
        else:
            await sync_to_async(audit.record)(audit.Action.DENIED, self.scope["path"], by=self.user)
            await self.close(CLOSE_DENIED)

    async def close(self, *arguments: Any, **options: Any) -> None:
        if self._watch and self._watch is not asyncio.current_task():
            self._watch.cancel()
        self.message_types = frozenset()  # Messages already on their way are dropped.
        await super().close(*arguments, **options)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        if not self.message_types:
            return
        self._arrivals.append(time.monotonic())
        if len(self._arrivals) == MAX_MESSAGES and self._arrivals[-1] - self._arrivals[0] < PER_SECONDS:
            await self.close(CLOSE_TOO_FAST)
        elif not await self._is_allowed():
            await self.close(CLOSE_DENIED)
        elif isinstance(message := _json_in(text_data), dict) and self.type_of(message) in self.message_types:
            await self.receive_json(message)
        else:
            await self.close(CLOSE_MALFORMED)

    @classmethod
    async def encode_json(cls, content: Any) -> str:
        return orjson.dumps(content).decode()

    def _is_from_our_page(self) -> bool:
        """A proxy may rewrite the Host header, so a public clinic goes by its declared addresses."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        ours = settings.PUBLIC_ORIGINS if settings.IS_PUBLIC else [f"http://{headers.get(b'host')}"]
        return headers.get(b"origin") in ours

    async def _keep_checking(self) -> None:
        try:
            await asyncio.sleep(WATCH_SECONDS)
            while await self._is_allowed():
                await asyncio.sleep(WATCH_SECONDS)
        except DatabaseError:
            await self.close(CLOSE_UNCHECKED)
        else:
            await self.close(CLOSE_DENIED)

    @sync_to_async  # Channels' own wrapper would reopen the database for every key press.
    def _is_allowed(self) -> bool:
        """The session and its user are read afresh, so that signing out, idling or being disabled cuts the stream.

        Checking their signatures takes a millisecond, so it is done again only when either row has changed.
        """
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        try:
            rows = _rows_behind(key, self._sign_in) if self._sign_in else None
        except DatabaseError:
            connection.close()  # This thread would keep the broken one.
            raise
        if rows and rows == self._allowed_by:
            return True
        request = HttpRequest()
        request.session = SessionStore(key)
        request.user = get_user(request)
        self._sign_in = sign_ins.current(request)
        if self._sign_in is None or self._sign_in.unfinished_step:
            audit.record(audit.Action.DENIED, self.scope["path"], by=getattr(self, "user", None))
            return False
        self.user = self._sign_in.user
        is_allowed = allows(self.user, self.ability, at=self.scope["path"])
        self._allowed_by = rows if is_allowed else None
        return is_allowed


def _json_in(text: str | None) -> Any:
    try:
        return orjson.loads(text or "")
    except orjson.JSONDecodeError:
        return None


def _rows_behind(session_key: str, sign_in: SignIn) -> tuple[Any, ...] | None:
    """All that the decision rests on, or `None` if the session has ended. The ORM would take ten times as long."""
    sessions, sign_in_rows, users = (model._meta.db_table for model in (Session, SignIn, User))
    moments = map(connection.ops.adapt_datetimefield_value, (timezone.now(), *SignIn.cut_offs()))
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT s.session_data, u.* FROM {sessions} s, {sign_in_rows} i JOIN {users} u ON u.id = i.user_id "
            "WHERE s.session_key = %s AND i.id = %s AND s.expire_date > %s AND i.started_at > %s AND i.active_at > %s",
            [session_key, sign_in.pk, *moments],
        )
        return cursor.fetchone()
