"""A DICOM Basic Text structured report."""

import io
import threading
from collections import defaultdict
from typing import Any

from django.utils import timezone
from pydicom import Dataset, config, dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, BasicTextSRStorage, ExplicitVRLittleEndian

from clinic_app.reports.exports.document import OURS, Block, Code, Document, Standing, one_line
from ml.errors import BadInput
from ml.studies import Modality

MAKER = "Cohortscribe"
LONG_STRING, SHORT_STRING = 64, 16
SEXES = {"female": "F", "male": "M", "unknown": ""}
IMAGE_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
SHARED_WITH_IMAGES = (
    *("PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID"),
    *("StudyDate", "StudyTime", "StudyID", "StudyDescription", "AccessionNumber", "ReferringPhysicianName"),
)
STATUS = Code("status", OURS, "Report status")
_VALIDATION = threading.Lock()  # pydicom has one setting for all threads.


def write(document: Document) -> bytes:
    # Images' tags are copied even if malformed, and pydicom's complaint would put a birth date in the log.
    with _VALIDATION, config.disable_value_validation():
        _report(document).save_as(content := io.BytesIO(), enforce_file_format=True)
    return content.getvalue()


def _report(document: Document) -> Dataset:
    images, issue = _images(document), len(document.changes)
    issued = timezone.localtime(document.changes[-1])
    status = Block(STATUS, STATUS.meaning, ((str(document.standing), False),))
    report = _dataset(
        SpecificCharacterSet="ISO_IR 192",
        **_patient_and_study(document, images),
        SOPClassUID=BasicTextSRStorage,
        SOPInstanceUID=_uid(document, f"issue {issue}"),
        Modality="SR",
        Manufacturer=MAKER,
        InstitutionName=_fitted(document.study.institution, LONG_STRING),
        SeriesInstanceUID=_uid(document, "series"),
        SeriesNumber=900,  # After the images, in a viewer's list.
        SeriesDescription="Retracted report" if document.standing is Standing.RETRACTED else "Report",
        InstanceNumber=issue,
        ContentDate=f"{issued:%Y%m%d}",
        ContentTime=f"{issued:%H%M%S}",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CompletionFlag="COMPLETE",
        VerificationFlag="VERIFIED",
        PreliminaryFlag="FINAL",
        VerifyingObserverSequence=[
            _dataset(
                VerifyingObserverName=_person(signature.name),
                VerifyingOrganization=MAKER,
                VerificationDateTime=f"{timezone.localtime(signature.at):%Y%m%d%H%M%S%z}",
                VerifyingObserverIdentificationCodeSequence=[],
            )
            for signature in document.signatures
        ],
        **_container(document.code, [_section(block) for block in (status, *document.blocks)]),
    )
    if images:
        report.CurrentRequestedProcedureEvidenceSequence = _references(
            [[i[k].value for k in IMAGE_UIDS] for i in images]
        )
    if issue > 1:
        ours = [report.StudyInstanceUID, report.SeriesInstanceUID, BasicTextSRStorage]
        report.PredecessorDocumentsSequence = _references(
            [[*ours, _uid(document, f"issue {n}")] for n in range(1, issue)]
        )
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return report


def _images(document: Document) -> list[Dataset]:
    """The headers of those originals that are DICOM, and can be cited."""
    if document.study.modality != Modality.XRAY or not document.study.uid:
        return []
    paths = [file.path for file in document.study.latest.files.all()]
    if not all(path.exists() for path in paths):
        raise BadInput("An SR cites the study's images, and one is missing; restore it, or use another format.")
    headers = (dcmread(path, force=True, specific_tags=[*SHARED_WITH_IMAGES, *IMAGE_UIDS]) for path in paths)
    return [header for header in headers if all(header.get(keyword) for keyword in IMAGE_UIDS)]


def _patient_and_study(document: Document, images: list[Dataset]) -> dict[str, Any]:
    """An archive makes a second patient of a report whose tags differ from its images'.

    So the images' tags are copied, unless they name someone else. Then the report stays out of that person's study.
    """
    study, patient, accession = document.study, document.patient, document.accession
    if images and study.is_filed_under(str(images[0].get("PatientID", "")).strip()):
        return {keyword: str(images[0].get(keyword) or "") for keyword in SHARED_WITH_IMAGES}
    if _fitted(patient.number, LONG_STRING) != patient.number:
        raise BadInput(f"DICOM allows a record number of {LONG_STRING} characters, without '\\'; use another format.")
    return dict.fromkeys(SHARED_WITH_IMAGES, "") | {
        "PatientName": _person(patient.name),
        "PatientID": patient.number,
        "PatientBirthDate": document.birth_date.replace("-", "") if len(document.birth_date) == 10 else "",
        "PatientSex": SEXES[document.sex],
        "StudyInstanceUID": _uid(document, "study"),
        "StudyDate": f"{study.performed_on:%Y%m%d}" if study.performed_on else "",
        "StudyDescription": _fitted(document.description, LONG_STRING),
        "ReferringPhysicianName": _person(document.referrer),
        # Part of an accession number could be another study's.
        "AccessionNumber": accession if _fitted(accession, SHORT_STRING) == accession else "",
    }


def _section(block: Block) -> Dataset:
    text = _dataset(
        RelationshipType="CONTAINS",
        ValueType="TEXT",
        ConceptNameCodeSequence=[_concept(Code(block.label.lower()[:SHORT_STRING], OURS, block.label))],
        TextValue=block.text.replace("\n", "\r\n"),
    )
    return _dataset(RelationshipType="CONTAINS", **_container(block.code, [text]))


def _container(name: Code, content: list[Dataset]) -> dict[str, Any]:
    return {
        "ValueType": "CONTAINER",
        "ConceptNameCodeSequence": [_concept(name)],
        "ContinuityOfContent": "SEPARATE",
        "ContentSequence": content,
    }


def _references(instances: list[list[str]]) -> list[Dataset]:
    """Each instance is its `IMAGE_UIDS`."""
    studies: dict[str, dict[str, list[Dataset]]] = defaultdict(lambda: defaultdict(list))
    for study, series, kind, instance in instances:
        studies[study][series].append(_dataset(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=instance))
    return [
        _dataset(
            StudyInstanceUID=study,
            ReferencedSeriesSequence=[_dataset(SeriesInstanceUID=s, ReferencedSOPSequence=each[s]) for s in each],
        )
        for study, each in studies.items()
    ]


def _concept(code: Code) -> Dataset:
    return _dataset(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)


def _person(name: str) -> str:
    return _fitted(name.replace("^", " ").replace("=", " "), LONG_STRING)


def _fitted(text: str, most_bytes: int) -> str:
    """A backslash would split the value in two."""
    return one_line(text.replace("\\", "/")).encode()[:most_bytes].decode(errors="ignore")


def _uid(document: Document, part: str) -> UID:
    return UID(f"2.25.{document.identifier(part).int}")


def _dataset(**values: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset
