"""Fills the demo's data folder, once."""

import json
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role
from clinic_app.demo import patients, studies, trials


def is_filled() -> bool:
    return _passwords_file().exists()


def passwords() -> dict[str, str]:
    return json.loads(_passwords_file().read_text())


def fill(*, patient_count: int) -> None:
    assert settings.IS_DEMO
    call_command("flush", interactive=False, verbosity=0)  # An interrupted filling leaves part of a clinic.
    operator, today = User.objects.operator(), timezone.localdate()
    generated = {
        role.value: actions.add_user(username=role.value, name=f"Demo {role.label}", role=role, by=operator)
        for role in Role
    }
    patients.fill(by=operator, today=today, count=patient_count)
    trials.fill(by=operator)
    studies.fill(by=operator, today=today)
    _passwords_file().write_text(json.dumps(generated))


def _passwords_file() -> Path:
    return settings.DATA_DIR / "demo-passwords.json"
