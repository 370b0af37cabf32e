"""Reads films through a child process, because a damaged file can crash or hang a native decoder."""

import atexit
import json
import math
import subprocess
import sys
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from threading import Lock, Timer
from typing import IO, Any, cast

import numpy as np

from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import Header, modality_of
from ml.xray.decoder import DAMAGED
from ml.xray.film import Film

MAX_FILE_BYTES = 512 * 2**20
TIME_LIMIT_SECONDS = 60.0


class FilmReader:
    """Keeps one decoding process, and starts another when a file has brought it down. Safe across threads."""

    def __init__(self, time_limit_seconds: float = TIME_LIMIT_SECONDS) -> None:
        self.time_limit_seconds = time_limit_seconds
        self.process: subprocess.Popen[bytes] | None = None
        self._turn = Lock()

    def read(self, path: Path) -> Film:
        if modality_of(path) is not Modality.XRAY:
            raise BadInput("This is an EEG, not an X-ray; choose a DICOM, PNG or JPEG file.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"The image file is over {MAX_FILE_BYTES // 2**20} MiB; export a single film.")
        with self._turn:
            try:
                return self._exchange(path)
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

    def _exchange(self, path: Path) -> Film:
        process = self._running()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        deadline = Timer(self.time_limit_seconds, process.kill)
        deadline.start()
        try:
            requests.write(json.dumps(str(path.absolute())).encode() + b"\n")
            requests.flush()
            reply = json.loads(replies.readline())
            if "error" not in reply:
                return _film(reply, replies.read(2 * math.prod(reply["pixels"])))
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
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # Decoders' warnings quote header values.
            )
        return self.process


def _film(reply: dict[str, Any], pixels: bytes) -> Film:
    header, spacing = reply["header"], reply["spacing_mm"]
    header["born"] = header["born"] and date.fromisoformat(header["born"])
    header["taken"] = header["taken"] and datetime.fromisoformat(header["taken"])
    reply["pixels"] = np.frombuffer(pixels, np.uint16).reshape(reply["pixels"])
    reply["header"], reply["spacing_mm"] = Header(**header), spacing and tuple(spacing)
    return Film(**reply)


_reader = FilmReader()
atexit.register(_reader.close)


def read_film(path: Path) -> Film:
    """A DICOM, PNG or JPEG file, ready to show. Raises `BadInput` if it is damaged, too large or not an image."""
    return _reader.read(path)
