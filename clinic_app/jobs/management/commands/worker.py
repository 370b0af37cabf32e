import logging
import os
import signal
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import F
from django.utils import timezone

from clinic_app.accounts.commands import ClinicCommand
from clinic_app.backends import locks
from clinic_app.jobs import actions, queue
from clinic_app.jobs.kinds import chores
from clinic_app.jobs.models import Job, State

JOBS_AT_ONCE = 2  # So that a short job does not wait behind a long import.
SECONDS_TO_HAND_BACK = 4
logger = logging.getLogger(__name__)


class Command(ClinicCommand):
    help = "Run background jobs. `serve` and `demo` start one of these themselves; more of them add capacity."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--until-input-closes", action="store_true", help=SUPPRESS)

    def handle(self, *, until_input_closes: bool, **options: Any) -> None:
        os.nice(10)
        connection.close()
        if until_input_closes:
            threading.Thread(target=_stop_when_input_closes, daemon=True).start()
        threading.Thread(target=_do_chores, daemon=True).start()
        longest_pause = 5 if settings.REDIS_URL else 0.2  # A file is polled. Redis is waited on, unless it is down.
        queue.run_job_task().huey.create_consumer(workers=JOBS_AT_ONCE, periodic=False, max_delay=longest_pause).run()
        leaving = threading.Thread(target=_hand_back_jobs, daemon=True)
        leaving.start()
        leaving.join(SECONDS_TO_HAND_BACK)  # The database may be out of reach. They are then revived in the usual way.
        os._exit(0)  # Jobs are still running, and an orderly exit would wait for their helpers.


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _hand_back_jobs() -> None:
    """Being told to stop is not the job's fault, so it does not count as an attempt."""
    # They are not enqueued yet, since nobody can take one until this process has gone. The next chore sees to that.
    overdue = timezone.now() - actions.SILENCE_OF_A_LOST_MESSAGE
    running = Job.objects.filter(pk__in=list(queue.in_hand), state=State.RUNNING)
    running.update(state=State.QUEUED, attempts=F("attempts") - 1, heartbeat_at=overdue)


def _do_chores() -> None:
    """Every worker does every chore, but never one that another is in the middle of."""
    while True:
        for chore in (actions.revive_abandoned, *chores()):
            try:
                with locks.held_if_free(f"chore {chore.__module__}.{chore.__name__}") as is_free:
                    if is_free:
                        chore()
            except Exception:
                logger.exception("The chore %s failed", chore.__name__)
                connection.close()
        time.sleep(1)
