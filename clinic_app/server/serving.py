"""Runs the web server until it is told to stop."""

import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from importlib import import_module
from ipaddress import IPv4Address, IPv6Address
from typing import NoReturn

from django.conf import settings
from django.core.management import CommandError

from clinic_app.server import own_worker

LOOPBACK = IPv4Address("127.0.0.1")
MAX_SOCKET_MESSAGE_BYTES = 256 * 1024
SECONDS_TO_FINISH_REQUESTS = 10
HEADERS = [
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Permissions-Policy", "camera=(), geolocation=(), microphone=(), payment=(), usb=()"),
]
logger = logging.getLogger(__name__)


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")


def listen(port: int, host: IPv4Address | IPv6Address = LOOPBACK) -> socket.socket:
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(host), port), family=family)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on port {port} of {host}; choose another with --port. ({error})") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def announcement(listener: socket.socket, passwords: Mapping[str, str]) -> str:
    host, port, *_ = listener.getsockname()
    address = f"[{host}]:{port}" if listener.family == socket.AF_INET6 else f"{host}:{port}"
    where = f"{settings.PUBLIC_ORIGINS[0]}/, listening on {address}" if settings.IS_PUBLIC else f"http://{address}/"
    lines = ["", f"Cohortscribe is at {where}"]
    lines += [f"  {username:<14} {password}" for username, password in passwords.items()]
    return "\n".join([*lines, f"Data folder: {settings.DATA_DIR}", "Stop it with Ctrl+C.", ""])


def serve(listener: socket.socket, *, with_worker: bool = True) -> NoReturn:
    """On SIGTERM or Ctrl+C, requests under way are finished, and then the worker is stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), own_worker.kept_running() if with_worker else nullcontext():
        _answer_requests(listener)
    logger.info("The server has stopped")
    # What is left only fills caches, and Python would wait for it: a model loading, or the index being rebuilt.
    for child in multiprocessing.active_children():
        child.terminate()
    os._exit(0)


def _answer_requests(listener: socket.socket) -> None:
    # A suggestion is too small to share between threads, and they would compete with the worker.
    os.environ["OMP_NUM_THREADS"] = "1"
    import uvicorn

    from clinic_app.asgi import application
    from clinic_app.server import warm_up
    from clinic_app.server.request_limits import MAX_HEAD_BYTES

    sys.setswitchinterval(0.001)  # A key press changes thread four times, and would wait 5 ms at each.
    _allow_open_files(2 * settings.DATA_UPLOAD_MAX_NUMBER_FILES)
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        headers=HEADERS,
        ssl_certfile=settings.TLS_CERTIFICATE or None,
        ssl_keyfile=settings.TLS_KEY or None,
        ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
        proxy_headers=bool(settings.TRUSTED_PROXIES),
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        http="h11",  # httptools sets no limit on the size of headers.
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        ws_max_size=MAX_SOCKET_MESSAGE_BYTES,
        timeout_graceful_shutdown=SECONDS_TO_FINISH_REQUESTS,
    )
    config.load()
    import_module(settings.ROOT_URLCONF)  # First, or the first page would share the interpreter with loading models.
    warm_up.in_background()
    logger.info("The server has started")
    uvicorn.Server(config).run(sockets=[listener])


def _allow_open_files(wanted: int) -> None:
    """Django holds each file of an upload open until the request ends."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < wanted:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
