from playwright.sync_api import expect

from tests.browser.conftest import expect_accessible
from tests.patients.fhir_samples import bundle, condition, patient


def drop_beside_the_zone(page, path):
    devtools, data = page.context.new_cdp_session(page), {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 20, "y": 400, "data": data})


def test_a_coordinator_imports_records_finds_a_patient_and_reads_the_chart(clinic, page, tmp_path):
    others = [patient(f"q{number}", f"Ada Filler{number:02}") for number in range(60)]
    (tmp_path / "export.json").write_text(bundle(patient(), condition("Gout"), *others))
    clinic.sign_in(page, "coordinator")
    page.goto(clinic.url + "/patients/import/")
    expect_accessible(page)
    drop_beside_the_zone(page, tmp_path / "export.json")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open the patient list").click()

    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("51–61 of 61")).to_be_visible()
    page.get_by_label("Search patients").fill("quist")
    expect(page.get_by_text("1–1 of 1")).to_be_visible()
    assert "quist" not in page.url

    page.keyboard.press("F1")
    expect(page.locator("#keyboard-help")).to_contain_text("Import records")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="Gout")).to_be_visible()
    expect(page.get_by_text("Looking for trials")).to_be_hidden()
