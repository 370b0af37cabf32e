"""Criteria, their controls, the funnel and comparisons."""

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, IntegerField, ListField

from clinic_app.trials.api.fields import StatusField, TierField
from clinic_app.trials.models import Comparison


class CriterionSerializer(serializers.Serializer):
    id = IntegerField(help_text="It stays the same through amendments.")
    index = IntegerField(help_text="Its place in a match's `standings` and `attention`.")
    code = CharField()
    kind = CharField(help_text="inclusion or exclusion.")
    text = CharField()
    reading = CharField()
    understood = BooleanField()
    ask_at_visit = BooleanField()
    is_corrected = BooleanField()


class CriterionWithCountsSerializer(CriterionSerializer):
    tally = serializers.DictField(child=IntegerField(), help_text="Patients by standing.")
    only_obstacle_for = IntegerField(help_text="Patients against whom nothing else stands.")
    only_question_for = IntegerField(help_text="Possible patients for whom nothing else is unknown.")
    needs_check = BooleanField(help_text="It has been reworded or read anew since it was corrected.")


class ControlSerializer(serializers.Serializer):
    name = CharField()
    label = CharField()  # type: ignore[assignment]
    kind = CharField(help_text="text, number, flag or choice.")
    value = CharField()
    choices = ListField(child=CharField())


class ConceptLinkSerializer(serializers.Serializer):
    name = CharField()
    is_sure = BooleanField()
    patients = IntegerField(allow_null=True)
    choice = CharField(help_text="also or never if it has been corrected. Set it with the control `PATH.link.NAME`.")


class CriterionPartSerializer(serializers.Serializer):
    path = CharField()
    title = CharField()
    controls = ControlSerializer(many=True)
    actions = serializers.DictField(child=CharField(), help_text="What the control `PATH.action` takes.")
    links = ConceptLinkSerializer(many=True, allow_null=True)


class CriterionWithPartsSerializer(CriterionWithCountsSerializer):
    tree = serializers.DictField()
    parts = CriterionPartSerializer(many=True)


class FunnelStepSerializer(serializers.Serializer):
    criterion = CriterionSerializer()
    lost = IntegerField()
    left = IntegerField()
    sure = IntegerField(help_text="Of those left, the ones with nothing unknown so far.")


class DifferenceSerializer(serializers.Serializer):
    id = IntegerField()
    code = CharField()
    text = CharField()
    before = CharField(help_text="Its reading, or empty if it is added.")
    after = CharField(help_text="Its reading, or empty if it is dropped.")


class ComparisonSerializer(serializers.ModelSerializer):
    cause = CharField(help_text="what_if, amendment, correction or rereading.")
    changes = DifferenceSerializer(many=True)
    by = CharField(allow_null=True)

    class Meta:
        model = Comparison
        exclude = ["trial", "moves"]


class MoveSerializer(serializers.Serializer):
    patient = IntegerField(source="patient.pk")
    name = CharField(source="patient")
    outcome = CharField(help_text="gained, lost or moved.")
    before = TierField()
    after = TierField()
    status = StatusField()
