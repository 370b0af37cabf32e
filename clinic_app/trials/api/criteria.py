from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.rest.parsers import ID, valid_data
from clinic_app.trials import actions, editor, plans
from clinic_app.trials.api import requests
from clinic_app.trials.api.base import TrialRoutes, in_path
from clinic_app.trials.api.replies import criteria as replies
from clinic_app.trials.results import Results
from ml.deepenroll.planning import outlook

CRITERION = f"criteria/(?P<criterion>{ID})"
COMPARISON = f"comparisons/(?P<comparison>{ID})"


class CriteriaRoutes(TrialRoutes):
    @extend_schema(responses=replies.CriterionWithCountsSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def criteria(self, request: Request, pk: str) -> Response:
        """The criteria as they were read, or corrected, for the stored matches."""
        return Response(replies.CriterionWithCountsSerializer(_with_counts(self.results()), many=True).data)

    @extend_schema(parameters=in_path("criterion"), responses=replies.CriterionWithPartsSerializer)
    @action(detail=True, url_path=CRITERION)
    def criterion(self, request: Request, pk: str, criterion: str) -> Response:
        """One criterion, with the controls that correct it and the recorded concepts that it matched."""
        results = self.results()
        column = self.column_with(results, criterion)
        fields = _with_counts(results)[column.index] | {"parts": editor.parts_of(column)}
        return Response(replies.CriterionWithPartsSerializer(fields).data)

    @extend_schema(parameters=in_path("criterion"), request=requests.Correction, responses={202: None})
    @action(detail=True, methods=["post"], url_path=f"{CRITERION}/correction")
    def correct(self, request: Request, pk: str, criterion: str) -> Response:
        """Correct it. The trial is screened again, and `comparisons/` then says who changed."""
        results, given = self.results(), valid_data(requests.Correction, request.data)
        actions.correct_criterion(results=results, column=self.column_with(results, criterion), **given, by=self.user)
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(parameters=in_path("criterion"), responses={202: None})
    @correct.mapping.delete
    def restore(self, request: Request, pk: str, criterion: str) -> Response:
        """Go back to how it was read."""
        results = self.results()
        actions.restore_criterion(results=results, column=self.column_with(results, criterion), by=self.user)
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(parameters=[OpenApiParameter("q")], responses={200: {"type": "array", "items": {"type": "string"}}})
    @action(detail=False, pagination_class=None)
    def concepts(self, request: Request) -> Response:
        """Names of recorded concepts that hold these words, for linking to a clause."""
        return Response(editor.recorded_names(request.query_params.get("q", "")))

    @extend_schema(
        parameters=[OpenApiParameter("order", enum=["protocol", "biggest"])],
        responses=replies.FunnelStepSerializer(many=True),
    )
    @action(detail=True, pagination_class=None)
    def funnel(self, request: Request, pk: str) -> Response:
        """How many patients each criterion loses, applied one after another."""
        results = self.results()
        steps = outlook.funnel(results.grid, biggest_first=request.query_params.get("order") == "biggest")
        fields = [vars(step) | {"criterion": results.columns[step.column]} for step in steps]
        return Response(replies.FunnelStepSerializer(fields, many=True).data)

    @extend_schema(request=requests.WhatIf, responses={202: replies.ComparisonSerializer})
    @action(detail=True, methods=["post"], url_path="what-if")
    def what_if(self, request: Request, pk: str) -> Response:
        """Try other limits, or drop criteria. Poll the `Location` until it has `finished_at`."""
        results, given = self.results(), valid_data(requests.WhatIf, request.data)
        values = {change["criterion"]: change["values"] for change in given["change"]}
        asked = actions.ask_what_if(results=results, values=values, dropped=given["drop"], by=self.user)
        headers = {"Location": reverse("api:trial-comparison", args=[pk, asked.pk])}
        return Response(replies.ComparisonSerializer(asked).data, status.HTTP_202_ACCEPTED, headers=headers)

    @extend_schema(responses=replies.ComparisonSerializer(many=True))
    @action(detail=True)
    def comparisons(self, request: Request, pk: str) -> Response:
        """What each amendment, correction and what-if did to the counts, newest first."""
        page = self.page_of(self.get_object().comparisons.select_related("by").defer("moves"))
        return self.get_paginated_response(replies.ComparisonSerializer(page, many=True).data)

    @extend_schema(parameters=in_path("comparison"), responses=replies.ComparisonSerializer)
    @action(detail=True, url_path=COMPARISON)
    def comparison(self, request: Request, pk: str, comparison: str) -> Response:
        return Response(
            replies.ComparisonSerializer(get_object_or_404(self.get_object().comparisons, pk=comparison)).data
        )

    @extend_schema(parameters=in_path("comparison"), responses=replies.MoveSerializer(many=True))
    @action(detail=True, url_path=f"{COMPARISON}/patients")
    def moves(self, request: Request, pk: str, comparison: str) -> Response:
        """Who is gained, who is lost, and who moves between possible and eligible."""
        compared = get_object_or_404(self.get_object().comparisons, pk=comparison)
        moves = plans.moves_in(compared)
        shown = plans.with_patients(compared, [moves[place] for place in self.page_of(range(len(moves)))], self.user)
        response = self.get_paginated_response(replies.MoveSerializer(shown, many=True).data)
        return self.audited(f"comparison {comparison}", (move.patient.pk for move in shown), response)


def _with_counts(results: Results) -> list[dict[str, Any]]:
    needing_check = results.trial.criteria.needing_check()
    return [
        vars(effect.criterion) | vars(effect) | {"needs_check": effect.criterion.id in needing_check}
        for effect in plans.effects(results)
    ]
