"""The profiles in fixtures/demo/patients.toml, which explains their fields."""

import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ml.records import Code, Concept, Kind, System


@dataclass
class Measurement:
    loinc: str
    name: str
    unit: str
    level: tuple[float, float] = (0, 0)
    men_add: float = 0
    per_decade: float = 0
    noise: float = 0
    limits: tuple[float, float] = (0, 0)
    normal: tuple[float | None, float | None] = (None, None)
    digits: int = 0
    routine: float = 0

    @cached_property
    def concept(self) -> Concept:
        return Concept(Kind.MEASUREMENT, self.name, (Code(System.LOINC, self.loinc),))


@dataclass
class DrugGroup:
    names: list[str]
    route: str = "oral"
    not_with: list[str] = field(default_factory=list)


@dataclass
class Condition:
    icd10: str
    name: str
    chance: float
    ages: tuple[int, int]
    years: float = 7
    lasts_days: int | None = None
    sex: str | None = None
    after: str | None = None
    risks: dict[str, float] = field(default_factory=dict)
    not_with: list[str] = field(default_factory=list)
    levels: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    follows: list[str] = field(default_factory=list)
    drugs: dict[str, float] = field(default_factory=dict)
    long_term_drugs: dict[str, float] = field(default_factory=dict)
    procedures: dict[str, float] = field(default_factory=dict)
    note: list[str] = field(default_factory=list)
    smoking: str = ""
    death_chance: float = 0

    @cached_property
    def concept(self) -> Concept:
        return Concept(Kind.CONDITION, self.name, (Code(System.ICD10, self.icd10),))


@dataclass
class Profiles:
    female_names: list[str]
    male_names: list[str]
    family_names: list[str]
    allergies: dict[str, float]
    family_history: dict[str, float]
    closing_sentences: list[str]
    measurements: dict[str, Measurement]
    drugs: dict[str, DrugGroup]
    conditions: dict[str, Condition]


def read_profiles(path: Path) -> Profiles:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    for table, row_type in (("measurements", Measurement), ("drugs", DrugGroup), ("conditions", Condition)):
        tables[table] = {key: row_type(**row) for key, row in tables[table].items()}
    return Profiles(**tables)
