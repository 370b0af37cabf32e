"""The huey queue that carries job ids to the worker."""

from functools import cache
from typing import Any

import orjson
from django.conf import settings
from huey import SqliteHuey
from huey.api import TaskWrapper
from huey.registry import Message
from huey.serializer import Serializer

from clinic_app.jobs.running import run_in_worker


class JsonSerializer(Serializer):
    """huey's own unpickles whatever is in the queue."""

    def _serialize(self, data: Message) -> bytes:
        return orjson.dumps(tuple(data))

    def _deserialize(self, data: Any) -> Message:
        return Message(*orjson.loads(data))


@cache
def run_job_task() -> TaskWrapper:
    """Made on first use, because it creates a file in the data folder."""
    filename = str(settings.DATA_DIR / "queue.sqlite3")
    huey = SqliteHuey("jobs", filename=filename, timeout=30, results=False, serializer=JsonSerializer())
    return huey.task(name="run_job")(run_in_worker)


def enqueue(job_id: int) -> None:
    run_job_task()(job_id)
