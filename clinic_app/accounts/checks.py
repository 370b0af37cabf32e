"""Sign-in settings that are refused at start-up."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.checks import Error

SAFE_ISSUER = re.compile(r"https://[^/\s]\S*|http://(localhost|127\.0\.0\.1)(:\d+)?(/\S*)?")
SHORTEST_MINUTES = 2


def check_provider(**options: Any) -> list[Error]:
    return [Error(fault, id="accounts.E001") for fault in _provider_faults()]


def check_time_limits(**options: Any) -> list[Error]:
    longest = settings.SESSION_COOKIE_AGE // 60
    return [
        Error(f"Set COHORTSCRIBE_{name}_MINUTES between {SHORTEST_MINUTES} and {longest}.", id="accounts.E002")
        for name, limit in (("IDLE", settings.IDLE_LIMIT), ("RECENT", settings.RECENT_LIMIT))
        if not SHORTEST_MINUTES <= limit / timedelta(minutes=1) <= longest
    ]


def _provider_faults() -> Iterator[str]:
    given = {name: getattr(settings, name) for name in ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET")}
    if any(given.values()):
        yield from (f"Single sign-on also needs COHORTSCRIBE_{name}." for name, value in given.items() if not value)
    if settings.OIDC_ISSUER and not SAFE_ISSUER.fullmatch(settings.OIDC_ISSUER):
        yield "COHORTSCRIBE_OIDC_ISSUER must begin with https://, since its answers say who is signing in."
