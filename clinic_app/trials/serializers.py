from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from clinic_app.trials import wording
from clinic_app.trials.evidence import Cell
from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS, MAX_IDENTIFIER_LENGTH
from clinic_app.trials.forms import MAX_TITLE_LENGTH, tidied
from clinic_app.trials.freshness import Inputs, State, freshness_of
from clinic_app.trials.models import Screening, Trial, Version
from ml.deepenroll.standings import Evidence, Standing, Tier
from ml.deepenroll.trial import Trial as Protocol


class NameField(serializers.ChoiceField):
    """A tier or a standing, by its name in lower case."""

    values: type[IntEnum]

    def __init__(self, **options: Any) -> None:
        super().__init__([value.name.lower() for value in self.values], **options)

    def to_representation(self, value: Any) -> str:
        return self.values(value).name.lower()

    def to_internal_value(self, data: Any) -> Any:
        return self.values[super().to_internal_value(data).upper()]


@extend_schema_field({"type": "string", "enum": [tier.name.lower() for tier in Tier]}, "Tier")
class TierField(NameField):
    values = Tier


@extend_schema_field({"type": "string", "enum": [standing.name.lower() for standing in Standing]}, "Standing")
class StandingField(NameField):
    values = Standing


class ScreeningSerializer(serializers.ModelSerializer):
    class Meta:
        model = Screening
        fields = ["version_number", "as_of", "finished_at", "eligible", "possible", "unlikely", "ineligible"]


class FreshnessSerializer(serializers.Serializer):
    state = serializers.CharField(help_text=f"One of: {', '.join(State)}.")
    changed = serializers.ListField(
        child=serializers.CharField(), help_text="Which of criteria, records and date have changed since the results."
    )
    error = serializers.CharField()


class VersionSerializer(serializers.ModelSerializer):
    conditions = serializers.ListField(child=serializers.CharField())
    sex = serializers.CharField(help_text="female, male, or empty for anyone.")
    by = serializers.CharField()

    class Meta:
        model = Version
        exclude = ["id", "trial"]


class TrialSerializer(serializers.ModelSerializer):
    title = serializers.CharField(source="version.title")
    has_criteria = serializers.BooleanField(source="version.has_criteria")
    screening = ScreeningSerializer(allow_null=True)
    freshness = serializers.SerializerMethodField()

    class Meta:
        model = Trial
        fields = ["id", "identifier", "title", "has_criteria", "screening", "freshness"]

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs.now()

    @extend_schema_field(FreshnessSerializer)
    def get_freshness(self, trial: Trial) -> dict[str, Any]:
        return FreshnessSerializer(freshness_of(trial, self._inputs)).data


class TrialWithTextSerializer(TrialSerializer):
    version = VersionSerializer()

    class Meta(TrialSerializer.Meta):
        fields = [*TrialSerializer.Meta.fields, "version"]


class TrialEditSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=MAX_TITLE_LENGTH)
    conditions = serializers.ListField(
        child=serializers.CharField(max_length=MAX_TITLE_LENGTH), max_length=100, required=False
    )
    eligibility = serializers.CharField(max_length=MAX_CRITERIA_CHARACTERS, help_text="The criteria, as written.")

    def applied_to(self, protocol: Protocol) -> Protocol:
        given = self.validated_data
        return replace(
            protocol,
            title=given.get("title", protocol.title),
            conditions=tuple(given.get("conditions", protocol.conditions)),
            eligibility=tidied(given.get("eligibility", protocol.eligibility)),
        )


class NewTrialSerializer(TrialEditSerializer):
    identifier = serializers.CharField(max_length=MAX_IDENTIFIER_LENGTH)


class CriterionSerializer(serializers.Serializer):
    index = serializers.IntegerField(help_text="Its place in a match's `standings` and `attention`.")
    code = serializers.CharField()
    kind = serializers.CharField(help_text="inclusion or exclusion.")
    text = serializers.CharField()
    reading = serializers.CharField()
    understood = serializers.BooleanField()
    ask_at_visit = serializers.BooleanField()
    tally = serializers.DictField(child=serializers.IntegerField(), help_text="Patients by standing.")
    only_obstacle_for = serializers.IntegerField(help_text="Patients against whom nothing else stands.")
    only_question_for = serializers.IntegerField(help_text="Possible patients for whom nothing else is unknown.")


class MatchQuerySerializer(serializers.Serializer):
    tier = TierField(required=False)
    patient = serializers.IntegerField(required=False, min_value=1, max_value=2**32 - 1)


class MatchSerializer(serializers.Serializer):
    rank = serializers.IntegerField()
    patient = serializers.IntegerField(source="patient.pk")
    name = serializers.CharField(source="patient")
    age = serializers.CharField(source="patient.age")
    sex = serializers.CharField(source="patient.sex")
    tier = TierField()
    score = serializers.FloatField()
    standings = serializers.ListField(child=StandingField())
    attention = serializers.ListField(child=serializers.FloatField())


class MatchPageSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    freshness = FreshnessSerializer()
    results = MatchSerializer(many=True)


class FitSerializer(serializers.Serializer):
    trial = serializers.IntegerField(source="trial.pk")
    identifier = serializers.CharField(source="trial.identifier")
    title = serializers.CharField(source="trial.version.title")
    tier = TierField()
    score = serializers.FloatField()
    is_current = serializers.BooleanField()


class CitationSerializer(serializers.Serializer):
    text = serializers.CharField()
    date = serializers.DateField(source="day", allow_null=True)
    value = serializers.SerializerMethodField("exact_value", help_text="Null for a bound, which `text` gives.")
    unit = serializers.CharField(source="fact.quantity.unit", default="")
    record = serializers.CharField(source="fact.source", default="", help_text="The source record's own id.")
    quote = serializers.CharField(source="fact.quote", default="")
    derived = serializers.BooleanField()

    def exact_value(self, cited: Evidence) -> float | None:
        quantity = cited.fact.quantity if cited.fact else None
        return quantity.low if quantity and quantity.low == quantity.high else None


class AttendedSerializer(serializers.Serializer):
    text = serializers.CharField()
    date = serializers.DateField(source="day", allow_null=True)
    weight = serializers.FloatField()


class CellSerializer(serializers.Serializer):
    criterion = CriterionSerializer()
    standing = StandingField(source="assessment.standing", help_text="By the record as it is now.")
    listed = StandingField(help_text="In the stored matches.")
    differs_from_list = serializers.BooleanField()
    reason = serializers.CharField(source="assessment.reason", allow_null=True)
    why = serializers.SerializerMethodField()
    evidence = CitationSerializer(source="assessment.evidence", many=True)
    attention = serializers.FloatField()
    attended = AttendedSerializer(many=True)

    def get_why(self, cell: Cell) -> str:
        return wording.why(cell.assessment, cell.criterion.kind)
