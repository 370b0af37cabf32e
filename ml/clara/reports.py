"""A finished report, and the draft of one, as completion sees them."""

from dataclasses import dataclass
from enum import StrEnum

from ml.studies import Modality


class Section(StrEnum):
    FINDINGS = "findings"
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

    `anchors` were chosen by the author and may be any words. `predicted` came from the encoder.
    """

    section: Section
    text: str
    anchors: tuple[str, ...] = ()
    predicted: tuple[str, ...] = ()
    earlier: str = ""
    later: str = ""
