"""The page on which a person says whose study it is."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.patients.actions import find_or_register
from clinic_app.patients.models import Patient
from clinic_app.reports import actions
from clinic_app.reports.views.forms import ChoiceOfPatientForm, NewPatientForm
from clinic_app.reports.views.onward import carried
from clinic_app.reports.worklist import open_study
from ml.errors import BadInput

MAX_MATCHES = 12


@requires(Ability.UPLOAD_STUDIES)
def assign(request: SignedInRequest, pk: int) -> HttpResponse:
    study = open_study(pk, by=request.user, reading="identity")
    newcomer = NewPatientForm(request.POST if "identifier" in request.POST else None, label_suffix="")
    try:
        with transaction.atomic():
            if patient := _chosen(request) or _registered(request, newcomer):
                actions.assign_patient(study=study, patient=patient, by=request.user)
                return redirect(study.get_absolute_url() + carried(request))
    except BadInput as error:
        messages.error(request, str(error))
    return render(request, "reports/assign.html", {"study": study, "form": newcomer, "carried": carried(request)})


@requires(Ability.UPLOAD_STUDIES)
def matching_patients(request: SignedInRequest) -> HttpResponse:
    """The words come by POST, which keeps names out of URLs."""
    words = request.POST.get("words", "").strip()
    patients = list(Patient.objects.visible_to(request.user).matching(words)[: MAX_MATCHES + 1]) if words else []
    shown = patients[:MAX_MATCHES]
    audit.record(audit.Action.READ, "patient search", by=request.user, patient_ids=[each.pk for each in shown])
    context = {"words": words, "patients": shown, "has_more": len(patients) > MAX_MATCHES}
    return render(request, "reports/matching_patients.html", context)


def _chosen(request: SignedInRequest) -> Patient | None:
    form = ChoiceOfPatientForm(request.POST)
    patients = Patient.objects.visible_to(request.user)
    return get_object_or_404(patients, pk=form.cleaned_data["patient"]) if form.is_valid() else None


def _registered(request: SignedInRequest, form: NewPatientForm) -> Patient | None:
    if not form.is_valid():
        return None
    return find_or_register(issuer="", **form.cleaned_data, by=request.user)
