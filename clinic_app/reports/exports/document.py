"""What every format says: a signed report with its corrections, as plain values."""

import re
import uuid
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from django.utils import dateformat, timezone

from clinic_app.accounts.models import User
from clinic_app.patients.models import Patient
from clinic_app.reports.models import Addendum, CriticalResult, Means, Report, Study
from clinic_app.reports.withdrawals import Pieces, marked_addenda, marked_sections
from ml.errors import BadInput
from ml.records import Days
from ml.studies import Modality

# No format can carry control characters, and a direction override could make a line read backwards.
UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202d\u202e\ufeff\ufffe\uffff]")
LOINC, OURS = "LN", "99COHORTSCRIBE"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


TITLES = {
    Modality.XRAY: Code("18748-4", LOINC, "Diagnostic Imaging Report"),
    Modality.EEG: Code("11523-8", LOINC, "EEG study"),
}
SERVICES = {Modality.XRAY: "RAD", Modality.EEG: "EN"}  # HL7 table 0074, which FHIR shares.
FILM_SECTIONS = {
    "history": Code("18785-6", LOINC, "Indications for Procedure"),
    "technique": Code("55111-9", LOINC, "Current Procedure Descriptions"),
    "comparison": Code("55114-3", LOINC, "Prior Procedure Descriptions"),
    "findings": Code("59776-5", LOINC, "Findings"),
    "impression": Code("19005-8", LOINC, "Impressions"),
    "advice": Code("18783-1", LOINC, "Recommendations"),
}
EEG_SECTIONS = FILM_SECTIONS | {
    "history": Code("11329-0", LOINC, "History"),
    "impression": Code("55110-1", LOINC, "Conclusions"),
    "correlation": Code("correlation", OURS, "Clinical correlation"),
}
ADDENDUM = Code("55107-7", LOINC, "Addendum")
RETRACTION = Code("retraction", OURS, "Retraction")
CRITICAL = Code("73568-8", LOINC, "Communication of Critical Results")


class Standing(StrEnum):
    FINAL = "Final"
    APPENDED = "Final, with an addendum"
    CORRECTED = "Corrected by an addendum"
    RETRACTED = "Retracted"


class Signature(NamedTuple):
    name: str
    username: str
    at: datetime

    def __str__(self) -> str:
        return f"Signed by {self.name}, {moment(self.at)}"


@dataclass(frozen=True)
class Block:
    """A section, an addendum or a critical result. `pieces` is its text, each with whether it was withdrawn."""

    code: Code
    label: str
    pieces: tuple[tuple[str, bool], ...]
    is_void: bool = False

    @property
    def text(self) -> str:
        """For formats that cannot strike text through."""
        marked = "".join(f"[Withdrawn: {text}]" if is_withdrawn else text for text, is_withdrawn in self.pieces)
        return f"[Retracted: {marked}]" if self.is_void else marked


@dataclass(frozen=True)
class Document:
    """`changes` are the moments at which it changed, the signing first. Each makes a new issue."""

    study: Study
    patient: Patient
    standing: Standing
    blocks: tuple[Block, ...]
    conclusion: str
    signatures: tuple[Signature, ...]
    changes: tuple[datetime, ...]

    @property
    def title(self) -> str:
        return one_line(f"{self.study.kind} report")

    @property
    def code(self) -> Code:
        return TITLES[Modality(self.study.modality)]

    @property
    def service(self) -> str:
        return SERVICES[Modality(self.study.modality)]

    @property
    def birth_date(self) -> str:
        """In ISO form, to the day, month or year, whichever is certain."""
        if not self.patient.born or self.patient.estimated:
            return ""
        first, last = self.patient.born.earliest.isoformat(), self.patient.born.latest.isoformat()
        return next(first[:length] for length in (10, 7, 4, 0) if first[:length] == last[:length])

    @property
    def sex(self) -> str:
        return "unknown" if self.patient.estimated else str(self.patient.sex)

    @cached_property
    def accession(self) -> str:
        """A receiver would file the report under whichever patient's order this is."""
        return one_line(self.study.accession) if self.study.is_own_order else ""

    @cached_property
    def referrer(self) -> str:
        return one_line(self.study.referrer) if self.study.is_own_order else ""

    @cached_property
    def description(self) -> str:
        """An EEG's can be a plain EDF's free text about its patient, which may name someone else."""
        return "" if self.study.modality == Modality.EEG else one_line(self.study.description)

    @property
    def details(self) -> list[tuple[str, str]]:
        study, patient = self.study, self.patient
        details = {
            "Patient": patient.name,
            "Record number": patient.number,
            "Born": _days(patient.born) if patient.born and not patient.estimated else "Not recorded",
            "Sex": self.sex.capitalize(),
            "Referrer": self.referrer,
            "Examination": ", ".join(filter(None, [study.kind, self.description])),
            "Performed": _day(study.performed_on) if study.performed_on else "Unknown",
            "Facility": study.institution,
            "Accession": self.accession,
            "Status": self.standing,
        }
        return [(label, one_line(value)) for label, value in details.items() if value]

    def identifier(self, part: str = "") -> uuid.UUID:
        """The same at every export, so that a receiver knows a repeat. The signing's microsecond sets clinics apart."""
        signing = self.signatures[0]
        seed = f"cohortscribe:{self.study.pk}:{self.patient.pk}:{signing.username}:{signing.at.timestamp()}:{part}"
        return uuid.uuid5(uuid.NAMESPACE_URL, seed)


def document_of(study: Study) -> Document:
    report = study.report
    if not (report.signed_at and report.signed_by):
        raise BadInput("Only a signed report can be exported; sign it first.")
    if not study.patient:
        raise BadInput("This report names no patient, so a receiver could not file it; assign a patient first.")
    addenda = list(report.addenda.select_related("signed_by"))
    results = list(report.critical_results.select_related("recorded_by"))
    standing = _standing(addenda)
    is_void = standing is Standing.RETRACTED
    codes = EEG_SECTIONS if study.modality == Modality.EEG else FILM_SECTIONS
    withdrawn = {sentence for addendum in addenda for sentence in addendum.withdrawn}
    # Corrections come first, so that nobody reads the report without them.
    blocks = [
        *(_addendum(addendum, pieces, is_void) for addendum, pieces in marked_addenda(report)),
        *(_block(codes[heading.name], heading.label, pieces, is_void) for heading, pieces in marked_sections(report)),
        *(_critical(result, result.sentence in withdrawn, is_void) for result in results),
    ]
    signatures = [
        _signature(report.signed_as, report.signed_by, report.signed_at),
        *(_signature(a.signed_as, a.signed_by, a.signed_at) for a in addenda),
    ]
    changes = sorted([*(s.at for s in signatures), *(result.recorded_at for result in results if result.recorded_at)])
    return Document(
        study, study.patient, standing, tuple(blocks), _conclusion(report), tuple(signatures), tuple(changes)
    )


def one_line(text: str) -> str:
    return " ".join(UNPRINTABLE.sub("", text).split())


def moment(at: datetime) -> str:
    return dateformat.format(timezone.localtime(at), "j M Y, H:i T")


def _standing(addenda: list[Addendum]) -> Standing:
    if any(addendum.is_retraction for addendum in addenda):
        return Standing.RETRACTED
    if any(addendum.withdrawn for addendum in addenda):
        return Standing.CORRECTED
    return Standing.APPENDED if addenda else Standing.FINAL


def _conclusion(report: Report) -> str:
    """Some receivers show nothing else, so it holds only what still stands."""
    if report.retraction:
        return _printable(f"This report was retracted: {report.retraction.text}")
    standing = report.standing_sentences()
    impression = report.impression.strip() if not report.addenda.exists() else " ".join(standing["impression"])
    added = f"Addendum: {' '.join(standing['addenda'])}" if standing["addenda"] else ""
    return _printable("\n".join(filter(None, [impression, added])))


def _addendum(addendum: Addendum, pieces: Pieces, is_void: bool) -> Block:
    signed = (f"\n{_signature(addendum.signed_as, addendum.signed_by, addendum.signed_at)}", False)
    if addendum.is_retraction:
        return _block(
            RETRACTION, "Retracted", [(f"Nothing in this report stands. {addendum.text}", False), signed], False
        )
    withdrawals = [(f"\nWithdraws: {sentence}", False) for sentence in addendum.withdrawn]
    return _block(ADDENDUM, "Addendum", [*pieces, *withdrawals, signed], is_void)


def _critical(result: CriticalResult, is_withdrawn: bool, is_void: bool) -> Block:
    if not result.told_at:
        telling = f"No communication is on record yet. It is due by {moment(result.due_at)}."
    elif result.means == Means.NOT_NEEDED:
        telling = f"{result.get_means_display()}: {result.told}. Recorded by {result.recorded_by}."
    else:
        how = f"{result.get_means_display()}, {moment(result.told_at)}"
        telling = f"Told: {result.told}. {how}. Recorded by {result.recorded_by}."
    return _block(CRITICAL, "Critical finding", [(result.finding, is_withdrawn), (f"\n{telling}", False)], is_void)


def _block(code: Code, label: str, pieces: Pieces, is_void: bool) -> Block:
    return Block(code, label, tuple((_printable(text), marked) for text, marked in pieces if text), is_void)


def _signature(name: str, user: User, at: datetime) -> Signature:
    return Signature(one_line(name), user.username, at)


def _printable(text: str) -> str:
    return UNPRINTABLE.sub("", re.sub("\r\n|[\r\v\f\x85\u2028\u2029]", "\n", text).replace("\t", " "))


def _day(day: date) -> str:
    return dateformat.format(day, "j M Y")


def _days(days: Days) -> str:
    return " to ".join(map(_day, dict.fromkeys([days.earliest, days.latest])))
