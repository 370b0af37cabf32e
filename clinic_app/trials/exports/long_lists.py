"""A list of many patients is exported by the worker, since it would hold the server up for seconds."""

import time
from dataclasses import asdict
from posixpath import basename, dirname

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Receipt, Run
from clinic_app.jobs.models import Job, State
from clinic_app.storage import disk, store
from clinic_app.storage.base import Stored
from clinic_app.trials.exports import files
from clinic_app.trials.exports.lists import list_file, list_name
from clinic_app.trials.matches import Lists, Selection
from clinic_app.trials.models import Trial
from clinic_app.trials.results import results_of
from ml.errors import BadInput

EXPORT_JOB = "export matches"
FOLDER = "list-exports"
MOST_ROWS_AT_ONCE = 2000
KEPT_SECONDS = 24 * 60 * 60


def file_or_job(lists: Lists, selection: Selection, file_type: str) -> HttpResponse | Job:
    if len(lists.places(selection)) <= MOST_ROWS_AT_ONCE:
        return files.download(list_name(lists, selection, file_type), list_file(lists, selection, file_type))
    trial = lists.results.trial
    arguments = {"trial": trial.pk, "selection": asdict(selection), "type": file_type}
    return jobs.submit(EXPORT_JOB, title=f"Export the patients of {trial}", by=lists.user, arguments=arguments)


def write(run: Run) -> Receipt:
    job, selection = run.job, Selection(**run.job.arguments["selection"])
    if not (trial := Trial.objects.visible_to(job.by).with_counts().filter(pk=job.arguments["trial"]).first()):
        raise BadInput("The trial has been deleted, or you have left its team.")
    lists = Lists(results_of(trial), job.by)
    run.report(0.1, "Writing the file")
    name = list_name(lists, selection, job.arguments["type"])
    store().write(f"{FOLDER}/{job.pk}/{name}", list_file(lists, selection, job.arguments["type"]))
    return Receipt(url=reverse("trials:download", args=[trial.pk, job.pk]), url_label="Download")


def download(trial: Trial, job_pk: int, *, by: User) -> HttpResponse:
    """Only for whoever asked for it."""
    job = get_object_or_404(Job, pk=job_pk, kind=EXPORT_JOB, state=State.DONE, by=by, arguments__trial=trial.pk)
    current = (stored for stored in store().walk(f"{FOLDER}/{job.pk}") if not _is_old(stored))
    if not (name := next((stored.name for stored in current if not stored.name.endswith(disk.PARTIAL)), None)):
        raise Http404("An export is kept for a day. Export the list again.")
    audit.record(audit.Action.EXPORTED, f"file of job {job.pk}", by=by)
    return files.download(basename(name), store().read(name))


def remove_old_files() -> None:
    for stored in filter(_is_old, list(store().walk(FOLDER))):
        store().delete_folder(dirname(stored.name))


def _is_old(stored: Stored) -> bool:
    return time.time() - stored.modified > KEPT_SECONDS
