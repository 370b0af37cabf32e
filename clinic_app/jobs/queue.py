"""The huey queue that carries job ids to the workers: in Redis, or else in a file of the data folder."""

from functools import cache
from typing import TYPE_CHECKING, Any

import orjson
from django.conf import settings

from clinic_app.jobs.running import run_in_worker

if TYPE_CHECKING:
    from huey.api import TaskWrapper

in_hand: list[int] = []  # The jobs that this process has taken from the queue.


class JsonSerializer:
    """huey's own unpickles whatever is in the queue."""

    def serialize(self, message: tuple[Any, ...]) -> bytes:
        return orjson.dumps(tuple(message))

    def deserialize(self, stored: bytes) -> tuple[Any, ...]:
        from huey.registry import Message

        return Message(*orjson.loads(stored))


@cache
def run_job_task() -> "TaskWrapper":
    """Made on first use, since importing huey takes a tenth of a second."""
    from huey import Huey, RedisHuey
    from huey.storage import ConnectionPool

    from clinic_app.jobs.queue_file import QueueFile

    options = {"results": False, "serializer": JsonSerializer()}
    if settings.REDIS_URL:
        pool = ConnectionPool.from_url(settings.REDIS_URL, **settings.REDIS_OPTIONS)
        huey = RedisHuey(settings.REDIS_PREFIX, connection_pool=pool, **options)
    else:
        file = {"filename": str(settings.DATA_DIR / "queue.sqlite3"), "journal_mode": None, "create_tables": False}
        huey = Huey("jobs", storage_class=QueueFile, fsync=False, timeout=30, **file, **options)
    return huey.task(name="run_job")(_run)


def enqueue(job_id: int) -> None:
    run_job_task()(job_id)


def _run(job_id: int) -> None:
    in_hand.append(job_id)
    try:
        run_in_worker(job_id)
    finally:
        in_hand.remove(job_id)
