"""What the trial's pages share: finding the trial, its tabs, and how a form is answered."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget, trigger_client_event
from rest_framework.serializers import Serializer

from clinic_app.accounts.access import SignedInRequest
from clinic_app.patients.models import Patient
from clinic_app.trials import actions
from clinic_app.trials.columns import Column
from clinic_app.trials.freshness import Inputs, State, freshness_of
from clinic_app.trials.models import Trial
from clinic_app.trials.results import NotScreened, Results
from ml.errors import BadInput

View = Callable[..., HttpResponse]


def trial_of(request: SignedInRequest, pk: int) -> Trial:
    return get_object_or_404(Trial.objects.visible_to(request.user).with_counts(), pk=pk)


def patient_of(request: SignedInRequest, pk: int) -> Patient:
    return get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)


def column_of(results: Results, criterion_pk: int) -> Column:
    try:
        return results.column(criterion_pk)
    except BadInput as refusal:
        raise Http404 from refusal


def status_of(trial: Trial) -> dict[str, Any]:
    freshness, screening = freshness_of(trial, Inputs.now()), getattr(trial, "screening", None)
    if freshness.state is State.SCREENING:
        actions.put_first_in_line(trial=trial)
    return {"trial": trial, "freshness": freshness, "screening": screening}


def tab(request: SignedInRequest, trial: Trial, template: str, context: dict[str, Any]) -> HttpResponse:
    status = status_of(trial)
    shown = context["results"].screening if "results" in context else status["screening"]
    return render(request, f"trials/{template}.html", status | {"shown_stamp": shown.stamp if shown else ""} | context)


def explains_refusals(view: View) -> View:
    """Shows a `BadInput` beside the form that sent it, which keeps what was typed."""

    @wraps(view)
    def explaining(request: SignedInRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except BadInput as refusal:
            if request.htmx and request.method == "POST":
                notice = render(request, "trials/parts/refusal.html", {"refusal": refusal})
                return reswap(retarget(notice, "find .refusal"), "innerHTML")
            if isinstance(refusal, NotScreened) and "pk" in arguments:
                return tab(request, trial_of(request, arguments["pk"]), "waiting", {})
            return render(request, "trials/refused.html", {"refusal": refusal}, status=400)

    return explaining


def given(serializer: type[Serializer], request: SignedInRequest) -> dict[str, Any]:
    """A form's fields, read by the API's own serializer."""
    read = serializer(data=request.POST)
    if not read.is_valid():
        field, (error, *_) = next(iter(read.errors.items()))
        raise BadInput(f"{field.replace('_', ' ').capitalize()}: {error}")
    return read.validated_data


def go_to(request: SignedInRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def decided(request: SignedInRequest, url: str) -> HttpResponse:
    """The page that sent the decision redraws itself."""
    return trigger_client_event(HttpResponse(status=204), "decided") if request.htmx else redirect(url)
