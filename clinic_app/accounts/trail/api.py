from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from clinic_app.accounts import audit
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail import chain, search
from clinic_app.accounts.trail.models import Action, AuditEvent
from clinic_app.accounts.trail.views import exported
from clinic_app.paging import Paging
from clinic_app.rest.parsers import ID

FILTERS = [
    OpenApiParameter("patient", int, description="A patient's `id`."),
    OpenApiParameter("user", str, description=f"A username, or `{search.NOBODY}` for those not signed in."),
    OpenApiParameter("action", str, enum=Action.values),
    OpenApiParameter("since", OpenApiTypes.DATE, description="The first day."),
    OpenApiParameter("until", OpenApiTypes.DATE, description="The last day."),
]


class AuditEventSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="username", allow_blank=True, help_text="Empty if not signed in.")
    patient_ids = serializers.ListField(child=serializers.IntegerField())

    class Meta:
        model = AuditEvent
        fields = ["id", "at", "by", "address", "action", "what", "patient_count", "patient_ids", "position", "digest"]


class ListedEventSerializer(AuditEventSerializer):
    patient_ids = serializers.ListField(
        child=serializers.IntegerField(),
        source="few_patients",
        help_text=f"Empty if there are over {search.MOST_PATIENTS_SHOWN}; the event's own route has them all.",
    )


class HeadSerializer(serializers.Serializer):
    head = serializers.CharField(help_text="Keep it elsewhere, and give it to `verify_audit --head` later.")


class FromAnEvent(Paging):
    """Describes the list's pages. `search.page` cuts them."""

    page_query_param = "before"
    page_query_description = "Start after this event, as `next` does."

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"next": {"type": "string", "format": "uri", "nullable": True}, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}


class AuditEvents(viewsets.GenericViewSet):
    """The audit trail, newest first. Reading it is recorded too."""

    abilities = dict.fromkeys(("list", "retrieve", "export", "chain_head"), Ability.ADMINISTER)
    queryset = AuditEvent.objects.all()
    serializer_class = AuditEventSerializer
    pagination_class = FromAnEvent
    lookup_value_regex = ID

    @extend_schema(parameters=FILTERS, responses=ListedEventSerializer(many=True))
    def list(self, request: Request) -> Response:
        asked, size = search.SearchForm(request.query_params).asked(), FromAnEvent().get_page_size(request)
        events, before = search.page(asked, size or Paging.page_size, by=actor(request))
        following = before and replace_query_param(request.build_absolute_uri(), "before", before)
        return Response({"next": following, "results": ListedEventSerializer(events, many=True).data})

    def retrieve(self, request: Request, pk: str) -> Response:
        event = self.get_object()
        audit.record(Action.READ, f"audit trail, {event}", by=actor(request))
        return Response(self.get_serializer(event).data)

    @extend_schema(parameters=FILTERS, responses={(200, "text/csv"): str})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """The events as CSV."""
        return exported(search.SearchForm(request.query_params), by=actor(request))

    @extend_schema(responses=HeadSerializer)
    @action(detail=False, url_path="head", url_name="head")
    def chain_head(self, request: Request) -> Response:
        """The end of the hash chain."""
        return Response({"head": str(chain.head())})
