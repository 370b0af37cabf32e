"""The list of trials, and each trial's text, versions and team."""

from difflib import SequenceMatcher
from itertools import zip_longest

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, OrderBy
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.forms import UploadForm
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.trials import actions
from clinic_app.trials.api.requests import Member
from clinic_app.trials.forms import ProtocolForm
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Comparison, Trial, Version
from clinic_app.trials.news import news_of
from clinic_app.trials.views.base import explains_refusals, given, go_to, tab, trial_of
from ml.errors import BadInput

ORDERS: dict[str, list[str | OrderBy]] = {
    "identifier": ["identifier"],
    "call": [F("screening__to_call").desc(nulls_last=True), "identifier"],
    "eligible": [F("screening__eligible").desc(nulls_last=True), "-screening__possible", "identifier"],
    "possible": [F("screening__possible").desc(nulls_last=True), "identifier"],
}


@requires(Ability.SCREEN)
def trial_list(request: SignedInRequest) -> HttpResponse:
    words, inputs, mine = request.GET.get("q", ""), Inputs.now(), Trial.objects.visible_to(request.user)
    order = request.GET["order"] if request.GET.get("order") in ORDERS else "identifier"
    trials = mine.containing(words).with_counts().order_by(*ORDERS[order])
    page = Paginator(trials, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    news = news_of(list(page), request.user)
    context = {
        "page": page,
        "rows": [(trial, freshness_of(trial, inputs), news[trial.pk]) for trial in page],
        "words": words,
        "order": order,
        "due": inputs.due().visible_to(request.user).count(),
        "coordinators": actions.possible_members(),
    }
    return render(request, "trials/list.html", context)


@requires(Ability.ADMINISTER)
@require_POST
@explains_refusals
def join_teams(request: SignedInRequest) -> HttpResponse:
    """Put a coordinator on every trial that a search finds."""
    trials = Trial.objects.visible_to(request.user).containing(request.POST.get("q", ""))
    member = given(Member, request)["username"]
    count = actions.add_to_teams(trials=trials, member=member, by=request.user)
    messages.success(request, f"{member} joined {count:,} team{pluralize(count)}.")
    return go_to(request, reverse("trials:list"))


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def change_team(request: SignedInRequest, pk: int) -> HttpResponse:
    trial, member = trial_of(request, pk), given(Member, request)["username"]
    if "remove" in request.POST:
        actions.remove_from_team(trial=trial, member=member, by=request.user)
    else:
        actions.add_to_teams(trials=Trial.objects.filter(pk=pk), member=member, by=request.user)
    is_still_theirs = Trial.objects.visible_to(request.user).filter(pk=pk).exists()
    return go_to(request, reverse("trials:protocol", args=[pk]) if is_still_theirs else reverse("trials:list"))


@requires(Ability.SCREEN)
def import_trials(request: SignedInRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        return redirect(actions.import_trials(by=request.user, files=form.cleaned_data["files"]))
    return render(request, "trials/import.html", {"form": form})


@requires(Ability.SCREEN)
def write_trial(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    """Paste a new trial, or edit one."""
    trial = None if pk is None else trial_of(request, pk)
    form = ProtocolForm(request.POST if request.method == "POST" else None, trial=trial)
    if form.is_valid():
        try:
            if trial is None:
                return redirect(actions.add_trial(protocol=form.protocol(), by=request.user))
            from_version = form.cleaned_data["from_version"]
            actions.edit_trial(trial=trial, protocol=form.protocol(), from_version=from_version, by=request.user)
            return redirect("trials:protocol", trial.pk)
        except BadInput as refusal:
            form.add_error(None, str(refusal))
    return render(request, "trials/write.html", {"form": form, "trial": trial})


@requires(Ability.SCREEN)
def protocol(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    versions = list(trial.versions.select_related("by"))
    amendments = trial.comparisons.filter(cause=Comparison.Cause.AMENDMENT).defer("moves")
    compared, team = {one.version_number: one for one in amendments}, list(trial.team.all())
    context = {
        "version": versions[0],
        "history": [
            (new, old and _changed_lines(old, new), compared.get(new.number))
            for new, old in zip_longest(versions, versions[1:])
        ],
        "team": team,
        "coordinators": [user for user in actions.possible_members() if user not in team],
    }
    return tab(request, trial, "protocol", context)


@requires(Ability.SCREEN)
@require_POST
@explains_refusals
def delete_trial(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = trial_of(request, pk)
    actions.delete_trial(trial=trial, by=request.user)
    messages.success(request, f"{trial} was deleted.")
    return go_to(request, reverse("trials:list"))


def _changed_lines(old: Version, new: Version) -> list[tuple[list[str], list[str]]]:
    """Pairs of the lines that went and the lines that came."""
    before, after = _lines_of(old), _lines_of(new)
    changes = SequenceMatcher(a=before, b=after).get_opcodes()
    return [(before[a:b], after[c:d]) for what, a, b, c, d in changes if what != "equal"]


def _lines_of(version: Version) -> list[str]:
    fields = {
        "Title": version.title,
        "Conditions": "; ".join(version.conditions),
        "Summary": version.summary,
        "Sex": version.sex,
        "Minimum age": version.minimum_age,
        "Maximum age": version.maximum_age,
    }
    criteria = filter(None, map(str.strip, version.eligibility.splitlines()))
    return [*(f"{label}: {text}" for label, text in fields.items() if text), *criteria]
