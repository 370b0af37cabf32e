from rest_framework import mixins, routers, serializers, viewsets

from clinic_app.accounts.models import AuditEvent
from clinic_app.accounts.roles import Ability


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


router = routers.SimpleRouter()
router.register("audit", AuditEvents, basename="audit")
