"""Trials, their versions and their teams."""

from typing import Any

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, IntegerField, ListField

from clinic_app.accounts.models import User
from clinic_app.trials.api.replies.screenings import FreshnessSerializer
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Screening, Trial, Version
from clinic_app.trials.news import news_of


class ScreeningSerializer(serializers.ModelSerializer):
    stamp = CharField()

    class Meta:
        model = Screening
        fields = [
            *("version_number", "as_of", "finished_at", "stamp"),
            *("eligible", "possible", "unlikely", "ineligible", "to_call"),
        ]


class NewsSerializer(serializers.Serializer):
    new = IntegerField(help_text="Patients on the call list who are new since you last looked.")
    flagged = IntegerField()
    unanswered = IntegerField()
    answered = IntegerField(help_text="Patients whose latest entry is an answer from someone else.")
    enrolled = IntegerField()


class VersionSerializer(serializers.ModelSerializer):
    conditions = ListField(child=CharField())
    sex = CharField(help_text="female, male, or empty for anyone.")
    by = CharField()

    class Meta:
        model = Version
        exclude = ["id", "trial"]


class TrialSerializer(serializers.ModelSerializer):
    title = CharField(source="version.title")
    has_criteria = BooleanField(source="version.has_criteria")
    screening = ScreeningSerializer(allow_null=True)
    freshness = FreshnessSerializer(read_only=True)
    news = NewsSerializer(read_only=True)

    class Meta:
        model = Trial
        fields = [
            *("id", "identifier", "title", "has_criteria", "screening", "freshness", "news"),
            *("registry_status", "registry_checked_at"),
        ]

    @classmethod
    def of(cls, trials: list[Trial], user: User) -> Any:
        inputs, news = Inputs.now(), news_of(trials, user)
        for trial in trials:
            vars(trial).update(freshness=freshness_of(trial, inputs), news=news[trial.pk])
        return cls(trials, many=True).data


class TrialWithTextSerializer(TrialSerializer):
    version = VersionSerializer()

    class Meta(TrialSerializer.Meta):
        fields = [*TrialSerializer.Meta.fields, "version"]


class TeamMemberSerializer(serializers.Serializer):
    username = CharField()
    name = CharField()
