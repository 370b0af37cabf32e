"""Keeps every trial's results up to date. This runs in the worker."""

import logging
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Outcome, Receipt, Run
from clinic_app.jobs.models import Job, State
from clinic_app.patients.cohorts import changed_since, load_records
from clinic_app.trials import results
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.models import Screening, Trial
from ml.errors import BadInput

if TYPE_CHECKING:
    from ml.deepenroll.cohort import Cohort

SCREEN_JOB = "screen trials"
STILL_OPEN = timedelta(seconds=30)
FEW_PATIENTS_SHARE = 0.25
logger = logging.getLogger(__name__)
_cohorts: dict[tuple[Path, int], dict[frozenset[int] | None, "Cohort"]] = {}


def submit_if_due() -> None:
    """One job at a time works through all that is due. It replaces those that are done, which would fill the list."""
    inputs = Inputs.now()
    if not inputs.due().exists():
        return
    with transaction.atomic():
        last = Job.objects.filter(kind=SCREEN_JOB).first()
        if last and not last.is_finished:
            return
        if last and last.state == State.FAILED and last.arguments["inputs"] == str(inputs):
            inputs.due().filter(requested_at__lte=last.created_at).update(attempted_on=str(inputs), error=last.error)
        if inputs.due().exists():
            Job.objects.filter(kind=SCREEN_JOB, state=State.DONE).delete()
            jobs.submit(
                SCREEN_JOB, title="Screen trials", by=User.objects.operator(), arguments={"inputs": str(inputs)}
            )


def screen_due_trials(run: Run) -> Receipt:
    audit.record(audit.Action.READ, "all records, to screen trials", by=run.job.by)
    counts, problems = Counter({"screened": 0, "failed": 0}), []
    while trial := _next_in_line(inputs := Inputs.now()):
        run.report(counts.total() / (counts.total() + max(1, inputs.due().count())), f"Screening {trial}")
        error = _attempt(trial, inputs)
        counts["failed" if error else "screened"] += 1
        if error:
            problems.append(Outcome(trial.identifier, error, trial.get_absolute_url(), is_problem=True))
    return Receipt(dict(counts), problems, reverse("trials:list"), "See trials")


def _next_in_line(inputs: Inputs) -> Trial | None:
    """Whoever is waiting comes first. Then the oldest results, so that a stream of changes starves no trial."""
    due = inputs.due().select_related("version").order_by(F("screening__finished_at").asc(nulls_first=True), "pk")
    return due.filter(opened_at__gt=timezone.now() - STILL_OPEN).first() or due.first()


def _cohort_at(inputs: Inputs, patient_ids: frozenset[int] | None = None) -> "Cohort":
    """The living, out of everyone or out of `patient_ids`."""
    from ml.deepenroll.cohort import Cohort

    records = (settings.DATA_DIR, inputs.records_version)
    if records not in _cohorts:
        _cohorts.clear()  # First, so that two versions are never in memory at once.
    loaded = _cohorts.setdefault(records, {})
    if patient_ids not in loaded:
        people, facts = load_records(patient_ids)
        loaded[patient_ids] = Cohort([person for person in people if not person.dead], facts)
    return loaded[patient_ids]


def _screen(trial: Trial, inputs: Inputs) -> dict[str, Any]:
    """Where nothing but a few patients' records has changed, only they are screened again."""
    from ml.deepenroll.criteria import read_criteria
    from ml.deepenroll.screening import screen

    protocol, kept, patient_ids = trial.current.protocol(), None, None
    reusable = Screening.objects.filter(trial=trial, version_number=trial.current.number, as_of=inputs.as_of)
    if trial.attempted_on and (stored := reusable.first()):
        changed, earlier = frozenset(changed_since(stored.records_version)), results.unpack(stored)
        if len(changed) <= FEW_PATIENTS_SHARE * stored.total and earlier.was_read_as(read_criteria(protocol)):
            kept, patient_ids = earlier.without(changed), changed
    cohort = _cohort_at(inputs, patient_ids)
    screened = screen(protocol, cohort, inputs.as_of)
    return results.pack(screened, [int(cohort.people[row].id) for row in screened.rows], kept)


def _attempt(trial: Trial, inputs: Inputs) -> str:
    """Screen one trial, and return the error if there is one. Earlier results outlive a failure."""
    packed, error = {}, ""
    try:
        packed = _screen(trial, inputs)
    except BadInput as refusal:
        error = str(refusal)
    except Exception as fault:  # One trial must not stop the rest.
        logger.exception("Screening trial %s failed", trial.pk)
        error = f"An unexpected fault ({type(fault).__name__}) stopped it. The server's log has the details."
    with transaction.atomic():
        as_it_was = Trial.objects.filter(pk=trial.pk, requested_at=trial.requested_at)
        if as_it_was.update(attempted_on=str(inputs), error=error) and not error:
            Screening(
                trial=trial,
                version_number=trial.current.number,
                records_version=inputs.records_version,
                as_of=inputs.as_of,
                finished_at=timezone.now(),
                **packed,
            ).save()
    return error
