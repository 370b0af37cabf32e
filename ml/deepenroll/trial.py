"""A trial as its sponsor wrote it."""

from dataclasses import dataclass

from ml.records import Sex


@dataclass(frozen=True)
class Trial:
    """`eligibility` is the raw criteria text. Ages are as the registry gives them ("18 Years"), or empty."""

    id: str
    title: str
    eligibility: str = ""
    summary: str = ""
    conditions: tuple[str, ...] = ()
    sex: Sex | None = None
    minimum_age: str = ""
    maximum_age: str = ""
