"""A backup's database is one SQLite file, whichever engine the clinic runs on. So it can be restored to either."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.utils import ConnectionHandler

from clinic_app.backups import postgresql
from clinic_app.storage import disk
from ml.errors import BadInput

# A snapshot is thrown away unless it is finished, and is flushed once, at the end.
PRAGMAS = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA cache_size=-131072"


def take(path: Path) -> None:
    """Write the clinic's rows as they were at one moment. No writer waits for it."""
    if connection.vendor == "postgresql":
        with opened(path):
            call_command("migrate", verbosity=0)
        postgresql.copy_out(path)
    else:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA cache_size=-8192")  # Each page is read once.
            cursor.execute("VACUUM INTO %s", [str(path)])  # Unlike a copy of the pages, it leaves out deleted rows.
    disk.flush(path)


@contextmanager
def opened(path: Path) -> Iterator[None]:
    """Meanwhile, this thread's queries and migrations go to the snapshot in place of the clinic's database."""
    described = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {"init_command": PRAGMAS}}
    own, snapshot = connections[DEFAULT_DB_ALIAS], ConnectionHandler({DEFAULT_DB_ALIAS: described})[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = snapshot
    ContentType.objects.clear_cache()
    try:
        yield
    finally:
        snapshot.close()
        connections[DEFAULT_DB_ALIAS] = own
        ContentType.objects.clear_cache()


def clinic_exists() -> bool:
    if connection.vendor == "postgresql":
        return bool(connection.introspection.table_names())
    return _sqlite_file().exists()  # Asking SQLite would create it.


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def is_ahead() -> bool:
    loader = MigrationExecutor(connection).loader
    replaced = {name for migration in loader.disk_migrations.values() for name in migration.replaces}
    return bool(loader.applied_migrations.keys() - loader.disk_migrations.keys() - replaced)


@contextmanager
def installed(path: Path) -> Iterator[None]:
    """The snapshot becomes the clinic's database, in one step, if the block ends without an exception."""
    if connection.vendor == "postgresql":
        with postgresql.copied_in(path):
            yield
    else:
        with disk.whole(_sqlite_file()) as partial:
            disk.link_or_copy(path, partial)
            with opened(partial):
                yield
            if clinic_exists():
                raise BadInput("A clinic was started in the data folder meanwhile. Nothing was restored.")


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])
