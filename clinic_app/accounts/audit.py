"""The trail of who read or changed what."""

from collections.abc import Iterable

from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import Action, AuditEvent

__all__ = ["Action", "record"]


def record(action: Action, what: str, *, by: User | None, patient_ids: Iterable[int | None] = ()) -> None:
    """`what` names the thing by our own ids ("study 12"), and holds no patient data itself.

    `by` is `None` for someone who is not signed in.
    """
    patients = sorted({int(pk) for pk in patient_ids if pk is not None})
    AuditEvent.objects.create(by=by, action=action, what=what[:200], patient_ids=patients)
