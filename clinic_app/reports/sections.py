"""The sections of a report: the ACR's for a film, and ACNS Guideline 7's for an EEG."""

from dataclasses import dataclass

from ml.studies import Modality

NAMES = ("history", "technique", "comparison", "findings", "impression", "advice", "correlation")
# These must be written. They alone get suggestions, teach completion and become facts.
CLINICAL = ("findings", "impression")
# These come from the patient's record rather than from the study, so they do not follow it to another patient.
PERSONAL = ("history", "comparison")


@dataclass(frozen=True)
class Heading:
    name: str
    label: str
    hint: str = ""

    @property
    def is_clinical(self) -> bool:
        return self.name in CLINICAL


HEADINGS: dict[str, tuple[Heading, ...]] = {
    Modality.XRAY: (
        Heading("history", "Indication", "Why the film was asked for"),
        Heading("technique", "Technique", "Views, and any limitations"),
        Heading("comparison", "Comparison", "Earlier studies that you looked at"),
        Heading("findings", "Findings"),
        Heading("impression", "Impression"),
        Heading("advice", "Recommendation", "Follow-up, if any"),
    ),
    Modality.EEG: (
        Heading("history", "History", "The question, and medicines"),
        Heading("technique", "Technical description", "Electrodes, length and conditions"),
        Heading("findings", "EEG description"),
        Heading("impression", "Impression"),
        Heading("correlation", "Clinical correlation", "What it means for this patient"),
    ),
}
