from collections import defaultdict

from django.core.paginator import Paginator
from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import render

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.patients.forms import SearchForm
from clinic_app.patients.models import Fact, Patient
from ml.records import Kind, Status, Subject


@requires(Ability.READ_RECORDS)
def patient_list(request: SignedInRequest) -> HttpResponse:
    """A search is posted, so that no name reaches a URL, a log or the browser's history."""
    form = SearchForm(request.POST)
    words = form.cleaned_data["words"] if form.is_valid() else None
    patients = Patient.objects.visible_to(request.user)
    found = patients.none() if words is None else patients.matching(words)
    page = Paginator(found, ROWS_PER_PAGE).get_page(request.POST.get("page"))
    ids = [patient.pk for patient in page]
    audit.record(audit.Action.READ, "patient list", by=request.user, patient_ids=ids)
    problems = _problem_names(ids)
    context = {
        "page": page,
        "rows": [(patient, problems[patient.pk]) for patient in page],
        "words": request.POST.get("words", ""),
    }
    return render(request, "patients/results.html" if request.htmx else "patients/list.html", context)


def _problem_names(patient_ids: list[int]) -> dict[int, list[str]]:
    """Conditions that have not ended, latest first. Notes count for a patient known only from notes."""
    problems = Fact.objects.current().filter(
        Q(quote="") | Q(patient__estimated=True),
        patient__in=patient_ids,
        concept__kind=Kind.CONDITION,
        status__in=[Status.ACTIVE, Status.MENTIONED],
        subject=Subject.PATIENT,
        certain=True,
    )
    names: dict[int, list[str]] = defaultdict(list)
    latest_first = problems.order_by(F("recorded").desc(nulls_last=True), "pk")
    for patient_id, name in latest_first.values_list("patient", "concept__name"):
        if name not in names[patient_id]:
            names[patient_id].append(name)
    return names
