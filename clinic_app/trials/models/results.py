"""What the worker has worked out. All but past comparisons could be made again."""

from django.db import models
from django.urls import reverse

from clinic_app.accounts.models import User
from clinic_app.trials.models.trials import Trial
from ml.deepenroll.standings import Tier


class Screening(models.Model):
    """A trial's latest results in brief, with overrides and statuses applied."""

    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True)
    version_number = models.PositiveIntegerField()
    corrections = models.PositiveIntegerField(default=0)
    records_version = models.PositiveBigIntegerField()
    vocabulary = models.CharField(max_length=100, blank=True)
    as_of = models.DateField()
    finished_at = models.DateTimeField()
    eligible = models.PositiveIntegerField(default=0)
    possible = models.PositiveIntegerField(default=0)
    unlikely = models.PositiveIntegerField(default=0)
    ineligible = models.PositiveIntegerField(default=0)
    to_call = models.PositiveIntegerField(default=0)
    arrivals = models.BinaryField(default=b"", help_text="When those to call came, as `summaries.ARRIVAL`.")

    def __str__(self) -> str:
        return f"screening of trial {self.pk}"

    @property
    def counts(self) -> dict[Tier, int]:
        """Best tier first."""
        return {tier: getattr(self, tier.name.lower()) for tier in reversed(Tier)}

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def basis(self) -> str:
        """The day and the criteria, which a change of records leaves as they are."""
        return f"{self.as_of}/{self.version_number}/{self.corrections}"

    @property
    def moment(self) -> float:
        return self.finished_at.timestamp()

    @property
    def stamp(self) -> str:
        """Tells these results from the ones before."""
        return f"{self.moment:.6f}"


class Cells(models.Model):
    """The bulk of a screening, as the records alone have it. It is apart so that a decision need not rewrite it."""

    screening = models.OneToOneField(Screening, models.CASCADE, primary_key=True)
    criteria = models.JSONField(help_text="Each a `columns.Column`.")
    grid = models.BinaryField()

    def __str__(self) -> str:
        return f"cells of trial {self.pk}"


class Candidates(models.Model):
    """The eligible and possible among a block of patients, so that one patient's trials need no more than that."""

    screening = models.ForeignKey(Screening, models.CASCADE, related_name="+")
    block = models.PositiveIntegerField()
    packed = models.BinaryField(help_text="As `summaries.CANDIDATE`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["block", "screening"], name="block_is_stored_once")]

    def __str__(self) -> str:
        return f"candidates for trial {self.screening_id}, block {self.block}"


class Comparison(models.Model):
    """The same records on the same day, screened by two sets of criteria."""

    class Cause(models.TextChoices):
        WHAT_IF = "what_if"
        AMENDMENT = "amendment"
        CORRECTION = "correction"
        REREADING = "rereading"  # By a new release, or with another vocabulary.

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="comparisons")
    cause = models.CharField(max_length=12, choices=Cause)
    version_number = models.PositiveIntegerField(help_text="Of the later criteria.")
    changes = models.JSONField(help_text="Each a `columns.Difference`.")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, db_index=True)
    error = models.TextField(blank=True)
    before = models.JSONField(default=dict, help_text="Patients by tier.")
    after = models.JSONField(default=dict, help_text="Patients by tier.")
    gained = models.PositiveIntegerField(default=0, help_text="Those who become possible or eligible.")
    lost = models.PositiveIntegerField(default=0, help_text="Those who cease to be.")
    moves = models.BinaryField(default=b"", help_text="As `grid.MOVE`.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"comparison {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("trials:comparison", args=[self.trial_id, self.pk])


class Alignment(models.Model):
    """What the network attended to in one record. The server asks for it, and the worker fills it in."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="+")
    patient_pk = models.PositiveBigIntegerField(help_text="Not a key, so that it keeps no patient from being removed.")
    stamp = models.CharField(max_length=30, help_text="Of the screening whose criteria it has.")
    answer = models.JSONField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "patient_pk", "stamp"], name="alignment_is_asked_once")]

    def __str__(self) -> str:
        return f"alignment {self.pk}"
