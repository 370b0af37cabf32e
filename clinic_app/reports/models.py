from pathlib import Path
from secrets import token_hex

from django.db import models
from django.db.models import Exists, ExpressionWrapper, F, Min, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.backends.triggers import Frozen, Kept
from clinic_app.patients.models import Patient
from clinic_app.reports.sections import CLINICAL, HEADINGS, Heading
from clinic_app.storage import store
from ml.clara.reports import PastReport
from ml.language.sentences import split_sentences
from ml.studies import Analysis, Modality

MODALITIES = {Modality.XRAY.value: "X-ray", Modality.EEG.value: "EEG"}
PLAIN_FILM_EQUIPMENT = ("", "CR", "DX", "DR", "RG", "OT", "SC", "XC")
MAX_SECTION_CHARACTERS = 20_000
MAX_MACRO_CHARACTERS = 5000
MAX_ANCHORS = 20
MAX_ANCHOR_CHARACTERS = 60


class Status(models.TextChoices):
    WAITING = "waiting"
    DRAFT = "draft"
    SIGNED = "signed"
    RETRACTED = "retracted"


UNSIGNED, UNIDENTIFIED, CRITICAL = "unsigned", "unidentified", "critical"
# Every study has a report. Saying so lets a query start from the few unsigned reports, and not from every study.
_IS_UNSIGNED = Q(report__isnull=False, report__signed_at=None)
STATUS_FILTERS = {
    UNSIGNED: _IS_UNSIGNED,
    Status.WAITING.value: _IS_UNSIGNED & Q(report__revision=0),
    Status.DRAFT.value: _IS_UNSIGNED & Q(report__revision__gt=0),
    Status.SIGNED.value: Q(report__signed_at__isnull=False),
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

    def listed(self, status: str = "", modality: str = "") -> "StudyQuerySet":
        """In the worklist's order: the longest waiting first, or the latest signed."""
        studies = self.filter(STATUS_FILTERS.get(status, Q()), **({"modality": modality} if modality else {}))
        if status == CRITICAL:
            studies = studies.filter(pk__in=CriticalResult.objects.outstanding().values("report"))  # To start from.
            return studies.annotate(due_at=Min("report__critical_results__due_at")).order_by("due_at", "id")
        if status in ("", UNIDENTIFIED):
            return studies
        return studies.order_by("-report__signed_at" if status == Status.SIGNED else "report")


class Study(models.Model):
    """One examination: the views of a film, or an EEG recording."""

    modality = models.CharField(max_length=10, choices=MODALITIES)
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="studies")
    stated_identity = models.JSONField(default=dict, help_text="Whom the files' headers name.")
    doubt = models.TextField(blank=True, help_text="Why it has no patient.")
    assigned_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    accession = models.TextField(blank=True)
    referrer = models.TextField(blank=True)
    institution = models.TextField(blank=True, help_text="Where it was performed.")
    equipment = models.TextField(blank=True, help_text="DICOM's Modality, such as CR or CT.")
    uid = models.TextField(blank=True, db_index=True, help_text="DICOM's Study Instance UID.")
    description = models.TextField(blank=True)
    performed_on = models.DateField(null=True)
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
            models.Index(fields=["uid", "accession", "performed_on"], name="studies_to_join"),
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
        return self.get_modality_display() if self.equipment in PLAIN_FILM_EQUIPMENT else self.equipment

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


class Macro(models.Model):
    """A clinician's own text, called up by typing a full stop and its name."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="macros")
    modality = models.CharField(max_length=10, choices=MODALITIES, blank=True, help_text="Blank for both.")
    name = models.SlugField(max_length=30)
    text = models.TextField(max_length=MAX_MACRO_CHARACTERS)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="macro_name_is_used_once")]

    def __str__(self) -> str:
        return f"macro {self.pk}"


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
