"""Small FHIR resources, and files made of them."""

import base64
import json


def coded(code, system="http://snomed.info/sct", display=None):
    return {"coding": [{"system": system, "code": code} | ({"display": display} if display else {})]}


def patient(id="p1", name="Nora Quist", **fields):
    *given, family = name.split()
    details = {"name": [{"given": given, "family": family}], "gender": "female", "birthDate": "1958-03-09"}
    return {"resourceType": "Patient", "id": id} | details | fields


def about(kind, id="r1", patient="p1", **fields):
    return {"resourceType": kind, "id": id, "subject": {"reference": f"Patient/{patient}"}} | fields


def condition(name="Gout", id="c1", **fields):
    return about("Condition", id, **{"code": {"text": name}} | fields)


def observation(id="o1", **fields):
    urate = {"status": "final", "code": coded("3084-1", "http://loinc.org", "Urate"), "effectiveDateTime": "2026-02-03"}
    return about("Observation", id, **urate | fields)


def order(id="m1", **fields):
    drug = {} if "medicationReference" in fields else {"medicationCodeableConcept": {"text": "Allopurinol"}}
    return about("MedicationRequest", id, **{"status": "active", "intent": "order"} | drug | fields)


def attachment(text, content_type="text/plain", encoding="utf-8"):
    return {"contentType": content_type, "data": base64.b64encode(text.encode(encoding)).decode()}


def bundle(*resources):
    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}, indent=1)


def lines(*resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources)


def deletion(url):
    return lines({"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": url}}]})
