"""A finished report, and the draft of one, as completion sees them."""

from dataclasses import dataclass
from enum import StrEnum

from ml.clara.words import Words
from ml.studies import Modality


class Section(StrEnum):
    FINDINGS = "findings"
    IMPRESSION = "impression"


Sentences = list[tuple[Section, Words]]


class Ask(StrEnum):
    """What an author can have drafted."""

    SENTENCE = "sentence"
    REPORT = "report"
    IMPRESSION = "impression"


@dataclass(frozen=True)
class PastReport:
    """A signed or imported report. `private` holds names and identifiers that must never be suggested."""

    id: str
    findings: str
    impression: str = ""
    anchors: tuple[str, ...] = ()
    author: str = ""
    modality: Modality | None = None
    private: tuple[str, ...] = ()

    def sections(self) -> tuple[tuple[Section, str], ...]:
        return (Section.FINDINGS, self.findings), (Section.IMPRESSION, self.impression)


@dataclass(frozen=True)
class Request:
    """`text` is the section up to the caret; `earlier` and `later` are the rest of the draft.

    `anchors` were chosen by the author and may be any words. With `rest_is_normal` they vouch for all else.
    """

    section: Section
    text: str
    anchors: tuple[str, ...] = ()
    earlier: str = ""
    later: str = ""
    rest_is_normal: bool = False


@dataclass(frozen=True)
class Drafted:
    """Both sections of a report in the writing."""

    findings: str = ""
    impression: str = ""

    def request(
        self, section: Section, caret: int | None = None, anchors: tuple[str, ...] = (), *, rest_is_normal: bool = False
    ) -> Request:
        """With no `caret`, at the section's end."""
        text = getattr(self, section)
        before, after = (text, "") if caret is None else (text[:caret], text[caret:])
        if section is Section.FINDINGS:
            return Request(section, before, anchors, "", f"{after}\n\n{self.impression}".rstrip(), rest_is_normal)
        return Request(section, before, anchors, self.findings, after, rest_is_normal)
