"""The coordinator's day, from refreshing the records to exporting the log."""

import csv
import json
import re
from datetime import date, timedelta
from io import StringIO

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import expect_accessible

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


def import_records(clinic, page, path, *patients):
    page.goto(clinic.url + "/patients/import/")
    clinic.upload(page, write_records(path, *patients))


def test_a_coordinators_whole_day(clinic, page, tmp_path):
    clinic.sign_in(page, "coordinator")
    expect(page.get_by_text("No trials yet")).to_be_visible()
    patients = resources("Low", 6.2), resources("High", 8.4), resources("Late", 9.1, deceasedBoolean=True)
    import_records(clinic, page, tmp_path / "monday.ndjson", *patients)
    (tmp_path / "study.json").write_text(json.dumps(STUDY))
    page.goto(clinic.url + "/trials/import/")
    clinic.upload(page, tmp_path / "study.json")
    page.get_by_role("link", name="Open the trial").click()
    names, glyphs = page.locator(".sheet tbody th a"), page.locator(".plot .textpoint text")
    expect(names).to_have_text(["<i>Ann</i> High"])

    # Refresh the records, and see who is new.
    import_records(clinic, page, tmp_path / "tuesday.ndjson", resources("High", 8.4), resources("Fresh", 9.3))
    page.goto(clinic.url + "/trials/")
    expect_accessible(page)
    page.get_by_role("link", name="1 new").click()
    expect(names).to_have_text(["<i>Ann</i> Fresh"])

    # Review the chart, and what the network made of it.
    names.click()
    expect(page.get_by_role("group", name="I2", exact=True)).to_contain_text("9.3 %")
    expect(page.get_by_role("region", name="Attention, criteria by visits")).to_contain_text("A1c")
    for key in ("j", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("group", name="I2", exact=True).get_by_label("Reason")).to_be_focused()
    expect_accessible(page)
    page.get_by_role("link", name="Open the chart").click()
    expect(page.locator(".fits")).to_contain_text("NCT00000042")
    page.locator(".fits a").click()
    page.get_by_role("link", name="Matches").click()

    # The heatmap: a cell lies in line with its patient, and users' text stays text.
    expect(names).to_have_count(2)
    page.keyboard.press("0")
    expect(glyphs).to_have_count(12)
    cell, row = glyphs.nth(9).bounding_box(), names.nth(2).bounding_box()
    assert cell["y"] + cell["height"] / 2 == pytest.approx(row["y"] + row["height"] / 2, abs=2)
    last = glyphs.nth(11).bounding_box()
    page.mouse.move(last["x"] + 2, last["y"] + 4)
    expect(page.locator(".hovertext")).to_contain_text("<i>Ann</i> Low")
    expect(page.locator(".hovertext")).to_contain_text("<b>above</b>")

    # Override with a reason. A note that is not yet saved outlasts that, and stays with its patient.
    page.mouse.click(cell["x"] + 2, cell["y"] + 4)
    evidence = page.get_by_role("region", name="Evidence")
    expect(evidence.locator(".verdict h2")).to_have_text("Fails")
    expect(evidence.locator(".fact")).to_contain_text(re.compile("6.2 %.*Observation/a1c-Low", re.S))
    evidence.get_by_label("Note", exact=True).fill("Rang twice")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowUp")
    expect(evidence.locator("header h2")).not_to_contain_text("Low")
    expect(evidence.get_by_label("Note", exact=True)).to_be_empty()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("v")
    expect(evidence.get_by_label("Reason")).to_be_focused()
    evidence.locator(".written").evaluate("criterion => criterion.append(' long enough to scroll'.repeat(50))")
    expect_accessible(page)
    page.keyboard.type("8.1% at the county hospital\n")
    expect(evidence.locator(".override")).to_contain_text("county hospital")
    expect(page.locator("tr.is-current")).to_contain_text(re.compile("Low.*Possible", re.S))
    expect(evidence.get_by_label("Note", exact=True)).to_have_value("Rang twice")
    page.keyboard.press("Escape")

    # Ask the investigator, who answers.
    page.keyboard.press("q")
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    review = page.url
    page.keyboard.type("Will an outside HbA1c do?")
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(page.get_by_label("Status", exact=True)).to_be_focused()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_text("Waiting for Test Clinician")).to_be_visible()
    clinic.sign_in(page, "clinician")
    page.get_by_role("link", name="Questions", exact=True).click()
    expect(page.get_by_role("region", name="Question")).to_contain_text("6.2 %")
    expect_accessible(page)
    page.get_by_label("Answer", exact=True).fill("Yes, if it is repeated at screening.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Answered")).to_be_visible()

    # Log the outcome. Whoever enrols leaves the call list.
    clinic.sign_in(page, "coordinator")
    expect(page.get_by_role("link", name="1 answered")).to_be_visible()
    page.goto(review)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Choose another status")

    # A note that outlasts a redraw does not bring back the status that a colleague has changed meanwhile.
    page.get_by_label("Note", exact=True).fill("Left a message")
    with page.context.new_page() as colleague:
        colleague.goto(review)
        colleague.get_by_label("Status", exact=True).select_option("Declined")
        colleague.get_by_role("button", name="Save", exact=True).click()
        expect(colleague.get_by_role("region", name="History")).to_contain_text("Declined")
    page.evaluate("document.dispatchEvent(new Event('decided'))")
    expect(page.get_by_role("region", name="History")).to_contain_text("Declined")
    expect(page.get_by_label("Note", exact=True)).to_have_value("Left a message")
    assert page.get_by_label("Status", exact=True).input_value() == "declined"

    page.get_by_label("Question", exact=True).fill("Half a thought")
    page.get_by_label("Status", exact=True).select_option("Enrolled")
    page.get_by_label("Note", exact=True).fill("=Randomised today")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="History")).to_contain_text("Enrolled")
    expect(page.locator("#outcome")).to_be_focused()
    expect(page.get_by_label("Note", exact=True)).to_be_empty()
    expect(page.get_by_label("Question", exact=True)).to_have_value("Half a thought")
    page.keyboard.press("m")
    expect(names).to_have_count(3)
    page.keyboard.press("1")
    expect(names).to_have_count(2)

    # Correct a criterion, and see the counts change. Newer results wait while a field has the focus.
    page.get_by_role("region", name="Criteria").get_by_role("link", name="HbA1c").click()
    page.get_by_label("Lower limit", exact=True).focus()
    with_older_stamp = page.locator("#status").get_attribute("hx-get") + "-older"
    page.evaluate("url => htmx.ajax('GET', url, {target: '#status', swap: 'outerHTML'})", with_older_stamp)
    expect(page.get_by_role("button", name="Show them")).to_be_visible()
    expect(page.get_by_label("Lower limit", exact=True)).to_be_focused()
    page.get_by_label("Lower limit", exact=True).fill("9")
    page.get_by_role("button", name="Save correction").click()
    expect(page.get_by_role("region", name="Who changes")).to_contain_text("0 gained, 1 lost")
    expect_accessible(page)

    # A key of the evidence opens it first. A doubt about a finding shows in its reading.
    page.keyboard.press("m")
    expect(glyphs).to_have_count(4)
    for key in ("ArrowDown", "End", "ArrowLeft", "e"):
        page.keyboard.press(key)
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Other words may narrow it").check()
    page.keyboard.press("Enter")
    expect(page.locator(".comparison ins")).to_contain_text(re.compile("stroke.*other words may narrow it"))

    # The what-ifs are walked by keyboard.
    page.get_by_role("link", name="What if", exact=True).click()
    kept = page.locator(".what-if [type=checkbox]")
    expect(kept.first).to_be_visible()
    for key, row in (("j", 0), ("j", 1), ("ArrowDown", 2), ("k", 1)):
        page.keyboard.press(key)
        expect(kept.nth(row)).to_be_focused()
    page.keyboard.press("Space")
    expect(kept.nth(1)).not_to_be_checked()

    # Export the log.
    page.get_by_role("link", name="Log", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    (line,) = csv.DictReader(StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    assert (line["Name"], line["Status"], line["Status note"]) == ("<i>Ann</i> Low", "Enrolled", "'=Randomised today")
    assert all(words in line["History"] for words in ("county hospital", "outside HbA1c", "repeated at screening"))
