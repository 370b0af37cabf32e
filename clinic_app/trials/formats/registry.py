"""What ClinicalTrials.gov's fields mean, whichever of its formats they came in."""

import re
from collections.abc import Iterable
from textwrap import dedent

from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.records import Sex

_SEXES = {"": None, "all": None, "both": None, "female": Sex.FEMALE, "male": Sex.MALE}
_AGE = re.compile(r"(\d{1,5}) ?(year|month|week|day|hour|minute)s?", re.IGNORECASE | re.ASCII)


def registered_trial(
    *,
    nct_id: str,
    title: str,
    eligibility: str,
    summary: str,
    conditions: Iterable[str],
    sex: str,
    minimum_age: str,
    maximum_age: str,
) -> Trial:
    """A limit that cannot be read raises `BadInput`, since dropping it would admit the wrong people."""
    if not nct_id.strip():
        raise BadInput("It has no NCT number. Download it again from ClinicalTrials.gov.")
    if sex.strip().lower() not in _SEXES:
        raise BadInput(f"Its sex is given as {sex[:40]!r}; use ALL, FEMALE or MALE.")
    return Trial(
        id=nct_id.strip(),
        title=" ".join(title.split()) or nct_id.strip(),
        eligibility=dedent("\n".join(eligibility.splitlines())).strip(),
        summary=" ".join(summary.split()),
        conditions=tuple(filter(None, map(str.strip, conditions))),
        sex=_SEXES[sex.strip().lower()],
        minimum_age=_age_limit(minimum_age),
        maximum_age=_age_limit(maximum_age),
    )


def _age_limit(text: str) -> str:
    text = " ".join(text.split())
    if text.upper() in ("", "N/A"):
        return ""
    if not (age := _AGE.fullmatch(text)):
        raise BadInput(f"An age limit is given as {text[:40]!r}; write a number and a unit, such as '18 Years'.")
    return f"{age[1]} {age[2].title()}{'' if age[1] == '1' else 's'}"
