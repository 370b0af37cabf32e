from django.urls import path

from clinic_app.chart import views

app_name = "chart"
urlpatterns = [path("<int:pk>/", views.patient, name="patient")]
