from django.urls import path

from clinic_app.jobs import views

app_name = "jobs"
urlpatterns = [
    path("", views.job_list, name="list"),
    path("<int:pk>/", views.job_detail, name="detail"),
    path("<int:pk>/receipt.csv", views.download_receipt, name="receipt"),
    path("<int:pk>/cancel/", views.cancel, name="cancel"),
]
