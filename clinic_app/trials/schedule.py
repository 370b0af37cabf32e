"""Keeps every trial's results up to date, and answers what-ifs. This runs in the worker."""

import logging
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from threading import Lock

from django.db import transaction
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.backends import locks
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Outcome, Receipt, Run
from clinic_app.jobs.models import Job, State
from clinic_app.jobs.running import will_pass
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.models import Comparison, Trial
from ml.errors import BadInput

SCREEN_JOB = "screen trials"
STILL_OPEN = timedelta(seconds=30)
MOST_WORKERS = 100
logger = logging.getLogger(__name__)
_is_screening = Lock()  # A worker screens one trial at a time, with its own copy of the cohort.


def submit_if_due() -> None:
    """A job works through all that is due, and each idle worker adds one while there are trials enough to share.

    It replaces those that are done, which would fill the list.
    """
    inputs = Inputs.now()
    if _is_screening.locked() or not _wanted(inputs).exists():
        return
    with transaction.atomic():
        Trial.objects.lock_list()
        screenings = Job.objects.filter(kind=SCREEN_JOB)
        under_way = list(screenings.unfinished().values_list("state", flat=True))
        last = screenings.first()
        if not under_way and last and last.state == State.FAILED and last.arguments["inputs"] == str(inputs):
            inputs.due().filter(requested_at__lte=last.created_at).update(attempted_on=str(inputs), error=last.error)
            _what_ifs().filter(created_at__lte=last.created_at).update(finished_at=timezone.now(), error=last.error)
        if State.QUEUED not in under_way and len(under_way) < _wanted(inputs).count():
            screenings.filter(state=State.DONE).delete()
            jobs.submit(
                SCREEN_JOB, title="Screen trials", by=User.objects.operator(), arguments={"inputs": str(inputs)}
            )


def screen_due_trials(run: Run) -> Receipt:
    counts, problems = Counter({"screened": 0, "failed": 0}), list[Outcome]()
    if _is_screening.acquire(blocking=False):  # Otherwise this job was meant for another worker, which will ask again.
        try:
            audit.record(audit.Action.READ, "all records, to screen trials", by=run.job.by)
            while any(_take_up(pk, run, counts, problems) for pk in _in_line()):
                pass
        finally:
            _is_screening.release()
    return Receipt(dict(counts), problems, reverse("trials:list"), "See trials")


def _take_up(trial_id: int, run: Run, counts: Counter[str], problems: list[Outcome]) -> bool:
    """Answers the trial's oldest what-if, or else screens it. Returns False if another worker has it, or had."""
    from clinic_app.trials import screening  # It loads torch, which the server must not.

    with locks.held_if_free(f"screening of trial {trial_id}") as is_ours:
        inputs = Inputs.now()
        if not is_ours:
            return False
        if what_if := _what_ifs().filter(trial=trial_id).select_related("trial").last():
            if error := error_of(partial(screening.answer_what_if, what_if, inputs)):
                _what_ifs().filter(pk=what_if.pk).update(finished_at=timezone.now(), error=error)
        elif trial := inputs.due().filter(pk=trial_id).select_related("version").first():
            run.report(counts.total() / (counts.total() + max(1, inputs.due().count())), f"Screening {trial}")
            if error := error_of(partial(screening.screen_trial, trial, inputs)):
                as_it_was = Trial.objects.filter(pk=trial.pk, requested_at=trial.requested_at)
                as_it_was.update(attempted_on=str(inputs), error=error)
                problems.append(Outcome(trial.identifier, error, trial.get_absolute_url(), is_problem=True))
            counts["failed" if error else "screened"] += 1
        else:
            return False
        return True


def error_of(work: Callable[[], object]) -> str:
    """Do the work, and say what stopped it, if anything did. One trial must not stop the rest."""
    try:
        work()
    except BadInput as refusal:
        return str(refusal)
    except Exception as fault:
        if will_pass(fault):
            raise
        logger.exception("Work on a trial failed")
        return f"An unexpected fault ({type(fault).__name__}) stopped it. The server's log has the details."
    return ""


def _what_ifs() -> QuerySet[Comparison]:
    return Comparison.objects.filter(finished_at__isnull=True)


def _wanted(inputs: Inputs) -> QuerySet[Trial]:
    return inputs.due() | Trial.objects.filter(pk__in=_what_ifs().values("trial"))


def _in_line() -> list[int]:
    """Whoever is waiting comes first. Then the oldest results, so that a stream of changes starves no trial."""
    due = Inputs.now().due().order_by(F("screening__finished_at").asc(nulls_first=True), "pk")
    awaited = due.filter(opened_at__gt=timezone.now() - STILL_OPEN)
    asked = _what_ifs().reverse().values_list("trial", flat=True)
    return [*asked, *awaited.values_list("pk", flat=True), *due.values_list("pk", flat=True)[:MOST_WORKERS]]
