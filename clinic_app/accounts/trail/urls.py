from django.urls import path

from clinic_app.accounts.trail import views

urlpatterns = [
    path("", views.audit_trail, name="audit"),
]
