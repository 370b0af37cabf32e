"""Sets up the demo, once. Only its users are made before the server starts; the worker invents the rest."""

import json
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Receipt, Run
from clinic_app.jobs.models import Job

FILLING_JOB = "demo filling"


@transaction.atomic
def set_up(*, patient_count: int) -> dict[str, str]:
    """The users' passwords, which are the same at each later start."""
    assert settings.IS_DEMO
    if not User.objects.people().exists():
        operator = User.objects.operator()
        generated = {
            role.value: actions.add_user(username=role.value, name=f"Demo {role.label}", role=role, by=operator)
            for role in Role
        }
        _passwords_file().write_text(json.dumps(generated))
        jobs.submit(FILLING_JOB, title="Invent the demo's clinic", by=operator, arguments={"patients": patient_count})
    return json.loads(_passwords_file().read_text())


def is_filling() -> bool:
    return settings.IS_DEMO and Job.objects.unfinished().filter(kind=FILLING_JOB).exists()


def fill(run: Run) -> Receipt:
    from clinic_app.demo import patients, studies, trials

    by, today = run.job.by, timezone.localdate()
    run.report(0, "Inventing patients")
    patients.fill(by=by, today=today, count=run.job.arguments["patients"])
    run.report(0.8, "Inventing trials and studies")
    trials.fill(by=by)
    studies.fill(by=by, today=today)
    return Receipt()


def _passwords_file() -> Path:
    return settings.DATA_DIR / "demo-passwords.json"
