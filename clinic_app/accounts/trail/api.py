from rest_framework import mixins, serializers, viewsets

from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail.models import AuditEvent


class AuditEventSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="by.username")
    patient_ids = serializers.ListField(child=serializers.IntegerField())

    class Meta:
        model = AuditEvent
        fields = ["id", "at", "by", "action", "what", "patient_ids"]


class AuditEvents(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The audit trail, newest first."""

    abilities = {"list": Ability.ADMINISTER}
    queryset = AuditEvent.objects.select_related("by")
    serializer_class = AuditEventSerializer
