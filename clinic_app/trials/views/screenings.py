"""A trial's list of patients with its heatmap, and the plan that is drawn from it."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.patients.models import Patient
from clinic_app.trials import actions, heatmap, plans
from clinic_app.trials.api.requests import CalendarQuery, FileQuery, Seen, SelectionQuery, valid_part
from clinic_app.trials.exports import long_lists
from clinic_app.trials.matches import Listing, Lists, Selection
from clinic_app.trials.models import Status
from clinic_app.trials.results import results_of
from clinic_app.trials.views.base import explains_refusals, given, go_to, status_of, tab, trial_of
from clinic_app.trials.wording import LOOKS
from ml.deepenroll.planning.foresight import HORIZON_DAYS
from ml.deepenroll.planning.outlook import Turn

ROWS_PER_CARD = 6
MOST_DEAD_SHOWN = 10
MOST_FOUND = 2000


@requires(Ability.SCREEN)
@explains_refusals
def trial_page(request: SignedInRequest, pk: int) -> HttpResponse:
    """A search for a patient is posted, so that no name goes into a URL."""
    trial = trial_of(request, pk)
    results = results_of(trial)
    if "Unattended" not in request.headers:  # A page that was left open overnight has shown nobody anything.
        actions.look_at(screening=results.screening, by=request.user)
    context = _ranking(request, Lists(results, request.user))
    matches = filter(None, (*context["matches"], context["elsewhere"]))
    shown = [*(match.patient.pk for match in matches), *(patient.pk for patient in context["dead"])]
    audit.record(audit.Action.READ, f"matches of trial {pk}", by=request.user, patient_ids=shown)
    return tab(request, trial, "detail", context | {"results": results})


@requires(Ability.SCREEN)
@explains_refusals
def export_list(request: SignedInRequest, pk: int) -> HttpResponse:
    asked, file = SelectionQuery(data=request.GET), FileQuery(data=request.GET)
    if not (asked.is_valid() and file.is_valid()):
        raise Http404
    lists = Lists(results_of(trial_of(request, pk)), request.user)
    made = long_lists.file_or_job(lists, asked.selection(), file.validated_data["type"])
    return made if isinstance(made, HttpResponse) else redirect(made)


@requires(Ability.SCREEN)
def download(request: SignedInRequest, pk: int, job_pk: int) -> HttpResponse:
    return long_lists.download(trial_of(request, pk), job_pk, by=request.user)


@requires(Ability.SCREEN)
def status(request: SignedInRequest, pk: int) -> HttpResponse:
    """Polled by the trial's pages, which say which results they are showing."""
    context, shown = status_of(trial_of(request, pk)), request.GET.get("shown", "")
    has_newer = context["screening"] and context["screening"].stamp != shown
    return render(request, "trials/parts/status.html", context | {"shown_stamp": shown, "has_newer": has_newer})


@requires(Ability.SCREEN)
@require_POST
def screen_again(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    actions.screen_again(trial=trial)
    return redirect(trial)


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def mark_seen(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    actions.mark_seen(screening=results_of(trial).screening, **given(Seen, request), by=request.user)
    return go_to(request, trial.get_absolute_url())


@requires(Ability.SCREEN)
@explains_refusals
def plan(request: SignedInRequest, pk: int) -> HttpResponse:
    trial, asked = trial_of(request, pk), valid_part(CalendarQuery, request.GET)
    results = results_of(trial)
    lists, events = Lists(results, request.user), plans.events_of(results)
    rechecks = lists.matches(lists.places(Selection(Listing.RECHECK))[:ROWS_PER_CARD])
    page = Paginator(asked.chosen(events), ROWS_PER_PAGE).get_page(request.GET.get("page"))
    appointments = plans.appointments(lists, list(page))
    shown = [match.patient.pk for match in (*rechecks, *(appointment.match for appointment in appointments))]
    audit.record(audit.Action.READ, f"plan for trial {pk}", by=request.user, patient_ids=shown)
    counts, tomorrow = Counter((e.week, e.turn) for e in events), results.screening.as_of + timedelta(days=1)
    weeks = range(HORIZON_DAYS // 7)
    context = {
        "results": results,
        "questions": plans.next_questions(lists)[:ROWS_PER_CARD],
        "rechecks": plans.with_obstacles(results, rechecks),
        "recheck_count": lists.counts[Listing.RECHECK],
        "weeks": [tomorrow + timedelta(weeks=week) for week in weeks],
        "turns": {turn: [counts[week, turn] for week in weeks] for turn in Turn} if events else {},
        "asked": asked.validated_data,
        "page": page,
        "appointments": appointments,
    }
    return tab(request, trial, "plan", context)


def _ranking(request: SignedInRequest, lists: Lists) -> dict[str, Any]:
    results, asked, counts = lists.results, valid_part(SelectionQuery, request.GET), lists.counts
    wanted, words, dead = asked.validated_data.get("patient"), request.POST.get("find", "").strip(), []
    place, is_broad = results.place_of(wanted) if wanted else None, False
    selection = replace(asked.selection(), patient_ids=None)
    if selection.criterion not in results.indexes:
        selection = replace(selection, criterion=None)
    if words:
        patients = Patient.objects.visible_to(request.user)
        found = dict(patients.matching(words).order_by().values_list("pk", "dead")[:MOST_FOUND])
        is_broad = len(found) == MOST_FOUND
        selection = Selection(patient_ids=found.keys())
        dead = list(patients.filter(pk__in=[pk for pk, is_dead in found.items() if is_dead][:MOST_DEAD_SHOWN]))
    elif not request.GET.keys() & {"list", "tier", "status", "standing"}:
        has_candidates = results.has_criteria and results.grid.is_candidate.any()
        is_on_call_list = has_candidates if place is None else results.to_call[place]
        selection = replace(selection, list=Listing.CALL if is_on_call_list else Listing.ALL)
    places = lists.places(selection)
    found_at = np.flatnonzero(places == place)
    page_number = 1 + found_at[0] // ROWS_PER_PAGE if len(found_at) else request.GET.get("page")
    page = Paginator(range(len(places)), ROWS_PER_PAGE).get_page(1 if words else page_number)
    shown = lists.matches(places[list(page)])
    columns, tiers = heatmap.columns_of(results.columns, shown), results.grid.rows["tier"][lists.flags[selection.list]]
    return {
        "selection": selection,
        "sorted_by": None if selection.criterion is None else results.column(selection.criterion),
        "counts": counts,
        "tiers": {tier: int((tiers == tier).sum()) for tier in results.screening.counts},
        "statuses": Status,
        "words": words,
        "is_broad": is_broad,
        "dead": dead,
        "wanted": wanted,
        "elsewhere": lists.match_of(wanted) if wanted and not (words or len(found_at)) else None,
        "page": page,
        "matches": shown,
        "columns": columns,
        "drawing": heatmap.drawing_of(columns, shown),
        "groups": heatmap.groups_of(results.columns),
        "unread": sum(not (column.understood or column.ask_at_visit) for column in results.columns),
        "looks": LOOKS,
        "tallies": results.grid.tallies,
    }
