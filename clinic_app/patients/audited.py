"""Finds the patient whose audit trail is wanted. The trail itself knows patients only by id."""

from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail import search
from clinic_app.patients.forms import SearchForm
from clinic_app.patients.models import Patient

MOST_CHOICES = 8
KEPT_FILTERS = ("user", "action", "since", "until")


@requires(Ability.ADMINISTER)
def audited_patient(request: SignedInRequest) -> HttpResponse:
    """Posted words give patients to choose from, and an id in the query names the one that was chosen."""
    patients = Patient.objects.visible_to(request.user)
    typed, chosen = SearchForm(request.POST), search.SearchForm(request.GET)
    words = typed.cleaned_data["words"] if typed.is_valid() else ""
    pk = chosen.cleaned_data["patient"] if chosen.is_valid() else None
    found = list(patients.matching(words)[:MOST_CHOICES] if words else patients.filter(pk=pk) if pk else ())
    if found:
        audit.record(audit.Action.READ, "patient search", by=request.user, patient_ids=[each.pk for each in found])
    filters = {name: value for name in KEPT_FILTERS if (value := request.POST.get(name))}
    choices = [(each, f"{reverse('accounts:audit')}?{urlencode(filters | {'patient': each.pk})}") for each in found]
    return render(request, "patients/audited.html", {"choices": choices, "words": words, "is_chosen": bool(pk)})
