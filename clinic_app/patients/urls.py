from django.urls import path

from clinic_app.patients import views

app_name = "patients"
urlpatterns = [
    path("", views.patient_list, name="list"),
    path("import/", views.import_records, name="import"),
]
