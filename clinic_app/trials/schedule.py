"""Keeps every trial's results up to date, and answers what-ifs. This runs in the worker."""

import logging
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Outcome, Receipt, Run
from clinic_app.jobs.models import Job, State
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.models import Comparison, Trial
from ml.errors import BadInput

SCREEN_JOB = "screen trials"
STILL_OPEN = timedelta(seconds=30)
logger = logging.getLogger(__name__)


def submit_if_due() -> None:
    """One job at a time works through all that is due. It replaces those that are done, which would fill the list."""
    inputs = Inputs.now()
    if not (inputs.due().exists() or _what_ifs().exists()):
        return
    with transaction.atomic():
        last = Job.objects.filter(kind=SCREEN_JOB).first()
        if last and not last.is_finished:
            return
        if last and last.state == State.FAILED and last.arguments["inputs"] == str(inputs):
            inputs.due().filter(requested_at__lte=last.created_at).update(attempted_on=str(inputs), error=last.error)
            _what_ifs().filter(created_at__lte=last.created_at).update(finished_at=timezone.now(), error=last.error)
        if inputs.due().exists() or _what_ifs().exists():
            Job.objects.filter(kind=SCREEN_JOB, state=State.DONE).delete()
            jobs.submit(
                SCREEN_JOB, title="Screen trials", by=User.objects.operator(), arguments={"inputs": str(inputs)}
            )


def screen_due_trials(run: Run) -> Receipt:
    from clinic_app.trials import screening  # It loads torch, which the server must not.

    audit.record(audit.Action.READ, "all records, to screen trials", by=run.job.by)
    counts, problems = Counter({"screened": 0, "failed": 0}), []
    while True:
        inputs = Inputs.now()
        if what_if := _what_ifs().select_related("trial").last():
            if error := error_of(partial(screening.answer_what_if, what_if, inputs)):
                _what_ifs().filter(pk=what_if.pk).update(finished_at=timezone.now(), error=error)
        elif trial := _next_in_line(inputs):
            run.report(counts.total() / (counts.total() + max(1, inputs.due().count())), f"Screening {trial}")
            if error := error_of(partial(screening.screen_trial, trial, inputs)):
                as_it_was = Trial.objects.filter(pk=trial.pk, requested_at=trial.requested_at)
                as_it_was.update(attempted_on=str(inputs), error=error)
                problems.append(Outcome(trial.identifier, error, trial.get_absolute_url(), is_problem=True))
            counts["failed" if error else "screened"] += 1
        else:
            return Receipt(dict(counts), problems, reverse("trials:list"), "See trials")


def error_of(work: Callable[[], object]) -> str:
    """Do the work, and say what stopped it, if anything did. One trial must not stop the rest."""
    try:
        work()
    except BadInput as refusal:
        return str(refusal)
    except Exception as fault:
        logger.exception("Work on a trial failed")
        return f"An unexpected fault ({type(fault).__name__}) stopped it. The server's log has the details."
    return ""


def _what_ifs() -> QuerySet[Comparison]:
    return Comparison.objects.filter(finished_at__isnull=True)


def _next_in_line(inputs: Inputs) -> Trial | None:
    """Whoever is waiting comes first. Then the oldest results, so that a stream of changes starves no trial."""
    due = inputs.due().select_related("version").order_by(F("screening__finished_at").asc(nulls_first=True), "pk")
    return due.filter(opened_at__gt=timezone.now() - STILL_OPEN).first() or due.first()
