"""The shapes of what the API, the editor's page and its socket exchange."""

from typing import Any

from rest_framework import serializers

from clinic_app.jobs.api import UploadSerializer
from clinic_app.reports.models import (
    MAX_ANCHOR_CHARACTERS,
    MAX_ANCHORS,
    MAX_SECTION_CHARACTERS,
    MODALITIES,
    STATUS_FILTERS,
    Report,
    Status,
    Study,
    StudyFile,
)
from ml.clara.reports import Section


def _section(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_SECTION_CHARACTERS, allow_blank=True, trim_whitespace=False, **options)


def _anchors() -> serializers.ListField:
    anchor = serializers.CharField(max_length=MAX_ANCHOR_CHARACTERS)
    return serializers.ListField(child=anchor, max_length=MAX_ANCHORS, default=list, help_text="Anchors, or any words.")


class ReportSerializer(serializers.ModelSerializer):
    anchors = _anchors()
    saved_by = serializers.CharField(allow_null=True)
    signed_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Report
        fields = ["findings", "impression", "anchors", "revision", "saved_at", "saved_by", "signed_at", "signed_by"]


class ConflictSerializer(serializers.Serializer):
    detail = serializers.CharField()
    report = ReportSerializer()


class AnalysisSerializer(serializers.Serializer):
    anchors = serializers.DictField(child=serializers.FloatField(allow_null=True), help_text="null: not assessed.")
    suggested = serializers.ListField(child=serializers.CharField())
    measurements = serializers.DictField(child=serializers.FloatField())
    remark = serializers.CharField()


class StudyFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = StudyFile
        fields = ["id", "name", "sha256", "size_bytes", "view", "remark"]


class StudySerializer(serializers.ModelSerializer):
    status = serializers.CharField(help_text=", ".join(Status.values))

    class Meta:
        model = Study
        fields = ["id", "modality", "status", "patient", "doubt", "description", "performed_on", "received_at"]


class StudyDetailSerializer(StudySerializer):
    files = StudyFileSerializer(many=True)
    analysis = AnalysisSerializer(allow_null=True)
    report = ReportSerializer()

    class Meta(StudySerializer.Meta):
        fields = [
            *StudySerializer.Meta.fields,
            *("stated_identity", "accession", "edition", "files", "analysis", "analysis_error", "report"),
        ]


class StudyFilterSerializer(serializers.Serializer):
    status = serializers.ChoiceField(list(STATUS_FILTERS), default="")
    modality = serializers.ChoiceField(list(MODALITIES.items()), default="")
    patient = serializers.IntegerField(required=False, min_value=1, max_value=2**53)


class DraftSerializer(serializers.Serializer):
    findings = _section()
    impression = _section()
    anchors = _anchors()
    revision = serializers.IntegerField(help_text="The report's revision that you started from; 0 for a blank one.")


class SignatureSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The report's revision that you are signing.")
    edition = serializers.IntegerField(help_text="The study's edition that you read.")


class AssignmentSerializer(serializers.Serializer):
    patient = serializers.IntegerField()


class TypingSerializer(serializers.Serializer):
    section = serializers.ChoiceField([section.value for section in Section], default=Section.FINDINGS.value)
    findings = _section(default="")
    impression = _section(default="")
    anchors = _anchors()
    caret = serializers.IntegerField(
        min_value=0, required=False, help_text="In characters; the section's end if absent."
    )


class KeyPressSerializer(TypingSerializer):
    id = serializers.IntegerField(min_value=0, max_value=2**53)


class SuggestionSerializer(serializers.Serializer):
    suggestion = serializers.CharField(help_text="The text to put at the caret, or nothing.")
    source = serializers.CharField()  # type: ignore[assignment]


class AnchorSearchSerializer(serializers.Serializer):
    typed = serializers.CharField(max_length=MAX_ANCHOR_CHARACTERS, default="", allow_blank=True)


class AnchorChoiceSerializer(serializers.Serializer):
    anchor = serializers.CharField()
    synonym = serializers.CharField(source="matched_synonym")


class ArchiveUploadSerializer(UploadSerializer):
    modality = serializers.ChoiceField(list(MODALITIES.items()), help_text="Of the reports whose file does not say.")
