from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.paging import ROWS_PER_PAGE


@requires(Ability.ADMINISTER)
def audit_trail(request: SignedInRequest) -> HttpResponse:
    page = Paginator(AuditEvent.objects.select_related("by"), ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "accounts/audit.html", {"page": page})
