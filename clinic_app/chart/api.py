from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.chart.charts import open_chart
from clinic_app.patients.api import BoundField, DaysSerializer
from clinic_app.patients.models import Patient
from clinic_app.rest.parsers import ID


class TimelineEventSerializer(serializers.Serializer):
    text = serializers.CharField()
    flag = serializers.CharField()
    url = serializers.CharField()


class TimelineDaySerializer(serializers.Serializer):
    when = DaysSerializer()
    events = serializers.DictField(child=TimelineEventSerializer(many=True))


class MeasuredSerializer(serializers.Serializer):
    when = DaysSerializer(source="start", allow_null=True)
    low = BoundField(source="quantity.low", default=None, allow_null=True)
    high = BoundField(source="quantity.high", default=None, allow_null=True)
    unit = serializers.CharField(source="quantity.unit", default="")
    result = serializers.CharField()


class SeriesSerializer(serializers.Serializer):
    name = serializers.CharField(source="latest.concept.name")
    specimen = serializers.CharField(source="latest.specimen")
    flag = serializers.CharField()
    results = MeasuredSerializer(source="facts", many=True)


class ChartNoteSerializer(serializers.Serializer):
    written = serializers.DateField(allow_null=True)
    sentences = serializers.ListField(child=serializers.CharField())


class Charts(viewsets.GenericViewSet):
    """What a patient's page shows, by the patient's id."""

    abilities = dict.fromkeys(("timeline", "values", "notes"), Ability.READ_RECORDS)
    queryset = Patient.objects.none()
    lookup_value_regex = ID

    @extend_schema(responses=TimelineDaySerializer(many=True))
    @action(detail=True)
    def timeline(self, request: Request, pk: str) -> Response:
        """Each day's events, the latest day first."""
        return self._page(TimelineDaySerializer, open_chart(pk, by=actor(request)).timeline())

    @extend_schema(responses=SeriesSerializer(many=True))
    @action(detail=True)
    def values(self, request: Request, pk: str) -> Response:
        """Each test, with its results from the oldest."""
        return self._page(SeriesSerializer, open_chart(pk, by=actor(request)).summary.values)

    @extend_schema(responses=ChartNoteSerializer(many=True))
    @action(detail=True)
    def notes(self, request: Request, pk: str) -> Response:
        """The notes, the latest first."""
        return self._page(ChartNoteSerializer, open_chart(pk, by=actor(request)).summary.notes)

    def _page(self, serializer: type[serializers.Serializer], items: Any) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(items), many=True).data)


router = routers.SimpleRouter()
router.register("charts", Charts, basename="chart")
