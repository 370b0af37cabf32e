"""What people have decided about a patient for a trial. No import or screening removes any of it."""

from django.db import models
from django.urls import reverse
from django.utils.functional import cached_property  # The one that a prefetch can fill.

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role
from clinic_app.patients.models import Patient
from clinic_app.trials.models.trials import Criterion, Trial
from clinic_app.trials.wording import TIER_LABELS
from ml.deepenroll.standings import Standing


class Status(models.TextChoices):
    TO_REVIEW = "to_review", "To review"
    CONTACTED = "contacted", "Contacted"
    CONSENTED = "consented", "Consented"
    ENROLLED = "enrolled", "Enrolled"
    DECLINED = "declined", "Declined"
    SCREEN_FAILURE = "screen_failure", "Screen failure"


CLOSED = frozenset({Status.ENROLLED, Status.DECLINED, Status.SCREEN_FAILURE})  # Such a patient is not to be called.


class CaseQuerySet(models.QuerySet["Case"]):
    def log_of(self, trial: Trial, user: User) -> "CaseQuerySet":
        is_visible = models.Exists(Patient.objects.visible_to(user).filter(pk=models.OuterRef("patient")))
        cases = self.filter(is_visible, trial=trial).select_related("patient")
        # As lists, since Django would otherwise build three query sets for each case. Their few authors are shared.
        return cases.prefetch_related(
            models.Prefetch("entries", Entry.objects.prefetch_related("by"), "history"),
            models.Prefetch("overrides", Override.objects.prefetch_related("by"), "overridden"),
            models.Prefetch("questions", Question.objects.prefetch_related("by", "to", "answered_by"), "asked"),
        )

    def flagged(self) -> "CaseQuerySet":
        return self.filter(~models.Q(flag="") | models.Q(pk__in=Override.objects.exclude(flag="").values("case")))


class Case(models.Model):
    """One line of the screening log. It exists once someone has decided, noted or asked something."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="cases")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    status = models.CharField(max_length=20, choices=Status, default=Status.TO_REVIEW)
    obstacles = models.JSONField(null=True, help_text="The criteria that the record failed when the status was set.")
    flag = models.TextField(blank=True, help_text="What has changed since then.")
    foresight = models.JSONField(null=True, help_text="Their next steps, if the screening had seen no hope of any.")
    updated_at = models.DateTimeField(auto_now=True)

    objects = CaseQuerySet.as_manager()

    class Meta:
        ordering = ["-updated_at"]
        constraints = [
            models.UniqueConstraint(fields=["trial", "patient"], name="one_case_a_patient"),
            models.CheckConstraint(condition=models.Q(status__in=Status.values), name="case_has_a_status"),
        ]

    def __str__(self) -> str:
        return f"case {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("trials:review", args=[self.trial_id, self.patient_id])

    @cached_property
    def history(self) -> list["Entry"]:
        return list(self.entries.all())

    @cached_property
    def overridden(self) -> list["Override"]:
        return list(self.overrides.all())

    @cached_property
    def asked(self) -> list["Question"]:
        return list(self.questions.all())

    @property
    def flags(self) -> list[str]:
        """Its own, and its overrides'."""
        return list(dict.fromkeys(filter(None, (self.flag, *(override.flag for override in self.overridden)))))

    @property
    def awaits_answer(self) -> bool:
        return any(not question.answer for question in self.asked)


class Entry(models.Model):
    """A case's history. Entries are only ever added."""

    class Kind(models.TextChoices):
        STATUS = "status", "Status"
        NOTE = "note", "Note"
        OVERRIDE = "override", "Override"
        WITHDRAWAL = "withdrawal", "Override removed"
        QUESTION = "question", "Question"
        ANSWER = "answer", "Answer"

    case = models.ForeignKey(Case, models.CASCADE, related_name="entries")
    kind = models.CharField(max_length=12, choices=Kind)
    subject = models.TextField(blank=True, help_text="The new status, or the criterion, as it then read.")
    text = models.TextField(blank=True)
    tier = models.SmallIntegerField(null=True, help_text="For a status, the patient's tier at the time.")
    obstacles = models.TextField(blank=True, help_text="For a status, what then stood against the patient.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"entry {self.pk}"

    @property
    def tier_label(self) -> str:
        return TIER_LABELS.get(self.tier, "")


class Override(models.Model):
    """A person's word on one cell. It holds until it is removed, and is flagged once its evidence changes."""

    STANDINGS = (Standing.PASSES, Standing.UNKNOWN, Standing.FAILS)

    case = models.ForeignKey(Case, models.CASCADE, related_name="overrides")
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="+")
    standing = models.SmallIntegerField()
    reason = models.TextField()
    criterion_text = models.TextField()
    evidence = models.JSONField(help_text="The lines that were cited at the time.")
    fingerprint = models.CharField(max_length=64)
    flag = models.TextField(blank=True, help_text="What has changed since.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "criterion"], name="one_override_a_cell"),
            models.CheckConstraint(condition=~models.Q(reason=""), name="override_has_a_reason"),
            models.CheckConstraint(condition=models.Q(standing__in=[-2, 0, 2]), name="override_presumes_nothing"),
        ]

    def __str__(self) -> str:
        return f"override {self.pk}"


class QuestionQuerySet(models.QuerySet["Question"]):
    def visible_to(self, user: User) -> "QuestionQuerySet":
        """To the trial's team, and to whoever was asked, for as long as they are a clinician."""
        if user.role == Role.CLINICIAN:
            return self.filter(to=user)
        return self.filter(case__trial__in=Trial.objects.visible_to(user))

    def unanswered(self) -> "QuestionQuerySet":
        return self.filter(answered_at__isnull=True)


class Question(models.Model):
    """A question to the investigator."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="questions")
    criterion = models.ForeignKey(Criterion, models.CASCADE, null=True, related_name="+")
    text = models.TextField()
    to = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null if they have no account.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now_add=True)
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True)

    objects = QuestionQuerySet.as_manager()

    class Meta:
        ordering = [models.F("answered_at").desc(nulls_first=True), "id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(answer="", answered_by__isnull=True, answered_at__isnull=True)
                | (~models.Q(answer="") & models.Q(answered_by__isnull=False, answered_at__isnull=False)),
                name="answer_has_an_author",
            )
        ]

    def __str__(self) -> str:
        return f"question {self.pk}"
