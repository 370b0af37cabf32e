from django.urls import path

from clinic_app.reports.suggestions.consumers import EditorSocket

socket_routes = [path("studies/<int:pk>/suggestions/", EditorSocket.as_asgi())]
