"""A saved draft as its signer is shown it: the checks' concerns, and the site's critical findings."""

from collections.abc import Iterable
from dataclasses import dataclass

from clinic_app.reports.models import CriticalList, Report
from clinic_app.reports.signing import checks, critical
from ml.studies import Modality

MOVED = "This draft was begun while the study was filed under another patient. Check that nothing in it is about them."


@dataclass(frozen=True)
class Review:
    revision: int
    concerns: list[checks.Concern]
    critical: list[critical.Critical]

    @property
    def is_blocked(self) -> bool:
        return any(concern.blocks for concern in self.concerns)


def review(report: Report) -> Review:
    study = report.study
    concerns = checks.concerns(Modality(study.modality), report.texts)
    if report.begun_for_id not in (None, study.patient_id):
        concerns.append(checks.Concern(checks.Kind.MOVED, MOVED))
    return Review(report.revision, concerns, critical_in([report.impression, report.findings], study.modality))


def critical_in(texts: Iterable[str], modality: str) -> list[critical.Critical]:
    return critical.critical_findings(critical_list(modality), texts)


def critical_list(modality: str) -> list[critical.Entry]:
    own = CriticalList.objects.filter(modality=modality).first()
    return own.entries if own else critical.shipped_list(modality)
