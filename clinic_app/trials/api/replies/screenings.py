"""Ranked patients, and the plan that is drawn from them."""

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DateField, FloatField, IntegerField, ListField

from clinic_app.trials.api.fields import StandingField, StatusField, TierField
from clinic_app.trials.api.replies.criteria import CriterionSerializer
from clinic_app.trials.freshness import State


class FreshnessSerializer(serializers.Serializer):
    state = CharField(help_text=f"One of: {', '.join(State)}.")
    changed = ListField(child=CharField(), help_text="Which of criteria, records, date and vocabulary have changed.")
    error = CharField()


class MatchSerializer(serializers.Serializer):
    rank = IntegerField()
    patient = IntegerField(source="patient.pk")
    name = CharField(source="patient")
    age = CharField(source="patient.age")
    sex = CharField(source="patient.sex")
    tier = TierField()
    score = FloatField()
    status = StatusField()
    is_new = BooleanField()
    is_flagged = BooleanField()
    to_recheck = ListField(child=CharField(), help_text="What to repeat or wait for, if they are worth rechecking.")
    standings = ListField(child=StandingField())
    attention = ListField(child=FloatField())
    overridden = ListField(child=IntegerField(), source="overrides", help_text="Indexes of `standings`.")


class MatchPageSerializer(serializers.Serializer):
    count = IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    freshness = FreshnessSerializer()
    results = MatchSerializer(many=True)


class NextQuestionSerializer(serializers.Serializer):
    key = CharField(help_text="Give it to `matches/` as `question` to list the patients.")
    test = CharField(help_text="Empty where someone must read the chart or ask.")
    criteria = CriterionSerializer(many=True)
    settles = IntegerField(help_text="Possible patients for whom nothing else is open.")
    helps = IntegerField(help_text="Possible patients for whom it is open.")
    settled_so_far = IntegerField(help_text="By this and the questions before it together.")


class AppointmentSerializer(serializers.Serializer):
    date = DateField(source="day")
    turn = CharField(help_text="opens, stale or closes.")
    tier = TierField(help_text="From that day, if the records stay as they are.")
    patient = IntegerField(source="match.patient.pk")
    name = CharField(source="match.patient")
    criterion = CriterionSerializer()
    test = CharField()


class FitSerializer(serializers.Serializer):
    trial = IntegerField(source="trial.pk")
    identifier = CharField(source="trial.identifier")
    title = CharField(source="trial.version.title")
    tier = TierField(allow_null=True)
    score = FloatField()
    status = StatusField()
    is_current = BooleanField()
