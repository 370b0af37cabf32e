from datetime import timedelta
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.backends.fields import OrderedJSONField


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"  # For a person's answers. Its files are kept meanwhile.
    DONE = "done"
    FAILED = "failed"


ENDED = (State.DONE, State.FAILED)
UNDER_WAY = (State.QUEUED, State.RUNNING)
CLOCK_DIFFERENCE = timedelta(seconds=2)  # Between machines.


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: User) -> "JobQuerySet":
        return self if user.can(Ability.ADMINISTER) else self.filter(by=user)

    def unfinished(self) -> "JobQuerySet":
        return self.filter(state__in=UNDER_WAY)

    def postponed(self) -> "JobQuerySet":
        return self.filter(state=State.QUEUED, heartbeat_at__gt=timezone.now() + CLOCK_DIFFERENCE).exclude(error="")

    def finished(self) -> "JobQuerySet":
        return self.filter(state__in=ENDED)


class Job(models.Model):
    """This row holds the truth about a piece of work. The queue only wakes a worker."""

    kind = models.CharField(max_length=40)
    title = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    step = models.CharField(max_length=200, blank=True)
    receipt = OrderedJSONField(default=dict)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    heartbeat_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def is_finished(self) -> bool:
        return self.state in ENDED

    @property
    def is_under_way(self) -> bool:
        return self.state in UNDER_WAY

    @property
    def scratch_folder(self) -> Path:
        """Named for the job, so that what a killed worker unpacked is still removed when the job ends."""
        return settings.SCRATCH_DIR / f"job-{self.pk}"


class UploadQuerySet(models.QuerySet["Upload"]):
    def of(self, user: User) -> "UploadQuerySet":
        """Not even an administrator can add to someone else's upload, or import it."""
        return self.filter(by=user)

    def finished(self) -> "UploadQuerySet":
        return self.filter(received=models.F("size"))


class Upload(models.Model):
    """Files on their way in, as one stream of bytes. The row goes when a job takes them."""

    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    folder_name = models.CharField(max_length=32)
    fingerprint = models.CharField(max_length=64, help_text="Of the files' names and sizes.")
    size = models.PositiveBigIntegerField(help_text="Of all the files, in bytes.")
    received = models.PositiveBigIntegerField(default=0, help_text="The offset of the next chunk.")
    crc32 = models.PositiveBigIntegerField(default=0, help_text="Of the bytes received, as zlib computes it.")
    touched_at = models.DateTimeField(auto_now=True, db_index=True)
    sizes = models.JSONField()

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=models.Q(received__lte=models.F("size")), name="upload_keeps_to_its_size")
        ]

    def __str__(self) -> str:
        return f"upload {self.pk}"

    @property
    def folder(self) -> PurePosixPath:
        """In the store."""
        return PurePosixPath("uploads", self.folder_name)
