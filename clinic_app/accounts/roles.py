"""The three roles, and what each may do."""

from enum import StrEnum, auto

from django.db.models import TextChoices


class Role(TextChoices):
    COORDINATOR = "coordinator"
    CLINICIAN = "clinician"
    ADMINISTRATOR = "administrator"


class Ability(StrEnum):
    SIGN_IN = auto()
    READ_RECORDS = auto()
    IMPORT_RECORDS = auto()
    SCREEN = auto()
    READ_STUDIES = auto()
    UPLOAD_STUDIES = auto()
    WRITE_REPORTS = auto()
    IMPORT_ARCHIVE = auto()
    ADMINISTER = auto()


ABILITIES: dict[str, frozenset[Ability]] = {
    Role.COORDINATOR: frozenset({Ability.SIGN_IN, Ability.READ_RECORDS, Ability.IMPORT_RECORDS, Ability.SCREEN}),
    Role.CLINICIAN: frozenset(
        {Ability.SIGN_IN, Ability.READ_RECORDS, Ability.READ_STUDIES, Ability.UPLOAD_STUDIES, Ability.WRITE_REPORTS}
    ),
    Role.ADMINISTRATOR: frozenset(Ability) - {Ability.WRITE_REPORTS},
}
