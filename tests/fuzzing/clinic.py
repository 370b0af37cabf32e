"""A clinic with one or more of everything that a route can name, so that generated requests get past 404."""

import re
import zlib
from datetime import timedelta

from django.core.files.base import ContentFile
from django.utils import timezone

from clinic_app.accounts import actions as accounts
from clinic_app.accounts.models import ApiToken, User
from clinic_app.accounts.roles import Role
from clinic_app.jobs import running, uploads
from clinic_app.jobs.kinds import chores
from clinic_app.jobs.models import Job, State
from clinic_app.patients import actions as patients
from clinic_app.patients.models import Patient
from clinic_app.reports import actions as reports
from clinic_app.reports.models import Study
from clinic_app.trials import actions as trials
from clinic_app.trials.models import Trial
from clinic_app.trials.results import results_of
from ml.deepenroll.trial import Trial as Protocol
from tests.reports.made_up_studies import write_eeg, write_film
from tests.sample_tables import SHEETS, SYNTHEA

CRITERIA = "Inclusion:\n- HbA1c above 7.5%\n- Gout within a year\nExclusion:\n- Stroke"
ACTORS = range(70_001, 70_004)  # The ids of the users who send the requests, and of their tokens.
NAMES = {"username": ("spare",), "modality": ("xray", "eeg"), "name": ("pdf", "text", "fhir", "hl7", "sr")}


def furnish(folder):
    """Returns a token for each role."""
    spare = User.objects.create(username="spare", role=Role.COORDINATOR)
    users = {role: User.objects.create(pk=pk, username=role, role=role) for pk, role in zip(ACTORS, Role, strict=True)}
    tokens = {role.value: _token_for(user) for role, user in users.items()}
    for user in users.values():
        accounts.issue_token(by=user)
        uploads.begin([("a.txt", 10**6)], by=user)
    coordinator, clinician = users[Role.COORDINATOR], users[Role.CLINICIAN]
    for tables in (SYNTHEA, SHEETS):
        patients.import_records(
            files=[ContentFile(text.encode(), name) for name, text in tables.items()], by=coordinator
        )
    films = [write_film(folder / f"{number}.dcm", Modality="CT") for number in range(2)]
    reports.import_studies(paths=[*films, write_eeg(folder / "eeg.edf", seconds=4)], by=clinician)
    trial, _ = (trials.add_trial(protocol=Protocol(name, name, CRITERIA), by=coordinator) for name in ("T-1", "T-2"))
    trials.add_to_teams(trials=Trial.objects.all(), member=spare, by=coordinator)
    work()

    trial.refresh_from_db()
    trials.ask_investigator(trial=trial, patient=Patient.objects.get(pk=1), text="Fit?", to=clinician, by=coordinator)
    trials.ask_what_if(results=results_of(trial), values={}, dropped=[1], by=coordinator)
    reports.save_macro(name="clear", text="The lungs are clear.", by=clinician)
    signed = Study.objects.get(pk=2)
    texts = {"findings": "Large right pneumothorax.", "impression": "Pneumothorax."}
    draft = reports.save_draft(study=signed, revision=signed.report.revision, **texts, by=clinician)
    reports.sign(study=signed, revision=draft.revision, edition=signed.edition, despite_warnings=True, by=clinician)
    work()
    return tokens


def _token_for(user):
    secret, later = accounts.issue_token(by=user), timezone.now() + timedelta(hours=12)
    ApiToken.objects.filter(user=user).update(id=user.pk, confirmed_at=later)
    return secret


def work():
    """Does what the worker would, and returns the errors of jobs that failed by a fault of ours."""
    while [chore() for chore in chores()] and (job := Job.objects.filter(state=State.QUEUED).last()):
        running.run(job.pk)
    return list(Job.objects.filter(error__icontains="unexpected").values_list("kind", "error"))


def aim(case, *, always=False):
    """Most of schemathesis's requests are pointed at real objects, and none at its own user or token."""
    dice = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())
    for name, given in (case.path_parameters or {}).items():
        if always or dice % 5 or str(given) in map(str, ACTORS):
            choices = real_values(case.method, case.path, name)
            case.path_parameters[name] = choices[dice // 5 % len(choices)]
        elif str(given) == "1" and case.method == "DELETE":
            case.path_parameters[name] = 2


def real_values(method, path, name):
    """The first trial is never deleted, as most routes need it."""
    if name in NAMES:
        return NAMES[name]
    if name in ("id", "pk") and re.match(r"(/api)?/trials/", path):
        return (2,) if method == "DELETE" and path.count("/") == 4 else (1,)
    return (1,) if name == "patient" else (1, 2, 3)
