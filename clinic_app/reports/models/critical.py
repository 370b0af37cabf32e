"""Findings that someone must be told of, and who was told."""

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.backends.triggers import Frozen, Kept
from clinic_app.reports.models.reports import Report
from clinic_app.reports.models.studies import MODALITIES, Study


class Means(models.TextChoices):
    TELEPHONE = "telephone", "By telephone"
    IN_PERSON = "in_person", "In person"
    MESSAGE = "message", "By a message that was acknowledged"
    NOT_NEEDED = "not_needed", "Nobody needed telling"


class CriticalResultQuerySet(models.QuerySet["CriticalResult"]):
    def visible_to(self, user: User) -> "CriticalResultQuerySet":
        return self.filter(Exists(Study.objects.visible_to(user).filter(pk=OuterRef("report"))))

    def outstanding(self) -> "CriticalResultQuerySet":
        return self.filter(recorded_at=None)


class CriticalResult(models.Model):
    """A signed finding that someone must be told of. It is outstanding until `recorded_at`, and then frozen."""

    report = models.ForeignKey(Report, models.PROTECT, related_name="critical_results")
    finding = models.TextField(help_text="Its name on the site's list.")
    sentence = models.TextField()
    due_at = models.DateTimeField()
    told = models.TextField(blank=True, help_text="Who was told, or why nobody was.")
    told_at = models.DateTimeField(null=True)
    means = models.CharField(max_length=12, choices=Means, blank=True)
    recorded_at = models.DateTimeField(null=True)
    recorded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = CriticalResultQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(recorded_at=None)
                | ~Q(told="") & ~Q(means="") & Q(told_at__isnull=False, recorded_by__isnull=False),
                name="communication_says_who_when_and_how",
            ),
            Frozen(name="telling_is_frozen", once="recorded_at"),
            Kept(name="telling_is_kept", once="recorded_at"),
        ]

    def __str__(self) -> str:
        return f"critical result {self.pk} of study {self.report_id}"

    @property
    def is_late(self) -> bool:
        return self.means != Means.NOT_NEEDED and (self.told_at or timezone.now()) > self.due_at


class CriticalList(models.Model):
    """The site's own list of critical findings. Where it has none, the shipped one applies."""

    modality = models.CharField(max_length=10, choices=MODALITIES, primary_key=True)
    entries = models.JSONField(help_text="Each has a name, other wordings, and the minutes allowed.")

    def __str__(self) -> str:
        return f"critical findings for {self.modality}"
