"""What the editor sends, as a request for completion. A serializer is too slow to run at every key."""

from collections.abc import Mapping
from typing import Any

from clinic_app.reports.models import MAX_ANCHOR_CHARACTERS, MAX_ANCHORS, MAX_SECTION_CHARACTERS
from ml.clara.reports import Ask, Drafted, Request, Section

LARGEST_ID = 2**53


def is_well_formed(message: Mapping[str, Any]) -> bool:
    anchors = message.get("anchors", [])
    return (
        all(
            type(number) is int and 0 <= number <= LARGEST_ID for number in (message.get("id"), message.get("caret", 0))
        )
        and all(_is_text(message.get(section, ""), MAX_SECTION_CHARACTERS) for section in Section)
        and all(isinstance(message.get(flag, False), bool) for flag in ("alternatives", "rest_is_normal"))
        and message.get("section", Section.FINDINGS) in tuple(Section)
        and message.get("ask", Ask.REPORT) in tuple(Ask)
        and isinstance(anchors, list)
        and len(anchors) <= MAX_ANCHORS
        and all(_is_text(anchor, MAX_ANCHOR_CHARACTERS) for anchor in anchors)
    )


def sections_in(typed: Mapping[str, Any]) -> Drafted:
    return Drafted(typed.get("findings", ""), typed.get("impression", ""))


def request_from(typed: Mapping[str, Any]) -> Request:
    return sections_in(typed).request(
        Section(typed.get("section", Section.FINDINGS)),
        typed.get("caret"),
        tuple(typed.get("anchors", ())),
        rest_is_normal=typed.get("rest_is_normal", False),
    )


def _is_text(value: object, longest: int) -> bool:
    return isinstance(value, str) and len(value) <= longest
