"""The sections of the site, and which of them a user is shown."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.demo import clinic as demo


@dataclass(frozen=True)
class Section:
    label: str
    route: str
    key: str
    ability: Ability

    @property
    def url(self) -> str:
        return reverse(self.route)


SECTIONS = (
    Section("Trials", "trials:list", "t", Ability.SCREEN),
    Section("Worklist", "reports:worklist", "w", Ability.READ_STUDIES),
    Section("Questions", "trials:questions", "q", Ability.WRITE_REPORTS),
    Section("Patients", "patients:list", "p", Ability.READ_RECORDS),
    Section("Jobs", "jobs:list", "j", Ability.SIGN_IN),
    Section("Users", "accounts:users", "u", Ability.ADMINISTER),
    Section("Audit", "accounts:audit", "a", Ability.ADMINISTER),
)


def sections_for(user: User) -> list[Section]:
    return [section for section in SECTIONS if user.can(section.ability)]


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    sections = sections_for(user) if isinstance(user, User) else []
    return {"sections": sections, "is_demo": settings.IS_DEMO, "demo_is_filling": bool(sections) and demo.is_filling()}


@requires(Ability.SIGN_IN)
def home(request: SignedInRequest) -> HttpResponse:
    return redirect(sections_for(request.user)[0].url)


@requires(Ability.SIGN_IN)
def demo_progress(request: SignedInRequest) -> HttpResponse:
    """Polled by a page that was drawn while the demo was still empty."""
    return HttpResponse(status=204) if demo.is_filling() else HttpResponseClientRefresh()
