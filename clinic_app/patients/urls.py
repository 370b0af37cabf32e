from django.http import HttpResponse
from django.urls import path

app_name = "patients"
urlpatterns = [path("", lambda request: HttpResponse(), name="list")]
