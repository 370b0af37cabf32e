"""An HL7 v2.5.1 ORU^R01 message."""

from datetime import datetime

from django.conf import settings
from django.utils import timezone

from clinic_app.reports.exports.document import CRITICAL, OURS, Block, Code, Document, Standing, one_line

ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\", "\n": "\\.br\\"})
SEXES = {"female": "F", "male": "M", "unknown": "U"}
SIGNATURE = Code("signature", OURS, "Signature")


def write(document: Document) -> bytes:
    study, patient, signing = document.study, document.patient, document.signatures[0]
    status = "F" if len(document.changes) == 1 else "C"
    performed = f"{study.performed_on:%Y%m%d}" if study.performed_on else ""
    header = {
        2: "^~\\&",
        3: "COHORTSCRIBE",
        7: _time(timezone.now()),
        9: "ORU^R01^ORU_R01",
        10: document.identifier(f"issue {len(document.changes)}").hex[:20],
        11: "T" if settings.IS_DEMO else "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    person = {
        1: "1",
        3: _field(patient.number, "", "", "", "MR"),
        5: _field(patient.name or "Unknown"),
        7: document.birth_date.replace("-", ""),
        8: SEXES[document.sex],
    }
    request = {
        1: "1",
        3: _field(str(study.pk), "COHORTSCRIBE"),
        4: _field(document.code.value, document.code.meaning, document.code.scheme, "", document.description),
        7: performed,
        16: _field("", document.referrer),
        18: _field(document.accession),
        22: _time(document.changes[-1]),
        24: document.service,
        25: status,
        32: f"{_field(signing.username)}&{_field(signing.name)}",
    }
    signed = Block(SIGNATURE, SIGNATURE.meaning, ((str(signing), False),), document.standing is Standing.RETRACTED)
    observations = (
        {
            1: str(number),
            2: "FT",
            3: _field(block.code.value, block.label, block.code.scheme),
            4: str(number),
            5: _escaped(block.text),
            8: "AA" if block.code == CRITICAL and not (block.is_void or block.pieces[0][1]) else "",
            11: "W" if block.is_void else status,
            14: performed,
            23: _field(study.institution),
        }
        for number, block in enumerate([*document.blocks, signed], start=1)
    )
    segments = [("MSH", header), ("PID", person), ("OBR", request), *(("OBX", fields) for fields in observations)]
    return "".join(_segment(name, fields) for name, fields in segments).encode()


def _segment(name: str, fields: dict[int, str]) -> str:
    first = 2 if name == "MSH" else 1  # MSH-1 is the separator itself.
    return "|".join([name, *(fields.get(number, "") for number in range(first, max(fields) + 1))]).rstrip("|") + "\r"


def _field(*components: str) -> str:
    return "^".join(_escaped(one_line(component)) for component in components).rstrip("^")


def _escaped(text: str) -> str:
    """A bare pair of quotation marks would tell the receiver to delete the value."""
    return "\\X22\\\\X22\\" if text == '""' else text.translate(ESCAPES)


def _time(at: datetime) -> str:
    return f"{timezone.localtime(at):%Y%m%d%H%M%S%z}"
