"""The demo's invented trials. The worker screens them once it starts."""

import tomllib

from django.conf import settings

from clinic_app.accounts.models import User
from clinic_app.trials import actions
from ml.deepenroll.trial import Trial as Protocol


def protocols() -> list[Protocol]:
    written = tomllib.loads((settings.FIXTURES_DIR / "demo" / "trials.toml").read_text(encoding="utf-8"))
    return [
        Protocol(identifier, **fields | {"conditions": tuple(fields["conditions"])})
        for identifier, fields in written.items()
    ]


def fill(*, by: User) -> None:
    for protocol in protocols():
        actions.add_trial(protocol=protocol, by=by)
