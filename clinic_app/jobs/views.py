from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.downloads import attachment
from clinic_app.files.spreadsheets import CSV_TYPE, as_csv
from clinic_app.jobs import actions
from clinic_app.jobs.models import Job
from clinic_app.paging import ROWS_PER_PAGE
from ml.errors import BadInput


@requires(Ability.SIGN_IN)
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.visible_to(request.user).select_related("by").defer("receipt", "arguments")
    page = Paginator(jobs, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "jobs/list.html", {"page": page, "is_busy": any(job.is_under_way for job in page)})


@requires(Ability.SIGN_IN)
def job_detail(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    outcomes = sorted(job.receipt.get("outcomes", []), key=lambda outcome: not outcome["is_problem"])
    actions.audit_reading(job, by=request.user)
    page = Paginator(outcomes, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "jobs/detail.html", {"job": job, "page": page})


@requires(Ability.SIGN_IN)
def download_receipt(request: SignedInRequest, pk: int) -> HttpResponse:
    return receipt_file(get_object_or_404(Job.objects.visible_to(request.user), pk=pk), by=request.user)


@requires(Ability.SIGN_IN)
@require_POST
def cancel(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    try:
        actions.cancel(job, by=request.user)
    except BadInput as refusal:
        messages.error(request, str(refusal))
    return redirect(job)


def receipt_file(job: Job, *, by: User) -> HttpResponse:
    return attachment(f"receipt-{job.pk}.csv", as_csv(actions.receipt_rows(job, by=by)), CSV_TYPE)
