from playwright.sync_api import expect

from tests.browser.conftest import expect_accessible
from tests.trials.registry.stand_in import number, study

SHEET = """Diabetes clinic, spring

Hospital no;Name;DOB;Zucker;Seen
A1042;Nora Quist;25.04.1960;7,5;03.04.2025
A1042;Nora Quist;25.04.1960;8,1;03.11.2025
"""


def test_a_coordinator_maps_a_sheet_reads_the_chart_and_undoes_the_import(clinic, page, tmp_path):
    (tmp_path / "clinic.csv").write_text(SHEET)
    clinic.sign_in(page, "coordinator")
    page.goto(clinic.url + "/patients/import/")
    clinic.upload(page, tmp_path / "clinic.csv")
    page.get_by_role("link", name="Match the columns").click()
    page.get_by_label("Zucker").select_option(label="Results of the test in the heading")
    page.get_by_label("Seen").select_option(label="Leave out")
    expect(page.locator("#preview")).to_contain_text("A result with no date")
    page.get_by_label("Seen").select_option(label="Date recorded or measured")
    expect(page.locator("#preview")).to_contain_text("3 Nov 2025")
    expect_accessible(page)
    page.get_by_role("button", name="Save and import").click()
    expect(page.locator("#job")).to_have_attribute("data-state", "done")
    receipt = page.url

    page.get_by_role("link", name="Open the patient list").click()
    page.get_by_role("link", name="Nora Quist").click()
    expect(page.locator(".timeline")).to_contain_text("Zucker: 8.1")
    expect(page.locator("#plot circle")).to_have_count(2)
    expect_accessible(page)

    page.goto(receipt)
    page.get_by_role("link", name="Undo…").click()
    page.get_by_role("button", name="Undo the import").click()
    page.get_by_role("link", name="Open the patient list").click()
    expect(page.locator("main")).not_to_contain_text("Nora Quist")


def test_a_coordinator_searches_the_registry_and_imports_a_trial_without_the_mouse(clinic, registry, page):
    registry.put(*map(study, range(3)))
    clinic.sign_in(page, "coordinator")
    keys = page.keyboard
    page.goto(clinic.url + "/trials/registry/")
    expect(page.get_by_label("Condition")).to_be_focused()
    keys.type("gout\n")
    expect(page.get_by_role("heading", name="3 trials")).to_be_visible()
    results = page.url
    for key in ("ArrowDown", "j", "Space"):
        keys.press(key)
    expect(page.get_by_label(number(1))).to_be_checked()
    keys.press("a")
    expect(page.locator("#job")).to_have_attribute("data-state", "done")

    page.goto(results)
    expect(page.locator("tr", has_text="Imported")).to_contain_text(number(1))
    page.get_by_label(number(2)).check()
    expect_accessible(page)
