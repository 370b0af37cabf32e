"""Whether this server can do its work."""

import logging
import time
from collections.abc import Callable
from functools import cache, lru_cache

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from clinic_app import storage
from clinic_app.server import warm_up

REMEMBERED_SECONDS = 2
logger = logging.getLogger(__name__)


class NotYet(Exception):
    pass


def assess() -> dict[str, bool]:
    """Each check by name. Anyone may ask, so what the services said is reused for a moment."""
    return _assess_once_in(time.monotonic() // REMEMBERED_SECONDS) | {"models": warm_up.is_done.is_set()}


@lru_cache(maxsize=1)
def _assess_once_in(period: float) -> dict[str, bool]:
    checks: dict[str, Callable[[], None]] = {"database": _database, "migrations": _migrations, "storage": _storage}
    if settings.REDIS_URL:
        checks["redis"] = _redis
    return {name: _passes(name, check) for name, check in checks.items()}


def _passes(name: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except NotYet:
        return False
    except Exception:
        logger.exception("The readiness check of %s failed", name)
        return False
    return True


def _database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


@cache  # Only a pass is remembered, and it holds for as long as this code runs.
def _migrations() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise NotYet


def _storage() -> None:
    storage.store().probe()


def _redis() -> None:
    from redis import Redis

    with Redis.from_url(settings.REDIS_URL, **settings.REDIS_OPTIONS) as redis:
        redis.ping()
