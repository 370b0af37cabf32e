"""Studies, their files, and the worklist's queries."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from django.db import models
from django.db.models import Exists, ExpressionWrapper, F, Min, OuterRef, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.patients.formats.note_dates import SHIFTED_YEARS
from clinic_app.patients.models import Patient
from clinic_app.storage import store
from ml.studies import Analysis, Modality
from ml.study_files import RADIOGRAPHY

MODALITIES = {Modality.XRAY.value: "X-ray", Modality.EEG.value: "EEG"}
TIME_ZONE_SLACK = timedelta(days=1)


class Status(models.TextChoices):
    WAITING = "waiting"
    DRAFT = "draft"
    SIGNED = "signed"
    RETRACTED = "retracted"


UNSIGNED, UNIDENTIFIED, CRITICAL = "unsigned", "unidentified", "critical"
# Every study has a report. Saying so lets a query start from the few unsigned reports, and not from every study.
_IS_UNSIGNED = Q(report__isnull=False, report__signed_at=None)
# As a range, since for "is not null" and a modality SQLite would sort every study in place of using the index.
_IS_SIGNED = Q(report__signed_at__gt=datetime.fromtimestamp(0, UTC))
STATUS_FILTERS = {
    UNSIGNED: _IS_UNSIGNED,
    Status.WAITING.value: _IS_UNSIGNED & Q(report__revision=0),
    Status.DRAFT.value: _IS_UNSIGNED & Q(report__revision__gt=0),
    Status.SIGNED.value: _IS_SIGNED,
    UNIDENTIFIED: Q(patient=None, successor=None),
    CRITICAL: Q(report__critical_results__isnull=False, report__critical_results__recorded_at=None),
}


class StudyQuerySet(models.QuerySet["Study"]):
    def visible_to(self, user: User) -> "StudyQuerySet":
        if not user.can(Ability.READ_STUDIES):
            return self.none()
        allowed = Q(patient=None) | Exists(Patient.objects.visible_to(user).filter(pk=OuterRef("patient")))
        return self.filter(allowed).select_related("patient", "report__saved_by", "report__signed_by", "successor")

    def in_brief(self) -> "StudyQuerySet":
        """For lists: the anchors of each analysis, without its bulk."""
        anchors = {"proposed": F("encoded__suggested"), "candidates": F("encoded__candidates")}
        is_encoded = ExpressionWrapper(Q(encoded__embedding__0__isnull=False), models.BooleanField())
        return self.defer("encoded", "successor__encoded").annotate(**anchors, is_assessed=is_encoded)

    def in_outline(self) -> "StudyQuerySet":
        """For the API's long lists: of other tables, only what `status` and `performed_on` need."""
        own = "modality", "doubt", "description", "stated_on", "received_at"
        others = "patient__as_of", "report__revision", "report__signed_at", "successor__id"
        return self.select_related(None).select_related("patient", "report", "successor").only(*own, *others)

    def listed(self, status: str = "", modality: str = "") -> "StudyQuerySet":
        """In the worklist's order: the longest waiting first, or the latest signed."""
        studies = self.filter(STATUS_FILTERS.get(status, Q()), **({"modality": modality} if modality else {}))
        if status == CRITICAL:
            from clinic_app.reports.models.critical import CriticalResult  # It imports this module.

            studies = studies.filter(pk__in=CriticalResult.objects.outstanding().values("report"))  # To start from.
            return studies.annotate(due_at=Min("report__critical_results__due_at")).order_by("due_at", "id")
        if status in ("", UNIDENTIFIED):
            return studies
        return studies.order_by(*(("-report__signed_at", "-report") if status == Status.SIGNED else ("report",)))


class Study(models.Model):
    """One examination: the views of a film, or an EEG recording."""

    modality = models.CharField(max_length=10, choices=MODALITIES)
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="studies", db_index=False)
    stated_identity = models.JSONField(default=dict, help_text="Whom the files' headers name.")
    doubt = models.TextField(blank=True, help_text="Why it has no patient.")
    assigned_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    accession = models.TextField(blank=True)
    referrer = models.TextField(blank=True)
    institution = models.TextField(blank=True, help_text="Where it was performed.")
    equipment = models.TextField(blank=True, help_text="DICOM's Modality, such as CR or CT.")
    uid = models.TextField(blank=True, db_index=True, help_text="DICOM's Study Instance UID.")
    description = models.TextField(blank=True)
    stated_on = models.DateField(null=True, help_text="The day that its files give.")
    edition = models.PositiveIntegerField(default=1, help_text="Moves when its patient or its views change.")
    encoded = models.JSONField(null=True, help_text="The encoder's `Analysis`.")
    analysis_error = models.TextField(blank=True)
    is_in_record = models.BooleanField(default=False, help_text="The patient's facts follow its signed report.")
    replaces = models.OneToOneField(
        "self", models.PROTECT, null=True, related_name="successor", help_text="The reading that was retracted."
    )
    received_at = models.DateTimeField(auto_now_add=True)

    objects = StudyQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.CheckConstraint(condition=Q(modality__in=list(MODALITIES)), name="study_has_a_modality")]
        indexes = [
            models.Index(fields=["patient"], condition=Q(is_in_record=False), name="studies_not_in_a_record"),
            models.Index(fields=["patient", "modality"], name="studies_to_count"),
            models.Index(fields=["uid", "accession", "stated_on"], name="studies_to_join"),
        ]

    def __str__(self) -> str:
        return f"study {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("reports:study", args=[self.pk])

    def lock(self) -> None:
        """Reloads it, and keeps others from changing it or its report until the transaction ends."""
        self.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))

    def is_filed_under(self, identifier: str) -> bool:
        """Whether its patient has that record number."""
        return bool(self.patient and self.patient.identifiers.published().filter(value=identifier).exists())

    @property
    def is_own_order(self) -> bool:
        """A study that was moved from the patient whom its files name still has that patient's order and referrer."""
        return "identifier" not in self.stated_identity or self.is_filed_under(self.stated_identity["identifier"])

    @property
    def performed_on(self) -> date | None:
        """A day after the study arrived is not believed, unless its patient's whole record is shifted likewise."""
        if not self.stated_on or self.stated_on <= timezone.localdate(self.received_at) + TIME_ZONE_SLACK:
            return self.stated_on
        return self.stated_on if self.patient and self.patient.as_of and self.stated_on.year in SHIFTED_YEARS else None

    @property
    def doubt_of_date(self) -> str:
        if not self.stated_on or self.performed_on:
            return ""
        return f"It came dated {date_format(self.stated_on, 'j M Y')}, in the future, so it counts as undated."

    @property
    def status(self) -> Status:
        if self.report.signed_at:
            return Status.RETRACTED if hasattr(self, "successor") else Status.SIGNED
        return Status.DRAFT if self.report.revision else Status.WAITING

    @property
    def latest(self) -> "Study":
        """A retraction hands the files on to a new study, to be read again. This is the one that holds them now."""
        return self.successor.latest if hasattr(self, "successor") else self

    @property
    def kind(self) -> str:
        """A CT slice can be looked at like a film, but must not be called an X-ray."""
        return self.get_modality_display() if self.equipment in RADIOGRAPHY else self.equipment

    @property
    def analysis(self) -> Analysis | None:
        return None if self.encoded is None else Analysis.from_json(self.encoded)

    @property
    def awaits_analysis(self) -> bool:
        return self.encoded is None and not self.analysis_error


class StudyFile(models.Model):
    """An original, kept byte for byte under its checksum. A recording in several files is one ZIP of them."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="files")
    sha256 = models.CharField(max_length=64, unique=True)
    name = models.TextField()
    size_bytes = models.PositiveBigIntegerField()
    image_digest = models.TextField(blank=True, db_index=True, help_text="Is the same if it is exported again.")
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
    def stored_name(self) -> str:
        return f"studies/{self.sha256[:2]}/{self.sha256}"

    @property
    def path(self) -> Path:
        """On this machine. From a bucket, that means fetching it."""
        return store().local_file(self.stored_name)
