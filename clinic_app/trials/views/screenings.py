from contextlib import suppress
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.patients.models import Patient
from clinic_app.trials import actions, evidence, export, heatmap, matches
from clinic_app.trials.forms import CellForm, RankingForm
from clinic_app.trials.freshness import Inputs, State, freshness_of
from clinic_app.trials.models import Screening, Trial
from clinic_app.trials.results import Results, unpack
from clinic_app.trials.wording import LOOKS
from ml.deepenroll.standings import Standing
from ml.errors import BadInput

FITS_SHOWN = 10


@requires(Ability.SCREEN)
def trial_page(request: SignedInRequest, pk: int) -> HttpResponse:
    """A search for a patient is posted, so that no name goes into a URL."""
    trial = get_object_or_404(Trial.objects.visible_to(request.user).select_related("version", "screening"), pk=pk)
    context = _status_of(trial)
    if screening := context["screening"]:
        context |= _ranking(request, unpack(screening)) | {"shown_stamp": screening.stamp}
        shown = [match.patient.pk for match in context["matches"]]
        audit.record(audit.Action.READ, f"matches of trial {pk}", by=request.user, patient_ids=shown)
    return render(request, "trials/detail.html", context)


@requires(Ability.SCREEN)
def export_list(request: SignedInRequest, pk: int) -> HttpResponse:
    asked = RankingForm(request.GET)
    if not asked.is_valid():
        raise Http404
    return export.as_csv(_screening_of(request, pk), tier=asked.cleaned_data["tier"], by=request.user)


@requires(Ability.SCREEN)
def status(request: SignedInRequest, pk: int) -> HttpResponse:
    """Polled by the trial's page, which says which results it is showing."""
    context = _status_of(get_object_or_404(Trial.objects.visible_to(request.user).with_counts(), pk=pk))
    shown = request.GET.get("shown", "")
    has_newer = context["screening"] and context["screening"].stamp != shown
    return render(request, "trials/status.html", context | {"shown_stamp": shown, "has_newer": has_newer})


@requires(Ability.SCREEN)
@require_POST
def screen_again(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.visible_to(request.user), pk=pk)
    actions.screen_again(trial=trial)
    return redirect(trial)


@requires(Ability.SCREEN)
@require_POST
def prepare_evidence(request: SignedInRequest, pk: int) -> HttpResponse:
    screening = _screening_of(request, pk)
    with suppress(BadInput):  # The cell that is opened will say why.
        evidence.prepare(screening)
    return HttpResponse(status=204)


@requires(Ability.SCREEN)
def cell_evidence(request: SignedInRequest, pk: int, patient_pk: int, index: int) -> HttpResponse:
    screening, asked = _screening_of(request, pk), CellForm(request.GET)
    patient = get_object_or_404(Patient.objects.visible_to(request.user), pk=patient_pk)
    if not asked.is_valid():
        raise Http404
    context: dict[str, Any] = {"trial": screening.trial, "patient": patient}
    results = unpack(screening)
    try:
        if asked.cleaned_data["version"] != screening.version_number or index >= len(results.criteria):
            raise BadInput("The criteria have changed since this list was made. Close this to see the new results.")
        build = evidence.full_evidence if asked.cleaned_data["attention"] else evidence.clause_evidence
        context["cell"] = build(screening, patient, results.criteria[index], Standing(asked.cleaned_data["shown"]))
    except BadInput as refusal:
        context["refusal"] = str(refusal)
    else:
        if match := matches.match_of(results, patient.pk, user=request.user):
            context |= {"match": match} | _still_to_settle(results, match)
    audit.record(audit.Action.READ, f"evidence for trial {pk}", by=request.user, patient_ids=[patient.pk])
    return render(request, "trials/evidence.html", context)


@requires(Ability.SCREEN)
def trials_for_patient(request: SignedInRequest, pk: int) -> HttpResponse:
    """A card for the patient's chart."""
    patient = get_object_or_404(Patient.objects.visible_to(request.user), pk=pk)
    fits = matches.trials_for(patient)
    audit.record(audit.Action.READ, "trials that a patient may fit", by=request.user, patient_ids=[pk])
    context = {"best": fits[:FITS_SHOWN], "rest": fits[FITS_SHOWN:], "due": Inputs.now().due().count()}
    return render(request, "trials/for_patient.html", context)


def _screening_of(request: SignedInRequest, pk: int) -> Screening:
    return get_object_or_404(Screening, trial__in=Trial.objects.visible_to(request.user).filter(pk=pk))


def _status_of(trial: Trial) -> dict[str, Any]:
    freshness = freshness_of(trial, Inputs.now())
    if freshness.state is State.SCREENING:
        actions.put_first_in_line(trial=trial)
    return {"trial": trial, "freshness": freshness, "screening": getattr(trial, "screening", None)}


def _still_to_settle(results: Results, match: matches.Match) -> dict[str, Any]:
    """What a person has to look at before this patient can enrol, worst first."""
    checklist, obstacles = [], []
    for criterion, standing in zip(results.criteria, match.standings, strict=True):
        if criterion.is_still_to_ask(standing):
            checklist.append(criterion)
        elif standing <= Standing.UNKNOWN or (standing < Standing.PASSES and not criterion.understood):
            obstacles.append((standing, criterion))
    return {"checklist": checklist, "obstacles": sorted(obstacles, key=lambda pair: pair[0])}


def _ranking(request: SignedInRequest, results: Results) -> dict[str, Any]:
    asked = RankingForm(request.GET)
    asked.is_valid()  # What is not valid is left out, as in any address that was edited by hand.
    tier, words = asked.cleaned_data.get("tier"), request.POST.get("find", "").strip()
    if words:
        found = Patient.objects.visible_to(request.user).matching(words).order_by().values_list("pk", flat=True)
        tier, places = None, matches.places_of(results, patient_ids=list(found))
    else:
        places = matches.places_of(results, tier=tier)
    wanted = asked.cleaned_data.get("patient")
    place = results.place_of(wanted) if wanted else None
    page_number = request.GET.get("page") or (1 + places.index(place) // ROWS_PER_PAGE if place in places else 1)
    page = Paginator(places, ROWS_PER_PAGE).get_page(1 if words else page_number)
    shown = matches.matches_at(results, list(page), user=request.user)
    columns = heatmap.columns_of(results.criteria, shown)
    return {
        "tier": tier,
        "words": words,
        "wanted": wanted,
        "page": page,
        "matches": shown,
        "columns": columns,
        "drawing": heatmap.drawing_of(columns, shown),
        "groups": heatmap.groups_of(results.criteria),
        "unread": sum(not (criterion.understood or criterion.ask_at_visit) for criterion in results.criteria),
        "looks": LOOKS,
    }
