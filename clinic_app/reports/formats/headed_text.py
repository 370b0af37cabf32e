"""Reports as plain text under headings such as FINDINGS: and IMPRESSION:."""

import re
from collections.abc import Iterator
from dataclasses import replace

from clinic_app.reports.formats.fields import FIELDS, Field, Parts, field_named, report_from
from clinic_app.sources import Skipped, Source
from ml.clara.reports import PastReport

_NAMES = "|".join(name.replace(" ", "[ /]{1,3}") for name in sorted(FIELDS, key=len, reverse=True))
# On a line of its own, or before a colon. Inside a line it must follow a full stop or be in capitals.
_HEADING = re.compile(
    rf"^[ \t#*]{{0,40}}((?i:{_NAMES}))[ \t*]{{0,40}}(?::\*{{0,2}}|-(?=\s)|\r?$)"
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
    headings = list(_HEADING.finditer(text))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    return [
        (field_named(heading[heading.lastindex or 0]), text[heading.end() : end])
        for heading, end in zip(headings, ends, strict=False)
    ]


def _reports_in(parts: Parts) -> list[Parts]:
    """A file may hold many reports. The next one begins when Findings, or a patient, come round again."""
    reports: list[Parts] = [[]]
    seen: set[Field] = set()
    for place, (field, text) in enumerate(parts):
        again = field in seen and field in (Field.FINDINGS, Field.PRIVATE, Field.ID)
        if again and {Field.FINDINGS, Field.IMPRESSION} <= seen and _has_a_section(parts[place : place + len(FIELDS)]):
            reports.append([])
            seen.clear()
        reports[-1].append((field, text))
        seen.add(field)
    return reports


def _has_a_section(parts: Parts) -> bool:
    return any(field in (Field.FINDINGS, Field.IMPRESSION) for field, _ in parts)
