"""Runs other people's file readers in child processes, because a damaged file can crash them, hang them or have them
take all memory. Only JSON and plain bytes come back.
"""

import atexit
import errno
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import LifoQueue
from typing import IO, Any, cast

from ml.errors import BadInput

MAX_MEMORY_BYTES = 4 * 2**30
CHILDREN = min(os.cpu_count() or 1, 8)

Reply = tuple[Any, bytes]


def confined(read: Callable[..., Reply], *arguments: Any, seconds: float, otherwise: str) -> Reply:
    """What `read` returns for the `arguments`, which travel as JSON, with paths as text.

    Raises its `BadInput`, or one that says `otherwise` if it fails in any other way or takes more than `seconds`.
    """
    request = json.dumps([read.__module__, read.__name__, arguments, seconds], default=os.path.abspath)
    child = _idle.get()
    try:
        reply, content = child.exchange(request)
    except BaseException as error:
        child.close()  # Half a reply left in the pipe would be taken for the next patient's.
        if isinstance(error, BrokenPipeError | json.JSONDecodeError):
            raise BadInput(otherwise) from error
        raise
    finally:
        _idle.put(child)
    if "errno" in reply:
        raise OSError(reply["errno"], os.strerror(reply["errno"]))
    if "value" not in reply:
        raise BadInput(reply.get("refusal", otherwise))
    return reply["value"], content


class _Child:
    """Keeps one process, and starts another when a file has brought it down."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def exchange(self, request: str) -> tuple[dict[str, Any], bytes]:
        process = self._running()
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        requests.write(request.encode() + b"\n")
        requests.flush()
        reply, size = json.loads(replies.readline())
        if len(content := replies.read(size)) < size:
            raise BrokenPipeError
        return reply, content

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                cwd=Path(__file__).parents[1],
                # glibc then keeps its memory between films. Faulting it in afresh took as long as decoding.
                env=os.environ | {"MALLOC_TOP_PAD_": str(2**26), "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # Readers' warnings quote header values.
            )
        return self._process


# Last in, first out: a second process starts only when two files are wanted at once.
_idle = LifoQueue[_Child]()
for _ in range(CHILDREN):
    _idle.put(_Child())


@atexit.register
def close_children() -> None:
    """Those that are idle. They start again when next needed."""
    with _idle.mutex:
        for child in _idle.queue:
            child.close()


def _serve() -> None:
    if sys.platform == "linux" and not 0 <= resource.getrlimit(resource.RLIMIT_DATA)[0] <= MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the patient's details.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Native readers print their complaints.
        for request in sys.stdin:
            reply, content = _answer(*json.loads(request))
            replies.writelines([json.dumps([reply, len(content)]).encode() + b"\n", content])
            replies.flush()


def _answer(module: str, name: str, arguments: list[Any], seconds: float) -> tuple[dict[str, Any], bytes]:
    read = getattr(import_module(module), name)
    signal.setitimer(signal.ITIMER_REAL, seconds)  # It ends the process even in native code, or if the parent is gone.
    try:
        value, content = read(*arguments)
    except BadInput as refusal:
        return {"refusal": str(refusal)}, b""
    except Exception as error:  # Readers raise every kind, in words that may quote the patient's details.
        number = getattr(error, "errno", None)
        return {"errno": number} if number in (errno.ENOSPC, errno.EDQUOT) else {}, b""
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return {"value": value}, content


if __name__ == "__main__":
    _serve()
