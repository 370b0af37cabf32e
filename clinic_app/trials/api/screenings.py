from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import audit
from clinic_app.jobs.api import JobSerializer, accepted
from clinic_app.rest.parsers import ID, valid, valid_data
from clinic_app.trials import actions, fits, plans
from clinic_app.trials.api import requests
from clinic_app.trials.api.base import FILES, PAGING, TrialRoutes, in_path
from clinic_app.trials.api.replies import screenings as replies
from clinic_app.trials.exports import long_lists
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.matches import Lists


class ScreeningRoutes(TrialRoutes):
    @extend_schema(request=None, responses={202: None})
    @action(detail=True, methods=["post"])
    def screen(self, request: Request, pk: str) -> Response:
        """Screen it again, as after a failure."""
        actions.screen_again(trial=self.get_object())
        return Response(status=status.HTTP_202_ACCEPTED)

    @extend_schema(parameters=[requests.SelectionQuery, *PAGING], responses=replies.MatchPageSerializer)
    @action(detail=True)
    def matches(self, request: Request, pk: str) -> Response:
        """Living patients, best first, with overrides applied."""
        lists = Lists(self.results(), self.user)
        places = lists.places(valid(requests.SelectionQuery, request.query_params).selection())
        shown = lists.matches(places[list(self.page_of(range(len(places))))])
        response = self.get_paginated_response(replies.MatchSerializer(shown, many=True).data)
        response.data["freshness"] = replies.FreshnessSerializer(freshness_of(lists.results.trial, Inputs.now())).data
        return self.audited("matches", (match.patient.pk for match in shown), response)

    @extend_schema(parameters=[requests.SelectionQuery, requests.FileQuery], responses={**FILES, 202: JobSerializer})
    @action(detail=True, url_path="matches/export")
    def export_matches(self, request: Request, pk: str) -> HttpResponse:
        """The same list, whole, as CSV or Excel. A long one is a job, whose file is then at `matches/export/JOB/`."""
        lists, asked = Lists(self.results(), self.user), request.query_params
        selection = valid(requests.SelectionQuery, asked).selection()
        made = long_lists.file_or_job(lists, selection, valid_data(requests.FileQuery, asked)["type"])
        return made if isinstance(made, HttpResponse) else accepted(made)

    @extend_schema(parameters=in_path("job"), responses=FILES, operation_id="trials_matches_export_download")
    @action(detail=True, url_path=f"matches/export/(?P<job>{ID})")
    def download(self, request: Request, pk: str, job: str) -> HttpResponse:
        return long_lists.download(self.get_object(), int(job), by=self.user)

    @extend_schema(request=requests.Seen, responses={204: None})
    @action(detail=True, methods=["post"])
    def seen(self, request: Request, pk: str) -> Response:
        """Empty your list of new patients. Reading matches through the API does not."""
        screening, given = self.results().screening, valid_data(requests.Seen, request.data)
        actions.mark_seen(screening=screening, **given, by=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=replies.NextQuestionSerializer(many=True))
    @action(detail=True, url_path="next-questions", pagination_class=None)
    def next_questions(self, request: Request, pk: str) -> Response:
        """The tests and chart checks that would decide most possible patients, best first."""
        found = plans.next_questions(Lists(self.results(), self.user))
        return Response(replies.NextQuestionSerializer(found, many=True).data)

    @extend_schema(parameters=[requests.CalendarQuery], responses=replies.AppointmentSerializer(many=True))
    @action(detail=True)
    def calendar(self, request: Request, pk: str) -> Response:
        """In the next 13 weeks: whose last obstacle ends, whose result goes stale, and whose window closes."""
        results = self.results()
        events = valid(requests.CalendarQuery, request.query_params).chosen(plans.events_of(results))
        shown = plans.appointments(Lists(results, self.user), self.page_of(events))
        response = self.get_paginated_response(replies.AppointmentSerializer(shown, many=True).data)
        return self.audited("calendar", (one.match.patient.pk for one in shown), response)

    @extend_schema(parameters=in_path("patient"), responses=replies.FitSerializer(many=True))
    @action(detail=False, url_path=f"for-patient/(?P<patient>{ID})", pagination_class=None)
    def for_patient(self, request: Request, patient: str) -> Response:
        """Your trials in which a patient has a status, and then those for which they are eligible or possible."""
        found = fits.trials_for(self.patient_with(patient), self.user)
        audit.record(audit.Action.READ, "trials that a patient may fit", by=self.user, patient_ids=[int(patient)])
        return Response(replies.FitSerializer(found, many=True).data)
