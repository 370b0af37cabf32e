from datetime import tzinfo
from enum import IntEnum
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from clinic_app.trials.models import Status
from ml.deepenroll.standings import Standing, Tier

MAX_USERNAME_CHARACTERS = 150


class NameField(serializers.ChoiceField):
    """A tier or a standing, by its name in lower case."""

    values: type[IntEnum]

    def __init__(self, **options: Any) -> None:
        self._names = {value: value.name.lower() for value in self.values}
        super().__init__(list(self._names.values()), **options)

    def to_representation(self, value: Any) -> str:
        return self._names[value]

    def to_internal_value(self, data: Any) -> Any:
        return self.values[super().to_internal_value(data).upper()]


@extend_schema_field({"type": "string", "enum": [tier.name.lower() for tier in Tier]}, "Tier")
class TierField(NameField):
    values = Tier


@extend_schema_field({"type": "string", "enum": [standing.name.lower() for standing in Standing]}, "Standing")
class StandingField(NameField):
    values = Standing


@extend_schema_field({"type": "string", "enum": Status.values}, "CaseStatus")
class StatusField(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(Status.values, **options)

    def to_internal_value(self, data: Any) -> Status:
        return Status(super().to_internal_value(data))


class MomentField(serializers.DateTimeField):
    """A clinic has one time zone. Asking each time for the request's own would take a seventh of a long log's time."""

    def default_timezone(self) -> tzinfo:
        return timezone.get_default_timezone()


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**32 - 1, **options)


@extend_schema_field({"type": "string", "maxLength": MAX_USERNAME_CHARACTERS})
class UsernameField(serializers.SlugRelatedField):
    def __init__(self, **options: Any) -> None:
        super().__init__("username", **options)

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(serializers.CharField(max_length=MAX_USERNAME_CHARACTERS).run_validation(data))
