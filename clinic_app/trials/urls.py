from django.urls import path

from clinic_app.trials.registry import views as registry
from clinic_app.trials.views import cases, criteria, protocols, screenings

PATIENT = "<int:pk>/review/<int:patient_pk>/"

app_name = "trials"
urlpatterns = [
    path("", protocols.trial_list, name="list"),
    path("import/", protocols.import_trials, name="import"),
    *registry.urlpatterns,
    path("paste/", protocols.write_trial, name="paste"),
    path("teams/", protocols.join_teams, name="join-teams"),
    path("for-patient/<int:pk>/", cases.trials_for_patient, name="for-patient"),
    path("questions/", cases.questions, name="questions"),
    path("questions/<int:question_pk>/", cases.answer, name="answer"),
    path("<int:pk>/", screenings.trial_page, name="detail"),
    path("<int:pk>/protocol/", protocols.protocol, name="protocol"),
    path("<int:pk>/edit/", protocols.write_trial, name="edit"),
    path("<int:pk>/delete/", protocols.delete_trial, name="delete"),
    path("<int:pk>/team/", protocols.change_team, name="team"),
    path("<int:pk>/export/", screenings.export_list, name="export"),
    path("<int:pk>/export/<int:job_pk>/", screenings.download, name="download"),
    path("<int:pk>/status/", screenings.status, name="status"),
    path("<int:pk>/screen/", screenings.screen_again, name="screen"),
    path("<int:pk>/seen/", screenings.mark_seen, name="seen"),
    path("<int:pk>/plan/", screenings.plan, name="plan"),
    path("<int:pk>/criteria/", criteria.funnel, name="criteria"),
    path("<int:pk>/criteria/<int:criterion_pk>/", criteria.criterion, name="criterion"),
    path("<int:pk>/criteria/<int:criterion_pk>/correct/", criteria.correct, name="correct"),
    path("<int:pk>/concepts/", criteria.concept_names, name="concepts"),
    path("<int:pk>/what-if/", criteria.what_if, name="what-if"),
    path("<int:pk>/comparisons/<int:comparison_pk>/", criteria.comparison, name="comparison"),
    path("<int:pk>/log/", cases.log, name="log"),
    path("<int:pk>/log/export/", cases.export_log, name="export-log"),
    path("<int:pk>/evidence/", cases.prepare_evidence, name="prepare-evidence"),
    path("<int:pk>/evidence/<int:patient_pk>/<int:criterion_pk>/", cases.cell_evidence, name="evidence"),
    path(PATIENT, cases.review, name="review"),
    path(PATIENT + "attention/", cases.attention, name="attention"),
    path(PATIENT + "outcome/", cases.log_outcome, name="outcome"),
    path(PATIENT + "overrides/<int:criterion_pk>/", cases.override, name="override"),
    path(PATIENT + "ask/", cases.ask, name="ask"),
]
