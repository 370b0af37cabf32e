"""Tells the open sockets of every server that something has changed, over the channel layer.

A broadcast carries only its topic, and can be lost. It makes a listener look at the database sooner than it would have.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction

LAYER = "broadcasts"
RETRY_SECONDS = 2
logger = logging.getLogger(__name__)


def announce(topic: str) -> None:
    """Once the transaction has committed. A topic is made of ASCII letters, digits, hyphens and full stops."""

    def send() -> None:
        async_to_sync(get_channel_layer(LAYER).group_send)(topic, {"type": topic})

    transaction.on_commit(send, robust=True)


async def listen(topic: str, react: Callable[[], Awaitable[object]]) -> None:
    """Awaits `react()` after each announcement, until it is cancelled. Run it as a task."""
    layer = get_channel_layer(LAYER)
    while not (channel := await _joined(topic)):
        await asyncio.sleep(RETRY_SECONDS)
    hearing = asyncio.ensure_future(layer.receive(channel))
    try:
        while await hearing:
            # The Redis layer forgets a channel only when a wait on it is cancelled, so there must always be one.
            hearing = asyncio.ensure_future(layer.receive(channel))
            await react()
    finally:
        hearing.cancel()
        with suppress(Exception):
            await layer.group_discard(topic, channel)


async def _joined(topic: str) -> str | None:
    layer = get_channel_layer(LAYER)
    try:
        channel = await layer.new_channel()
        await layer.group_add(topic, channel)
    except Exception as error:
        logger.warning("Cannot listen for broadcasts yet (%s)", type(error).__name__)
        return None
    return channel
