import math
from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.api import JobSerializer, UploadSerializer, accepted
from clinic_app.patients import actions
from clinic_app.patients.forms import COMPLETE_HELP, ORIGIN_HELP
from clinic_app.patients.import_api import Imports, SheetLayouts
from clinic_app.patients.models import Fact, Identifier, Patient, PatientQuerySet
from clinic_app.rest.parsers import valid_data
from ml.records import Kind


class DaysSerializer(serializers.Serializer):
    """A date known to lie in this inclusive range."""

    earliest = serializers.DateField()
    latest = serializers.DateField()


class BoundField(serializers.FloatField):
    def to_representation(self, value: float) -> Any:
        return value if math.isfinite(value) else None


class IdentifierSerializer(serializers.ModelSerializer):
    class Meta:
        model = Identifier
        fields = ["issuer", "value"]


class PatientSerializer(serializers.ModelSerializer):
    born = DaysSerializer(allow_null=True)
    died = DaysSerializer(allow_null=True)
    identifiers = IdentifierSerializer(many=True)

    class Meta:
        model = Patient
        fields = ["id", "name", "number", "sex", "born", "estimated", "dead", "died", "as_of", "identifiers"]


class FactSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(source="concept.kind")
    name = serializers.CharField(source="concept.name")
    codes = serializers.ListField(source="concept.codes", child=serializers.ListField(child=serializers.CharField()))
    start = DaysSerializer(allow_null=True)
    end = DaysSerializer(allow_null=True)
    recorded = serializers.DateField(source="recorded.earliest", allow_null=True)
    low = BoundField(allow_null=True, help_text='Equals `high` for an exact value. Null for "< 5".')
    high = BoundField(allow_null=True, help_text='Null for "> 60".')

    class Meta:
        model = Fact
        exclude = ["patient", "concept", "filed_under", "added_in", "retired_in"]


class SearchSerializer(serializers.Serializer):
    words = serializers.CharField(max_length=200, help_text="Parts of a name, an identifier or a birth date.")


class FactFilterSerializer(serializers.Serializer):
    kind = serializers.ChoiceField([kind.value for kind in Kind], required=False)


class RecordsUploadSerializer(UploadSerializer):
    origin = serializers.CharField(max_length=100, default="", allow_blank=True, help_text=ORIGIN_HELP)
    complete = serializers.BooleanField(default=False, help_text=COMPLETE_HELP)


class Patients(viewsets.ReadOnlyModelViewSet):
    abilities = {
        **dict.fromkeys(("list", "retrieve", "search", "facts"), Ability.READ_RECORDS),
        "import_records": Ability.IMPORT_RECORDS,
    }
    queryset = Patient.objects.none()
    serializer_class = PatientSerializer

    def get_queryset(self) -> QuerySet[Patient]:
        return self._visible()

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Every patient, by name."""
        return self._page_of(self._visible())

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """One patient's details."""
        return Response(PatientSerializer(self._read("details")).data)

    @extend_schema(request=SearchSerializer, responses=PatientSerializer(many=True))
    @action(detail=False, methods=["post"])
    def search(self, request: Request) -> Response:
        """Patients who match every word. It is a POST, so that no name appears in a URL."""
        return self._page_of(self._visible().matching(valid_data(SearchSerializer, request.data)["words"]))

    @extend_schema(parameters=[FactFilterSerializer], responses=FactSerializer(many=True))
    @action(detail=True)
    def facts(self, request: Request, pk: str) -> Response:
        """What the patient's record says now. Retired facts are left out."""
        kind = valid_data(FactFilterSerializer, request.query_params).get("kind")
        facts = Fact.objects.current().filter(patient=self._read("facts")).select_related("concept").order_by("pk")
        if kind:
            facts = facts.filter(concept__kind=kind)
        return self.get_paginated_response(FactSerializer(self.paginate_queryset(facts), many=True).data)

    @extend_schema(request=RecordsUploadSerializer, responses={202: JobSerializer})
    @action(
        detail=False, methods=["post"], url_path="import", url_name="import", parser_classes=[parsers.MultiPartParser]
    )
    def import_records(self, request: Request) -> Response:
        """Start a job that imports FHIR R4, tables or plain-text notes, loose or in archives."""
        upload = valid_data(RecordsUploadSerializer, request.data)
        return accepted(actions.import_records(by=actor(request), **upload))

    def _visible(self) -> PatientQuerySet:
        identifiers = Prefetch("identifiers", Identifier.objects.published())
        return Patient.objects.visible_to(actor(self.request)).prefetch_related(identifiers)

    def _read(self, what: str) -> Patient:
        patient = self.get_object()
        by = actor(self.request)
        audit.record(audit.Action.READ, f"{what} of patient {patient.pk}", by=by, patient_ids=[patient.pk])
        return patient

    def _page_of(self, patients: QuerySet[Patient]) -> Response:
        page = self.paginate_queryset(patients) or []
        audit.record(audit.Action.READ, "patient list", by=actor(self.request), patient_ids=[p.pk for p in page])
        return self.get_paginated_response(PatientSerializer(page, many=True).data)


router = routers.SimpleRouter()
router.register("patients", Patients, basename="patient")
router.register("record-imports", Imports, basename="record-import")
router.register("sheet-layouts", SheetLayouts, basename="sheet-layout")
