from collections.abc import Iterable, Sequence
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import status, viewsets
from rest_framework.exceptions import APIException, NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.models import User
from clinic_app.files import spreadsheets
from clinic_app.patients.models import Patient
from clinic_app.rest.parsers import ID
from clinic_app.trials import actions
from clinic_app.trials.columns import Column
from clinic_app.trials.models import Trial, TrialQuerySet
from clinic_app.trials.results import NotScreened, Results, results_of
from ml.errors import BadInput

PAGING = [OpenApiParameter("page", int), OpenApiParameter("page_size", int)]
FILES = {(200, media_type): OpenApiTypes.BINARY for media_type in ("text/csv", spreadsheets.EXCEL_TYPE)}


class NoResults(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "This trial has no results yet. Its `freshness` says when it has, or what went wrong."


def in_path(*names: str) -> list[Any]:
    return [OpenApiParameter(name, int, OpenApiParameter.PATH) for name in names]


class TrialRoutes(viewsets.GenericViewSet):
    """What the groups of routes under a trial share."""

    queryset = Trial.objects.none()
    lookup_value_regex = ID
    request: Request

    @property
    def user(self) -> User:
        return actor(self.request)

    def get_queryset(self) -> TrialQuerySet:
        return Trial.objects.visible_to(self.user).with_counts().order_by("identifier")

    def results(self) -> Results:
        trial = self.get_object()
        try:
            return results_of(trial)
        except NotScreened as refusal:
            actions.put_first_in_line(trial=trial)
            raise NoResults from refusal

    def patient_with(self, pk: str) -> Patient:
        return get_object_or_404(Patient.objects.visible_to(self.user), pk=pk)

    def column_with(self, results: Results, pk: str) -> Column:
        try:
            return results.column(int(pk))
        except BadInput as refusal:
            raise NotFound(str(refusal)) from refusal

    def page_of(self, items: Any) -> Sequence[Any]:
        return self.paginate_queryset(items) or []

    def audited(self, what: str, patient_ids: Iterable[int], response: Response) -> Response:
        audit.record(audit.Action.READ, f"{what} of trial {self.kwargs['pk']}", by=self.user, patient_ids=patient_ids)
        return response
