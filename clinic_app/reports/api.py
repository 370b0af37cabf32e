from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import routers, status, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.api import JobSerializer, UploadSerializer, accepted
from clinic_app.patients.models import Patient
from clinic_app.reports import actions, serializers, suggesting, viewers
from clinic_app.reports.models import Study
from clinic_app.reports.worklist import open_study, record_reading
from ml.clara.anchors import look_up
from ml.studies import Modality

ID = r"[0-9]{1,18}"
SAVED_OR_CONFLICT = {200: serializers.ReportSerializer, 409: serializers.ConflictSerializer}


def _valid(shape: type[Serializer], data: Any) -> dict[str, Any]:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class Studies(viewsets.GenericViewSet):
    abilities = {
        **dict.fromkeys(["list", "retrieve", "original"], Ability.READ_STUDIES),
        **dict.fromkeys(["create", "assign", "analyse"], Ability.UPLOAD_STUDIES),
        **dict.fromkeys(["draft", "sign", "suggest", "anchors"], Ability.WRITE_REPORTS),
    }
    queryset = Study.objects.none()
    serializer_class = serializers.StudySerializer
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.visible_to(actor(self.request))

    def handle_exception(self, error: Exception) -> Response:
        if not isinstance(error, actions.Conflict):
            return super().handle_exception(error)
        record_reading([error.report.study], str(error.report), by=actor(self.request))
        conflict = serializers.ConflictSerializer({"detail": str(error), "report": error.report})
        return Response(conflict.data, status.HTTP_409_CONFLICT)

    @extend_schema(parameters=[serializers.StudyFilterSerializer])
    def list(self, request: Request) -> Response:
        """The worklist."""
        wanted = _valid(serializers.StudyFilterSerializer, request.query_params)
        studies = Study.objects.visible_to(actor(request)).listed(wanted["status"], wanted["modality"])
        page = self.paginate_queryset(studies.filter(patient=wanted["patient"]) if "patient" in wanted else studies)
        record_reading(page or [], "worklist", by=actor(request))
        return self.get_paginated_response(serializers.StudySerializer(page, many=True).data)

    @extend_schema(responses=serializers.StudyDetailSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """A study with its files, predicted anchors and report."""
        return Response(serializers.StudyDetailSerializer(open_study(pk, by=actor(request))).data)

    @extend_schema(request={"multipart/form-data": UploadSerializer}, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Upload DICOM, PNG, JPEG and EDF files, or archives of them. The job's receipt has a line for each file."""
        return accepted(actions.import_studies(**_valid(UploadSerializer, request.data), by=actor(request)))

    @extend_schema(
        parameters=[OpenApiParameter("file", int, "path")], responses={(200, "application/octet-stream"): bytes}
    )
    @action(detail=True, url_path=f"files/(?P<file>{ID})")
    def original(self, request: Request, pk: str, file: str) -> HttpResponseBase:
        """One of the study's files, as it was uploaded."""
        return viewers.download(int(pk), int(file), by=actor(request))

    @extend_schema(request=serializers.AssignmentSerializer, responses=serializers.StudyDetailSerializer)
    @action(detail=True, methods=["post"])
    def assign(self, request: Request, pk: str) -> Response:
        """Say whose study this is."""
        chosen = _valid(serializers.AssignmentSerializer, request.data)["patient"]
        patient = get_object_or_404(Patient.objects.visible_to(actor(request)), pk=chosen)
        actions.assign_patient(study=self.get_object(), patient=patient, by=actor(request))
        return self.retrieve(request, pk)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def analyse(self, request: Request, pk: str) -> Response:
        """Run the encoder again, after a failure or with a newly trained model."""
        return accepted(actions.analyse_again(study=self.get_object(), by=actor(request)))

    @extend_schema(request=serializers.DraftSerializer, responses=SAVED_OR_CONFLICT)
    @action(detail=True, methods=["put"])
    def draft(self, request: Request, pk: str) -> Response:
        """Save the draft. If it has been saved or signed since `revision`, the answer is 409 with how it stands."""
        draft = _valid(serializers.DraftSerializer, request.data)
        report = actions.save_draft(study=self.get_object(), **draft, by=actor(request))
        return Response(serializers.ReportSerializer(report).data)

    @extend_schema(request=serializers.SignatureSerializer, responses=SAVED_OR_CONFLICT)
    @action(detail=True, methods=["post"])
    def sign(self, request: Request, pk: str) -> Response:
        """Sign the saved draft, which freezes it."""
        seen = _valid(serializers.SignatureSerializer, request.data)
        report = actions.sign(study=self.get_object(), **seen, by=actor(request))
        return Response(serializers.ReportSerializer(report).data)

    @extend_schema(request=serializers.TypingSerializer, responses=serializers.SuggestionSerializer)
    @action(detail=True, methods=["post"])
    def suggest(self, request: Request, pk: str) -> Response:
        """What the editor would offer at the caret. Nothing is saved."""
        typed, user = _valid(serializers.TypingSerializer, request.data), actor(request)
        suggestion = suggesting.suggest_once(open_study(pk, by=user, reading="suggestions"), typed, user.username)
        return Response({"suggestion": suggestion.text, "source": suggestion.source})

    @extend_schema(request=serializers.AnchorSearchSerializer, responses=serializers.AnchorChoiceSerializer(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def anchors(self, request: Request, pk: str) -> Response:
        """The anchors of this study's modality whose name or a synonym begins like `typed`."""
        typed = _valid(serializers.AnchorSearchSerializer, request.data)["typed"]
        choices = look_up(Modality(self.get_object().modality), typed)
        return Response(serializers.AnchorChoiceSerializer(choices, many=True).data)


class Archive(viewsets.ViewSet):
    abilities = {"create": Ability.IMPORT_ARCHIVE}
    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.ArchiveUploadSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Import past reports for completion to learn from: JSON Lines, CSV, text files or Open-i XML."""
        upload = _valid(serializers.ArchiveUploadSerializer, request.data)
        return accepted(actions.import_reports(**upload, by=actor(request)))


router = routers.SimpleRouter()
router.register("studies", Studies, basename="study")
router.register("archive", Archive, basename="archive")
