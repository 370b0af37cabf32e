"""A study's report, and the addenda that correct it."""

from django.db import models
from django.db.models import Q

from clinic_app.accounts.models import User
from clinic_app.backends.triggers import Frozen, Kept
from clinic_app.patients.models import Patient
from clinic_app.reports.models.studies import Study
from clinic_app.reports.sections import CLINICAL, HEADINGS, Heading
from ml.language.sentences import split_sentences

MAX_SECTION_CHARACTERS = 20_000
MAX_ANCHORS = 20
MAX_ANCHOR_CHARACTERS = 60


class Report(models.Model):
    """Every study has one, blank at first. Once it is signed, a trigger refuses any change to it."""

    study = models.OneToOneField(Study, models.PROTECT, primary_key=True, related_name="report")
    history = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    technique = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    comparison = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    findings = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    impression = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    advice = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    correlation = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    anchors = models.JSONField(default=list)
    revision = models.PositiveIntegerField(default=0, help_text="Moves with each save.")
    begun_for = models.ForeignKey(
        Patient, models.PROTECT, null=True, related_name="+", help_text="The first patient under whom it was saved."
    )
    saved_at = models.DateTimeField(null=True)
    saved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_at = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_as = models.CharField(max_length=150, blank=True, help_text="The signer's name then. It may change later.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(signed_at=None, signed_by=None) | Q(signed_at__isnull=False, signed_by__isnull=False),
                name="signature_has_a_time_and_a_signer",
            ),
            models.CheckConstraint(
                condition=Q(signed_at=None) | ~Q(findings="") & ~Q(impression=""), name="signed_report_is_complete"
            ),
            Frozen(name="signed_report_is_frozen", once="signed_at"),
        ]
        indexes = [models.Index(fields=["signed_at", "study"], name="reports_by_signing")]

    def __str__(self) -> str:
        return f"report of study {self.pk}"

    @property
    def texts(self) -> dict[str, str]:
        return {heading.name: getattr(self, heading.name) for heading in HEADINGS[self.study.modality]}

    @property
    def sections(self) -> list[tuple[Heading, str]]:
        """Those that have text, in the modality's order."""
        headings = HEADINGS[self.study.modality]
        return [(heading, text) for heading in headings if (text := getattr(self, heading.name).strip())]

    @property
    def retraction(self) -> "Addendum | None":
        return next((addendum for addendum in self.addenda.all() if addendum.is_retraction), None)

    def standing_sentences(self) -> dict[str, list[str]]:
        """What the findings, impression and addenda still assert, after whatever later addenda withdrew."""
        standing = {name: split_sentences(getattr(self, name)) for name in CLINICAL}
        standing["addenda"] = []
        for addendum in self.addenda.all():
            if addendum.is_retraction:
                return {name: [] for name in standing}
            standing = {name: [s for s in said if s not in addendum.withdrawn] for name, said in standing.items()}
            standing["addenda"] += split_sentences(addendum.text)
        return standing

    def all_standing_sentences(self) -> list[str]:
        return [sentence for sentences in self.standing_sentences().values() for sentence in sentences]


class Addendum(models.Model):
    """A signed correction to a signed report. Triggers refuse to change or delete it."""

    report = models.ForeignKey(Report, models.PROTECT, related_name="addenda")
    text = models.TextField(max_length=MAX_SECTION_CHARACTERS, help_text="For a retraction, the reason.")
    withdrawn = models.JSONField(default=list, help_text="Sentences that no longer stand.")
    is_retraction = models.BooleanField(default=False, help_text="Nothing in the report stands.")
    signed_at = models.DateTimeField()
    signed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    signed_as = models.CharField(max_length=150, blank=True, help_text="The signer's name then. It may change later.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=~Q(text=""), name="addendum_has_text"),
            models.UniqueConstraint(fields=["report"], condition=Q(is_retraction=True), name="retracted_once"),
            Frozen(name="addendum_is_frozen"),
            Kept(name="addendum_is_kept"),
        ]

    def __str__(self) -> str:
        return f"addendum {self.pk} to report of study {self.report_id}"
