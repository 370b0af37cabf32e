from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.api import JobSerializer, accepted
from clinic_app.rest.fields import BoundedList
from clinic_app.rest.parsers import valid_data
from clinic_app.trials.registry import actions
from clinic_app.trials.registry.client import MAX_TRIALS, Unavailable
from clinic_app.trials.registry.studies import MAX_SEARCH_CHARACTERS, STATUSES, Search, nct_numbers
from ml.errors import BadInput


def _words() -> serializers.CharField:
    return serializers.CharField(max_length=MAX_SEARCH_CHARACTERS, default="", allow_blank=True)


class RegistrySearchSerializer(serializers.Serializer):
    condition, intervention, words, location = (_words() for _ in range(4))
    status = serializers.RegexField(f"^({'|'.join(STATUSES)})$", default="open")


class RegistryQuerySerializer(RegistrySearchSerializer):
    token = serializers.CharField(max_length=1000, default="", help_text="The last page's `next_token`.")


class RegistryNumbersSerializer(serializers.Serializer):
    numbers = BoundedList(
        child=serializers.CharField(max_length=MAX_SEARCH_CHARACTERS), max_length=MAX_TRIALS, default=list
    )

    def validate_numbers(self, numbers: list[str]) -> list[str]:
        return nct_numbers(" ".join(numbers))


class RegistryImportSerializer(RegistryNumbersSerializer):
    search = RegistrySearchSerializer(required=False, help_text="In place of `numbers`: import all that it finds.")


class ListingSerializer(serializers.Serializer):
    nct_id, status, phases, sponsor = (serializers.CharField() for _ in range(4))
    title = serializers.CharField(source="protocol.title", default="")
    conditions = serializers.ListField(child=serializers.CharField(), source="protocol.conditions", default=list)
    trial = serializers.IntegerField(allow_null=True, help_text="Your own copy's id.")


class RegistryPageSerializer(serializers.Serializer):
    total = serializers.IntegerField(allow_null=True, help_text="Given on the first page only.")
    next_token = serializers.CharField(help_text="Empty on the last page.")
    is_restarted = serializers.BooleanField(help_text="The token had expired, so this is the first page again.")
    results = ListingSerializer(many=True)


class RegistryRoutes(viewsets.ViewSet):
    abilities = dict.fromkeys(["list", "import_trials", "refresh"], Ability.SCREEN)

    @extend_schema(parameters=[RegistryQuerySerializer], responses={200: RegistryPageSerializer(many=False), 503: None})
    def list(self, request: Request) -> Response:
        """Search ClinicalTrials.gov. If it cannot be used, the answer is 503 with the reason, never an empty list."""
        query = valid_data(RegistryQuerySerializer, request.query_params)
        token = query.pop("token")
        try:
            found = actions.find(Search(**query), token, by=actor(request))
        except Unavailable as trouble:
            return Response({"detail": str(trouble)}, status.HTTP_503_SERVICE_UNAVAILABLE)
        results = [vars(listing) | {"trial": trial and trial.pk} for listing, trial in found.rows]
        return Response(RegistryPageSerializer(vars(found.page) | {"results": results}).data)

    @extend_schema(request=RegistryImportSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], url_path="import")
    def import_trials(self, request: Request) -> Response:
        """Import trials by NCT number, or all that a search finds."""
        given = valid_data(RegistryImportSerializer, request.data)
        if "search" in given and given["numbers"]:
            raise BadInput("Give either numbers or a search, not both.")
        wanted = Search(**given["search"]) if "search" in given else given["numbers"]
        return accepted(actions.import_trials(wanted, by=actor(request)))

    @extend_schema(request=RegistryNumbersSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"])
    def refresh(self, request: Request) -> Response:
        """Refresh these trials, or all of yours. The receipt tells of amendments and changes of status."""
        numbers = valid_data(RegistryNumbersSerializer, request.data)["numbers"]
        return accepted(actions.refresh_trials(numbers, by=actor(request)))
