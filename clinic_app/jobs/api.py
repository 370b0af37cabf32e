from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import routers, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs import actions
from clinic_app.jobs.forms import with_files_chosen
from clinic_app.jobs.models import Job
from clinic_app.jobs.upload_api import Uploads
from clinic_app.jobs.views import receipt_file
from clinic_app.rest.fields import BoundedList


class UploadSerializer(serializers.Serializer):
    files = BoundedList(
        child=serializers.FileField(allow_empty_file=True),
        max_length=settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        required=False,
    )
    upload = serializers.IntegerField(required=False, help_text="A finished resumable upload, in place of `files`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return with_files_chosen(attrs)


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
    """Your background jobs. Poll one until its `state` is `done`, `failed` or `waiting` for answers."""

    abilities = dict.fromkeys(("list", "retrieve", "receipt", "cancel"), Ability.SIGN_IN)
    queryset = Job.objects.none()

    def get_queryset(self) -> QuerySet[Job]:
        return Job.objects.visible_to(actor(self.request))

    def get_serializer_class(self) -> type[JobSerializer]:
        return JobWithReceiptSerializer if self.action == "retrieve" else JobSerializer

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        job = self.get_object()
        actions.audit_reading(job, by=actor(request))
        return Response(self.get_serializer(job).data)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True)
    def receipt(self, request: Request, pk: str) -> HttpResponse:
        """The receipt as CSV."""
        return receipt_file(self.get_object(), by=actor(request))

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Give up a job that is waiting for answers or has been put off, and delete its files."""
        actions.cancel(self.get_object(), by=actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


router = routers.SimpleRouter()
router.register("jobs", Jobs, basename="job")
router.register("uploads", Uploads, basename="upload")
