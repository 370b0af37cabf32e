"""Trials, their texts and their criteria."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.backends import locks
from clinic_app.trials.formats import MAX_IDENTIFIER_LENGTH
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput
from ml.records import Sex

BETWEEN_SITTINGS = timedelta(hours=1)


class TrialQuerySet(models.QuerySet["Trial"]):
    def visible_to(self, user: User) -> "TrialQuerySet":
        """A coordinator's are those whose team they are on. An administrator has them all."""
        if not user.can(Ability.SCREEN):
            return self.none()
        return self if user.can(Ability.ADMINISTER) else self.filter(team=user)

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

    def mark_due(self) -> None:
        """To be screened again in full."""
        self.update(requested_at=timezone.now(), attempted_on="", error="")

    def lock_list(self) -> None:
        """To the end of the transaction. Take it to add a trial, and before changing several."""
        locks.until_commit("trials")

    def with_counts(self) -> "TrialQuerySet":
        return self.select_related("version", "screening")


class Trial(models.Model):
    """`version` is null only inside the transaction that creates the trial."""

    identifier = models.CharField(max_length=MAX_IDENTIFIER_LENGTH, help_text="An NCT number, or the site's own.")
    version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    team = models.ManyToManyField(User, related_name="+")
    registry_status = models.CharField(
        max_length=60, blank=True, help_text="As ClinicalTrials.gov last gave it, such as Recruiting."
    )
    registry_checked_at = models.DateTimeField(null=True)
    corrections = models.PositiveIntegerField(default=0, help_text="How often a criterion has been corrected.")
    opened_at = models.DateTimeField(null=True, help_text="When someone last waited for its results.")
    requested_at = models.DateTimeField(default=timezone.now, help_text="When it last changed, or a retry was asked.")
    attempted_on = models.CharField(
        max_length=200, blank=True, db_index=True, help_text="The `Inputs` of the last attempt to screen it."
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

    def lock(self) -> None:
        """To the end of the transaction, nobody else changes its text, criteria, results or screening log."""
        if not Trial.objects.select_for_update(no_key=True).filter(pk=self.pk).exists():
            raise BadInput(f"{self} has just been deleted.")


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


class CriterionQuerySet(models.QuerySet["Criterion"]):
    def needing_check(self) -> set[int]:
        return set(self.filter(needs_check=True).values_list("pk", flat=True))


class Criterion(models.Model):
    """What lasts of a criterion from one version to the next. One that is dropped is kept, in case it returns."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="criteria")
    is_current = models.BooleanField(default=True)
    kind = models.CharField(max_length=10)
    text = models.TextField()
    as_read = models.JSONField(help_text="The tree that `text` was read into.")
    correction = models.JSONField(null=True, help_text="The tree that is used in its place.")
    corrected_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    corrected_at = models.DateTimeField(null=True)
    needs_check = models.BooleanField(
        default=False, help_text="It has been reworded or read anew since it was corrected."
    )

    objects = CriterionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(correction__isnull=True)
                | models.Q(corrected_by__isnull=False, corrected_at__isnull=False),
                name="correction_has_an_author",
            )
        ]

    def __str__(self) -> str:
        return f"criterion {self.pk}"

    @property
    def tree(self) -> dict[str, Any]:
        return self.correction or self.as_read


class Look(models.Model):
    """Which of a trial's results someone has seen. Each is given by its `Screening.moment`."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="looks")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    earlier = models.FloatField(default=0, help_text="The last that they saw before this sitting.")
    latest = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "user"], name="one_look_at_a_trial")]

    def __str__(self) -> str:
        return f"look at trial {self.trial_id}"

    @property
    def new_after(self) -> float:
        """Patients stay new through a sitting, so that a reload does not lose the marks."""
        return self.earlier if timezone.now() - self.at < BETWEEN_SITTINGS else self.latest
