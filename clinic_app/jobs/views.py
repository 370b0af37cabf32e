from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs import actions
from clinic_app.jobs.models import Job
from clinic_app.paging import ROWS_PER_PAGE


@requires(Ability.SIGN_IN)
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.visible_to(request.user).select_related("by").defer("receipt", "arguments")
    page = Paginator(jobs, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "jobs/list.html", {"page": page, "is_busy": any(not job.is_finished for job in page)})


@requires(Ability.SIGN_IN)
def job_detail(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.visible_to(request.user), pk=pk)
    outcomes = sorted(job.receipt.get("outcomes", []), key=lambda outcome: not outcome["is_problem"])
    actions.audit_reading(job, by=request.user)
    page = Paginator(outcomes, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "jobs/detail.html", {"job": job, "page": page})
