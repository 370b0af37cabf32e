"""The worklist, and the uploads that fill it."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.forms import UploadForm
from clinic_app.paging import ROWS_PER_PAGE, CountedPages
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
MOST_SIGNED_COUNTED = 1000  # Until their tab is opened.


@requires(Ability.READ_STUDIES)
def worklist(request: SignedInRequest) -> HttpResponse:
    """A search comes by POST, which keeps names out of URLs, and looks under every status."""
    status = asked if (asked := request.GET.get("status", "")) in TABS else UNSIGNED
    modality = chosen_modality(request)
    words = request.POST.get("words", "").strip()[:MAX_SEARCH_CHARACTERS]
    most_signed = None if status == Status.SIGNED and not words else MOST_SIGNED_COUNTED + 1
    counts = status_counts(modality=modality, most_signed=most_signed, by=request.user)
    studies = Study.objects.visible_to(request.user).in_brief().listed("" if words else status, modality)
    studies = studies.prefetch_related("files", "report__addenda", "report__critical_results")
    if words:  # One more than a page says that there are more, which a count would search again for.
        found = list(matching(studies, words, by=request.user).reverse()[: ROWS_PER_PAGE + 1])
        page = Paginator(found, ROWS_PER_PAGE).page(1)
    else:
        page = CountedPages(studies, ROWS_PER_PAGE, count=counts[status]).get_page(request.GET.get("page"))
    capped = {Status.SIGNED.value: f"{MOST_SIGNED_COUNTED:,}+"} if counts[Status.SIGNED] == most_signed else {}
    record_reading(page, "worklist", by=request.user)
    context = {
        "page": page,
        "status": status,
        "words": words,
        "tabs": [(tab, label, capped.get(tab, counts[tab])) for tab, label in TABS.items()],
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
