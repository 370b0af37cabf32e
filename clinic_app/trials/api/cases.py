from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.rest.parsers import ID, valid, valid_data
from clinic_app.trials import actions, alignments, evidence
from clinic_app.trials.api import requests
from clinic_app.trials.api.base import FILES, TrialRoutes, in_path
from clinic_app.trials.api.replies import cases as replies
from clinic_app.trials.exports.log import log_file
from clinic_app.trials.matches import Lists
from clinic_app.trials.models import Case, Question
from ml.errors import BadInput

PATIENT = f"patients/(?P<patient>{ID})"


class CaseRoutes(TrialRoutes):
    @extend_schema(parameters=in_path("patient", "index"), responses=replies.CellWithAttendedSerializer)
    @action(detail=True, url_path=f"evidence/(?P<patient>{ID})/(?P<index>{ID})")
    def evidence(self, request: Request, pk: str, patient: str, index: str) -> Response:
        """Why one patient stands as they do on the criterion with this `index`."""
        results, person = self.results(), self.patient_with(patient)
        if int(index) >= len(results.columns):
            raise NotFound("The matches have no such criterion.")
        (cell,) = evidence.cells_of(results, person, [results.columns[int(index)]])
        attended = alignments.attended_for(alignments.alignment_for(results, person), int(index))
        data = replies.CellWithAttendedSerializer(cell, context={"attended": attended}).data
        return self.audited("evidence", [person.pk], Response(data))

    @extend_schema(parameters=in_path("patient"), responses=replies.PatientReviewSerializer)
    @action(detail=True, url_path=PATIENT)
    def review(self, request: Request, pk: str, patient: str) -> Response:
        """Every criterion with its evidence, and what has been decided. It answers "why not?" for anyone."""
        results, person = self.results(), self.patient_with(patient)
        fields = {
            "patient": person,
            "match": Lists(results, self.user).match_of(person.pk),
            "case": Case.objects.log_of(results.trial, self.user).filter(patient=person).first(),
            "cells": evidence.cells_of(results, person, results.columns),
        }
        return self.audited("evidence", [person.pk], Response(replies.PatientReviewSerializer(fields).data))

    @extend_schema(
        parameters=in_path("patient"), responses={200: replies.AttendedVisitSerializer(many=True), 202: None}
    )
    @action(detail=True, url_path=f"{PATIENT}/attention", pagination_class=None)
    def attention(self, request: Request, pk: str, patient: str) -> Response:
        """The network's attention, criteria by visits. 202 until the worker has run it: ask again."""
        alignment = alignments.alignment_for(self.results(), self.patient_with(patient))
        if alignment.error:
            raise BadInput(alignment.error)
        if (visits := alignments.visits_in(alignment)) is None:
            return Response(status=status.HTTP_202_ACCEPTED)
        return self.audited(
            "attention", [int(patient)], Response(replies.AttendedVisitSerializer(visits, many=True).data)
        )

    @extend_schema(parameters=in_path("patient"), request=requests.Outcome, responses=replies.CaseSerializer)
    @action(detail=True, methods=["post"], url_path=f"{PATIENT}/outcome")
    def outcome(self, request: Request, pk: str, patient: str) -> Response:
        """Set a status, add a note, or both."""
        about, given = self._about(patient), valid_data(requests.Outcome, request.data)
        return Response(replies.CaseSerializer(actions.log_outcome(**about, **given)).data)

    @extend_schema(
        parameters=in_path("patient", "criterion"), request=requests.NewOverride, responses=replies.OverrideSerializer
    )
    @action(detail=True, methods=["put"], url_path=f"{PATIENT}/overrides/(?P<criterion>{ID})")
    def override(self, request: Request, pk: str, patient: str, criterion: str) -> Response:
        """Override a cell, or confirm an override that has been flagged."""
        about, given = self._about(patient), valid_data(requests.NewOverride, request.data)
        return Response(
            replies.OverrideSerializer(actions.override_cell(**about, criterion_id=int(criterion), **given)).data
        )

    @extend_schema(parameters=in_path("patient", "criterion"), responses={204: None})
    @override.mapping.delete
    def remove_override(self, request: Request, pk: str, patient: str, criterion: str) -> Response:
        actions.remove_override(**self._about(patient), criterion_id=int(criterion))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        parameters=in_path("patient"), request=requests.NewQuestion, responses={201: replies.QuestionSerializer}
    )
    @action(detail=True, methods=["post"], url_path=f"{PATIENT}/questions")
    def ask(self, request: Request, pk: str, patient: str) -> Response:
        """Ask the investigator."""
        about, given = self._about(patient), valid_data(requests.NewQuestion, request.data)
        question = actions.ask_investigator(**about, **given)
        return Response(replies.QuestionSerializer(question).data, status.HTTP_201_CREATED)

    @extend_schema(parameters=[requests.LogQuery], responses=replies.CaseSerializer(many=True))
    @action(detail=True)
    def log(self, request: Request, pk: str) -> Response:
        """The screening log: everyone about whom something was decided, noted or asked, latest first."""
        shown = "trial", "status", "flag", "updated_at", "patient__name", "patient__number"
        cases = Case.objects.log_of(self.get_object(), self.user).only(*shown)
        page = self.page_of(valid(requests.LogQuery, request.query_params).chosen(cases))
        response = self.get_paginated_response(replies.CaseSerializer(page, many=True).data)
        return self.audited("log", (case.patient_id for case in page), response)

    @extend_schema(parameters=[requests.FileQuery], responses=FILES)
    @action(detail=True, url_path="log/export")
    def export_log(self, request: Request, pk: str) -> HttpResponse:
        file_type = valid_data(requests.FileQuery, request.query_params)["type"]
        return log_file(self.get_object(), file_type, by=self.user)

    def _about(self, patient: str) -> dict[str, Any]:
        return {"trial": self.results().trial, "patient": self.patient_with(patient), "by": self.user}


class Questions(viewsets.GenericViewSet):
    """Questions that were put to you, or asked in your trials. The unanswered come first."""

    abilities = dict.fromkeys(["list", "answer"], Ability.READ_RECORDS)
    queryset = Question.objects.none()
    serializer_class = replies.QuestionSerializer
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[Question]:
        return Question.objects.visible_to(actor(self.request)).select_related("case", "to", "by", "answered_by")

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.get_queryset()) or []
        shown = [question.case.patient_id for question in page]
        audit.record(audit.Action.READ, "questions to the investigator", by=actor(request), patient_ids=shown)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=requests.Answer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, pk: str) -> Response:
        question = self.get_object()
        actions.answer_question(question=question, **valid_data(requests.Answer, request.data), by=actor(request))
        return Response(self.get_serializer(question).data)
