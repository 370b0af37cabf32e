from django.urls import path

from clinic_app.patients import audited, import_views, views

app_name = "patients"
urlpatterns = [
    path("", views.patient_list, name="list"),
    path("audited/", audited.audited_patient, name="audited"),
    path("import/", import_views.import_records, name="import"),
    path("import/<int:pk>/columns/", import_views.map_columns, name="columns"),
    path("import/<int:pk>/undo/", import_views.undo_import, name="undo"),
    path("import/layouts/<int:pk>/forget/", import_views.forget_columns, name="forget-columns"),
]
