"""How standings, their reasons and criteria are put to a coordinator."""

import re
from dataclasses import dataclass

from clinic_app.patients.templatetags.names import capitalised
from ml.deepenroll.standings import Assessment, Reason, Standing, Tier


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
        (Standing.PASSES, "✓", "Passes", "The record shows that this is no obstacle, and the fact is cited."),
        (Standing.PRESUMED_PASS, "(✓)", "Presumed pass", "Probably in the patient's favour, but no fact settles it."),
        (Standing.UNKNOWN, "?", "Unknown", "The record does not settle it."),
        (Standing.PRESUMED_FAIL, "(✕)", "Presumed fail", "Probably against the patient, but no fact settles it."),
        (Standing.FAILS, "✕", "Fails", "The record shows an obstacle, and the fact is cited."),
    )
}
TIER_LABELS: dict[int | None, str] = {tier: tier.name.title() for tier in Tier}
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
    Reason.ASK_AT_VISIT: "Ask at the visit. Only a recorded fail counts.",
    Reason.NOT_ON_RECORD: "It is not on record, which does not prove its absence.",
    Reason.MODEL_ONLY: "Only the network says so. Check the chart.",
}
UNDATED = "What the record has is undated, so it may no longer hold."
TURNS = {"opens": "Washout ends", "stale": "Result goes stale", "closes": "Window closes"}
# A column's label has room for a few words, and these openings would use them all.
_OPENING = re.compile(
    r"^(?:(?:the |all |any )?(?:patients?|subjects?|participants?|individuals?|people)"
    r"(?: who| that)?(?: must| should| will)? (?:with|whose|have|has|be|are|is) |(?:must |should )?(?:have|has) )?"
    r"(?:(?:an?|any) (?=\w{4}))?(?:(?:known|documented|confirmed|clinical|prior) )?"
    r"(?:(?:(?:diagnosis|presence|history|evidence)(?: or)? ){1,2}of (?:any )?|diagnosed with )?",
    re.IGNORECASE,
)
_DIGEST = re.compile(r"[0-9a-f]{16}")
_BEFORE_AN_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*•]|\w{1,3}[.)]) )")
_SHORTHAND = {
    r"\b(?:of )?(?:at least|(?:greater|more) than or equal to)(?= \d)": "≥",
    r"\b(?:of )?(?:at most|no more than|less than or equal to)(?= \d)": "≤",
    r"(?<!no )(?<!not )(?<!or )\b(?:above|(?:greater|more) than)(?= \d)": ">",
    r"(?<!no )(?<!not )(?<!or )\b(?:below|less than)(?= \d)": "<",
    r"\b(?:with)?in the (?:last|past|previous)\b": "in last",
    r"\btimes the upper limit of normal\b": "× ULN",
}


def why(assessment: Assessment, kind: str) -> str:
    settled = SETTLED.get((kind, assessment.standing))
    days = [cited.day for cited in assessment.evidence if cited.fact]
    if not settled and assessment.reason is Reason.STALE and days and not any(days):
        return UNDATED
    return settled or (assessment.reason and REASONS.get(assessment.reason)) or LOOKS[assessment.standing].meaning


def source_label(source: str) -> str:
    """A clinic's own table, and a row with no id, are named by digests, which nobody could look up."""
    listing, _, row = source.partition("/")
    if not listing.startswith("sheet-"):
        return (listing if listing.islower() and _DIGEST.fullmatch(row) else source) or "The record"
    return "The clinic's own table" + ("" if _DIGEST.fullmatch(row) else f", entry {row}")


def as_printed(criterion_text: str) -> str:
    """Without the registry's escapes and line wrapping. Each item of a nested list keeps its own line."""
    from ml.deepenroll.reading.tokens import plain_text

    return "\n".join(filter(None, map(plain_text, _BEFORE_AN_ITEM.split(criterion_text))))


def unescaped(eligibility: str) -> str:
    """Line by line, indented as it was written."""
    from ml.deepenroll.reading.tokens import plain_text

    return re.sub(r"\S.*", lambda line: plain_text(line[0]), eligibility)


def label_of(criterion_text: str) -> str:
    text = " ".join(criterion_text.split())
    rest = _OPENING.sub("", text)
    for phrase, sign in _SHORTHAND.items():
        rest = re.sub(phrase, sign, rest, flags=re.IGNORECASE)
    return capitalised(rest)
