"""The worklist, and the uploads that fill it."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.forms import UploadForm
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.reports import actions
from clinic_app.reports.models import (
    CRITICAL,
    MODALITIES,
    UNIDENTIFIED,
    UNSIGNED,
    Precedent,
    Status,
    Study,
)
from clinic_app.reports.views.analysis_panel import is_worker_analysing
from clinic_app.reports.views.forms import ArchiveForm
from clinic_app.reports.views.onward import carried, chosen_modality
from clinic_app.reports.worklist import (
    matching,
    record_reading,
    status_counts,
)

TABS = {
    UNSIGNED: "All unsigned",
    Status.WAITING.value: "Waiting",
    Status.DRAFT.value: "Drafts",
    Status.SIGNED.value: "Signed",
    UNIDENTIFIED: "Unidentified",
    CRITICAL: "To communicate",
}
MAX_SEARCH_CHARACTERS = 200


@requires(Ability.READ_STUDIES)
def worklist(request: SignedInRequest) -> HttpResponse:
    """A search comes by POST, which keeps names out of URLs, and looks under every status."""
    status = asked if (asked := request.GET.get("status", "")) in TABS else UNSIGNED
    modality = chosen_modality(request)
    words = request.POST.get("words", "").strip()[:MAX_SEARCH_CHARACTERS]
    studies = Study.objects.visible_to(request.user).in_brief().listed("" if words else status, modality)
    studies = matching(studies, words, by=request.user).reverse() if words else studies
    studies = studies.prefetch_related("files", "report__addenda", "report__critical_results")
    pages, counts = Paginator(studies, ROWS_PER_PAGE), status_counts(modality=modality, by=request.user)
    if not words:
        vars(pages)["count"] = counts[status]  # It would count them again, more slowly.
    page = pages.get_page(1 if words else request.GET.get("page"))
    record_reading(page, "worklist", by=request.user)
    context = {
        "page": page,
        "status": status,
        "words": words,
        "tabs": [(tab, label, counts[tab]) for tab, label in TABS.items()],
        "modality": modality,
        "modalities": MODALITIES,
        "carried": carried(request),
        "is_analysing": is_worker_analysing(),
    }
    return render(request, "reports/worklist.html", context)


@requires(Ability.UPLOAD_STUDIES)
def upload(request: SignedInRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        return redirect(actions.import_studies(**form.cleaned_data, by=request.user))
    return render(request, "reports/upload.html", {"form": form})


@requires(Ability.IMPORT_ARCHIVE)
def archive(request: SignedInRequest) -> HttpResponse:
    form = ArchiveForm(request.POST, request.FILES) if request.method == "POST" else ArchiveForm()
    if form.is_valid():
        return redirect(actions.import_reports(**form.cleaned_data, by=request.user))
    standing = Precedent.objects.exclude(findings="", impression="")
    held = {label: standing.filter(modality=modality).count() for modality, label in MODALITIES.items()}
    return render(request, "reports/archive.html", {"form": form, "held": held})
