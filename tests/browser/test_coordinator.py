"""The coordinator's job, from uploading files to reading a cell's evidence."""

import json
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

MARKED_UP = "ALT <b>above</b> 90 U/L & <a href='/x'>rising</a>"
CRITERIA = f"""Inclusion Criteria:

* Type 2 diabetes
* HbA1c \\> 7.5%
* Willing to keep a food diary

Exclusion Criteria:

* Stroke within the last 6 months
* {MARKED_UP}"""
STUDY = {
    "protocolSection": {
        "identificationModule": {"nctId": "NCT00000042", "briefTitle": "Sugar study"},
        "eligibilityModule": {"eligibilityCriteria": CRITERIA},
    }
}


def resources(family, hba1c, **more):
    def coded(system, code, text):
        return {"coding": [{"system": system, "code": code, "display": text}]}

    about = {"subject": {"reference": f"Patient/{family}"}}
    name = [{"given": ["<i>Ann</i>"], "family": family}]
    yield {"resourceType": "Patient", "id": family, "name": name, "gender": "female", "birthDate": "1962-03-04", **more}
    yield about | {
        "resourceType": "Condition",
        "id": f"diabetes-{family}",
        "code": coded("http://hl7.org/fhir/sid/icd-10-cm", "E11.9", "Type 2 diabetes mellitus"),
        "onsetDateTime": "2014-06-01",
    }
    yield about | {
        "resourceType": "Observation",
        "id": f"a1c-{family}",
        "status": "final",
        "code": coded("http://loinc.org", "4548-4", "Hemoglobin A1c"),
        "effectiveDateTime": str(date.today() - timedelta(days=12)),
        "valueQuantity": {"value": hba1c, "unit": "%", "code": "%"},
    }


def write_records(path, *patients):
    path.write_text("\n".join(json.dumps(resource) for patient in patients for resource in patient))
    return path


def test_a_coordinator_goes_from_files_to_evidence(clinic, page, tmp_path):
    clinic.sign_in(page, "coordinator")
    expect(page.get_by_text("No trials yet")).to_be_visible()

    patients = resources("Low", 6.2), resources("High", 8.4), resources("Late", 9.1, deceasedBoolean=True)
    page.goto(clinic.url + "/patients/import/")
    clinic.upload(page, write_records(tmp_path / "records.ndjson", *patients))
    (tmp_path / "study.json").write_text(json.dumps(STUDY))
    page.goto(clinic.url + "/trials/import/")
    clinic.upload(page, tmp_path / "study.json")
    page.get_by_role("link", name="Open the trial").click()

    names = page.locator(".sheet tbody th")
    expect(names).to_have_text(["<i>Ann</i> High", "<i>Ann</i> Low"])
    glyphs = page.locator(".plot .textpoint text")
    expect(glyphs).to_have_count(8)
    expect(page.get_by_role("region", name="Criteria")).to_contain_text("Willing to keep a food diary")

    # The second patient's HbA1c lies in line with her name.
    cell, row = glyphs.nth(5).bounding_box(), names.nth(1).bounding_box()
    assert cell["y"] + cell["height"] / 2 == pytest.approx(row["y"] + row["height"] / 2, abs=2)
    expect(glyphs.nth(5)).to_have_text("✕")
    page.mouse.click(cell["x"] + 2, cell["y"] + 4)
    evidence = page.get_by_role("region", name="Evidence")
    expect(evidence.locator(".verdict h2")).to_have_text("Fails")
    expect(evidence.locator(".fact")).to_contain_text("6.2 %")
    expect(evidence.locator(".fact")).to_contain_text("Observation/a1c-Low")
    expect(evidence.get_by_text("in all")).to_be_visible()

    page.keyboard.press("ArrowUp")
    expect(evidence.locator(".fact")).to_contain_text("8.4 %")
    page.keyboard.press("Escape")
    expect(evidence).to_be_hidden()

    last = glyphs.nth(3).bounding_box()
    page.mouse.move(last["x"] + 2, last["y"] + 4)
    expect(page.locator(".hovertext")).to_contain_text("<i>Ann</i> High")
    expect(page.locator(".hovertext")).to_contain_text("<b>above</b>")

    page.keyboard.press("a")
    expect(glyphs.nth(5)).not_to_have_text("✕")
    page.keyboard.press("4")
    expect(names).to_have_text(["<i>Ann</i> Low"])
    expect(page.get_by_role("button", name="Attention")).to_have_attribute("aria-pressed", "true")

    # A corrected result reaches the open page by itself.
    clinic.manage("import_records", write_records(tmp_path / "later.ndjson", resources("Low", 7.9)))
    expect(page.get_by_text("Nobody is in this tier")).to_be_visible()
