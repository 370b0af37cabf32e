"""Sentences that read like a rule for the patient, but tell of the whole cohort or of an earlier decision."""

import re

from ml.deepenroll.clauses import Unknown
from ml.deepenroll.reading.phrases import PEOPLE
from ml.deepenroll.reading.tokens import Role, Tokens, has, position_of, whole_text, without

_AN_AVERAGE = re.compile(r"\b(?:mean|average|median) (?:age|BMI|body mass index)\b", re.I)
_A_QUOTA = re.compile(
    r"(?:(?:up to|at (?:least|most)|(?:a )?(?:m(?:ax|in)imum) of|no(?:t)? (?:more|fewer|less) than|the first|[<>≤≥]=?)"
    r" ?\w+(?: ?% of)?|(?:about |approximately )?(?:\d+ ?%|half|(?:a|one) (?:third|quarter)) of)"
    r"(?: the| all)?(?: (?!(?:year|yr|month|week|day)s?\b|old)[a-z]+)? "
    r"(?:patients|subjects|participants|volunteers|people|men|women|children|adults)\b",
    re.I,
)
_WHO = re.compile(r"(?:who|that)\b", re.I)


def as_no_rule(tokens: Tokens) -> Unknown | None:
    """Such a sentence, left for a person to check. None for any other."""
    return Unknown(whole_text(tokens)) if _is_of_the_cohort(tokens) or _tells_of_an_exclusion(tokens) else None


def _is_of_the_cohort(tokens: Tokens) -> bool:
    """As "mean age 40 to 50" and "up to 10 patients with gout" are."""
    text = whole_text(without(tokens, Role.GROUP))
    return bool(_AN_AVERAGE.search(text) or _A_QUOTA.match(text)) and not has(tokens, Role.ALLOWED)


def _tells_of_an_exclusion(tokens: Tokens) -> bool:
    """ "Patients with gout who were excluded because of age" does not say that gout excludes."""
    if not (at := position_of(tokens, Role.FORBIDDEN)) or not _WHO.match(tokens[at - 1].text):
        return False
    leads_a_list = has(tokens[at:], Role.COLON, Role.ITEMS, Role.EXAMPLES, Role.FOLLOWING)
    return not leads_a_list or bool(without(tokens[: at - 1], *PEOPLE))
