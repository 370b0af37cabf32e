"""The pages for importing records: upload, match a table's columns, undo."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.actions import audit_reading
from clinic_app.patients import actions, undoing
from clinic_app.patients.formats.sheets.mapping import SheetMapping, layout_key
from clinic_app.patients.forms import ColumnsForm, ImportForm
from clinic_app.patients.models import SheetLayout
from clinic_app.patients.previews import preview, samples_awaiting
from ml.errors import BadInput

RECENT_IMPORTS = 5


@requires(Ability.IMPORT_RECORDS)
def import_records(request: SignedInRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        return redirect(actions.import_records(by=request.user, **form.cleaned_data))
    recent = actions.imports_of(request.user)[:RECENT_IMPORTS]
    context = {"form": form, "recent": recent, "layouts": SheetLayout.objects.select_related("by")}
    return render(request, "patients/import.html", context)


@requires(Ability.IMPORT_RECORDS)
def map_columns(request: SignedInRequest, pk: int) -> HttpResponse:
    """Asks about one table at a time. htmx posts each change for a fresh preview."""
    job = get_object_or_404(actions.imports_of(request.user), pk=pk)
    if not (samples := samples_awaiting(job)):
        return redirect(job)
    audit_reading(job, by=request.user)
    sample, key = samples[0], layout_key(samples[0].header)
    form = ColumnsForm(sample, request.POST if request.POST.get("layout") == key else None)
    mapping = form.mapping() if form.is_valid() else form.guess
    is_left_out = "leave-out" in request.POST
    if form.is_valid() and not request.htmx and (is_left_out or (mapping.columns and not mapping.problem())):
        actions.map_columns(header=sample.header, mapping=SheetMapping() if is_left_out else mapping, by=request.user)
        return redirect("patients:columns", pk)
    shown = preview(sample, mapping, timezone.localdate())
    context = {"job": job, "sample": sample, "key": key, "more": len(samples) - 1, "form": form, "preview": shown}
    return render(request, "patients/preview.html" if request.htmx else "patients/columns.html", context)


@requires(Ability.IMPORT_RECORDS)
@require_POST
def forget_columns(request: SignedInRequest, pk: int) -> HttpResponse:
    actions.forget_columns(layout=get_object_or_404(SheetLayout, pk=pk), by=request.user)
    messages.success(request, "You will be asked about those columns at the next import.")
    return redirect("patients:import")


@requires(Ability.IMPORT_RECORDS)
def undo_import(request: SignedInRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(actions.imports_of(request.user), pk=pk)
    try:
        if request.method == "POST":
            return redirect(actions.undo_import(job=job, by=request.user))
        obstacle = undoing.obstacle(job)
    except BadInput as refusal:
        obstacle = str(refusal)
    return render(request, "patients/undo.html", {"job": job, "obstacle": obstacle})
