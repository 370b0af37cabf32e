"""The funnel, the criteria editor, what-ifs, and who changed."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.trials import actions, editor, plans
from clinic_app.trials.models import Comparison
from clinic_app.trials.results import results_of
from clinic_app.trials.views.base import column_of, explains_refusals, go_to, tab, trial_of
from ml.deepenroll.planning import outlook
from ml.deepenroll.standings import Tier

RECENT_COMPARISONS = 20


@requires(Ability.SCREEN)
@explains_refusals
def funnel(request: SignedInRequest, pk: int) -> HttpResponse:
    trial, is_biggest_first = trial_of(request, pk), request.GET.get("order") == "biggest"
    results = results_of(trial)
    effects = plans.effects(results)
    context = {
        "results": results,
        "is_biggest_first": is_biggest_first,
        "steps": [
            (step, effects[step.column]) for step in outlook.funnel(results.grid, biggest_first=is_biggest_first)
        ],
        "checklist": [column for column in results.columns if column.ask_at_visit],
        "needing_check": trial.criteria.needing_check(),
        "rereading": trial.comparisons.filter(cause=Comparison.Cause.REREADING).defer("moves").first(),
    }
    return tab(request, trial, "funnel", context)


@requires(Ability.SCREEN)
@explains_refusals
def criterion(request: SignedInRequest, pk: int, criterion_pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    results = results_of(trial)
    column, row = column_of(results, criterion_pk), trial.criteria.get(pk=criterion_pk)
    corrections = trial.comparisons.filter(cause=Comparison.Cause.CORRECTION).defer("moves")[:RECENT_COMPARISONS]
    context = {
        "results": results,
        "effect": plans.effects(results)[column.index],
        "row": row,
        "is_pending": row.tree != column.own_tree,
        "parts": editor.parts_of(column),
        "comparison": next((one for one in corrections if any(c["id"] == column.id for c in one.changes)), None),
    }
    return tab(request, trial, "editor", context)


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def correct(request: SignedInRequest, pk: int, criterion_pk: int) -> HttpResponse:
    results, by = results_of(trial_of(request, pk)), request.user
    column, values = results.column(criterion_pk), editor.values_in(request.POST.dict())
    match request.POST.get("do"):
        case "try":
            return _tried(request, actions.ask_what_if(results=results, values={column.id: values}, dropped=(), by=by))
        case "restore":
            actions.restore_criterion(results=results, column=column, by=by)
        case _:
            reading = request.POST.get("reading")
            actions.correct_criterion(results=results, column=column, values=values, reading=reading, by=by)
    return go_to(request, reverse("trials:criterion", args=[pk, criterion_pk]))


@requires(Ability.SCREEN)
@require_POST
def concept_names(request: SignedInRequest, pk: int) -> HttpResponse:
    """Options for a link's input, which posts what has been typed in it."""
    trial_of(request, pk)
    typed = request.POST.get(request.htmx.trigger_name or "", "")
    return render(request, "trials/parts/options.html", {"names": editor.recorded_names(typed)})


@requires(Ability.SCREEN)
@explains_refusals
def what_if(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    results = results_of(trial)
    columns = [column for column in results.columns if not column.ask_at_visit]
    if request.method == "POST":
        posted = request.POST.dict()
        values = {column.id: editor.values_in(posted, f"{column.id}:") for column in columns}
        dropped = [column.id for column in columns if posted.get(f"{column.id}:keep") == ""]
        return _tried(request, actions.ask_what_if(results=results, values=values, dropped=dropped, by=request.user))
    effects, tried = plans.effects(results), trial.comparisons.filter(cause=Comparison.Cause.WHAT_IF, error="")
    context = {
        "results": results,
        "rows": [(effects[column.index], editor.limits_of(column)) for column in columns],
        "earlier": tried.defer("moves")[:RECENT_COMPARISONS],
    }
    return tab(request, trial, "what_if", context)


@requires(Ability.SCREEN)
def comparison(request: SignedInRequest, pk: int, comparison_pk: int) -> HttpResponse:
    """A page, or a card for another page. The card asks again until the worker has answered."""
    trial = trial_of(request, pk)
    context = _compared(request, get_object_or_404(trial.comparisons, pk=comparison_pk))
    if "card" in request.GET:
        return render(request, "trials/parts/comparison.html", context)
    return tab(request, trial, "comparison", context | {"is_whole_page": True})


def _tried(request: SignedInRequest, asked: Comparison) -> HttpResponse:
    if not request.htmx:
        return go_to(request, asked.get_absolute_url())
    return render(request, "trials/parts/comparison.html", _compared(request, asked))


def _compared(request: SignedInRequest, compared: Comparison) -> dict[str, Any]:
    moves = plans.moves_in(compared)
    page = Paginator(range(len(moves)), ROWS_PER_PAGE).get_page(request.GET.get("page"))
    shown = plans.with_patients(compared, [moves[place] for place in page], request.user)
    if ids := [move.patient.pk for move in shown]:
        audit.record(audit.Action.READ, f"{compared} of trial {compared.trial_id}", by=request.user, patient_ids=ids)
    names = [tier.name.lower() for tier in reversed(Tier)] if compared.after else []
    tiers = [(name, compared.after[name], compared.after[name] - compared.before[name]) for name in names]
    return {"comparison": compared, "page": page, "moves": shown, "tiers": tiers}
