"""The pages for a clinician's macros, and for the site's list of critical findings."""

from django.contrib import messages
from django.forms import formset_factory
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.reports import actions
from clinic_app.reports.models import MODALITIES
from clinic_app.reports.signing import critical, reviews
from clinic_app.reports.views.forms import CriticalEntryForm, MacroForm
from ml.errors import BadInput
from ml.studies import Modality

CriticalEntries = formset_factory(
    CriticalEntryForm, extra=2, can_delete=True, can_delete_extra=False, max_num=critical.MAX_ENTRIES, validate_max=True
)


@requires(Ability.WRITE_REPORTS)
def macros(request: SignedInRequest) -> HttpResponse:
    own = request.user.macros.all()
    chosen = own.filter(name=request.POST.get("edit") or request.POST.get("delete", "")).first()
    if chosen and "delete" in request.POST:
        chosen.delete()
        messages.success(request, f"Deleted .{chosen.name}. To keep it after all, save it again from the form.")
    form = MacroForm(request.POST if "text" in request.POST else None, instance=chosen, label_suffix="")
    try:
        if form.is_valid():
            macro = actions.save_macro(**form.cleaned_data, by=request.user)
            messages.success(request, f"Saved. Type .{macro.name} in a report, then Tab.")
            return redirect("reports:macros")
    except BadInput as error:
        form.add_error(None, str(error))
    return render(request, "reports/macros.html", {"macros": own, "form": form})


@requires(Ability.ADMINISTER)
def critical_findings(request: SignedInRequest) -> HttpResponse:
    modality = Modality.EEG if request.GET.get("modality") == Modality.EEG else Modality.XRAY
    current = [{**entry, "wordings": ", ".join(entry["wordings"])} for entry in reviews.critical_list(modality)]
    rows = CriticalEntries(request.POST or None, initial=current)
    try:
        if rows.is_valid():
            kept = [row.cleaned_data for row in rows if row.cleaned_data and not row.cleaned_data.pop("DELETE", False)]
            actions.set_critical_list(modality=modality, entries=kept, by=request.user)
            messages.success(request, "The list is saved. It applies to reports signed from now on.")
            return redirect(request.get_full_path())
    except BadInput as error:
        messages.error(request, str(error))
    context = {"rows": rows, "modality": modality, "modalities": MODALITIES}
    return render(request, "reports/critical_findings.html", context)
