from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.forms import UploadForm
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.reports import actions, models, signing
from clinic_app.reports.analysis_panel import analysis_context, is_worker_analysing
from clinic_app.reports.checks import BLANK
from clinic_app.reports.forms import ArchiveForm, SignatureForm, TellingForm, valid
from clinic_app.reports.models import (
    CRITICAL,
    MODALITIES,
    UNIDENTIFIED,
    UNSIGNED,
    CriticalResult,
    Precedent,
    Status,
    Study,
)
from clinic_app.reports.sections import HEADINGS, PERSONAL
from clinic_app.reports.serializers import ReportSerializer
from clinic_app.reports.withdrawals import marked_addenda, marked_sections
from clinic_app.reports.worklist import (
    matching,
    next_study,
    open_study,
    others_of,
    priors_among,
    record_reading,
    status_counts,
)
from ml.errors import BadInput

TABS = {
    UNSIGNED: "All unsigned",
    Status.WAITING.value: "Waiting",
    Status.DRAFT.value: "Drafts",
    Status.SIGNED.value: "Signed",
    UNIDENTIFIED: "Unidentified",
    CRITICAL: "To communicate",
}
MAX_SEARCH_CHARACTERS = 200
LIMITS = {
    "section": models.MAX_SECTION_CHARACTERS,
    "anchors": models.MAX_ANCHORS,
    "anchor": models.MAX_ANCHOR_CHARACTERS,
}


@requires(Ability.READ_STUDIES)
def worklist(request: SignedInRequest) -> HttpResponse:
    """A search comes by POST, which keeps names out of URLs, and looks under every status."""
    status, modality = _choice(request, "status", TABS) or UNSIGNED, _choice(request, "modality", MODALITIES)
    words = request.POST.get("words", "").replace("\0", "").strip()[:MAX_SEARCH_CHARACTERS]
    studies = Study.objects.visible_to(request.user).in_brief().listed("" if words else status, modality)
    studies = matching(studies, words, by=request.user).reverse() if words else studies
    studies = studies.prefetch_related("files", "report__addenda", "report__critical_results")
    page = Paginator(studies, ROWS_PER_PAGE).get_page(1 if words else request.GET.get("page"))
    record_reading(page, "worklist", by=request.user)
    counts = status_counts(modality=modality, by=request.user)
    context = {
        "page": page,
        "status": status,
        "words": words,
        "tabs": [(tab, label, counts[tab]) for tab, label in TABS.items()],
        "modality": modality,
        "modalities": MODALITIES,
        "carried": _carried(request),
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
    held = {label: Precedent.objects.filter(modality=modality).count() for modality, label in MODALITIES.items()}
    return render(request, "reports/archive.html", {"form": form, "held": held})


@requires(Ability.READ_STUDIES)
def study(request: SignedInRequest, pk: int) -> HttpResponse:
    study = open_study(pk, by=request.user)
    others, panel = others_of(study, by=request.user), _panel(request, study)
    owed = CriticalResult.objects.outstanding().filter(report__signed_by=request.user)
    context = {
        **panel,
        **(_editor(study) if panel["can_write"] else _finished(study)),
        "files": list(study.files.all()),
        "others": others,
        "priors": priors_among(others, study),
        "owed": owed.count(),
        "next": _next_url(request, study),
        "carried": _carried(request),
    }
    return render(request, "reports/study.html", context)


@requires(Ability.READ_STUDIES)
def edition(request: SignedInRequest, pk: int) -> HttpResponse:
    """Lets an open page learn that it is out of date. It tells nothing about a patient, so is not audited."""
    study = get_object_or_404(Study.objects.visible_to(request.user).in_brief(), pk=pk)
    report = study.report
    return JsonResponse({"edition": study.edition, "revision": report.revision, "is_signed": bool(report.signed_at)})


@requires(Ability.READ_STUDIES)
def analysis(request: SignedInRequest, pk: int) -> HttpResponse:
    study = open_study(pk, by=request.user, reading="analysis")
    return render(request, "reports/analysis.html", _panel(request, study))


@requires(Ability.UPLOAD_STUDIES)
@require_POST
def analyse_again(request: SignedInRequest, pk: int) -> HttpResponse:
    actions.analyse_again(study=get_object_or_404(Study.objects.visible_to(request.user), pk=pk), by=request.user)
    return redirect("reports:analysis", pk)


@requires(Ability.WRITE_REPORTS)
def review(request: SignedInRequest, pk: int) -> HttpResponse:
    """The saved draft as it would be signed, with what the checks found."""
    study = open_study(pk, by=request.user, reading="checks")
    context = {
        "study": study,
        "review": signing.review(study.report),
        "telling": TellingForm(use_required_attribute=False),
        "next": _next_url(request, study),
        "carried": _carried(request),
    }
    return render(request, "reports/signing.html", context)


@requires(Ability.WRITE_REPORTS, recent_sign_in=True)
def sign(request: SignedInRequest, pk: int) -> HttpResponse:
    """Someone whose sign-in lapsed as they signed comes back here by GET, and is told that nothing was signed."""
    study, form = get_object_or_404(Study.objects.visible_to(request.user), pk=pk), SignatureForm(request.POST)
    try:
        if not form.is_valid():
            raise BadInput("Check the report, then sign it from this page.")
        with transaction.atomic():
            report = actions.sign(study=study, **form.cleaned_data, by=request.user)
            for result in report.critical_results.all() if request.POST.get("told", "").strip() else ():
                actions.record_telling(result=result, **valid(TellingForm(request.POST)), by=request.user)
    except BadInput as error:
        messages.error(request, f"Not signed. {error}")
        return redirect(study.get_absolute_url() + _carried(request))
    following = _next_url(request, study)
    is_owed = report.critical_results.filter(recorded_at=None).exists()
    news = [
        f"You signed the report of {study}.",
        "Its critical finding is still to be communicated." * is_owed,
        "This is the next study." * bool(following),
    ]
    messages.add_message(request, messages.WARNING if is_owed else messages.SUCCESS, " ".join(filter(None, news)))
    return redirect(following or reverse("reports:worklist") + _carried(request))


def _panel(request: SignedInRequest, study: Study) -> dict[str, object]:
    can_write = request.user.can(Ability.WRITE_REPORTS) and not study.report.signed_at
    return {"study": study, "can_write": can_write, **analysis_context(study)}


def _editor(study: Study) -> dict[str, object]:
    start = {"report": ReportSerializer(study.report).data, "blank": BLANK.pattern, "personal": PERSONAL}
    return {"start": start, "headings": HEADINGS[study.modality], "limits": LIMITS}


def _finished(study: Study) -> dict[str, object]:
    marked = {"marked": marked_sections(study.report), "addenda": marked_addenda(study.report)}
    return {**marked, "telling": TellingForm(auto_id=False), "limits": LIMITS}


def _next_url(request: SignedInRequest, study: Study) -> str:
    following = next_study(after=study, modality=_choice(request, "modality", MODALITIES), by=request.user)
    return following.get_absolute_url() + _carried(request) if following else ""


def _carried(request: SignedInRequest) -> str:
    """The worklist's modality goes along from study to study, so that a radiologist is never handed an EEG."""
    modality = _choice(request, "modality", MODALITIES)
    return f"?modality={modality}" if modality else ""


def _choice(request: SignedInRequest, name: str, allowed: dict[str, str]) -> str:
    value = request.GET.get(name, "")
    return value if value in allowed else ""
