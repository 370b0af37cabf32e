import logging
import os
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from clinic_app.jobs import actions, queue
from clinic_app.jobs.kinds import CHORES

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Run background jobs. `serve` and `demo` start one of these themselves."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--until-input-closes", action="store_true", help=SUPPRESS)

    def handle(self, *, until_input_closes: bool, **options: Any) -> None:
        os.nice(10)
        if until_input_closes:
            threading.Thread(target=_exit_when_input_closes, daemon=True).start()
        threading.Thread(target=_do_chores, daemon=True).start()
        # Two threads, so that a short job does not wait behind a long import.
        queue.run_job_task().huey.create_consumer(workers=2, periodic=False, max_delay=0.2).run()


def _exit_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _do_chores() -> None:
    while True:
        for chore in (actions.revive_abandoned, *CHORES):
            try:
                chore()
            except Exception:
                logger.exception("The chore %s failed", chore.__name__)
        time.sleep(1)
