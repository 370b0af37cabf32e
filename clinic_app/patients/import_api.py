"""The API for what follows an upload of records: the columns of a clinic's own tables, and undoing."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.actions import audit_reading
from clinic_app.jobs.api import JobSerializer, accepted
from clinic_app.jobs.models import Job
from clinic_app.patients import actions
from clinic_app.patients.formats.sheets.guessing import proposal
from clinic_app.patients.formats.sheets.mapping import SheetMapping
from clinic_app.patients.models import SheetLayout
from clinic_app.patients.previews import samples_awaiting
from clinic_app.rest.fields import BoundedList
from clinic_app.rest.parsers import valid_data
from clinic_app.tables.grids import MAX_COLUMNS, MAX_HEADING_CHARACTERS


class ColumnsSerializer(serializers.Serializer):
    header = BoundedList(
        child=serializers.CharField(max_length=MAX_HEADING_CHARACTERS, allow_blank=True),
        min_length=1,
        max_length=MAX_COLUMNS,
    )
    mapping = serializers.DictField(help_text="`columns`, from heading to meaning, and any options.")


class SheetLayoutSerializer(ColumnsSerializer):
    id = serializers.IntegerField(read_only=True)


class Imports(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Your imports of records. Their ids are those of their jobs."""

    abilities = dict.fromkeys(("list", "columns", "undo"), Ability.IMPORT_RECORDS)
    queryset = Job.objects.none()
    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        return actions.imports_of(actor(self.request))

    @extend_schema(responses=ColumnsSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def columns(self, request: Request, pk: str) -> Response:
        """A proposed mapping for each table that the import is waiting on. Post each to `/api/sheet-layouts/`."""
        audit_reading(job := self.get_object(), by=actor(request))
        return Response([proposal(sample) for sample in samples_awaiting(job)])

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: str) -> Response:
        """Start a job that takes the import back."""
        return accepted(actions.undo_import(job=self.get_object(), by=actor(request)))


class SheetLayouts(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """The remembered column mappings."""

    abilities = dict.fromkeys(("list", "create", "destroy"), Ability.IMPORT_RECORDS)
    queryset = SheetLayout.objects.all()
    serializer_class = SheetLayoutSerializer

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Say what the columns under a header hold. Imports that were waiting for that go on."""
        given = valid_data(ColumnsSerializer, request.data)
        mapping = SheetMapping.from_json(given["mapping"])
        layout = actions.map_columns(header=given["header"], mapping=mapping, by=actor(request))
        return Response(SheetLayoutSerializer(layout).data, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: SheetLayout) -> None:
        actions.forget_columns(layout=instance, by=actor(self.request))
