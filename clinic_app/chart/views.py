from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.chart.summary import summarise
from clinic_app.patients.cohorts import load_records
from clinic_app.patients.models import Patient
from clinic_app.reports.worklist import studies_of


@requires(Ability.READ_RECORDS)
def patient(request: SignedInRequest, pk: int) -> HttpResponse:
    patient = get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)
    audit.record(audit.Action.READ, f"chart of patient {pk}", by=request.user, patient_ids=[pk])
    _, facts = load_records([pk])
    summary = summarise(facts, patient.as_of or timezone.localdate())
    context = {"patient": patient, "summary": summary, "studies": studies_of(patient, by=request.user)}
    return render(request, "chart/patient.html", context)
