"""Keeps calls to the registry apart, across the server, the worker and commands, which share one address."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from struct import Struct

from filelock import FileLock

SECONDS_BETWEEN_CALLS = 1.25
LONGEST_HOLD_SECONDS = 3600  # Neither a wild Retry-After nor a clock that was set back may close the door for longer.
MOMENT = Struct("d")


class Pace:
    """A file that holds the earliest moment for the next call."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def wait_for_turn(self, most_seconds: float) -> bool:
        """Returns at once, with False, if the turn is further off than that."""
        with self._locked() as wait:
            if wait > most_seconds:
                return False
            self._write(wait + SECONDS_BETWEEN_CALLS)
        time.sleep(wait)
        return True

    def hold(self, seconds: float) -> None:
        with self._locked() as wait:
            self._write(min(max(wait, seconds), LONGEST_HOLD_SECONDS))

    def seconds_to_wait(self) -> float:
        with self._locked() as wait:
            return wait

    @contextmanager
    def _locked(self) -> Iterator[float]:
        with FileLock(self._path.with_suffix(".lock")):
            stored = self._path.read_bytes() if self._path.exists() else b""
            wait = MOMENT.unpack(stored)[0] - time.time() if stored else 0
            yield wait if 0 < wait <= LONGEST_HOLD_SECONDS else 0

    def _write(self, seconds_from_now: float) -> None:
        self._path.write_bytes(MOMENT.pack(time.time() + seconds_from_now))
