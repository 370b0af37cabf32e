"""What is asked of the registry, and what it answers, as plain values."""

import re
from dataclasses import dataclass
from typing import Any

from clinic_app.trials.formats.api_v2 import trial_from_study
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

NCT_NUMBER = re.compile(r"NCT[0-9]{8}")
MAX_SEARCH_CHARACTERS = 500
# Each choice of a search, with its label and the registry's statuses.
STATUSES = {
    "open": ("Recruiting, or soon to", "RECRUITING,NOT_YET_RECRUITING,ENROLLING_BY_INVITATION"),
    "recruiting": ("Recruiting now", "RECRUITING"),
    "any": ("Any status", ""),
}
OPEN_STATUSES = ("Recruiting", "Not yet recruiting", "Enrolling by invitation", "Available")


@dataclass(frozen=True)
class Search:
    condition: str = ""
    intervention: str = ""
    words: str = ""
    location: str = ""
    status: str = "open"

    def __post_init__(self) -> None:
        if not (self.condition or self.intervention or self.words or self.location):
            raise BadInput("Give a condition, an intervention, a place or other words to search for.")

    def parameters(self) -> dict[str, str]:
        given = {
            "query.cond": self.condition,
            "query.intr": self.intervention,
            "query.term": self.words,
            "query.locn": self.location,
            "filter.overallStatus": STATUSES[self.status][1],
            "sort": "@relevance",  # Unsorted pages may overlap.
        }
        return {name: value for name, value in given.items() if value}


@dataclass(frozen=True)
class Listing:
    """One study in the registry. `protocol` is None if it cannot be read, and `trouble` then says why."""

    nct_id: str
    protocol: Protocol | None
    trouble: str
    status: str
    phases: str
    sponsor: str
    aliases: tuple[str, ...]

    @classmethod
    def of(cls, study: Any) -> "Listing":
        try:
            protocol, trouble = trial_from_study(study), ""
        except BadInput as error:
            protocol, trouble = None, str(error)
        status = "".join(_texts(study, "statusModule", "overallStatus"))
        phases = [phase for phase in _texts(study, "designModule", "phases") if phase != "NA"]
        return cls(
            nct_id="".join(_texts(study, "identificationModule", "nctId")),
            protocol=protocol,
            trouble=trouble,
            status=_in_words(status).replace("Active not", "Active, not")[:60],
            phases=", ".join(_in_words(phase.replace("PHASE", "PHASE ")) for phase in phases),
            sponsor="".join(_texts(study, "sponsorCollaboratorsModule", "leadSponsor", "name")),
            aliases=_texts(study, "identificationModule", "nctIdAliases"),
        )

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES


def nct_numbers(typed: str) -> list[str]:
    """The numbers in a list as people paste it: in any case, with any separator, or inside the registry's links."""
    numbers = []
    for word in re.split(r"[\s,;|]+", re.sub(r"NCT[ -](?=\d)", "NCT", typed.upper())):
        found = re.findall(rf"{NCT_NUMBER.pattern}(?!\d)", word.partition("?")[0])
        if word and not found:
            raise BadInput(f"{word[:40]!r} is not an NCT number; write NCT and eight digits.")
        numbers += found
    return list(dict.fromkeys(numbers))


def _texts(study: Any, *path: str) -> tuple[str, ...]:
    for name in ("protocolSection", *path):
        study = study.get(name) if isinstance(study, dict) else None
    return tuple(each for each in (study if isinstance(study, list) else [study]) if isinstance(each, str))


def _in_words(code: str) -> str:
    return code.replace("_", " ").capitalize()
