"""The clinic's state as Prometheus gauges, read when they are asked for."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from clinic_app.jobs.models import Job, State
from clinic_app.monitoring import readiness
from clinic_app.monitoring.models import Worker


class ClinicGauges(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        checks = readiness.assess()
        yield _by("check", "cohortscribe_ready", "1 if this server passes the readiness check.", dict(checks))
        if not checks["database"]:
            return
        counts = dict(Job.objects.order_by().values_list("state").annotate(Count("pk")))
        yield _by("state", "cohortscribe_jobs", "Jobs.", {state: counts.get(state, 0) for state in State.values})
        oldest = Job.objects.filter(state=State.QUEUED).aggregate(at=Min("created_at"))["at"]
        yield GaugeMetricFamily("cohortscribe_queue_age_seconds", "Of the oldest queued job.", _seconds_since(oldest))
        yield GaugeMetricFamily("cohortscribe_workers", "Workers that are alive.", Worker.objects.alive().count())


def _by(label: str, name: str, description: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _seconds_since(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else 0
