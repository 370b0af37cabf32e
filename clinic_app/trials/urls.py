from django.urls import path

from clinic_app.trials.views import protocols, screenings

app_name = "trials"
urlpatterns = [
    path("", protocols.trial_list, name="list"),
    path("import/", protocols.import_trials, name="import"),
    path("paste/", protocols.write_trial, name="paste"),
    path("for-patient/<int:pk>/", screenings.trials_for_patient, name="for-patient"),
    path("<int:pk>/", screenings.trial_page, name="detail"),
    path("<int:pk>/protocol/", protocols.protocol, name="protocol"),
    path("<int:pk>/edit/", protocols.write_trial, name="edit"),
    path("<int:pk>/delete/", protocols.delete_trial, name="delete"),
    path("<int:pk>/export/", screenings.export_list, name="export"),
    path("<int:pk>/status/", screenings.status, name="status"),
    path("<int:pk>/screen/", screenings.screen_again, name="screen"),
    path("<int:pk>/evidence/", screenings.prepare_evidence, name="prepare-evidence"),
    path("<int:pk>/evidence/<int:patient_pk>/<int:index>/", screenings.cell_evidence, name="evidence"),
]
