"""A real server and worker. They are forked once the models are loaded, so that restarts are cheap."""

import gc
import multiprocessing
import os
import signal
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from datetime import date, timedelta

PATIENCE_SECONDS = 240
WRITES = ("INSERT", "UPDATE", "DELETE")


def set_up_clinic(folder, services=None):
    """Call it before importing anything that needs Django. No setting of a real clinic is kept."""
    for name in list(os.environ):
        if name.startswith("COHORTSCRIBE_") or name in ("DATABASE_URL", "REDIS_URL"):
            del os.environ[name]
    os.environ.update(services or {}, COHORTSCRIBE_DATA=str(folder), COHORTSCRIBE_REGISTRY="")
    os.environ.update(DJANGO_SETTINGS_MODULE="clinic_app.settings", OMP_NUM_THREADS="1")
    import django
    from django.core.management import call_command

    from clinic_app import data_folder

    data_folder.claim(folder, by_command="serve")
    tempfile.tempdir = str(folder / "scratch")
    django.setup()
    call_command("migrate", verbosity=0)
    from clinic_app import asgi, urls  # noqa: F401
    from clinic_app.jobs import actions, kinds

    kinds.chores()
    # Only the waiting is shortened. It is the job's lock that keeps a live worker's job from being taken.
    actions.SILENCE_OF_A_DEAD_WORKER, actions.SILENCE_OF_A_LOST_MESSAGE = timedelta(), timedelta(seconds=1)


def load_models(criteria):
    import numpy as np

    from clinic_app.reports.models import Study
    from clinic_app.reports.suggestions.suggesting import start_session
    from clinic_app.trials import release, screening  # noqa: F401
    from ml.deepenroll.cohort import Cohort
    from ml.deepenroll.screening import screen
    from ml.deepenroll.trial import Trial
    from ml.language.notes import read_note  # noqa: F401
    from ml.records import Concept, Fact, Kind, Person
    from ml.studies import Modality
    from ml.xray.analysis import analyse_films
    from ml.xray.film import Film

    screen(Trial("T", "T", criteria), Cohort([Person("1")], [Fact("1", Concept(Kind.CONDITION, "Gout"))]), date.today())
    analyse_films([Film(np.arange(64 * 64, dtype="u2").reshape(64, 64), np.linspace(0, 1, 64 * 64, dtype="f4"))])
    for modality in Modality:
        start_session(Study(modality=modality), "")
    release.screen_again_if_new()
    gc.freeze()


class Process:
    """`arm` makes it kill itself a moment after one of its writes to the database, wherever it has got to by then."""

    def __init__(self, name, log):
        self.name, self.log, self.pid, self.port, self._groups = name, log, None, 0, []
        self.writes, self._fatal_write = multiprocessing.RawValue("q"), multiprocessing.RawValue("q", -1)
        self._delay = multiprocessing.RawValue("d")

    def arm(self, after_writes, delay_seconds):
        self._delay.value, self._fatal_write.value = delay_seconds, self.writes.value + after_writes

    def disarm(self):
        self._fatal_write.value = -1

    def was_killed(self):
        """True once for each death. It is then started again."""
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL, f"The {self.name} ended by itself."
            self.start()
        return bool(pid)

    def start(self):
        from django.db import connection

        from clinic_app.server import serving

        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()
        listener = serving.listen(0)
        self.port, self.pid = listener.getsockname()[1], os.fork()
        if not self.pid:
            try:
                self._run(listener)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        listener.close()
        self._groups.append(self.pid)

    def stop(self):
        """With whatever its dead forerunners left running."""
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        while self._groups:
            with suppress(ProcessLookupError):
                os.killpg(self._groups.pop(), signal.SIGKILL)

    def _run(self, listener):
        from django.db.backends.signals import connection_created

        from clinic_app.jobs.management.commands import worker
        from clinic_app.server import serving

        os.setpgid(0, 0)
        os.dup2(log := os.open(self.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 1)
        os.dup2(log, 2)
        connection_created.connect(self._watch)
        if self.name == "server":
            serving.serve(listener, with_worker=False)
        listener.close()
        os.nice = int  # On a busy machine a niced worker would hardly run.
        worker.Command().handle(until_input_closes=False)

    def _watch(self, connection, **signal_arguments):
        connection.execute_wrappers[:] = [self._count]

    def _count(self, execute, sql, *arguments):
        if sql.lstrip().startswith(WRITES):
            self.writes.value += 1
            if 0 <= self._fatal_write.value <= self.writes.value:
                self.disarm()
                threading.Timer(self._delay.value, os.kill, [os.getpid(), signal.SIGKILL]).start()
        return execute(sql, *arguments)


def wait_until(is_so, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (outcome := is_so()):
        assert time.monotonic() < deadline, f"Waited in vain until {what}."
        time.sleep(0.1)
    return outcome
