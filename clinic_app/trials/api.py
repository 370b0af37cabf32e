from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import routers, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import APIException, NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.api import JobSerializer, UploadSerializer, accepted
from clinic_app.patients.models import Patient
from clinic_app.trials import actions, evidence, matches, serializers
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Screening, Trial, TrialQuerySet
from clinic_app.trials.results import criteria_of, unpack
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial as Protocol

ID = r"[0-9]{1,18}"
PAGING = [OpenApiParameter("page", int), OpenApiParameter("page_size", int)]


class NotScreened(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "This trial has no results yet. Its `freshness` says when it has, or what went wrong."


class Trials(viewsets.ReadOnlyModelViewSet):
    """Trials are screened in the background whenever criteria, records or the date change."""

    abilities = dict.fromkeys(
        [
            *("list", "retrieve", "create", "partial_update", "destroy", "import_files", "versions"),
            *("screen", "criteria", "matches", "evidence", "for_patient"),
        ],
        Ability.SCREEN,
    )
    queryset = Trial.objects.none()
    lookup_value_regex = ID

    def get_queryset(self) -> TrialQuerySet:
        return Trial.objects.visible_to(actor(self.request)).with_counts().order_by("identifier")

    def get_serializer_class(self) -> type[serializers.TrialSerializer]:
        return serializers.TrialSerializer if self.action == "list" else serializers.TrialWithTextSerializer

    @extend_schema(parameters=[OpenApiParameter("q", description="Words of the identifier, title or conditions.")])
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        page = self.paginate_queryset(self.get_queryset().containing(request.query_params.get("q", "")))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=serializers.NewTrialSerializer, responses={201: serializers.TrialWithTextSerializer})
    def create(self, request: Request) -> Response:
        """Add a trial from pasted criteria."""
        given = serializers.NewTrialSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        protocol = given.applied_to(Protocol(given.validated_data["identifier"], ""))
        trial = actions.add_trial(protocol=protocol, by=actor(request))
        return Response(self.get_serializer(trial).data, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.TrialEditSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Save a new version. Earlier ones are kept."""
        trial, given = self.get_object(), serializers.TrialEditSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        protocol = given.applied_to(trial.current.protocol())
        actions.edit_trial(trial=trial, protocol=protocol, from_version=trial.current.number, by=actor(request))
        return self.retrieve(request)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a trial with its versions and results."""
        actions.delete_trial(trial=self.get_object(), by=actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=UploadSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], url_path="import", parser_classes=[MultiPartParser])
    def import_files(self, request: Request) -> Response:
        """Import ClinicalTrials.gov JSON or XML, or criteria as text files."""
        upload = UploadSerializer(data=request.data)
        upload.is_valid(raise_exception=True)
        return accepted(actions.import_trials(by=actor(request), files=upload.validated_data["files"]))

    @extend_schema(responses=serializers.VersionSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def versions(self, request: Request, pk: str) -> Response:
        """Every version of the trial's text, newest first."""
        return Response(serializers.VersionSerializer(self.get_object().versions.select_related("by"), many=True).data)

    @extend_schema(request=None, responses={202: None})
    @action(detail=True, methods=["post"])
    def screen(self, request: Request, pk: str) -> Response:
        """Screen it again, as after a failure."""
        actions.screen_again(trial=self.get_object())
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(responses=serializers.CriterionSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def criteria(self, request: Request, pk: str) -> Response:
        """The criteria as they were read for the stored matches."""
        return Response(serializers.CriterionSerializer(criteria_of(self._screening()), many=True).data)

    @extend_schema(parameters=[serializers.MatchQuerySerializer, *PAGING], responses=serializers.MatchPageSerializer)
    @action(detail=True)
    def matches(self, request: Request, pk: str) -> Response:
        """Living patients, best first."""
        screening, asked = self._screening(), serializers.MatchQuerySerializer(data=request.query_params)
        asked.is_valid(raise_exception=True)
        results, tier, patient = (
            unpack(screening),
            asked.validated_data.get("tier"),
            asked.validated_data.get("patient"),
        )
        places = matches.places_of(results, tier=tier, patient_ids=[patient] if patient else None)
        shown = matches.matches_at(results, self.paginate_queryset(places) or [], user=actor(request))
        ids = [match.patient.pk for match in shown]
        audit.record(audit.Action.READ, f"matches of trial {pk}", by=actor(request), patient_ids=ids)
        response = self.get_paginated_response(serializers.MatchSerializer(shown, many=True).data)
        response.data["freshness"] = serializers.FreshnessSerializer(freshness_of(screening.trial, Inputs.now())).data
        return response

    @extend_schema(
        parameters=[OpenApiParameter(name, int, OpenApiParameter.PATH) for name in ("patient", "index")],
        responses=serializers.CellSerializer,
    )
    @action(detail=True, url_path=f"evidence/(?P<patient>{ID})/(?P<index>{ID})")
    def evidence(self, request: Request, pk: str, patient: str, index: str) -> Response:
        """Why one patient stands as they do on one criterion."""
        screening = self._screening()
        results, column = unpack(screening), int(index)
        match = matches.match_of(results, int(patient), user=actor(request))
        if not match or column >= len(results.criteria):
            raise NotFound("The matches have no such patient or criterion.")
        listed = Standing(match.standings[column])
        cell = evidence.full_evidence(screening, match.patient, results.criteria[column], listed)
        audit.record(audit.Action.READ, f"evidence for trial {pk}", by=actor(request), patient_ids=[int(patient)])
        return Response(serializers.CellSerializer(cell).data)

    @extend_schema(
        parameters=[OpenApiParameter("patient", int, OpenApiParameter.PATH)],
        responses=serializers.FitSerializer(many=True),
    )
    @action(detail=False, url_path=f"for-patient/(?P<patient>{ID})", pagination_class=None)
    def for_patient(self, request: Request, patient: str) -> Response:
        """The trials for which a patient is eligible or possible, best first."""
        fits = matches.trials_for(get_object_or_404(Patient.objects.visible_to(actor(request)), pk=patient))
        audit.record(audit.Action.READ, "trials that a patient may fit", by=actor(request), patient_ids=[int(patient)])
        return Response(serializers.FitSerializer(fits, many=True).data)

    def _screening(self) -> Screening:
        """Read again whole, so that every field comes from the same results."""
        trial = self.get_object()
        if screening := Screening.objects.select_related("trial__version").filter(trial=trial).first():
            return screening
        actions.put_first_in_line(trial=trial)
        raise NotScreened


router = routers.SimpleRouter()
router.register("trials", Trials, basename="trial")
