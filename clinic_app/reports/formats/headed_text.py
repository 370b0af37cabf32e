"""Reports as plain text under headings such as FINDINGS: and IMPRESSION:."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from clinic_app.files.sources import Skipped, Source
from clinic_app.reports.formats.fields import FIELDS, Field, Parts, field_named, report_from
from ml.clara.reports import PastReport
from ml.errors import BadInput

MAX_HEADINGS = 2_000_000
_SECTIONS = (Field.FINDINGS, Field.IMPRESSION)
_NAMES = "|".join(name.replace(" ", "[ /]{1,3}") for name in sorted(FIELDS, key=len, reverse=True))
# On a line of its own, or before a colon. Inside a line it must follow a full stop or be in capitals.
_HEADING = re.compile(
    rf"^[ \t#*]{{0,40}}((?i:{_NAMES}))[ \t*]{{0,40}}(?::\*{{0,2}}|-(?=\s)|$)"
    rf"|(?<=\. )((?i:{_NAMES})):"
    rf"|(?<=\s)({_NAMES.upper()}):",
    re.MULTILINE,
)


def read(source: Source) -> Iterator[PastReport | Skipped]:
    reports = _reports_in(headed_parts(source.text()))
    for number, parts in enumerate(reports, 1):
        report = report_from(parts, f"{source.name}, report {number}" if len(reports) > 1 else str(source.name))
        if isinstance(report, Skipped):
            yield replace(report, why=f"{report.why} Each section needs a heading, such as FINDINGS:.")
        else:
            yield report


def headed_parts(text: str) -> Parts:
    """Where there is no other heading for the Findings, they are what stands under "Report"."""
    text = "\n".join(text.splitlines())
    headings = list(islice(_HEADING.finditer(text), MAX_HEADINGS + 1))
    if len(headings) > MAX_HEADINGS:
        raise BadInput(f"It has more than {MAX_HEADINGS:,} headings; split it into several files.")
    fields = [field_named(heading[heading.lastindex or 0]) for heading in headings]
    if Field.FINDINGS not in fields:
        fields = [Field.FINDINGS if field == Field.WHOLE else field for field in fields]
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    return [(field, text[heading.end() : end]) for field, heading, end in zip(fields, headings, ends, strict=False)]


def _reports_in(parts: Parts) -> list[Parts]:
    reports: list[Parts] = [[]]
    seen: list[Field] = []
    for place, (field, text) in enumerate(parts):
        if field in seen and _begins_another(field, seen, parts[place + 1 : place + len(FIELDS)]):
            reports.append([])
            seen = []
        reports[-1].append((field, text))
        seen += [field] * (field not in seen)
    return reports


def _begins_another(repeated: Field, seen: list[Field], following: Parts) -> bool:
    """A file may hold many reports, with either section first, and some with only one."""
    sections = [field for field in seen if field in _SECTIONS]
    upcoming = next((field for field, _ in following if field in _SECTIONS), None)
    match repeated:
        case Field.PRIVATE | Field.ID:
            return bool(sections) and (upcoming in sections or upcoming == Field.FINDINGS)
        case Field.FINDINGS:  # "Description" and then "Findings" must not part a report from its patient's name.
            return Field.IMPRESSION in sections or Field.PRIVATE not in seen
        case Field.IMPRESSION:
            return sections == [Field.IMPRESSION, Field.FINDINGS] and upcoming == Field.FINDINGS
    return False
