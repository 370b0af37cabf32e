import os
import socket
from datetime import timedelta

from django.utils import timezone

from clinic_app.jobs.kinds import chore
from clinic_app.monitoring.models import BETWEEN_BEATS, Worker

FORGOTTEN_AFTER = timedelta(days=1)


@chore
def report_alive() -> None:
    name, now = f"{socket.gethostname()}:{os.getpid()}", timezone.now()
    if not Worker.objects.seen_within(BETWEEN_BEATS).filter(name=name).exists():
        Worker.objects.update_or_create(name=name, defaults={"seen_at": now})
        Worker.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()
