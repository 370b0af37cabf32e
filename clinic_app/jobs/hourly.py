"""For chores that are too slow, or too noisy, to do every second."""

import math
import time
from collections.abc import Callable
from functools import wraps

SECONDS_APART = 60 * 60


def hourly(check: Callable[[], None]) -> Callable[[], None]:
    ran_at = -math.inf

    @wraps(check)
    def when_due() -> None:
        nonlocal ran_at
        if time.monotonic() - ran_at >= SECONDS_APART:
            ran_at = time.monotonic()
            check()

    return when_due
