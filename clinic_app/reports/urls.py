from django.urls import path

from clinic_app.reports import assigning, correcting, preferences, viewers, views
from clinic_app.reports.exports import routes as exports

app_name = "reports"
urlpatterns = [
    path("", views.worklist, name="worklist"),
    path("upload/", views.upload, name="upload"),
    path("archive/", views.archive, name="archive"),
    path("matching-patients/", assigning.matching_patients, name="matching-patients"),
    path("macros/", preferences.macros, name="macros"),
    path("critical-findings/", preferences.critical_findings, name="critical-findings"),
    path("<int:pk>/", views.study, name="study"),
    path("<int:pk>/edition/", views.edition, name="edition"),
    path("<int:pk>/analysis/", views.analysis, name="analysis"),
    path("<int:pk>/analyse-again/", views.analyse_again, name="analyse-again"),
    path("<int:pk>/assign/", assigning.assign, name="assign"),
    path("<int:pk>/review/", views.review, name="review"),
    path("<int:pk>/sign/", views.sign, name="sign"),
    path("<int:pk>/addendum/", correcting.addendum, name="addendum"),
    path("<int:pk>/retract/", correcting.retract, name="retract"),
    path("<int:pk>/told/<int:result>/", correcting.told, name="told"),
    *viewers.urlpatterns,
    *exports.urlpatterns,
]
