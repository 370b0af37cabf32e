"""A throwaway PostgreSQL and Redis on loopback, from Debian's packages or any others on the PATH."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

PATIENCE_SECONDS = 60
# PostgreSQL refuses to run as root.
UNPRIVILEGED = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debians)]))
    assert found, f"{name} is missing. On Debian, run: apt-get install postgresql redis-server"
    return found


class Server:
    """It is told to stop if the process that started it dies, however that happens."""

    def __init__(self, folder, name, arguments, port, stop_signal):
        self.folder, self.port, self.stop_signal = folder, port, stop_signal
        self.log = folder / f"{name}.log"
        self.command = [program("setpriv"), "--pdeathsig", stop_signal.name[3:], program(name), *arguments]

    def start(self):
        with self.log.open("w") as log:
            options = {"cwd": self.folder, "stdout": log, "stderr": log, "start_new_session": True}
            self.process = subprocess.Popen(self.command, **options, **UNPRIVILEGED)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "ready to accept connections" not in self.log.read_text().lower():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


@dataclass(frozen=True)
class Services:
    postgresql_url: str  # Without a database.
    redis_url: str

    def environment(self, database, redis_database=0):
        return {"DATABASE_URL": f"{self.postgresql_url}/{database}", "REDIS_URL": f"{self.redis_url}/{redis_database}"}

    def new_clinic(self):
        """The environment of a clinic with an empty database of its own."""
        name = f"clinic_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self.postgresql_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.environment(name)


@contextmanager
def started(*, is_durable=False):
    """Gives the `Services`, and the two `Server`s for a test that restarts them."""
    password = secrets.token_hex(16)
    # Not in TMPDIR, which may be closed to the unprivileged user.
    with tempfile.TemporaryDirectory(prefix="cohortscribe-services-", dir="/tmp") as name:
        folder = Path(name)
        if UNPRIVILEGED:
            shutil.chown(folder, UNPRIVILEGED["user"])
        with _postgresql(folder, password, is_durable) as postgresql, _redis(folder, password) as redis:
            urls = (
                f"postgresql://tests:{password}@127.0.0.1:{postgresql.port}",
                f"redis://:{password}@127.0.0.1:{redis.port}",
            )
            yield Services(*urls), postgresql, redis


def _postgresql(folder, password, is_durable):
    """It sorts text by English rules, as most installations do and SQLite does not."""
    (folder / "password").write_text(password)
    (folder / "password").chmod(0o644)
    account = ["--username=tests", "--pwfile=password", "--auth=password"]
    language = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]
    initdb = [program("initdb"), "--no-sync", *account, *language, "data"]
    subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL, **UNPRIVILEGED)
    port = _free_port()
    options = ["listen_addresses=127.0.0.1", "unix_socket_directories="]
    options += [] if is_durable else ["fsync=off", "full_page_writes=off"]
    arguments = ["-D", "data", "-p", str(port), *(f"--{option}" for option in options)]
    return Server(folder, "postgres", arguments, port, signal.SIGINT)


def _redis(folder, password):
    port = _free_port()
    arguments = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", password, "--save", ""]
    arguments += ["--databases", "256"]
    return Server(folder, "redis-server", arguments, port, signal.SIGTERM)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
