from dataclasses import asdict
from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.trials.formats import MAX_IDENTIFIER_LENGTH
from ml.deepenroll.standings import Tier
from ml.deepenroll.trial import Trial as Protocol
from ml.records import Sex


class TrialQuerySet(models.QuerySet["Trial"]):
    def visible_to(self, user: User) -> "TrialQuerySet":
        return self if user.can(Ability.SCREEN) else self.none()

    def named(self, identifier: str) -> "TrialQuerySet":
        return self.alias(lowered=Lower("identifier")).filter(lowered=Lower(models.Value(identifier)))

    def containing(self, words: str) -> "TrialQuerySet":
        found = self
        for word in words.replace("\0", "")[:200].split():
            found = found.filter(
                models.Q(identifier__icontains=word)
                | models.Q(version__title__icontains=word)
                | models.Q(version__conditions__icontains=word)
            )
        return found

    def with_counts(self) -> "TrialQuerySet":
        return self.select_related("version", "screening").defer(*(f"screening__{name}" for name in Screening.BULKY))


class Trial(models.Model):
    """`version` is null only inside the transaction that creates the trial."""

    identifier = models.CharField(max_length=MAX_IDENTIFIER_LENGTH, help_text="An NCT number, or the site's own.")
    version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    opened_at = models.DateTimeField(null=True, help_text="When someone last waited for its results.")
    requested_at = models.DateTimeField(default=timezone.now, help_text="When it last changed, or a retry was asked.")
    attempted_on = models.CharField(
        max_length=40, blank=True, db_index=True, help_text="The `Inputs` of the last attempt to screen it."
    )
    error = models.TextField(blank=True, help_text="Why that attempt failed.")

    objects = TrialQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("identifier"), name="trial_identifier_is_unique")]

    def __str__(self) -> str:
        return self.identifier

    def get_absolute_url(self) -> str:
        return reverse("trials:detail", args=[self.pk])

    @property
    def current(self) -> "Version":
        assert self.version
        return self.version


class Version(models.Model):
    """A trial as it was written at one time. A change makes a new version, and the old one is kept."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    title = models.TextField()
    conditions = models.JSONField(default=list)
    sex = models.CharField(max_length=10, blank=True, choices=[(Sex.FEMALE, "Female"), (Sex.MALE, "Male")])
    minimum_age = models.CharField(max_length=20, blank=True)
    maximum_age = models.CharField(max_length=20, blank=True)
    eligibility = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    is_typed = models.BooleanField(help_text="Pasted or edited here, rather than imported.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["trial", "number"], name="version_number_is_unique")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @property
    def has_criteria(self) -> bool:
        return bool(self.eligibility)

    @staticmethod
    def fields_of(protocol: Protocol) -> dict[str, Any]:
        fields = asdict(protocol) | {"sex": protocol.sex or "", "conditions": list(protocol.conditions)}
        del fields["id"]
        return fields

    def protocol(self) -> Protocol:
        return Protocol(
            id=self.trial.identifier,
            title=self.title,
            eligibility=self.eligibility,
            summary=self.summary,
            conditions=tuple(self.conditions),
            sex=Sex(self.sex) if self.sex else None,
            minimum_age=self.minimum_age,
            maximum_age=self.maximum_age,
        )


class Screening(models.Model):
    """A trial's latest results. `results.py` packs and unpacks the bulky fields."""

    # Last in the row, so that SQLite reads the counts without walking past them.
    BULKY = ("criteria", "ranking", "cells")

    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True)
    version_number = models.PositiveIntegerField()
    records_version = models.PositiveBigIntegerField()
    as_of = models.DateField()
    finished_at = models.DateTimeField()
    eligible = models.PositiveIntegerField()
    possible = models.PositiveIntegerField()
    unlikely = models.PositiveIntegerField()
    ineligible = models.PositiveIntegerField()
    criteria = models.JSONField()
    ranking = models.BinaryField()
    cells = models.BinaryField()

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
    def stamp(self) -> str:
        """Tells these results from the ones before."""
        return f"{self.finished_at.timestamp():.6f}"
