"""The shapes of what the API and the editor's page exchange."""

from typing import Any

from rest_framework import serializers

from clinic_app.jobs.api import UploadSerializer
from clinic_app.reports import sections
from clinic_app.reports.models import (
    MAX_ANCHOR_CHARACTERS,
    MAX_ANCHORS,
    MAX_SECTION_CHARACTERS,
    MODALITIES,
    STATUS_FILTERS,
    Addendum,
    CriticalResult,
    Macro,
    Means,
    Report,
    Status,
    Study,
    StudyFile,
)
from clinic_app.reports.signing import critical
from clinic_app.reports.signing.checks import Kind
from clinic_app.rest.fields import BoundedList
from ml.clara.reports import Section


def _section(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_SECTION_CHARACTERS, allow_blank=True, trim_whitespace=False, **options)


def _anchors(**options: Any) -> BoundedList:
    anchor = serializers.CharField(max_length=MAX_ANCHOR_CHARACTERS)
    return BoundedList(child=anchor, max_length=MAX_ANCHORS, help_text="Anchors, or any words.", **options)


class AddendumSerializer(serializers.ModelSerializer):
    withdrawn = BoundedList(
        child=serializers.CharField(max_length=MAX_SECTION_CHARACTERS),
        max_length=1000,
        default=list,
        help_text="Sentences that no longer stand.",
    )
    signed_by = serializers.CharField(source="signed_as", read_only=True)

    class Meta:
        model = Addendum
        fields = ["id", "text", "withdrawn", "is_retraction", "signed_at", "signed_by"]
        read_only_fields = ["is_retraction", "signed_at"]


class RetractionSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=MAX_SECTION_CHARACTERS)


class CriticalResultSerializer(serializers.ModelSerializer):
    study = serializers.IntegerField(source="report_id")
    is_late = serializers.BooleanField()
    recorded_by = serializers.CharField(allow_null=True)

    class Meta:
        model = CriticalResult
        fields = [
            *("id", "study", "finding", "sentence", "due_at", "is_late"),
            *("told", "told_at", "means", "recorded_at", "recorded_by"),
        ]


class TellingSerializer(serializers.Serializer):
    told = serializers.CharField(max_length=500, help_text="Who was told, or why nobody needed to be.")
    told_at = serializers.DateTimeField()
    means = serializers.ChoiceField(Means.choices)


class CriticalEntrySerializer(serializers.Serializer):
    name = serializers.CharField(max_length=critical.MAX_WORDING_CHARACTERS)
    wordings = BoundedList(
        child=serializers.CharField(max_length=critical.MAX_WORDING_CHARACTERS),
        max_length=critical.MAX_WORDINGS,
        default=list,
        help_text="`*` is a few words.",
    )
    minutes = serializers.IntegerField(min_value=1, max_value=critical.MAX_MINUTES)


class CriticalListSerializer(serializers.Serializer):
    entries = BoundedList(child=CriticalEntrySerializer(), max_length=critical.MAX_ENTRIES)


class ReportSerializer(serializers.ModelSerializer):
    anchors = _anchors()
    saved_by = serializers.CharField(allow_null=True)
    signed_by = serializers.SerializerMethodField()
    addenda = AddendumSerializer(many=True)
    critical_results = CriticalResultSerializer(many=True)

    class Meta:
        model = Report
        fields = [
            *sections.NAMES,
            *("anchors", "revision", "saved_at", "saved_by", "signed_at", "signed_by", "addenda", "critical_results"),
        ]

    def get_signed_by(self, report: Report) -> str | None:
        return report.signed_as or None


class ConflictSerializer(serializers.Serializer):
    detail = serializers.CharField()
    edition = serializers.IntegerField(help_text="The study's edition now.")
    report = ReportSerializer()


class PlaceSerializer(serializers.Serializer):
    section = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField()


class ConcernSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text=", ".join(Kind))
    message = serializers.CharField()
    blocks = serializers.BooleanField(help_text="Otherwise `despite_warnings` overrules it.")
    places = PlaceSerializer(many=True)


class CriticalSerializer(serializers.Serializer):
    finding = serializers.CharField()
    sentence = serializers.CharField()
    minutes = serializers.IntegerField()


class ReviewSerializer(serializers.Serializer):
    revision = serializers.IntegerField()
    concerns = ConcernSerializer(many=True)
    critical = CriticalSerializer(many=True)


class EventSerializer(serializers.Serializer):
    anchor = serializers.CharField()
    start_seconds = serializers.FloatField()
    seconds = serializers.FloatField()
    channels = serializers.ListField(child=serializers.CharField())


class AnalysisSerializer(serializers.Serializer):
    anchors = serializers.DictField(child=serializers.FloatField(allow_null=True), help_text="null: not assessed.")
    suggested = serializers.ListField(child=serializers.CharField())
    candidates = serializers.ListField(child=serializers.CharField(), help_text="To look for; never proposed.")
    measurements = serializers.DictField(child=serializers.FloatField())
    words = serializers.DictField(child=serializers.CharField())
    events = EventSerializer(many=True)
    procedures = serializers.ListField(child=serializers.CharField())
    remark = serializers.CharField()


class StudyFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = StudyFile
        fields = ["id", "name", "sha256", "size_bytes", "view", "remark"]


class StudySerializer(serializers.ModelSerializer):
    status = serializers.CharField(help_text=", ".join(Status.values))
    performed_on = serializers.DateField(allow_null=True, help_text="Null if it came undated, or dated in the future.")

    class Meta:
        model = Study
        fields = ["id", "modality", "status", "patient", "doubt", "description", "performed_on", "received_at"]


class StudyDetailSerializer(StudySerializer):
    files = StudyFileSerializer(many=True)
    analysis = AnalysisSerializer(allow_null=True)
    report = ReportSerializer()
    successor = serializers.IntegerField(source="successor.pk", allow_null=True, help_text="After a retraction.")

    class Meta(StudySerializer.Meta):
        fields = [
            *StudySerializer.Meta.fields,
            *("stated_identity", "stated_on", "accession", "referrer", "institution", "edition", "files"),
            *("analysis", "analysis_error", "report", "replaces", "successor"),
        ]


class StudyFilterSerializer(serializers.Serializer):
    status = serializers.ChoiceField(list(STATUS_FILTERS), default="")
    modality = serializers.ChoiceField(list(MODALITIES.items()), default="")
    patient = serializers.IntegerField(required=False, min_value=1, max_value=2**53)


class NextStudySerializer(serializers.Serializer):
    study = StudySerializer(allow_null=True)


class DraftSerializer(serializers.Serializer):
    """What is left out stays as it is."""

    anchors = _anchors(required=False)
    revision = serializers.IntegerField(help_text="The report's revision that you started from; 0 for a blank one.")
    edition = serializers.IntegerField(required=False, help_text="The study's edition that you are reading.")

    def get_fields(self) -> dict[str, serializers.Field]:
        return {name: _section(required=False) for name in sections.NAMES} | super().get_fields()


class SignatureSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The report's revision that you are signing.")
    edition = serializers.IntegerField(help_text="The study's edition that you read.")
    despite_warnings = serializers.BooleanField(default=False)


class AssignmentSerializer(serializers.Serializer):
    patient = serializers.IntegerField()


class TypingSerializer(serializers.Serializer):
    section = serializers.ChoiceField([section.value for section in Section], default=Section.FINDINGS.value)
    findings = _section(default="")
    impression = _section(default="")
    anchors = _anchors(default=list)
    caret = serializers.IntegerField(
        min_value=0, required=False, help_text="In characters; the section's end if absent."
    )


class AlternativeSerializer(serializers.Serializer):
    text = serializers.CharField()
    source = serializers.CharField(help_text="own, colleague, starter or edited")  # type: ignore[assignment]


class SuggestionSerializer(serializers.Serializer):
    suggestion = serializers.CharField(help_text="The text to put at the caret, or nothing.")
    source = serializers.CharField()  # type: ignore[assignment]
    alternatives = AlternativeSerializer(many=True, help_text="Up to three, the suggestion first.")


class ProposalRequestSerializer(TypingSerializer):
    ask = serializers.ChoiceField(["report", "impression"])
    rest_is_normal = serializers.BooleanField(default=False, help_text="Otherwise what is not known is a blank.")


class ProposalSerializer(serializers.Serializer):
    name = serializers.CharField(required=False, help_text="A template's name.")
    sections = serializers.DictField(child=serializers.CharField())


class MacroSerializer(serializers.ModelSerializer):
    class Meta:
        model = Macro
        fields = ["id", "name", "modality", "text"]


class AnchorSearchSerializer(serializers.Serializer):
    typed = serializers.CharField(max_length=MAX_ANCHOR_CHARACTERS, default="", allow_blank=True)


class AnchorChoiceSerializer(serializers.Serializer):
    anchor = serializers.CharField()
    synonym = serializers.CharField(source="matched_synonym")


class ArchiveUploadSerializer(UploadSerializer):
    modality = serializers.ChoiceField(list(MODALITIES.items()), help_text="Of the reports whose file does not say.")
