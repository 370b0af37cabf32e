from datetime import timedelta

from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.trail.models import AuditEvent


def test_a_clock_that_was_set_back_does_not_silence_the_trail(clinician, monkeypatch):
    earlier = timezone.now() - timedelta(hours=1)
    audit.record_ongoing(audit.Action.CHANGED, "draft", by=clinician, patient_id=None)
    monkeypatch.setattr(AuditEvent._meta.get_field("at"), "get_default", lambda: earlier)
    for _ in range(2):
        audit.record_ongoing(audit.Action.CHANGED, "draft", by=clinician, patient_id=None)
    assert AuditEvent.objects.filter(what="draft").count() == 2
