from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.patients.models import Patient
from ml.clara.reports import PastReport
from ml.studies import Analysis, Modality

MODALITIES = {Modality.XRAY.value: "X-ray", Modality.EEG.value: "EEG"}
PLAIN_FILM_EQUIPMENT = ("", "CR", "DX", "DR", "RG", "OT", "SC", "XC")
MAX_SECTION_CHARACTERS = 20_000
MAX_ANCHORS = 20
MAX_ANCHOR_CHARACTERS = 60


class Status(models.TextChoices):
    WAITING = "waiting"
    DRAFT = "draft"
    SIGNED = "signed"


UNSIGNED = "unsigned"
STATUS_FILTERS = {
    UNSIGNED: Q(report__signed_at=None),
    Status.WAITING.value: Q(report__signed_at=None, report__revision=0),
    Status.DRAFT.value: Q(report__signed_at=None, report__revision__gt=0),
    Status.SIGNED.value: Q(report__signed_at__isnull=False),
}


class StudyQuerySet(models.QuerySet["Study"]):
    def visible_to(self, user: User) -> "StudyQuerySet":
        if not user.can(Ability.READ_STUDIES):
            return self.none()
        allowed = Q(patient=None) | Exists(Patient.objects.visible_to(user).filter(pk=OuterRef("patient")))
        return self.filter(allowed).select_related("patient", "report__saved_by", "report__signed_by")

    def listed(self, status: str = "", modality: str = "") -> "StudyQuerySet":
        """In the worklist's order: the longest waiting first, or the latest signed."""
        studies = self.filter(STATUS_FILTERS.get(status, Q()), **({"modality": modality} if modality else {}))
        return studies.order_by("-report__signed_at") if status == Status.SIGNED else studies


class Study(models.Model):
    """One examination: the views of a film, or an EEG recording."""

    modality = models.CharField(max_length=10, choices=MODALITIES)
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="studies")
    stated_identity = models.JSONField(default=dict, help_text="Whom the files' headers name.")
    doubt = models.TextField(blank=True, help_text="Why it has no patient.")
    assigned_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    accession = models.TextField(blank=True)
    equipment = models.TextField(blank=True, help_text="DICOM's Modality, such as CR or CT.")
    uid = models.TextField(blank=True, db_index=True, help_text="DICOM's Study Instance UID.")
    description = models.TextField(blank=True)
    performed_on = models.DateField(null=True)
    edition = models.PositiveIntegerField(default=1, help_text="Moves when its patient or its views change.")
    encoded = models.JSONField(null=True, help_text="The encoder's `Analysis`.")
    analysis_error = models.TextField(blank=True)
    is_in_record = models.BooleanField(default=False, help_text="Its signed report is among the patient's facts.")
    received_at = models.DateTimeField(auto_now_add=True)

    objects = StudyQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.CheckConstraint(condition=Q(modality__in=list(MODALITIES)), name="study_has_a_modality")]
        indexes = [models.Index(fields=["patient"], condition=Q(is_in_record=False), name="studies_not_in_a_record")]

    def __str__(self) -> str:
        return f"study {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("reports:study", args=[self.pk])

    @property
    def status(self) -> Status:
        return Status.SIGNED if self.report.signed_at else Status.DRAFT if self.report.revision else Status.WAITING

    @property
    def kind(self) -> str:
        """A CT slice can be looked at like a film, but must not be called an X-ray."""
        return self.get_modality_display() if self.equipment in PLAIN_FILM_EQUIPMENT else self.equipment

    @property
    def analysis(self) -> Analysis | None:
        if self.encoded is None:
            return None
        sequences = {name: tuple(self.encoded[name]) for name in ("suggested", "embedding")}
        return Analysis(**self.encoded | sequences | {"modality": Modality(self.modality)})

    @property
    def awaits_analysis(self) -> bool:
        return self.encoded is None and not self.analysis_error


class StudyFile(models.Model):
    """An original, kept byte for byte under its checksum."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="files")
    sha256 = models.CharField(max_length=64, unique=True)
    name = models.TextField()
    size_bytes = models.PositiveBigIntegerField()
    view = models.TextField(blank=True, help_text="Such as PA or LL.")
    remark = models.TextField(blank=True, help_text="Anything in the file that the viewer cannot show.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"file {self.pk} of study {self.study_id}"

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def path(self) -> Path:
        return settings.DATA_DIR / "studies" / self.sha256[:2] / self.sha256

    @property
    def pixels_path(self) -> Path:
        """A film, decoded for the viewer. It is made again from the original when missing."""
        return self.path.with_suffix(".pixels")


class Report(models.Model):
    """Every study has one, blank at first. Once it is signed, a trigger refuses any change to it."""

    study = models.OneToOneField(Study, models.PROTECT, primary_key=True, related_name="report")
    findings = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    impression = models.TextField(blank=True, max_length=MAX_SECTION_CHARACTERS)
    anchors = models.JSONField(default=list)
    revision = models.PositiveIntegerField(default=0, help_text="Moves with each save.")
    saved_at = models.DateTimeField(null=True)
    saved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_at = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(signed_at=None, signed_by=None) | Q(signed_at__isnull=False, signed_by__isnull=False),
                name="signature_has_a_time_and_a_signer",
            ),
            models.CheckConstraint(
                condition=Q(signed_at=None) | ~Q(findings="") & ~Q(impression=""), name="signed_report_is_complete"
            ),
        ]

    def __str__(self) -> str:
        return f"report of study {self.pk}"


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
    is_indexed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["modality"], condition=Q(is_indexed=False), name="precedents_to_index")]

    def __str__(self) -> str:
        return f"precedent {self.pk}"

    def as_past_report(self) -> PastReport:
        anchors, private = tuple(self.anchors), tuple(self.private)
        return PastReport(self.key, self.findings, self.impression, anchors, self.author, private=private)
