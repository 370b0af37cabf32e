from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.jobs.api import JobSerializer, UploadSerializer, accepted
from clinic_app.rest.parsers import valid, valid_data
from clinic_app.trials import actions
from clinic_app.trials.api import requests
from clinic_app.trials.api.base import TrialRoutes
from clinic_app.trials.api.replies import protocols as replies
from clinic_app.trials.models import Trial
from ml.deepenroll.trial import Trial as Protocol


class ProtocolRoutes(TrialRoutes):
    serializer_class = replies.TrialWithTextSerializer

    @extend_schema(
        parameters=[OpenApiParameter("q", description="Words of the identifier, title or conditions.")],
        responses=replies.TrialSerializer(many=True),
    )
    def list(self, request: Request) -> Response:
        """The trials whose team you are on."""
        page = [*self.page_of(self.get_queryset().containing(request.query_params.get("q", "")))]
        return self.get_paginated_response(replies.TrialSerializer.of(page, self.user))

    def retrieve(self, request: Request, pk: str) -> Response:
        return self._reply(self.get_object())

    @extend_schema(request=requests.NewTrial, responses={201: replies.TrialWithTextSerializer})
    def create(self, request: Request) -> Response:
        """Add a trial from pasted criteria."""
        given = valid(requests.NewTrial, request.data)
        protocol = given.applied_to(Protocol(given.validated_data["identifier"], ""))
        return self._reply(actions.add_trial(protocol=protocol, by=self.user), status.HTTP_201_CREATED)

    @extend_schema(request=requests.TrialEdit)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Save a new version. Earlier ones are kept."""
        trial = self.get_object()
        protocol = valid(requests.TrialEdit, request.data, partial=True).applied_to(trial.current.protocol())
        actions.edit_trial(trial=trial, protocol=protocol, from_version=trial.current.number, by=self.user)
        return self.retrieve(request, pk)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a trial with its versions and results. One that has a screening log takes an administrator."""
        actions.delete_trial(trial=self.get_object(), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=UploadSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], url_path="import", parser_classes=[MultiPartParser])
    def import_files(self, request: Request) -> Response:
        """Import ClinicalTrials.gov JSON, XML or CSV, or criteria as text files."""
        files = valid_data(UploadSerializer, request.data)["files"]
        return accepted(actions.import_trials(by=self.user, files=files))

    @extend_schema(responses=replies.VersionSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def versions(self, request: Request, pk: str) -> Response:
        """Every version of the trial's text, newest first."""
        return Response(replies.VersionSerializer(self.get_object().versions.select_related("by"), many=True).data)

    @extend_schema(responses=replies.TeamMemberSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def team(self, request: Request, pk: str) -> Response:
        """The coordinators who can see this trial."""
        return Response(replies.TeamMemberSerializer(self.get_object().team.all(), many=True).data)

    @extend_schema(request=requests.Member, responses=replies.TeamMemberSerializer(many=True))
    @team.mapping.post
    def add_member(self, request: Request, pk: str) -> Response:
        trials = Trial.objects.filter(pk=self.get_object().pk)
        actions.add_to_teams(trials=trials, member=valid_data(requests.Member, request.data)["username"], by=self.user)
        return self.team(request, pk)

    @extend_schema(parameters=[OpenApiParameter("username", str, OpenApiParameter.PATH)], responses={204: None})
    @action(detail=True, methods=["delete"], url_path=r"team/(?P<username>[\w.@+-]+)")
    def remove_member(self, request: Request, pk: str, username: str) -> Response:
        trial = self.get_object()
        actions.remove_from_team(trial=trial, member=get_object_or_404(trial.team, username=username), by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _reply(self, trial: Trial, code: int = status.HTTP_200_OK) -> Response:
        return Response(replies.TrialWithTextSerializer.of([trial], self.user)[0], code)
