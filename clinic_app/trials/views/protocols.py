from difflib import SequenceMatcher
from itertools import zip_longest

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, OrderBy
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.forms import UploadForm
from clinic_app.paging import ROWS_PER_PAGE
from clinic_app.trials import actions
from clinic_app.trials.forms import ProtocolForm
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Trial, Version
from ml.errors import BadInput

ORDERS: dict[str, list[str | OrderBy]] = {
    "identifier": ["identifier"],
    "eligible": [F("screening__eligible").desc(nulls_last=True), "-screening__possible", "identifier"],
    "possible": [F("screening__possible").desc(nulls_last=True), "identifier"],
}


@requires(Ability.SCREEN)
def trial_list(request: SignedInRequest) -> HttpResponse:
    words, inputs = request.GET.get("q", ""), Inputs.now()
    order = request.GET["order"] if request.GET.get("order") in ORDERS else "identifier"
    trials = Trial.objects.visible_to(request.user).containing(words).with_counts().order_by(*ORDERS[order])
    page = Paginator(trials, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    rows = [(trial, freshness_of(trial, inputs)) for trial in page]
    context = {"page": page, "rows": rows, "words": words, "order": order, "due": inputs.due().count()}
    return render(request, "trials/list.html", context)


@requires(Ability.SCREEN)
def import_trials(request: SignedInRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        return redirect(actions.import_trials(by=request.user, files=form.cleaned_data["files"]))
    return render(request, "trials/import.html", {"form": form})


@requires(Ability.SCREEN)
def write_trial(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    """Paste a new trial, or edit one."""
    trial = None if pk is None else get_object_or_404(Trial.objects.visible_to(request.user), pk=pk)
    form = ProtocolForm(request.POST if request.method == "POST" else None, trial=trial)
    if form.is_valid():
        try:
            if trial is None:
                return redirect(actions.add_trial(protocol=form.protocol(), by=request.user))
            from_version = form.cleaned_data["from_version"]
            actions.edit_trial(trial=trial, protocol=form.protocol(), from_version=from_version, by=request.user)
            return redirect(trial)
        except BadInput as refusal:
            form.add_error(None, str(refusal))
    return render(request, "trials/write.html", {"form": form, "trial": trial})


@requires(Ability.SCREEN)
def protocol(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.visible_to(request.user), pk=pk)
    versions = list(trial.versions.select_related("by"))
    history = [(new, old and _changed_lines(old, new)) for new, old in zip_longest(versions, versions[1:])]
    return render(request, "trials/protocol.html", {"trial": trial, "version": versions[0], "history": history})


@requires(Ability.SCREEN)
@require_POST
def delete_trial(request: SignedInRequest, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.visible_to(request.user), pk=pk)
    actions.delete_trial(trial=trial, by=request.user)
    messages.success(request, f"{trial} was deleted.")
    return HttpResponseClientRedirect(reverse("trials:list"))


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
