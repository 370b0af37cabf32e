"""Runs pure-Python work in another process, where it cannot hold up the server's sockets. No Django."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

NICENESS = 8  # After key presses, and before the worker.
OBJECTS_BETWEEN_COLLECTIONS = 50_000  # At Python's 700, the collector would keep walking the index's caches.
Result = TypeVar("Result")


class SideProcess:
    """Takes calls in order. It starts on first use, and again if it has died.

    Unlike a process pool's children, it ends with even a killed server, because its pipe closes.
    """

    def __init__(self) -> None:
        self._caller = ThreadPoolExecutor(1)
        self._pipe: Connection | None = None

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._caller.submit(self._call, function, arguments)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self.submit(function, *arguments).result()

    def _call(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        # An idle process sends nothing, so a pipe with something to read has closed.
        if self._pipe is None or self._pipe.poll():
            self._pipe = _start()
        self._pipe.send((function, arguments))
        result, error = self._pipe.recv()
        if error:
            raise error
        return result


def _start() -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        context.Process(target=_serve, args=[theirs], daemon=True).start()
    return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server.
    os.nice(NICENESS)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = pipe.recv()
            try:
                answer: tuple[Any, Exception | None] = (function(*arguments), None)
            except Exception as error:
                answer = (None, error)
            pipe.send(answer)
