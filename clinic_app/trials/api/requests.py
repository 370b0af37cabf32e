"""What may be sent. Pages read their forms and addresses with these too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from clinic_app.accounts.models import User
from clinic_app.rest.fields import BoundedList
from clinic_app.rest.parsers import Shape, valid
from clinic_app.trials import actions
from clinic_app.trials.actions.cases import LONGEST_TEXT
from clinic_app.trials.api.fields import IdField, StandingField, StatusField, TierField, UsernameField
from clinic_app.trials.exports.files import FILE_TYPES
from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS, MAX_IDENTIFIER_LENGTH
from clinic_app.trials.forms import MAX_TITLE_LENGTH, tidied
from clinic_app.trials.matches import SORTS, Listing, Selection
from clinic_app.trials.models import CaseQuerySet
from ml.deepenroll.planning.outlook import Event, Turn
from ml.deepenroll.trial import Trial as Protocol

MAX_CHANGES = 2000


def valid_part(query: type[Shape], asked: QueryDict) -> Shape:
    """What is not valid is left out, as in any address that was edited by hand."""
    whole = query(data=asked)
    whole.is_valid()
    return valid(query, {name: value for name, value in asked.items() if value and name not in whole.errors})


class TrialEdit(serializers.Serializer):
    title = serializers.CharField(max_length=MAX_TITLE_LENGTH)
    conditions = BoundedList(child=serializers.CharField(max_length=MAX_TITLE_LENGTH), max_length=100, required=False)
    eligibility = serializers.CharField(max_length=MAX_CRITERIA_CHARACTERS, help_text="The criteria, as written.")

    def applied_to(self, protocol: Protocol) -> Protocol:
        given = self.validated_data
        return replace(
            protocol,
            title=given.get("title", protocol.title),
            conditions=tuple(given.get("conditions", protocol.conditions)),
            eligibility=tidied(given.get("eligibility", protocol.eligibility)),
        )


class NewTrial(TrialEdit):
    identifier = serializers.CharField(max_length=MAX_IDENTIFIER_LENGTH)


class Member(serializers.Serializer):
    username = UsernameField(queryset=User.objects.people())


class SelectionQuery(serializers.Serializer):
    list = serializers.ChoiceField(Listing.values, default=Listing.ALL.value)
    tier = TierField(required=False)
    status = StatusField(required=False)
    criterion = IdField(required=False, help_text="A criterion's `id`, for `standing` and two of the sorts.")
    standing = StandingField(required=False)
    question = serializers.CharField(required=False, max_length=500, help_text="A next question's `key`.")
    sort = serializers.ChoiceField([sign + sort for sort in SORTS for sign in ("", "-")], required=False)
    patient = IdField(required=False)

    def selection(self) -> Selection:
        asked = dict(self.validated_data)
        patient, listing = asked.pop("patient", None), Listing(asked.pop("list"))
        return Selection(listing, **asked, patient_ids=[patient] if patient else None)


class FileQuery(serializers.Serializer):
    type = serializers.ChoiceField(FILE_TYPES, default="csv")


class CalendarQuery(serializers.Serializer):
    turn = serializers.ChoiceField([turn.value for turn in Turn], required=False)
    week = serializers.IntegerField(min_value=0, required=False, help_text="Week 0 starts tomorrow.")

    def chosen(self, events: Sequence[Event]) -> list[Event]:
        turn, week = self.validated_data.get("turn"), self.validated_data.get("week")
        return [event for event in events if turn in (None, event.turn) and week in (None, event.week)]


class LogQuery(serializers.Serializer):
    status = StatusField(required=False)
    flagged = serializers.BooleanField(default=False)

    def chosen(self, cases: CaseQuerySet) -> CaseQuerySet:
        status, cases = self.validated_data.get("status"), cases.flagged() if self.validated_data["flagged"] else cases
        return cases.filter(status=status) if status else cases


class Seen(serializers.Serializer):
    up_to = serializers.FloatField(required=False, min_value=0, help_text="The `stamp` of the results that were seen.")


class Outcome(serializers.Serializer):
    status = StatusField(default=None, help_text="Leave it out to add only a note.")
    note = serializers.CharField(max_length=LONGEST_TEXT, default="", allow_blank=True)
    was = StatusField(default=None, help_text="The status that was shown. If it has changed, this is refused.")


class NewOverride(serializers.Serializer):
    standing = StandingField(help_text="passes, unknown or fails.")
    reason = serializers.CharField(max_length=LONGEST_TEXT)
    seen = serializers.CharField(
        max_length=100, default="", help_text="The cell's `fingerprint`. If it has changed, this is refused."
    )


class NewQuestion(serializers.Serializer):
    text = serializers.CharField(max_length=LONGEST_TEXT)
    criterion = IdField(source="criterion_id", default=None, allow_null=True)
    to = UsernameField(
        queryset=actions.possible_investigators(), default=None, allow_null=True, help_text="A clinician."
    )


class Answer(serializers.Serializer):
    answer = serializers.CharField(max_length=LONGEST_TEXT)


class ValuesField(serializers.DictField):
    child = serializers.CharField(max_length=MAX_CRITERIA_CHARACTERS, allow_blank=True)

    def run_child_validation(self, data: Mapping[str, Any]) -> dict[str, Any]:
        if len(data) > MAX_CHANGES:
            raise serializers.ValidationError(f"Give at most {MAX_CHANGES:,} values.")
        return super().run_child_validation(data)


class Correction(serializers.Serializer):
    values = ValuesField(help_text="New values, by the names of the criterion's controls.")
    reading = serializers.CharField(
        max_length=10 * MAX_CRITERIA_CHARACTERS,
        default=None,
        help_text="The reading that was edited. If it has changed, this is refused.",
    )


class WhatIfChange(serializers.Serializer):
    criterion = IdField()
    values = ValuesField()


class WhatIf(serializers.Serializer):
    change = BoundedList(child=WhatIfChange(), max_length=MAX_CHANGES, default=list)
    drop = BoundedList(child=IdField(), max_length=MAX_CHANGES, default=list, help_text="Criteria, by `id`.")
