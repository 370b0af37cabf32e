"""A FHIR R4 DiagnosticReport that contains all that it refers to."""

from base64 import b64encode
from typing import Any

import orjson
from django.utils.html import format_html, format_html_join

from clinic_app.reports.exports import pdf, text
from clinic_app.reports.exports.document import CRITICAL, LOINC, Block, Code, Document, Standing, one_line

HL7_CODES = "http://terminology.hl7.org/CodeSystem/"
STATUSES = {
    Standing.FINAL: "final",
    Standing.APPENDED: "appended",
    Standing.CORRECTED: "corrected",
    Standing.RETRACTED: "entered-in-error",
}


def write(document: Document) -> bytes:
    study = document.study
    signers = {signature.username: signature.name for signature in document.signatures}
    practitioners = [
        {"resourceType": "Practitioner", "id": f"signer-{number}", "name": [{"text": name}]}
        for number, name in enumerate(signers.values(), start=1)
    ]
    observations = [_observation(block, number) for number, block in enumerate(document.blocks, start=1)]
    orders, facilities = _orders(document), _facilities(document)
    forms = {"text/plain; charset=utf-8": text.write(document), "application/pdf": pdf.write(document)}
    report = {
        "resourceType": "DiagnosticReport",
        "id": str(document.identifier()),
        "text": {"status": "generated", "div": _narrative(document)},
        "contained": [_patient(document), *practitioners, *orders, *facilities, *observations],
        "identifier": [
            {"system": "urn:ietf:rfc:3986", "value": document.identifier().urn},
            *_identifiers("ACSN", document.accession),
        ],
        "basedOn": _references(orders),
        "status": STATUSES[document.standing],
        "category": [_hl7_concept("v2-0074", document.service)],
        "code": _concept(document.code, document.description or document.title),
        "subject": {"reference": "#patient", "identifier": _identifiers("MR", document.patient.number)[0]},
        "effectiveDateTime": study.performed_on,
        "issued": document.changes[-1],
        "performer": _references(facilities),
        "resultsInterpreter": _references(practitioners),
        "result": [{"reference": f"#{each['id']}", "display": each["code"]["text"]} for each in observations],
        "conclusion": document.conclusion,
        "presentedForm": [
            {"contentType": media_type, "title": document.title, "data": b64encode(content).decode()}
            for media_type, content in forms.items()
        ],
    }
    return orjson.dumps(_filled(report), option=orjson.OPT_INDENT_2)


def _patient(document: Document) -> dict[str, Any]:
    name = one_line(document.patient.name)
    return _filled(
        {
            "resourceType": "Patient",
            "id": "patient",
            "identifier": _identifiers("MR", document.patient.number),
            "name": name and [{"text": name}],
            "gender": document.sex,
            "birthDate": document.birth_date,
        }
    )


def _orders(document: Document) -> list[dict[str, Any]]:
    order = {"resourceType": "ServiceRequest", "id": "order", "status": "completed", "intent": "order"}
    people = {"subject": {"reference": "#patient"}, "requester": {"display": document.referrer}}
    return [order | people] if document.referrer else []


def _facilities(document: Document) -> list[dict[str, Any]]:
    name = one_line(document.study.institution)
    return [{"resourceType": "Organization", "id": "facility", "name": name}] if name else []


def _references(resources: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [{"reference": f"#{each['id']}"} for each in resources]


def _observation(block: Block, number: int) -> dict[str, Any]:
    is_corrected = any(is_withdrawn for _, is_withdrawn in block.pieces)
    status = "entered-in-error" if block.is_void else "corrected" if is_corrected else "final"
    is_critical = block.code == CRITICAL and status == "final"
    return _filled(
        {
            "resourceType": "Observation",
            "id": f"part-{number}",
            "status": status,
            "code": _concept(block.code, block.label),
            "subject": {"reference": "#patient"},
            "valueString": block.text,
            "interpretation": is_critical and [_hl7_concept("v3-ObservationInterpretation", "AA")],
        }
    )


def _narrative(document: Document) -> str:
    def lines(block: Block) -> str:
        return format_html_join("", "{}<br/>", ((line,) for line in block.text.split("\n")))

    details = format_html_join("", "<tr><th>{}</th><td>{}</td></tr>", document.details)
    blocks = format_html_join("", "<h2>{}</h2><p>{}</p>", ((block.label, lines(block)) for block in document.blocks))
    page = '<div xmlns="http://www.w3.org/1999/xhtml"><h1>{}</h1><table>{}</table>{}<p>{}</p></div>'
    return format_html(page, document.title, details, blocks, str(document.signatures[0]))


def _concept(code: Code, label: str) -> dict[str, Any]:
    coding = code.scheme == LOINC and [{"system": "http://loinc.org", "code": code.value}]
    return _filled({"coding": coding, "text": label})


def _hl7_concept(table: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": HL7_CODES + table, "code": code}]}


def _identifiers(kind: str, value: str) -> list[dict[str, Any]]:
    return [{"type": _hl7_concept("v2-0203", kind), "value": one_line(value)}] if value else []


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    """FHIR allows no null, empty string or empty list."""
    return {name: value for name, value in fields.items() if value}
