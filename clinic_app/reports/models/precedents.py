"""The past reports that completion learns from."""

from secrets import token_hex

from django.db import models

from clinic_app.reports.models.reports import Report
from clinic_app.reports.models.studies import MODALITIES
from ml.clara.reports import PastReport


class PrecedentBatch(models.Model):
    """Precedents that are indexed together. An index remembers the last batch that it took."""

    key = models.CharField(max_length=64, unique=True, default=token_hex, help_text="A restore reuses only ids.")
    modality = models.CharField(max_length=10, choices=MODALITIES)
    is_urgent = models.BooleanField(help_text="Signed or withdrawn reports, which do not wait behind an archive.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["modality", "is_urgent", "id"], name="batches_in_order")]

    def __str__(self) -> str:
        return f"batch {self.pk}"


class Precedent(models.Model):
    """A signed or imported report, as completion learns from it. The sentence index is built from these rows.

    Its foreign key also keeps a signed report from being deleted.
    """

    key = models.CharField(max_length=100, unique=True)
    report = models.OneToOneField(Report, models.PROTECT, null=True, related_name="precedent")
    modality = models.CharField(max_length=10, choices=MODALITIES)
    findings = models.TextField(blank=True)
    impression = models.TextField(blank=True)
    anchors = models.JSONField(default=list)
    author = models.TextField(blank=True)
    private = models.JSONField(default=list, help_text="Names and identifiers that must never be suggested.")
    batch = models.ForeignKey(PrecedentBatch, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"precedent {self.pk}"

    def as_past_report(self) -> PastReport:
        anchors, private = tuple(self.anchors), tuple(self.private)
        return PastReport(self.key, self.findings, self.impression, anchors, self.author, private=private)
