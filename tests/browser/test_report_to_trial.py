"""Where the two jobs meet: a signed report is evidence for trial matching."""

import json
from contextlib import suppress
from datetime import date

import pytest
from playwright.sync_api import Error, expect

from tests.reports.made_up_studies import write_film

pytestmark = pytest.mark.slow

SENTENCE = "There is a moderate left pleural effusion."
TRIAL = {
    "protocolSection": {
        "identificationModule": {"nctId": "NCT00000043", "briefTitle": "Dry chest study"},
        "eligibilityModule": {
            "eligibilityCriteria": "Inclusion Criteria:\n* Age 18 or older\nExclusion Criteria:\n* Pleural effusion"
        },
    }
}


def test_a_signed_effusion_rules_the_patient_out_until_an_addendum_withdraws_it(clinic, page, browser, tmp_path):
    clinic.sign_in(page, "clinician")
    page.goto(clinic.url + "/studies/upload/")
    clinic.upload(page, write_film(tmp_path / "film.dcm", StudyDate=f"{date.today():%Y%m%d}"))
    page.get_by_role("link", name="film.dcm").click()
    expect(page.locator("#findings")).to_be_focused()
    study = page.url

    desk = browser.new_page()
    clinic.sign_in(desk, "coordinator")
    (tmp_path / "trial.json").write_text(json.dumps(TRIAL))
    desk.goto(clinic.url + "/trials/import/")
    clinic.upload(desk, tmp_path / "trial.json")

    def expect_tier(tier):
        """The worker files the report and screens again, so the coordinator looks until it has."""
        badge = desk.get_by_role("region", name="Criteria").get_by_text(tier, exact=True)
        for _ in range(120):
            desk.goto(clinic.url + "/trials/1/review/1/")
            with suppress(Error):  # The page may reload itself just then.
                if badge.count():
                    return
            desk.wait_for_timeout(1500)
        pytest.fail(f"The patient never became {tier}.")

    expect_tier("Eligible")
    page.locator("#findings").fill(SENTENCE)
    page.locator("#impression").fill("As described.")
    page.keyboard.press("Control+Enter")
    page.locator("#signing .primary").click()
    expect_tier("Ineligible")
    expect(desk.get_by_text(SENTENCE).first).to_be_visible()

    page.goto(study)
    page.get_by_text("Add an addendum").click()
    page.get_by_label("Addendum", exact=True).fill("That was an overlying fold of skin.")
    page.get_by_label(SENTENCE).check()
    page.keyboard.press("Control+Enter")
    expect(page.locator("del")).to_have_text(SENTENCE)
    expect_tier("Eligible")
