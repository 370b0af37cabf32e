from django.urls import include, path
from django.views.generic import TemplateView

from clinic_app.accounts import api as accounts_api
from clinic_app.accounts.access import requires
from clinic_app.accounts.roles import Ability
from clinic_app.chart import api as chart_api
from clinic_app.jobs import api as jobs_api
from clinic_app.navigation import demo_progress, home
from clinic_app.patients import api as patients_api
from clinic_app.reports import api as reports_api
from clinic_app.rest.schema import Schema
from clinic_app.trials import api as trials_api

api_page = requires(Ability.SIGN_IN)(TemplateView.as_view(template_name="api.html"))
apis = (accounts_api, jobs_api, patients_api, chart_api, trials_api, reports_api)
api_routes = [
    path("", api_page, name="page"),
    path("schema/", Schema.as_view(), name="schema"),
    *(route for api in apis for route in api.router.urls),
]

urlpatterns = [
    path("", home, name="home"),
    path("demo-progress/", demo_progress, name="demo-progress"),
    path("", include("clinic_app.accounts.urls")),
    path("", include("clinic_app.monitoring.urls")),
    path("jobs/", include("clinic_app.jobs.urls")),
    path("patients/", include("clinic_app.patients.urls")),
    path("patients/", include("clinic_app.chart.urls")),
    path("trials/", include("clinic_app.trials.urls")),
    path("studies/", include("clinic_app.reports.urls")),
    path("api/", include((api_routes, "api"))),
]
