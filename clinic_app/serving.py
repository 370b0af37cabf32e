"""Runs the web server on loopback, with the job worker as a supervised child process."""

import os
import resource
import socket
import subprocess
import sys
import threading
import time
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path

import uvicorn
from django.conf import settings
from django.core.management import CommandError

from clinic_app.reports.suggesting import warm_up

MAX_SOCKET_MESSAGE_BYTES = 256 * 1024


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on port {port}; choose another with --port. ({error})") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def announcement(listener: socket.socket, passwords: Mapping[str, str]) -> str:
    lines = ["", f"Cohortscribe is at http://127.0.0.1:{listener.getsockname()[1]}/"]
    lines += [f"  {username:<14} {password}" for username, password in passwords.items()]
    return "\n".join([*lines, f"Data folder: {settings.DATA_DIR}", "Stop it with Ctrl+C.", ""])


def serve(listener: socket.socket) -> None:
    threading.Thread(target=_keep_worker_running, args=[dict(os.environ)], daemon=True).start()
    # A suggestion is too small to share between threads, and they would compete with the worker.
    os.environ["OMP_NUM_THREADS"] = "1"
    sys.setswitchinterval(0.001)  # A key press changes thread four times, and would wait 5 ms at each.
    _allow_open_files(2 * settings.DATA_UPLOAD_MAX_NUMBER_FILES)
    config = uvicorn.Config(
        "clinic_app.asgi:application",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=MAX_SOCKET_MESSAGE_BYTES,
        timeout_graceful_shutdown=3,
    )
    warm_up()
    uvicorn.Server(config).run(sockets=[listener])


def _keep_worker_running(environment: Mapping[str, str]) -> None:
    """The worker ends when its standard input closes, so it cannot outlive even a killed server.

    Its own group keeps Ctrl+C from it. Its own session would too, but Linux ignores niceness between sessions.
    """
    command = [sys.executable, "-m", "clinic_app", "worker", "--until-input-closes"]
    import_root = Path(__file__).parents[1]
    while True:
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, cwd=import_root, process_group=0
        ) as worker:
            worker.wait()
        time.sleep(1)


def _allow_open_files(wanted: int) -> None:
    """Django holds each file of an upload open until the request ends."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < wanted:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
