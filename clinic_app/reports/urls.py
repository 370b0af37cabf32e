from django.urls import path

from clinic_app.reports import assigning, viewers, views

app_name = "reports"
urlpatterns = [
    path("", views.worklist, name="worklist"),
    path("upload/", views.upload, name="upload"),
    path("archive/", views.archive, name="archive"),
    path("matching-patients/", assigning.matching_patients, name="matching-patients"),
    path("<int:pk>/", views.study, name="study"),
    path("<int:pk>/analysis/", views.analysis, name="analysis"),
    path("<int:pk>/analyse-again/", views.analyse_again, name="analyse-again"),
    path("<int:pk>/assign/", assigning.assign, name="assign"),
    path("<int:pk>/sign/", views.sign, name="sign"),
    path("<int:pk>/files/<int:file>/", viewers.original, name="original"),
    path("<int:pk>/files/<int:file>/pixels/", viewers.pixels, name="pixels"),
    path("<int:pk>/files/<int:file>/recording/", viewers.recording, name="recording"),
    path("<int:pk>/files/<int:file>/trace/", viewers.trace, name="trace"),
]
