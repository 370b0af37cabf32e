"""What the API answers with."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DateField, FloatField, IntegerField, ListField

from clinic_app.trials import wording
from clinic_app.trials.api.fields import StandingField, StatusField, TierField
from clinic_app.trials.evidence import Cell
from clinic_app.trials.freshness import Inputs, State, freshness_of
from clinic_app.trials.models import Case, Comparison, Entry, Override, Question, Screening, Trial, Version
from clinic_app.trials.news import news_of
from ml.deepenroll.standings import Evidence


class ScreeningSerializer(serializers.ModelSerializer):
    stamp = CharField()

    class Meta:
        model = Screening
        fields = [
            *("version_number", "as_of", "finished_at", "stamp"),
            *("eligible", "possible", "unlikely", "ineligible", "to_call"),
        ]


class FreshnessSerializer(serializers.Serializer):
    state = CharField(help_text=f"One of: {', '.join(State)}.")
    changed = ListField(child=CharField(), help_text="Which of criteria, records, date and vocabulary have changed.")
    error = CharField()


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
    freshness = serializers.SerializerMethodField()
    news = serializers.SerializerMethodField()

    class Meta:
        model = Trial
        fields = [
            *("id", "identifier", "title", "has_criteria", "screening", "freshness", "news"),
            *("registry_status", "registry_checked_at"),
        ]

    @classmethod
    def of(cls, trials: list[Trial], user: Any) -> Any:
        return cls(trials, many=True, context={"inputs": Inputs.now(), "news": news_of(trials, user)}).data

    @extend_schema_field(FreshnessSerializer)
    def get_freshness(self, trial: Trial) -> dict[str, Any]:
        return FreshnessSerializer(freshness_of(trial, self.context["inputs"])).data

    @extend_schema_field(NewsSerializer)
    def get_news(self, trial: Trial) -> dict[str, Any]:
        return NewsSerializer(self.context["news"][trial.pk]).data


class TrialWithTextSerializer(TrialSerializer):
    version = VersionSerializer()

    class Meta(TrialSerializer.Meta):
        fields = [*TrialSerializer.Meta.fields, "version"]


class TeamMemberSerializer(serializers.Serializer):
    username = CharField()
    name = CharField()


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


class FitSerializer(serializers.Serializer):
    trial = IntegerField(source="trial.pk")
    identifier = CharField(source="trial.identifier")
    title = CharField(source="trial.version.title")
    tier = TierField(allow_null=True)
    score = FloatField()
    status = StatusField()
    is_current = BooleanField()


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
    flags = ListField(child=CharField())
    overrides = OverrideSerializer(many=True)
    questions = QuestionSerializer(many=True)
    history = CaseEntrySerializer(source="entries", many=True)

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
