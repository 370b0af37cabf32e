"""What can still be done on a signed report's page: an addendum, a retraction, and saying who was told."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.html import escape
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from clinic_app.reports.views.forms import AddendumForm, TellingForm, valid
from clinic_app.reports.views.onward import carried
from ml.errors import BadInput


@requires(Ability.WRITE_REPORTS, recent_sign_in=True)
@require_POST
def addendum(request: SignedInRequest, pk: int) -> HttpResponse:
    def act(study: Study) -> Study:
        withdrawn = request.POST.getlist("withdrawn")
        actions.add_addendum(study=study, **valid(AddendumForm(request.POST)), withdrawn=withdrawn, by=request.user)
        return study

    return _attempt(request, pk, act, "You signed the addendum.")


@requires(Ability.WRITE_REPORTS, recent_sign_in=True)
@require_POST
def retract(request: SignedInRequest, pk: int) -> HttpResponse:
    def act(study: Study) -> Study:
        return actions.retract(study=study, reason=valid(AddendumForm(request.POST))["text"], by=request.user)

    return _attempt(request, pk, act, "You retracted the report. Check the patient, then read the study again.")


@requires(Ability.WRITE_REPORTS)
@require_POST
def told(request: SignedInRequest, pk: int, result: int) -> HttpResponse:
    def act(study: Study) -> Study:
        critical = get_object_or_404(study.report.critical_results, pk=result)
        actions.record_telling(result=critical, **valid(TellingForm(request.POST)), by=request.user)
        return study

    return _attempt(request, pk, act, "Who was told is on record.")


def _attempt(request: SignedInRequest, pk: int, act: Callable[[Study], Study], done: str) -> HttpResponse:
    """A refusal goes beside the form, which keeps what was typed."""
    try:
        destination = act(get_object_or_404(Study.objects.visible_to(request.user), pk=pk))
    except BadInput as error:
        return HttpResponse(escape(error))
    messages.success(request, done)
    return HttpResponseClientRedirect(destination.get_absolute_url() + carried(request))
