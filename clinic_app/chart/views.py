from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.roles import Ability
from clinic_app.chart.charts import open_chart
from clinic_app.chart.plots import plot_of

DAYS_PER_PAGE = 12


@requires(Ability.READ_RECORDS)
def patient(request: SignedInRequest, pk: int) -> HttpResponse:
    chart = open_chart(pk, by=request.user)
    flagged_first = sorted(chart.summary.values, key=lambda entry: not entry.flag)
    context = {
        "patient": chart.patient,
        "summary": chart.summary,
        "studies": chart.studies,
        "plot": next(filter(None, map(plot_of, flagged_first)), None),
    }
    return render(request, "chart/patient.html", context)


@requires(Ability.READ_RECORDS)
def timeline(request: SignedInRequest, pk: int) -> HttpResponse:
    chart = open_chart(pk, by=request.user)
    days = Paginator(chart.timeline(), DAYS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "chart/timeline.html", {"patient": chart.patient, "days": days})


@requires(Ability.READ_RECORDS)
def plot(request: SignedInRequest, pk: int) -> HttpResponse:
    """The test's name is posted, since it says something about the patient."""
    wanted = request.POST.get("name"), request.POST.get("specimen", "")
    values = open_chart(pk, by=request.user).summary.values
    plots = (plot_of(entry) for entry in values if (entry.latest.concept.name, entry.latest.specimen) == wanted)
    return render(request, "chart/plot.html", {"plot": next(plots, None)})
