"""The viewers, by keyboard alone."""

import re

import pytest
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.data import get_testdata_file

from ml.eeg.simulation import simulate_recording
from tests.browser.conftest import expect_accessible
from tests.reports.made_up_studies import MAREN, write_film

CHEST, NARROW, EEG = 1, 2, 3
# Down the middle of the canvas.
GREYS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 3, 1, canvas.height / 2);
  return new Set(data.filter((_, at) => at % 4 === 0)).size;
}"""
TINT = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.reduce((most, red, at) => (at % 4 ? most : Math.max(most, red - data[at + 2])), 0);
}"""


@pytest.fixture(scope="module")
def studies(clinic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    chest = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False))
    chest.update(MAREN | {"StudyDate": "20260302", "AccessionNumber": ""})
    chest.save_as(folder / "1-frontal.dcm")
    write_film(folder / "1-lateral.dcm", StudyInstanceUID=chest.StudyInstanceUID, ViewPosition="LL")
    write_film(folder / "2.dcm", StudyDate="20250101", WindowCenter=50, WindowWidth=100, ImagerPixelSpacing=[2, 2])
    simulate_recording(folder / "3.edf", seed=1, findings=["Seizure", "Epileptiform Discharges"])
    clinic.manage("import_studies", str(folder))


@pytest.fixture
def read(clinic, studies, page):
    clinic.sign_in(page, "clinician")

    def open_study(number):
        page.goto(f"{clinic.url}/studies/{number}/")
        expect(page.locator(".stage").first).to_have_attribute("data-state", "ready")
        page.locator("textarea[name=findings]").focus()

    return open_study


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def until(page, script, comparison):
    page.wait_for_function(f"() => ({script})(document.querySelector('.stage canvas')) {comparison}")


def test_films_are_compared_overlaid_windowed_and_measured(read, page):
    read(CHEST)
    main, beside = page.locator(".stage").all()
    page.keyboard.type("vow 1")
    expect(page.locator("textarea[name=findings]")).to_have_value("vow 1")
    expect(main.locator("[data-readout]")).not_to_contain_text("Inverted")

    expect(page.get_by_label("Show where the model looked")).to_be_visible()
    press(page, "F6", "o", "b")
    expect(main.locator("[data-heat-name]")).to_contain_text("Airspace Opacity")
    until(page, TINT, "> 40")
    expect(beside.locator("[data-view-name]")).to_contain_text("LL")
    press(page, "c")
    expect(beside.locator("[data-view-name]")).to_contain_text("PRIOR X-ray, 1 Jan 2025")
    expect(beside).to_have_attribute("data-state", "ready")
    expect_accessible(page)
    press(page, "x", "v", "m", "ArrowRight")
    expect(beside.locator("[data-readout]")).to_contain_text("Inverted")
    expect(beside.locator("[data-length]")).to_contain_text("mm at detector")
    expect(main.locator("[data-readout]")).not_to_contain_text("Inverted")
    press(page, "x", "ArrowRight")
    expect(main.locator("[data-length]")).to_contain_text("pixels")
    press(page, "F6", "PageDown")
    expect(page.locator("textarea[name=findings]")).to_be_focused()
    expect(main.locator("[data-view-name]")).to_contain_text("LL")
    expect(main.locator("[data-heat-name]")).to_be_empty()

    read(NARROW)  # Its own window shows all but the top row as white.
    until(page, GREYS, "=== 1")
    press(page, "F6", "w", *["ArrowRight"] * 40, *["ArrowDown"] * 8)
    until(page, GREYS, "> 15")


def test_an_eeg_is_paged_filtered_and_searched_for_events(read, page):
    read(EEG)
    time = page.locator("[data-time]")
    press(page, "PageDown")
    expect(time).to_have_text("0:10 / 2:00")
    expect(page.locator("textarea[name=findings]")).to_be_focused()
    press(page, "F6", "ArrowRight", "Shift+ArrowLeft")
    expect(time).to_have_text("0:19 / 2:00")
    with page.expect_request(re.compile(r"start=19&montage=transverse&low=1\.6&high=35$")):
        press(page, "m", "[", "]", "x")

    expect(page.locator("[data-anchor='Epileptiform Discharges']")).to_have_attribute("aria-pressed", "false")
    expect(page.get_by_label("Kind of event")).to_contain_text("Seizure candidate (1)")
    page.get_by_role("button", name=re.compile(r"^Spikes\?")).press("Enter")
    press(page, ".", ".", ",")
    expect(page.locator("[data-place]")).to_contain_text("2 of")
    page.get_by_role("button", name=re.compile(r"^Seizure\?")).press("Enter")
    expect(time).to_have_text(re.compile(r"^(0:[3-5]|1:[01])\d"))
    expect_accessible(page)
    page.get_by_role("slider").press("End")
    expect(time).to_have_text("1:50 / 2:00")
