"""One patient for one trial: evidence, decisions and questions. And the log that they add up to."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.patients.models import Patient
from clinic_app.trials import actions, alignments, evidence, fits, heatmap
from clinic_app.trials.api import requests
from clinic_app.trials.columns import Column
from clinic_app.trials.exports.log import log_file
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.matches import Lists
from clinic_app.trials.models import Case, Override, Question, Status, Trial
from clinic_app.trials.results import Results, results_of
from clinic_app.trials.views.base import decided, explains_refusals, given, patient_of, tab, trial_of
from ml.deepenroll.standings import Standing
from ml.errors import BadInput

FITS_SHOWN = 10
MOST_TRIALS_OFFERED = 200
QUESTIONS_PER_PAGE = 10


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def prepare_evidence(request: SignedInRequest, pk: int) -> HttpResponse:
    evidence.prepare(results_of(trial_of(request, pk)))
    return HttpResponse(status=204)


@requires(Ability.SCREEN)
def cell_evidence(request: SignedInRequest, pk: int, patient_pk: int, criterion_pk: int) -> HttpResponse:
    trial, patient = trial_of(request, pk), patient_of(request, patient_pk)
    try:
        results = results_of(trial)
        (cell,) = evidence.cells_of(results, patient, [results.column(criterion_pk)])
    except BadInput as refusal:
        return render(request, "trials/parts/refusal.html", {"refusal": refusal})
    context = _about(request, results, patient)
    context |= {"cell": cell, "wants_attention": "attention" in request.GET}
    if match := context["match"]:
        standings = zip(match.standings, results.columns, strict=True)
        context["to_settle"] = sorted((pair for pair in standings if _is_to_settle(*pair)), key=lambda pair: pair[0])
    return render(request, "trials/evidence.html", context)


@requires(Ability.SCREEN)
@explains_refusals
def review(request: SignedInRequest, pk: int, patient_pk: int) -> HttpResponse:
    """Every criterion for anyone at all, which answers "why not?"."""
    trial, patient = trial_of(request, pk), patient_of(request, patient_pk)
    results = results_of(trial)
    cells, context = evidence.cells_of(results, patient, results.columns), _about(request, results, patient)
    context |= {
        "results": results,
        "groups": [
            (group.title, [cells[c.index] for c in group.criteria]) for group in heatmap.groups_of(results.columns)
        ],
        "against": [cell for cell in cells if cell.standing < Standing.UNKNOWN],
        "overridden": [cell for cell in cells if cell.override],
        "lapsed": Override.objects.filter(case=context["case"])
        .exclude(criterion__in=results.indexes)
        .select_related("by"),
        "unsettled": [cell for cell in cells if cell.standing == Standing.UNKNOWN and not cell.criterion.ask_at_visit],
        "investigators": actions.possible_investigators(),
        "last_asked": Question.objects.filter(case__trial=trial).order_by("pk").last(),
    }
    return tab(request, trial, "review", context)


@requires(Ability.SCREEN)
@explains_refusals
def attention(request: SignedInRequest, pk: int, patient_pk: int) -> HttpResponse:
    """Criteria by visits or, with `criterion`, that one's strongest. It asks again until the worker has answered."""
    results, patient = results_of(trial_of(request, pk)), patient_of(request, patient_pk)
    alignment = alignments.alignment_for(results, patient)
    context: dict[str, Any] = {"alignment": alignment, "visits": alignments.visits_in(alignment)}
    if column := next((one for one in results.columns if str(one.id) == request.GET.get("criterion")), None):
        context |= {"criterion": column, "attended": alignments.attended_for(alignment, column.index)}
    context["columns"] = [one for one in results.columns if not one.ask_at_visit]
    if context["visits"]:
        audit.record(audit.Action.READ, f"attention for trial {pk}", by=request.user, patient_ids=[patient.pk])
    return render(request, "trials/parts/attention.html", context)


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def log_outcome(request: SignedInRequest, pk: int, patient_pk: int) -> HttpResponse:
    trial, patient = trial_of(request, pk), patient_of(request, patient_pk)
    case = actions.log_outcome(trial=trial, patient=patient, **given(requests.Outcome, request), by=request.user)
    return decided(request, case.get_absolute_url())


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def override(request: SignedInRequest, pk: int, patient_pk: int, criterion_pk: int) -> HttpResponse:
    trial, patient = trial_of(request, pk), patient_of(request, patient_pk)
    if "remove" in request.POST:
        actions.remove_override(trial=trial, patient=patient, criterion_id=criterion_pk, by=request.user)
    else:
        fields = given(requests.NewOverride, request)
        actions.override_cell(trial=trial, patient=patient, criterion_id=criterion_pk, **fields, by=request.user)
    return decided(request, reverse("trials:review", args=[pk, patient_pk]))


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def ask(request: SignedInRequest, pk: int, patient_pk: int) -> HttpResponse:
    trial, patient = trial_of(request, pk), patient_of(request, patient_pk)
    fields = given(requests.NewQuestion, request)
    question = actions.ask_investigator(trial=trial, patient=patient, **fields, by=request.user)
    return decided(request, question.case.get_absolute_url())


@requires(Ability.READ_RECORDS)
def questions(request: SignedInRequest) -> HttpResponse:
    """The investigator's page. It shows the one cell that each open question is about, and no more of the trial."""
    asked = Question.objects.visible_to(request.user).select_related(
        "case__trial__version", "case__patient", "by", "to"
    )
    page = Paginator(asked, QUESTIONS_PER_PAGE).get_page(request.GET.get("page"))
    cells = evidence.cells_asked_about(question for question in page if not question.answer)
    rows = [(question, cells.get(question)) for question in page]
    if shown := [question.case.patient_id for question in page]:
        audit.record(audit.Action.READ, "questions to the investigator", by=request.user, patient_ids=shown)
    return render(request, "trials/questions.html", {"page": page, "rows": rows})


@requires(Ability.READ_RECORDS)
@require_POST
@explains_refusals
def answer(request: SignedInRequest, question_pk: int) -> HttpResponse:
    question = get_object_or_404(Question.objects.visible_to(request.user), pk=question_pk)
    actions.answer_question(question=question, **given(requests.Answer, request), by=request.user)
    return decided(request, reverse("trials:questions"))


@requires(Ability.SCREEN)
def log(request: SignedInRequest, pk: int) -> HttpResponse:
    trial, asked = trial_of(request, pk), requests.valid_part(requests.LogQuery, request.GET)
    cases = Case.objects.log_of(trial, request.user)
    page = Paginator(asked.chosen(cases), ROWS_PER_PAGE).get_page(request.GET.get("page"))
    audit.record(
        audit.Action.READ, f"log of trial {pk}", by=request.user, patient_ids=[case.patient_id for case in page]
    )
    counts = dict(trial.cases.order_by().values_list("status").annotate(Count("pk")))
    context = {
        "page": page,
        "asked": asked.validated_data,
        "total": sum(counts.values()),
        "counts": {status: counts.get(status, 0) for status in Status},
        "flagged": cases.flagged().count(),
    }
    return tab(request, trial, "log", context)


@requires(Ability.SCREEN)
def export_log(request: SignedInRequest, pk: int) -> HttpResponse:
    if not (file := requests.FileQuery(data=request.GET)).is_valid():
        raise Http404
    return log_file(trial_of(request, pk), file.validated_data["type"], by=request.user)


@requires(Ability.SCREEN)
def trials_for_patient(request: SignedInRequest, pk: int) -> HttpResponse:
    """A card for the patient's chart. Its "why not?" form comes back here with a `trial`."""
    patient, trials = patient_of(request, pk), Trial.objects.visible_to(request.user)
    if "trial" in request.GET:
        identifier = request.GET["trial"].replace("\0", "").strip()
        return redirect("trials:review", get_object_or_404(trials.named(identifier)).pk, pk)
    found = fits.trials_for(patient, request.user)
    audit.record(audit.Action.READ, "trials that a patient may fit", by=request.user, patient_ids=[pk])
    others = trials.exclude(pk__in=[fit.trial.pk for fit in found[:MOST_TRIALS_OFFERED]]).order_by("identifier")
    context = {
        "patient": patient,
        "best": found[:FITS_SHOWN],
        "rest": found[FITS_SHOWN:MOST_TRIALS_OFFERED],
        "unlisted": max(0, len(found) - MOST_TRIALS_OFFERED),
        "others": others.values_list("identifier", "version__title")[:MOST_TRIALS_OFFERED],
        "due": Inputs.now().due().visible_to(request.user).count(),
    }
    return render(request, "trials/for_patient.html", context)


def _about(request: SignedInRequest, results: Results, patient: Patient) -> dict[str, Any]:
    trial, match = results.trial, Lists(results, request.user).match_of(patient.pk)
    audit.record(audit.Action.READ, f"evidence for trial {trial.pk}", by=request.user, patient_ids=[patient.pk])
    return {
        "trial": trial,
        "patient": patient,
        "match": match,
        "case": Case.objects.log_of(trial, request.user).filter(patient=patient).first(),
        "statuses": Status,
        "override_standings": Override.STANDINGS,
    }


def _is_to_settle(standing: int, column: Column) -> bool:
    """What a person has to look at before this patient can enrol."""
    if heatmap.is_still_to_ask(column, standing):
        return False
    return standing <= Standing.UNKNOWN or (standing < Standing.PASSES and not column.understood)
