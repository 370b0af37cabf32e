"""The job worker that a server runs as its child."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

COMMAND = [sys.executable, "-m", "clinic_app", "worker", "--until-input-closes"]
IMPORT_ROOT = Path(__file__).parents[2]
SECONDS_BETWEEN_STARTS = 1
SECONDS_TO_STOP = 8
logger = logging.getLogger(__name__)


@contextmanager
def kept_running() -> Iterator[None]:
    """The worker ends when its standard input closes, so it cannot outlive even a killed server."""
    its_input, our_end = os.pipe()
    is_stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=[its_input, dict(os.environ), is_stopping], daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        is_stopping.set()
        os.close(our_end)
        supervisor.join(SECONDS_TO_STOP)


def _supervise(its_input: int, environment: Mapping[str, str], is_stopping: threading.Event) -> None:
    while not is_stopping.is_set():
        # Its own group keeps Ctrl+C from it. Its own session would too, but Linux ignores niceness between sessions.
        status = subprocess.call(COMMAND, stdin=its_input, env=environment, cwd=IMPORT_ROOT, process_group=0)
        if not is_stopping.wait(SECONDS_BETWEEN_STARTS):
            logger.warning("The worker ended with status %s, and is started again", status)
