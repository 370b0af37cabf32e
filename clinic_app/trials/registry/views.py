from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.trials.registry import actions
from clinic_app.trials.registry.client import MAX_TRIALS, Unavailable
from clinic_app.trials.registry.studies import MAX_SEARCH_CHARACTERS, STATUSES, Search, nct_numbers
from ml.errors import BadInput


def _words(label: str, example: str, **attributes: Any) -> forms.CharField:
    widget = forms.SearchInput({"placeholder": example, **attributes})
    return forms.CharField(label=label, max_length=MAX_SEARCH_CHARACTERS, required=False, widget=widget)


class SearchForm(forms.Form):
    condition = _words("Condition", "heart failure", **{"data-key": "/", "data-key-label": "Search"})
    intervention = _words("Intervention", "dapagliflozin")
    words = _words("Other words", "sponsor, acronym")
    location = _words("Place", "city or hospital")
    status = forms.ChoiceField(choices={name: label for name, (label, _) in STATUSES.items()}, required=False)

    def search(self) -> Search:
        if not self.is_valid():
            raise BadInput(" ".join(str(error) for errors in self.errors.values() for error in errors))
        return Search(**{name: value for name, value in self.cleaned_data.items() if value})


@requires(Ability.SCREEN)
def search(request: SignedInRequest) -> HttpResponse:
    """A search is shown by GET. Posting to the same address imports from it."""
    if not settings.REGISTRY_URL:
        return render(request, "registry/off.html")
    form = SearchForm(request.GET or None)
    form.fields["condition"].widget.attrs["autofocus"] = not form.is_bound
    context: dict[str, Any] = {"form": form, "most": MAX_TRIALS, "held": actions.registered(request.user).count()}
    try:
        if request.method == "POST":
            wanted = form.search() if "everything" in request.POST else _numbers(request.POST)
            return redirect(actions.import_trials(wanted, by=request.user))
        if form.is_bound:
            context["found"] = actions.find(form.search(), request.GET.get("token", "")[:1000], by=request.user)
    except BadInput as trouble:
        if request.method == "POST" and form.is_bound:  # The results are worth going back to.
            messages.error(request, str(trouble))
            return redirect(request.get_full_path())
        context |= {"trouble": trouble, "is_unavailable": isinstance(trouble, Unavailable)}
    return render(request, "registry/search.html", context)


@requires(Ability.SCREEN)
@require_POST
def refresh(request: SignedInRequest) -> HttpResponse:
    try:
        return redirect(actions.refresh_trials(_numbers(request.POST), by=request.user))
    except BadInput as refusal:
        messages.error(request, str(refusal))
        return redirect(reverse("trials:registry"))


def _numbers(posted: QueryDict) -> list[str]:
    return nct_numbers(" ".join(posted.getlist("numbers")))


urlpatterns = [
    path("registry/", search, name="registry"),
    path("registry/refresh/", refresh, name="refresh"),
]
