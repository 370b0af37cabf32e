from django.urls import path

from clinic_app.chart import views

app_name = "chart"
urlpatterns = [
    path("<int:pk>/", views.patient, name="patient"),
    path("<int:pk>/timeline/", views.timeline, name="timeline"),
    path("<int:pk>/plot/", views.plot, name="plot"),
]
