from datetime import timedelta

from django.db import models
from django.utils import timezone

BETWEEN_BEATS = timedelta(seconds=10)


class WorkerQuerySet(models.QuerySet["Worker"]):
    def seen_within(self, period: timedelta) -> "WorkerQuerySet":
        return self.filter(seen_at__gt=timezone.now() - period)

    def alive(self) -> "WorkerQuerySet":
        return self.seen_within(3 * BETWEEN_BEATS)


class Worker(models.Model):
    """A worker process on any machine. Workers listen on no port, so they report here."""

    name = models.CharField(max_length=300, unique=True, help_text="Its host and process id.")
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
