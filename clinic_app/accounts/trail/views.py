from django.http import HttpResponse
from django.shortcuts import render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail import chain, search
from clinic_app.downloads import attachment
from clinic_app.files.spreadsheets import CSV_TYPE, as_csv
from clinic_app.paging import ROWS_PER_PAGE
from ml.errors import BadInput


@requires(Ability.ADMINISTER)
def audit_trail(request: SignedInRequest) -> HttpResponse:
    form = search.SearchForm(request.GET)
    try:
        if "export" in request.GET:
            return exported(form, by=request.user)
        events, before = search.page(asked := form.asked(), ROWS_PER_PAGE, by=request.user)
    except BadInput as refusal:
        return render(request, "accounts/audit.html", {"form": form, "refusal": refusal}, status=400)
    context = {"form": form, "asked": asked, "events": events, "before": before, "head": chain.head()}
    return render(request, "accounts/audit.html", context)


def exported(form: search.SearchForm, *, by: User) -> HttpResponse:
    return attachment("audit-trail.csv", as_csv(search.table(form.asked(), by=by)), CSV_TYPE)
