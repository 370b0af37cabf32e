"""Keeps calls to the registry apart, across all servers, workers and commands, which share one address."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from clinic_app.backends import locks
from clinic_app.trials.models import RegistryTurn

SECONDS_BETWEEN_CALLS = 1.25
LONGEST_HOLD_SECONDS = 3600  # Neither a wild Retry-After nor a clock that was set back may close the door for longer.


def wait_for_turn(most_seconds: float) -> bool:
    """Returns at once, with False, if the turn is further off than that."""
    with _locked() as wait:
        if wait > most_seconds:
            return False
        _put_off(wait + SECONDS_BETWEEN_CALLS)
    time.sleep(wait)
    return True


def hold(seconds: float) -> None:
    with _locked() as wait:
        _put_off(min(max(wait, seconds), LONGEST_HOLD_SECONDS))


def seconds_to_wait() -> float:
    turn = RegistryTurn.objects.first()
    wait = turn.moment - time.time() if turn else 0
    return wait if 0 < wait <= LONGEST_HOLD_SECONDS else 0


@contextmanager
def _locked() -> Iterator[float]:
    with transaction.atomic():
        locks.until_commit("registry")
        yield seconds_to_wait()


def _put_off(seconds_from_now: float) -> None:
    RegistryTurn(pk=1, moment=time.time() + seconds_from_now).save()
