"""Sockets are closed unless their class names an ability, and check it again for each message."""

import time
from collections import deque
from typing import Any

import orjson
from asgiref.sync import sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection
from django.http import HttpRequest
from django.utils import timezone

from clinic_app.accounts.access import allows
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability

CLOSE_MALFORMED, CLOSE_DENIED, CLOSE_TOO_FAST = 4400, 4403, 4429
MAX_MESSAGES, PER_SECONDS = 1000, 10  # Over three times what a held key sends.


class GuardedSocket(AsyncJsonWebsocketConsumer):
    """Subclasses set `ability`, and write `admit` and `receive_json`, which is only ever given an object."""

    ability: Ability | None = None
    user: User
    _allowed_by: tuple[Any, ...] | None = None

    async def admit(self) -> bool:
        """Whether `self.user` may open this particular socket."""
        return False

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels closes the database before each message, and opening it again costs more than a suggestion."""
        await (self.websocket_receive if message["type"] == "websocket.receive" else super().dispatch)(message)

    async def connect(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=MAX_MESSAGES)
        headers = {name.decode(): value.decode("latin-1") for name, value in self.scope["headers"]}
        from_our_page = headers.get("origin", "").partition("://")[2] == headers.get("host")
        if from_our_page and await self._is_allowed() and await self.admit():
            await self.accept()
        else:
            await self.close(CLOSE_DENIED)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        self._arrivals.append(time.monotonic())
        if len(self._arrivals) == MAX_MESSAGES and self._arrivals[-1] - self._arrivals[0] < PER_SECONDS:
            return await self.close(CLOSE_TOO_FAST)
        if not await self._is_allowed():
            return await self.close(CLOSE_DENIED)
        try:
            message = orjson.loads(text_data or "")
        except orjson.JSONDecodeError:
            message = None
        return await (self.receive_json(message) if isinstance(message, dict) else self.close(CLOSE_MALFORMED))

    @classmethod
    async def encode_json(cls, content: Any) -> str:
        return orjson.dumps(content).decode()

    @sync_to_async  # Channels' own wrapper would reopen the database for every key press.
    def _is_allowed(self) -> bool:
        """The session and its user are read afresh, so that signing out or being disabled cuts the stream.

        Checking their signatures takes a millisecond, so it is done again only when either row has changed.
        """
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        rows = _rows_behind(key, self.user.pk) if hasattr(self, "user") else None
        if rows and rows == self._allowed_by:
            return True
        request = HttpRequest()
        request.session = SessionStore(key)
        user = get_user(request)
        if not isinstance(user, User):
            return False
        self.user = user
        is_allowed = allows(user, self.ability, at=self.scope["path"])
        self._allowed_by = rows if is_allowed else None
        return is_allowed


def _rows_behind(session_key: str, user_id: int) -> tuple[Any, ...] | None:
    """All that the decision rests on, or `None` if the session has ended. The ORM would take ten times as long."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT s.session_data, u.* FROM {Session._meta.db_table} s, {User._meta.db_table} u "
            "WHERE s.session_key = %s AND s.expire_date > %s AND u.id = %s",
            [session_key, connection.ops.adapt_datetimefield_value(timezone.now()), user_id],
        )
        return cursor.fetchone()
