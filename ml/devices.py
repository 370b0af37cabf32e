"""Where models run: on a GPU if there is one, and on the CPU for a while after its memory has run out."""

import ctypes
import logging
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, Generic, ParamSpec, TypeVar

SECONDS_ON_CPU = 600  # Trying the GPU again at each call would do every batch's first part twice.
# Torch has a class for its own allocator's failure, but not for that of CUDA or its libraries.
OUT_OF_MEMORY = re.compile(r"(CUDA|GPU).*out of memory|CU[A-Z_]+_ALLOC(ATION)?_FAILED")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
logger = logging.getLogger(__name__)
_chosen: ContextVar[str | None] = ContextVar("chosen_device", default=None)
_gpu_rests_until = 0.0


def device() -> str:
    """Either "cpu" or "cuda". It stays the same throughout a call that `falls_back`, whatever other threads meet."""
    return _chosen.get() or best_device()


def on_gpu() -> bool:
    return device() == "cuda"


@cache
def best_device() -> str:
    try:
        ctypes.CDLL("libcuda.so.1")  # Without the driver, a server need not spend seconds importing torch.
    except OSError:
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def run_on(name: str, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Do `work` on "cpu" or "cuda", with no falling back."""
    token = _chosen.set(name)
    try:
        return work(*args, **kwargs)
    finally:
        _chosen.reset(token)


def falls_back(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """If the GPU's memory runs out, `work` is done again on the CPU. It must take its models from `PerDevice`."""

    @wraps(work)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        global _gpu_rests_until
        if _chosen.get() or not on_gpu():
            return work(*args, **kwargs)
        if time.monotonic() >= _gpu_rests_until:
            try:
                return run_on("cuda", work, *args, **kwargs)
            except RuntimeError as error:
                if not (reason := OUT_OF_MEMORY.search(str(error))):
                    raise
            _gpu_rests_until = time.monotonic() + SECONDS_ON_CPU
            logger.warning("%s in %s; using the CPU for %d s", reason[0], work.__qualname__, SECONDS_ON_CPU)
            _release_gpu_memory()
        return run_on("cpu", work, *args, **kwargs)

    return attempt


class PerDevice(Generic[Result]):
    """A cache of what a function makes, with a copy for each device."""

    def __init__(self, make: Callable[..., Result]) -> None:
        self.__doc__ = make.__doc__
        self._made = cache(lambda _device, *args, **kwargs: make(*args, **kwargs))

    def __call__(self, *args: Any, **kwargs: Any) -> Result:
        return self._made(device(), *args, **kwargs)

    def cache_clear(self) -> None:
        self._made.cache_clear()


def half_precision() -> AbstractContextManager[object]:
    """Within it, a GPU multiplies in float16. Cast what comes out back to float32: 65,504 is the largest half."""
    import torch

    return torch.autocast("cuda", torch.float16, enabled=on_gpu())


def _release_gpu_memory() -> None:
    import torch

    torch.cuda.empty_cache()
