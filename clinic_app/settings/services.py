"""The database, and what carries messages between processes. See docs/reference/machines.md."""

import re
from importlib.util import find_spec
from typing import Any

from clinic_app.settings.base import DATA_DIR, env, whole_number

DATABASE_URL = env.str("DATABASE_URL", default="")
REDIS_URL = env.str("REDIS_URL", default="")


def _require(variable: str, url: str, schemes: str, example: str, modules: tuple[str, ...]) -> None:
    """Django loads its database before it runs any system check."""
    if not re.fullmatch(rf"({schemes})://([^/@?#]*@)?[^/@]*(/[^@]*)?", url):
        raise SystemExit(f"{variable} must look like {example}, with any / @ ? or # in the password %-encoded.")
    if not all(map(find_spec, modules)):
        raise SystemExit(f"{variable} needs more libraries. In a clone, run: pip install '.[services]'")


def _sqlite() -> dict[str, Any]:
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-131072; PRAGMA temp_store=MEMORY"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "clinic.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas},
    }


def _postgresql() -> dict[str, Any]:
    example = "postgresql://USER:PASSWORD@HOST/DATABASE"
    _require("DATABASE_URL", DATABASE_URL, "postgresql|postgres", example, ("psycopg", "psycopg_pool"))
    given = env.db_url_config(DATABASE_URL, engine="clinic_app.backends.postgresql")
    most = whole_number("COHORTSCRIBE_DATABASE_CONNECTIONS", default=32)
    if not given["NAME"] or most < 8:
        raise SystemExit("DATABASE_URL must name a database, and COHORTSCRIBE_DATABASE_CONNECTIONS be 8 or more.")
    options = {
        "application_name": "cohortscribe",
        "connect_timeout": 10,
        # Each end notices within 35 seconds that the other's machine has gone, which frees a dead holder's locks.
        "keepalives_idle": 20,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        # Compiling a query takes longer than any of ours runs.
        "options": "-c tcp_keepalives_idle=20 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3 -c jit=off",
        # Each request has a new thread under ASGI, so only a pool can keep connections.
        "pool": {"min_size": 1, "max_size": most, "timeout": 15, "reconnect_timeout": 5, "max_idle": 60},
    }
    return given | {"CONN_MAX_AGE": 0, "OPTIONS": options | given.get("OPTIONS", {})}


DATABASES = {"default": _postgresql() if DATABASE_URL else _sqlite()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The layer is not named "default", or no socket would open while Redis is down.
CHANNEL_LAYERS: dict[str, Any] = {"broadcasts": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if REDIS_URL:
    _require("REDIS_URL", REDIS_URL, "redis|rediss", "redis://:PASSWORD@HOST", ("channels_redis",))
    REDIS_PREFIX = f"cohortscribe_{DATABASES['default']['NAME'] if DATABASE_URL else ''}"  # Clinics can share a Redis.
    REDIS_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
        "retry_on_error": [ConnectionError],  # Once, since a kept connection may date from before a restart.
    }
    CHANNEL_LAYERS["broadcasts"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, **REDIS_OPTIONS}],
            "prefix": REDIS_PREFIX,
            "serializer_format": "json",
        },
    }
