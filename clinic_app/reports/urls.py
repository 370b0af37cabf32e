from django.urls import path

from clinic_app.reports.exports import routes as exports
from clinic_app.reports.views import assigning, correcting, listing, preferences, reading, signing, viewers

app_name = "reports"
urlpatterns = [
    path("", listing.worklist, name="worklist"),
    path("upload/", listing.upload, name="upload"),
    path("archive/", listing.archive, name="archive"),
    path("matching-patients/", assigning.matching_patients, name="matching-patients"),
    path("macros/", preferences.macros, name="macros"),
    path("critical-findings/", preferences.critical_findings, name="critical-findings"),
    path("<int:pk>/", reading.study, name="study"),
    path("<int:pk>/edition/", reading.edition, name="edition"),
    path("<int:pk>/analysis/", reading.analysis, name="analysis"),
    path("<int:pk>/analyse-again/", reading.analyse_again, name="analyse-again"),
    path("<int:pk>/assign/", assigning.assign, name="assign"),
    path("<int:pk>/review/", signing.review, name="review"),
    path("<int:pk>/sign/", signing.sign, name="sign"),
    path("<int:pk>/addendum/", correcting.addendum, name="addendum"),
    path("<int:pk>/retract/", correcting.retract, name="retract"),
    path("<int:pk>/told/<int:result>/", correcting.told, name="told"),
    *viewers.urlpatterns,
    *exports.urlpatterns,
]
