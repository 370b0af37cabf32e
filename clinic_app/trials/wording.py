"""How standings, their reasons and criteria are put to a coordinator."""

import re
from dataclasses import dataclass

from ml.deepenroll.standings import Assessment, Reason, Standing


@dataclass(frozen=True)
class Look:
    """The glyph carries the standing for those who cannot see its colour."""

    name: str
    glyph: str
    label: str
    meaning: str


LOOKS = {
    standing: Look(standing.name.lower(), *words)
    for standing, *words in (
        (Standing.PASSES, "✓", "Passes", "A cited fact settles it in the patient's favour."),
        (Standing.PRESUMED_PASS, "(✓)", "Presumed pass", "Probably in the patient's favour, but no fact settles it."),
        (Standing.UNKNOWN, "?", "Unknown", "The record does not settle it."),
        (Standing.PRESUMED_FAIL, "(✕)", "Presumed fail", "Probably against the patient, but no fact settles it."),
        (Standing.FAILS, "✕", "Fails", "A cited fact rules the patient out."),
    )
}
SETTLED = {
    ("inclusion", Standing.PASSES): "The record shows that the patient meets this.",
    ("inclusion", Standing.FAILS): "The record shows that the patient does not meet this.",
    ("exclusion", Standing.PASSES): "The record shows that this exclusion does not apply.",
    ("exclusion", Standing.FAILS): "The record shows that this exclusion applies.",
}
REASONS = {
    Reason.MISSING: "Something that it needs is missing from the record.",
    Reason.STALE: "What the record has is too old to settle it.",
    Reason.CONFLICTING: "The record contradicts itself.",
    Reason.IMPRECISE: "The record is not exact enough to settle it.",
    Reason.NOT_UNDERSTOOD: "The criterion was not understood in full, so a person must judge it.",
    Reason.ASK_AT_VISIT: "Ask at the visit. It counts towards neither tier nor score.",
    Reason.NOT_ON_RECORD: "Not on record, which is not proof that it is absent.",
    Reason.MODEL_ONLY: "Only the network says so. Check the chart.",
}
# A column's label has room for a few words, and these openings would use them all.
_OPENING = re.compile(
    r"(?:(?:the |all |any )?(?:patients?|subjects?|participants?|individuals?|people)"
    r"(?: who| that)?(?: must| should| will)? (?:with|have|has|be|are|is) |(?:must |should )?(?:have|has) )?"
    r"(?:(?:an?|any) (?=(?:known|documented|confirmed|clinical|diagnosis|history) ))?"
    r"(?:(?:known|documented|confirmed|clinical) (?=diagnosis|history))?"
    r"(?:(?:diagnosis|presence) of |diagnosed with )?",
    re.IGNORECASE,
)


def why(assessment: Assessment, kind: str) -> str:
    settled = SETTLED.get((kind, assessment.standing))
    return settled or (assessment.reason and REASONS.get(assessment.reason)) or LOOKS[assessment.standing].meaning


def label_of(criterion_text: str) -> str:
    text = " ".join(criterion_text.split())
    rest = _OPENING.sub("", text, count=1)
    return rest[0].upper() + rest[1:] if rest and rest.split()[0].islower() else rest
