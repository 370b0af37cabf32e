"""Reads films through a child process, because a damaged file can crash or hang a native decoder."""

import atexit
import json
import math
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from threading import Timer
from typing import IO, Any, cast

import numpy as np

from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import Header, modality_of
from ml.xray.decoder import DAMAGED
from ml.xray.film import Film

MAX_FILE_BYTES = 512 * 2**20
TIME_LIMIT_SECONDS = 60.0
DECODERS = min(os.cpu_count() or 1, 8)


class FilmReader:
    """Keeps one decoding process, and starts another when a file has brought it down."""

    def __init__(self, time_limit_seconds: float = TIME_LIMIT_SECONDS) -> None:
        self.time_limit_seconds = time_limit_seconds
        self.process: subprocess.Popen[bytes] | None = None

    def read(self, path: Path, *, shrunk: bool = False) -> Film:
        if modality_of(path) is not Modality.XRAY:
            raise BadInput("This is an EEG, not an X-ray; choose a DICOM, PNG or JPEG file.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"The image file is over {MAX_FILE_BYTES // 2**20} MiB; export a single film.")
        try:
            return self._exchange([str(path.absolute()), shrunk])
        except BadInput:
            raise
        except BaseException:
            self.close()  # Half a reply left in the pipe would be taken for the next patient's film.
            raise

    def close(self) -> None:
        if process := self.process:
            self.process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _exchange(self, request: list[Any]) -> Film:
        process = self._running()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        deadline = Timer(self.time_limit_seconds, process.kill)
        deadline.start()
        try:
            requests.write(json.dumps(request).encode() + b"\n")
            requests.flush()
            reply = json.loads(replies.readline())
            if "error" not in reply:
                return _film(reply, replies)
        except (OSError, ValueError) as error:
            self.close()
            raise BadInput(DAMAGED) from error
        finally:
            deadline.cancel()
        raise BadInput(reply["error"])

    def _running(self) -> subprocess.Popen[bytes]:
        if self.process is None or self.process.poll() is not None:
            self.close()
            self.process = subprocess.Popen(
                [sys.executable, "-m", "ml.xray.decoder"],
                cwd=Path(__file__).parents[2],
                # glibc then keeps its memory between films. Faulting it in afresh took as long as decoding.
                env=os.environ | {"MALLOC_TOP_PAD_": str(2**26), "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # Decoders' warnings quote header values.
            )
        return self.process


def _film(reply: dict[str, Any], stream: IO[bytes]) -> Film:
    reply["levels"] = np.frombuffer(stream.read(2 * math.prod(reply["levels"])), np.uint16).reshape(reply["levels"])
    reply["curve"] = np.frombuffer(stream.read(4 * reply["curve"]), np.float32, reply["curve"])
    reply["header"] = Header.from_json(reply["header"])
    reply["spacing_mm"] = reply["spacing_mm"] and tuple(reply["spacing_mm"])
    return Film(**reply)


# Last in, first out: a second process starts only when two films are wanted at once.
_idle = LifoQueue[FilmReader]()
for _ in range(DECODERS):
    _idle.put(FilmReader())


@atexit.register
def close_decoders() -> None:
    """Those that are idle. They start again when next needed."""
    with _idle.mutex:
        for reader in _idle.queue:
            reader.close()


def read_film(path: Path, *, shrunk: bool = False) -> Film:
    """A DICOM, PNG or JPEG file, ready to show. Raises `BadInput` if it is damaged, too large or not an image."""
    reader = _idle.get()
    try:
        return reader.read(path, shrunk=shrunk)
    finally:
        _idle.put(reader)
