from functools import partial

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, routers, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs.api import JobSerializer, UploadSerializer, accepted
from clinic_app.paging import CountedPages, Paging
from clinic_app.patients.models import Patient
from clinic_app.reports import actions, serializers
from clinic_app.reports.exports.routes import Exports
from clinic_app.reports.models import MODALITIES, CriticalResult, Macro, Status, Study
from clinic_app.reports.signing import reviews
from clinic_app.reports.suggestions import proposals, suggesting
from clinic_app.reports.views import viewers
from clinic_app.reports.worklist import next_study, open_study, record_reading, status_counts
from clinic_app.rest.parsers import ID, valid_data
from ml.clara.anchors import look_up
from ml.studies import Modality

SAVED_OR_CONFLICT = {200: serializers.ReportSerializer, 409: serializers.ConflictSerializer}


class Studies(viewsets.GenericViewSet):
    abilities = {
        **dict.fromkeys(["list", "retrieve", "original", "following"], Ability.READ_STUDIES),
        **dict.fromkeys(["create", "assign", "analyse"], Ability.UPLOAD_STUDIES),
        **dict.fromkeys(["draft", "checks", "sign", "addenda", "retract"], Ability.WRITE_REPORTS),
        **dict.fromkeys(["suggest", "anchors", "templates", "propose"], Ability.WRITE_REPORTS),
    }
    needs_recent_sign_in = {"sign", "addenda", "retract"}
    queryset = Study.objects.none()
    serializer_class = serializers.StudySerializer
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.visible_to(actor(self.request))

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, actions.NotReady):
            open_study(self.kwargs["pk"], by=actor(self.request), reading="checks")  # They quote the draft.
            review = serializers.ReviewSerializer(error.review).data
            return Response({"detail": str(error), **review}, status.HTTP_400_BAD_REQUEST)
        if not isinstance(error, actions.Conflict):
            return super().handle_exception(error)
        record_reading([error.report.study], str(error.report), by=actor(self.request))
        conflict = {"detail": str(error), "edition": error.report.study.edition, "report": error.report}
        return Response(serializers.ConflictSerializer(conflict).data, status.HTTP_409_CONFLICT)

    @extend_schema(parameters=[serializers.StudyFilterSerializer])
    def list(self, request: Request) -> Response:
        """The worklist."""
        wanted = valid_data(serializers.StudyFilterSerializer, request.query_params)
        studies = Study.objects.visible_to(actor(request)).in_outline().listed(wanted["status"], wanted["modality"])
        paging = Paging()
        if "patient" in wanted:
            studies = studies.filter(patient=wanted["patient"])
        elif wanted["status"] == Status.SIGNED:
            count = status_counts(modality=wanted["modality"], by=actor(request))[Status.SIGNED]
            vars(paging)["django_paginator_class"] = partial(CountedPages, count=count)
        page = paging.paginate_queryset(studies, request) or []
        record_reading(page, "worklist", by=actor(request))
        return paging.get_paginated_response(serializers.StudySerializer(page, many=True).data)

    @extend_schema(responses=serializers.StudyDetailSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """A study with its files, predicted anchors and report."""
        return Response(serializers.StudyDetailSerializer(open_study(pk, by=actor(request))).data)

    @extend_schema(request={"multipart/form-data": UploadSerializer}, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Upload films, EEGs and any manifest, or archives of them. The job's receipt has a line for each file."""
        return accepted(actions.import_studies(**valid_data(UploadSerializer, request.data), by=actor(request)))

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
        chosen = valid_data(serializers.AssignmentSerializer, request.data)["patient"]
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
        """Save the draft. If the report or its study has changed meanwhile, the answer is 409 with how it stands."""
        draft = valid_data(serializers.DraftSerializer, request.data)
        report = actions.save_draft(study=self.get_object(), **draft, by=actor(request))
        return Response(serializers.ReportSerializer(report).data)

    @extend_schema(responses=serializers.ReviewSerializer)
    @action(detail=True)
    def checks(self, request: Request, pk: str) -> Response:
        """What the checks before signing make of the saved draft, and its critical findings."""
        report = open_study(pk, by=actor(request), reading="checks").report
        return Response(serializers.ReviewSerializer(reviews.review(report)).data)

    @extend_schema(request=serializers.SignatureSerializer, responses=SAVED_OR_CONFLICT)
    @action(detail=True, methods=["post"])
    def sign(self, request: Request, pk: str) -> Response:
        """Sign the saved draft, which freezes it. If the checks object, the answer is 400 with their `concerns`."""
        seen = valid_data(serializers.SignatureSerializer, request.data)
        report = actions.sign(study=self.get_object(), **seen, by=actor(request))
        return Response(serializers.ReportSerializer(report).data)

    @extend_schema(responses=serializers.NextStudySerializer)
    @action(detail=True, url_path="next")
    def following(self, request: Request, pk: str) -> Response:
        """The next unsigned study of this modality that no colleague has begun."""
        study, user = self.get_object(), actor(request)
        following = next_study(after=study, modality=study.modality, by=user)
        record_reading([following] if following else [], "worklist", by=user)
        return Response(serializers.NextStudySerializer({"study": following}).data)

    @extend_schema(request=serializers.AddendumSerializer, responses={201: serializers.AddendumSerializer})
    @action(detail=True, methods=["post"])
    def addenda(self, request: Request, pk: str) -> Response:
        """Sign a correction. Each `withdrawn` sentence, quoted exactly, leaves the record and the suggestions."""
        correction = valid_data(serializers.AddendumSerializer, request.data)
        addendum = actions.add_addendum(study=self.get_object(), **correction, by=actor(request))
        return Response(serializers.AddendumSerializer(addendum).data, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.RetractionSerializer, responses=serializers.StudyDetailSerializer)
    @action(detail=True, methods=["post"])
    def retract(self, request: Request, pk: str) -> Response:
        """Retract the whole report. Its files go back on the worklist, as the study's `successor`."""
        reason = valid_data(serializers.RetractionSerializer, request.data)["reason"]
        actions.retract(study=self.get_object(), reason=reason, by=actor(request))
        return self.retrieve(request, pk)

    @extend_schema(responses=serializers.ProposalSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def templates(self, request: Request, pk: str) -> Response:
        """The normal reports for this modality, with what the study gives filled in. Nothing is saved."""
        user = actor(request)
        return Response(proposals.templates(open_study(pk, by=user, reading="templates"), by=user))

    @extend_schema(request=serializers.ProposalRequestSerializer, responses=serializers.ProposalSerializer)
    @action(detail=True, methods=["post"])
    def propose(self, request: Request, pk: str) -> Response:
        """Draft the report from anchors, or the impression from the findings. Nothing is saved."""
        typed, user = valid_data(serializers.ProposalRequestSerializer, request.data), actor(request)
        return Response({"sections": proposals.draft(open_study(pk, by=user, reading="suggestions"), typed, by=user)})

    @extend_schema(request=serializers.TypingSerializer, responses=serializers.SuggestionSerializer)
    @action(detail=True, methods=["post"])
    def suggest(self, request: Request, pk: str) -> Response:
        """What the editor would offer at the caret. Nothing is saved."""
        typed, user = valid_data(serializers.TypingSerializer, request.data), actor(request)
        offered = suggesting.alternatives_once(open_study(pk, by=user, reading="suggestions"), typed, user.username)
        text, source = (offered[0].text, offered[0].source) if offered else ("", "")
        answer = {"suggestion": text, "source": source, "alternatives": offered}
        return Response(serializers.SuggestionSerializer(answer).data)

    @extend_schema(request=serializers.AnchorSearchSerializer, responses=serializers.AnchorChoiceSerializer(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def anchors(self, request: Request, pk: str) -> Response:
        """The anchors of this study's modality whose name or a synonym begins like `typed`."""
        typed = valid_data(serializers.AnchorSearchSerializer, request.data)["typed"]
        choices = look_up(Modality(self.get_object().modality), typed)
        return Response(serializers.AnchorChoiceSerializer(choices, many=True).data)


class Archive(viewsets.ViewSet):
    abilities = {"create": Ability.IMPORT_ARCHIVE}
    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.ArchiveUploadSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Import past reports for completion to learn from: JSON Lines, CSV, Excel, text files or Open-i XML."""
        upload = valid_data(serializers.ArchiveUploadSerializer, request.data)
        return accepted(actions.import_reports(**upload, by=actor(request)))


class CriticalResults(viewsets.GenericViewSet):
    abilities = {"list": Ability.READ_STUDIES, "told": Ability.WRITE_REPORTS}
    queryset = CriticalResult.objects.none()
    serializer_class = serializers.CriticalResultSerializer
    lookup_value_regex = ID

    def list(self, request: Request) -> Response:
        """Those that nobody has been told of yet, the most urgent first."""
        results = CriticalResult.objects.visible_to(actor(request)).outstanding().select_related("report__study")
        page = self.paginate_queryset(results.order_by("due_at", "id")) or []
        record_reading([result.report.study for result in page], "critical results", by=actor(request))
        return self.get_paginated_response(self.serializer_class(page, many=True).data)

    @extend_schema(request=serializers.TellingSerializer)
    @action(detail=True, methods=["post"])
    def told(self, request: Request, pk: str) -> Response:
        """Record who was told, when and how."""
        result = get_object_or_404(CriticalResult.objects.visible_to(actor(request)), pk=pk)
        actions.record_telling(
            result=result, **valid_data(serializers.TellingSerializer, request.data), by=actor(request)
        )
        return Response(self.serializer_class(result).data)


@extend_schema(parameters=[OpenApiParameter("modality", str, "path", enum=list(MODALITIES))])
class CriticalFindings(viewsets.GenericViewSet):
    abilities = {"retrieve": Ability.READ_STUDIES, "update": Ability.ADMINISTER}
    serializer_class = serializers.CriticalListSerializer
    lookup_field, lookup_value_regex = "modality", r"\w+"

    def retrieve(self, request: Request, modality: str) -> Response:
        """The site's list of critical findings."""
        return Response({"entries": reviews.critical_list(self._known(modality))})

    def update(self, request: Request, modality: str) -> Response:
        """Replace the list. It applies to reports signed from now on."""
        entries = valid_data(self.serializer_class, request.data)["entries"]
        actions.set_critical_list(modality=self._known(modality), entries=entries, by=actor(request))
        return self.retrieve(request, modality)

    @staticmethod
    def _known(modality: str) -> str:
        if modality not in MODALITIES:
            raise NotFound(f"The modalities are {' and '.join(MODALITIES)}.")
        return modality


class Macros(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your own macros."""

    abilities = dict.fromkeys(["list", "create", "destroy"], Ability.WRITE_REPORTS)
    queryset = Macro.objects.none()
    serializer_class = serializers.MacroSerializer
    pagination_class = None
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[Macro]:
        return actor(self.request).macros.all()

    def create(self, request: Request) -> Response:
        """Add a macro, or replace the one of that name."""
        macro = actions.save_macro(**valid_data(self.serializer_class, request.data), by=actor(request))
        return Response(self.serializer_class(macro).data, status.HTTP_201_CREATED)


router = routers.SimpleRouter()
router.register("studies", Studies, basename="study")
router.register("studies", Exports, basename="report")
router.register("archive", Archive, basename="archive")
router.register("critical-results", CriticalResults, basename="critical-result")
router.register("critical-findings", CriticalFindings, basename="critical-findings")
router.register("macros", Macros, basename="macro")
