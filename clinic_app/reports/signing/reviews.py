"""A saved draft as its signer is shown it: the checks' concerns, and the site's critical findings."""

from collections.abc import Iterable
from dataclasses import dataclass

from clinic_app.reports.models import Addendum, CriticalList, Report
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


def critical_after(addendum: Addendum) -> list[critical.Critical]:
    """What it newly states, and what another sentence still states after it withdrew the one that raised it.

    Whoever was told of a left pneumothorax must hear that it is on the right.
    """
    report, modality = addendum.report, addendum.report.study.modality
    standing = report.all_standing_sentences()
    raised = list(report.critical_results.all())
    known = {each.finding for each in raised if each.sentence in standing}
    lapsed = {each.finding for each in raised if each.sentence in addendum.withdrawn}
    found = {each.finding: each for each in critical_in(standing, modality) if each.finding in lapsed}
    found |= {each.finding: each for each in critical_in([addendum.text], modality)}
    return [each for name, each in found.items() if name not in known]


def critical_in(texts: Iterable[str], modality: str) -> list[critical.Critical]:
    return critical.critical_findings(critical_list(modality), texts)


def critical_list(modality: str) -> list[critical.Entry]:
    own = CriticalList.objects.filter(modality=modality).first()
    return own.entries if own else critical.shipped_list(modality)
