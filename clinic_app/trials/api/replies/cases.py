"""One patient for one trial: evidence, attention and decisions."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DateField, FloatField, IntegerField, ListField

from clinic_app.trials import wording
from clinic_app.trials.api.fields import MomentField, StandingField, StatusField, TierField
from clinic_app.trials.api.replies.criteria import CriterionSerializer
from clinic_app.trials.api.replies.screenings import MatchSerializer
from clinic_app.trials.evidence import Cell
from clinic_app.trials.models import Case, Entry, Override, Question
from ml.deepenroll.standings import Evidence


class CitationSerializer(serializers.Serializer):
    text = CharField()
    date = DateField(source="day", allow_null=True)
    value = serializers.SerializerMethodField("exact_value", help_text="Null for a bound, which `text` gives.")
    unit = CharField(source="fact.quantity.unit", default="")
    record = CharField(source="fact.source", default="", help_text="The source record's own id.")
    quote = CharField(source="fact.quote", default="")
    derived = BooleanField()

    def exact_value(self, cited: Evidence) -> float | None:
        quantity = cited.fact.quantity if cited.fact else None
        return quantity.low if quantity and quantity.low == quantity.high else None


class OverrideSerializer(serializers.ModelSerializer):
    standing = StandingField()
    by = CharField()

    class Meta:
        model = Override
        fields = ["criterion", "standing", "reason", "evidence", "flag", "by", "at"]


class CellSerializer(serializers.Serializer):
    criterion = CriterionSerializer()
    standing = StandingField(help_text="By the record as it is now, or by the override.")
    recorded = StandingField(source="assessment.standing", help_text="By the record alone.")
    listed = StandingField(allow_null=True, help_text="By the record alone, in the stored matches.")
    differs_from_list = BooleanField()
    reason = CharField(source="assessment.reason", allow_null=True)
    why = serializers.SerializerMethodField()
    evidence = CitationSerializer(source="assessment.evidence", many=True)
    fingerprint = CharField()
    override = OverrideSerializer(allow_null=True)
    flag = CharField()
    attention = FloatField(allow_null=True)

    def get_why(self, cell: Cell) -> str:
        return wording.why(cell.assessment, cell.criterion.kind)


class AttendedSerializer(serializers.Serializer):
    text = CharField()
    date = DateField(source="day", allow_null=True)
    weight = FloatField()


class CellWithAttendedSerializer(CellSerializer):
    attended = serializers.SerializerMethodField(help_text="Null until the worker has run the network. Ask again.")

    @extend_schema_field(AttendedSerializer(many=True, allow_null=True))
    def get_attended(self, cell: Cell) -> Any:
        return self.context["attended"] and AttendedSerializer(self.context["attended"], many=True).data


class AttendedVisitSerializer(serializers.Serializer):
    text = CharField()
    date = DateField(source="day", allow_null=True)
    weights = ListField(child=FloatField(), help_text="Its share of each criterion's attention.")


class CaseEntrySerializer(serializers.ModelSerializer):
    kind = CharField(help_text=f"One of: {', '.join(Entry.Kind.values)}.")
    tier = TierField(allow_null=True)
    by = CharField()
    at = MomentField(read_only=True)

    class Meta:
        model = Entry
        exclude = ["case"]


class QuestionSerializer(serializers.ModelSerializer):
    trial = IntegerField(source="case.trial_id")
    patient = IntegerField(source="case.patient_id")
    to = CharField(allow_null=True)
    by = CharField()
    answered_by = CharField(allow_null=True)

    class Meta:
        model = Question
        exclude = ["case"]


class CaseSerializer(serializers.ModelSerializer):
    name = CharField(source="patient")
    status = StatusField()
    updated_at = MomentField(read_only=True)
    flags = ListField(child=CharField())
    overrides = OverrideSerializer(source="overridden", many=True)
    questions = QuestionSerializer(source="asked", many=True)
    history = CaseEntrySerializer(many=True)

    class Meta:
        model = Case
        fields = ["patient", "name", "status", "updated_at", "flags", "overrides", "questions", "history"]


class PatientReviewSerializer(serializers.Serializer):
    patient = IntegerField(source="patient.pk")
    name = CharField(source="patient")
    dead = BooleanField(source="patient.dead")
    match = MatchSerializer(allow_null=True, help_text="Null for the dead, and for someone not yet screened.")
    case = CaseSerializer(allow_null=True)
    cells = CellSerializer(many=True)
