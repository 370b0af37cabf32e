from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from rest_framework import routers, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs import actions
from clinic_app.jobs.models import Job


class UploadSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False)


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "kind", "title", "state", "progress", "step", "created_at", "finished_at"]


class JobWithReceiptSerializer(JobSerializer):
    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "error", "receipt"]


def accepted(job: Job) -> Response:
    """The answer to a request that started a job."""
    headers = {"Location": reverse("api:job-detail", args=[job.pk])}
    return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED, headers=headers)


class Jobs(viewsets.ReadOnlyModelViewSet):
    """Your background jobs. Poll one until its `state` is `done` or `failed`."""

    abilities = {"list": Ability.SIGN_IN, "retrieve": Ability.SIGN_IN}
    queryset = Job.objects.none()

    def get_queryset(self) -> QuerySet[Job]:
        return Job.objects.visible_to(actor(self.request))

    def get_serializer_class(self) -> type[JobSerializer]:
        return JobWithReceiptSerializer if self.action == "retrieve" else JobSerializer

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        job = self.get_object()
        actions.audit_reading(job, by=actor(request))
        return Response(self.get_serializer(job).data)


router = routers.SimpleRouter()
router.register("jobs", Jobs, basename="job")
