"""The page on which a study is read and its report written."""

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.reports import actions, models
from clinic_app.reports.models import CriticalResult, Study
from clinic_app.reports.sections import HEADINGS, PERSONAL
from clinic_app.reports.serializers import ReportSerializer
from clinic_app.reports.signing.checks import BLANK
from clinic_app.reports.views.analysis_panel import analysis_context
from clinic_app.reports.views.forms import TellingForm
from clinic_app.reports.views.onward import carried, next_url
from clinic_app.reports.withdrawals import marked_addenda, marked_sections
from clinic_app.reports.worklist import open_study, others_of, priors_among
from ml.clara.words import LEAD_IN, TRAILING_OFF

LIMITS = {
    "section": models.MAX_SECTION_CHARACTERS,
    "anchors": models.MAX_ANCHORS,
    "anchor": models.MAX_ANCHOR_CHARACTERS,
}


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
        "next": next_url(request, study),
        "carried": carried(request),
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


def _panel(request: SignedInRequest, study: Study) -> dict[str, object]:
    can_write = request.user.can(Ability.WRITE_REPORTS) and not study.report.signed_at
    return {"study": study, "can_write": can_write, **analysis_context(study)}


def _editor(study: Study) -> dict[str, object]:
    start = {"report": ReportSerializer(study.report).data, "personal": PERSONAL}
    start |= {"blank": BLANK.pattern, "trailing_off": TRAILING_OFF.pattern, "lead_in": LEAD_IN.pattern}
    return {"start": start, "headings": HEADINGS[study.modality], "limits": LIMITS}


def _finished(study: Study) -> dict[str, object]:
    report, telling = study.report, TellingForm(auto_id=False)
    telling.fields["told"].widget.attrs |= {"data-key": "t", "data-key-label": "Record who was told"}
    return {
        "marked": marked_sections(report),
        "addenda": marked_addenda(report),
        "standing": list(dict.fromkeys(report.all_standing_sentences())),
        "is_telling_owed": report.critical_results.filter(recorded_at=None).exists(),
        "telling": telling,
        "limits": LIMITS,
    }
