"""The sentences that every clinic starts with."""

from dataclasses import dataclass
from functools import cache

from ml.clara.datafiles import rules, spelled_out
from ml.clara.reports import Section
from ml.studies import Modality

TOP_WEIGHT = 3
ANCHOR_SHARE = 0.1  # How many reports have any one anchor, roughly.


@dataclass(frozen=True)
class Starter:
    """`weight` is like a count of reports. It is small, so that a clinic's own wording soon comes first."""

    text: str
    section: Section
    weight: float


@dataclass(frozen=True)
class Topic:
    starters: tuple[Starter, ...]
    anchor: str
    share: float


@cache
def topics(modality: Modality) -> tuple[Topic, ...]:
    return tuple(
        Topic(
            tuple(
                Starter(text, section, TOP_WEIGHT * topic.get("share", ANCHOR_SHARE) / rank / len(texts))
                for section in Section
                for rank, texts in enumerate(map(spelled_out, topic.get(section, "").strip().splitlines()), 1)
                for text in texts
            ),
            topic.get("anchor", ""),
            topic.get("share", ANCHOR_SHARE),
        )
        for topic in rules(f"{modality}_starters")["topic"]
    )


def starters(modality: Modality) -> list[Starter]:
    return [starter for topic in topics(modality) for starter in topic.starters]
