from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from clinic_app.accounts.access import public
from clinic_app.monitoring import readiness
from clinic_app.monitoring.gauges import ClinicGauges


@public
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """It needs no other service, so that an outage of one does not get every server restarted."""
    return JsonResponse({"alive": True})


@public
@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    checks = readiness.assess()
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)


@public
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """Prometheus is not a user, so it has a token of its own, which opens nothing else."""
    offered = request.headers.get("Authorization", "")
    if not (settings.METRICS_TOKEN and constant_time_compare(offered, f"Bearer {settings.METRICS_TOKEN}")):
        why = "Set COHORTSCRIBE_METRICS_TOKEN on the server, and send it as a bearer token."
        return HttpResponse(why, content_type="text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest() + generate_latest(ClinicGauges()), content_type=CONTENT_TYPE_LATEST)
