"""Loading what a process keeps for as long as it runs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def for_good() -> Iterator[None]:
    """What is made within is never garbage, so the collector leaves it alone, then and afterwards.

    A full collection over all that a server has loaded would stall every typist for a tenth of a second.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
