"""The last look at a report, and its signature."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from clinic_app.reports.signing import reviews
from clinic_app.reports.views.forms import SignatureForm, TellingForm, valid
from clinic_app.reports.views.onward import carried, next_url
from clinic_app.reports.worklist import open_study
from ml.errors import BadInput


@requires(Ability.WRITE_REPORTS)
def review(request: SignedInRequest, pk: int) -> HttpResponse:
    """The saved draft as it would be signed, with what the checks found."""
    study = open_study(pk, by=request.user, reading="checks")
    context = {
        "study": study,
        "review": reviews.review(study.report),
        "telling": TellingForm(use_required_attribute=False),
        "next": next_url(request, study),
        "carried": carried(request),
    }
    return render(request, "reports/signing.html", context)


@requires(Ability.WRITE_REPORTS, recent_sign_in=True)
def sign(request: SignedInRequest, pk: int) -> HttpResponse:
    """Someone whose sign-in lapsed as they signed comes back here by GET, and is told that nothing was signed."""
    study, form = get_object_or_404(Study.objects.visible_to(request.user), pk=pk), SignatureForm(request.POST)
    try:
        if not form.is_valid():
            raise BadInput("Check the report, then sign it from this page.")
        with transaction.atomic():
            report = actions.sign(study=study, **form.cleaned_data, by=request.user)
            for result in report.critical_results.all() if request.POST.get("told", "").strip() else ():
                actions.record_telling(result=result, **valid(TellingForm(request.POST)), by=request.user)
    except BadInput as error:
        messages.error(request, f"Not signed. {error}")
        return redirect(study.get_absolute_url() + carried(request))
    following = next_url(request, study)
    is_owed = report.critical_results.filter(recorded_at=None).exists()
    news = [
        f"You signed the report of {study}.",
        "Its critical finding is still to be communicated." * is_owed,
        "This is the next study." * bool(following),
    ]
    messages.add_message(request, messages.WARNING if is_owed else messages.SUCCESS, " ".join(filter(None, news)))
    return redirect(following or reverse("reports:worklist") + carried(request))
