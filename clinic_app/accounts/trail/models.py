from django.db import models
from django.db.models import Q
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.backends.triggers import Frozen, Kept


class Action(models.TextChoices):
    READ = "read"
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"
    IMPORTED = "imported"
    EXPORTED = "exported"
    SIGNED = "signed"
    SIGNED_IN = "signed in", "Signed in"
    SIGN_IN_FAILED = "sign-in failed", "Sign-in failed"
    SIGNED_OUT = "signed out", "Signed out"
    DENIED = "denied"


class AuditEvent(models.Model):
    position = models.PositiveBigIntegerField(null=True, unique=True, help_text="In the chain, once it is linked.")
    digest = models.CharField(max_length=64, help_text="Of the event, and once it is linked, of all before it too.")
    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    username = models.CharField(max_length=150, blank=True, help_text="As it was then. Empty if not signed in.")
    address = models.CharField(max_length=64, blank=True, help_text="Of the client. Empty for a job or a command.")
    action = models.CharField(max_length=20, choices=Action)
    what = models.CharField(max_length=200)
    patient_count = models.PositiveIntegerField(default=0)
    patient_ids = models.JSONField(default=list)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["at", "id"], name="events_by_time"),
            models.Index(fields=["action", "at", "id"], name="events_by_action"),
            models.Index(fields=["by", "at", "id"], name="events_by_user"),
            models.Index(fields=["by", "action", "at", "id"], name="events_by_user_and_action"),
        ]
        constraints = [Frozen(name="audit_event_is_frozen", once="position"), Kept(name="audit_event_is_kept")]

    def __str__(self) -> str:
        return f"event {self.pk}"

    @property
    def is_refusal(self) -> bool:
        return self.action in (Action.DENIED, Action.SIGN_IN_FAILED)


class Mention(models.Model):
    """The index from patients to events. A row holds one patient or, for an event that names many, a block of them."""

    MOST_LISTED_SINGLY = 100
    BLOCK = 2**15

    pk = models.CompositePrimaryKey("event", "start")
    event = models.ForeignKey(AuditEvent, models.DO_NOTHING, db_index=False, related_name="+")
    start = models.PositiveBigIntegerField(help_text="The patient's id, or the first id of the block.")
    offsets = models.TextField(blank=True, help_text='Of the patients within the block, as ",7,12,".')

    class Meta:
        indexes = [models.Index(fields=["start", "event"], name="mentions_by_patient")]
        constraints = [Frozen(name="audit_mention_is_frozen"), Kept(name="audit_mention_is_kept")]

    def __str__(self) -> str:
        return f"mention in event {self.event_id}"

    @classmethod
    def rows_for(cls, patient_ids: list[int]) -> dict[int, str]:
        """`offsets` by `start`."""
        if len(patient_ids) <= cls.MOST_LISTED_SINGLY:
            return dict.fromkeys(patient_ids, "")
        blocks: dict[int, list[str]] = {}
        for patient in patient_ids:
            offset = patient % cls.BLOCK
            blocks.setdefault(patient - offset, []).append(str(offset))
        return {start: f",{','.join(offsets)}," for start, offsets in blocks.items()}

    @classmethod
    def naming(cls, patient: int) -> Q:
        offset = patient % cls.BLOCK
        return Q(start=patient, offsets="") | Q(start=patient - offset, offsets__contains=f",{offset},")
