"""Studies with their reports: those signed at this clinic, or those in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.files.sources import Source, unpacked
from clinic_app.reports.formats import read_archive
from clinic_app.reports.models import Precedent
from ml.clara.reports import PastReport
from ml.eeg.companions import FORMATS
from ml.errors import BadInput
from ml.studies import Modality

MODALITY_OF = {
    **dict.fromkeys((".edf", ".bdf", *FORMATS), Modality.EEG),
    **dict.fromkeys((".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ""), Modality.XRAY),
}


@dataclass(frozen=True)
class Reported:
    """An imported report has no `path`. `embedding` is `None` until the file has been analysed."""

    modality: Modality
    report: PastReport
    patient: str
    path: Path | None = None
    embedding: tuple[float, ...] | None = None


def has_public_layout(data: Path) -> bool:
    return (data / "xray" / "open-i").is_dir() or (data / "xray" / "nih").is_dir() or any(data.glob("eeg/*.tar.xz"))


def at_this_clinic(with_files_of: Modality | None = None) -> list[Reported]:
    """Other studies get no `path`, because each file may have to be downloaded."""
    found = []
    standing = Precedent.objects.exclude(findings="", impression="")
    patient_ids = standing.values_list("report__study__patient", flat=True)
    audit.record(audit.Action.READ, "all reports, to train", by=User.objects.operator(), patient_ids=patient_ids)
    for precedent in standing.select_related("report__study").prefetch_related("report__study__files"):
        modality, report = Modality(precedent.modality), precedent.as_past_report()
        if precedent.report is None:
            found.append(Reported(modality, report, _patient_of(report)))
            continue
        study = precedent.report.study
        analysis, files = study.analysis, list(study.files.all())
        path = files[analysis.view if analysis else 0].path if modality == with_files_of else None
        patient = str(study) if study.patient_id is None else f"patient {study.patient_id}"
        found.append(Reported(modality, report, patient, path, analysis.embedding if analysis else ()))
    return found


@contextmanager
def in_folder(data: Path) -> Iterator[list[Reported]]:
    """Each study file that has a .txt report of the same stem beside it. `data` may be an archive."""
    with unpacked([data]) as sources:
        texts = {_stem(source): source for source in sources if source.suffix == ".txt"}
        # A BrainVision header goes before its ".eeg", which is also a format of its own.
        in_order = sorted((one for one in sources if one.suffix in MODALITY_OF), key=lambda one: one.suffix == ".eeg")
        found = [
            Reported(MODALITY_OF[study.suffix], replace(report, id=name), _patient_of(report) or name, study.path)
            for study in in_order
            if (text := texts.pop(name := _stem(study), None))
            for report in list(read_archive([text]))[:1]
            if isinstance(report, PastReport)
        ]
        if not found:
            raise BadInput(
                f"{data.name} has no study beside a .txt report of the same name. "
                "Each report needs a heading such as Findings: or Impression:."
            )
        yield found


def _stem(source: Source) -> str:
    return str(source.name.with_suffix("")).lower()


def _patient_of(report: PastReport) -> str:
    return " ".join(report.private).lower()
