"""The clinician's job, from upload to a signed report, and the editor's promises on the way."""

import re

import pytest
from playwright.sync_api import expect
from pydicom.data import get_testdata_file

from tests.reports.made_up_studies import write_eeg, write_film

pytestmark = pytest.mark.slow


def shortcut(page, key):
    page.wait_for_load_state()  # Keys do nothing until the page's script has loaded.
    page.keyboard.press(key)


def upload(clinic, page, *files):
    clinic.sign_in(page, "clinician")
    shortcut(page, "u")
    clinic.upload(page, *files)


def wait_until_ready(page):
    expect(page.locator(".stage")).to_have_attribute("data-state", "ready")
    expect(page.locator("#editor")).to_have_attribute("data-suggestions", "ready")


def ghost(page):
    return page.locator(".has-ghost .ghost")


def picture(page):
    """What the viewer shows, once it has drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(".stage canvas").evaluate("canvas => canvas.toDataURL()")


def sign(page, impression):
    page.locator("#impression").fill(impression)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#signing")).to_contain_text(impression)
    page.keyboard.press("Enter")
    expect(page.get_by_text("You signed the report")).to_be_visible()


@pytest.fixture
def editor(clinic, page, tmp_path):
    """The reading page of a new film, with the caret in its findings."""
    upload(clinic, page, write_film(tmp_path / "film.dcm", PixelSpacing=[0.5, 0.5]))
    page.get_by_role("link", name="film.dcm").click()
    wait_until_ready(page)
    return page


def test_a_film_goes_from_upload_to_signed_and_its_sentence_is_offered_in_the_next(clinic, page, tmp_path):
    upload(clinic, page, get_testdata_file("RG1_UNCR.dcm", download=False), write_film(tmp_path / "second.dcm"))
    page.get_by_role("link", name="RG1_UNCR.dcm").click()
    wait_until_ready(page)
    signed_url = page.url
    expect(page.locator(".banner")).to_contain_text("9RG1")
    page.get_by_text("All probabilities").click()
    expect(page.locator(".scores")).to_contain_text(re.compile(r"Cardiomegaly\s*[<>]?\d+%"))
    expect(page.locator(".chip.chosen")).to_have_count(0)

    page.get_by_label("Anchors", exact=True).press_sequentially("enlarged hea\nleft\n")
    expect(page.locator(".chip.chosen")).to_have_count(2)
    assert sorted(page.locator(".chip.chosen").all_text_contents()) == ["Cardiomegaly", "left"]
    page.locator("#findings").press_sequentially("The azygos fissure is incidentally demonstrated.")
    page.locator("#impression").fill("Large heart.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#signing [data-text=anchors]")).to_contain_text("left")
    page.keyboard.press("Escape")
    sign(page, "Cardiomegaly.")

    expect(page.locator(".banner")).to_contain_text("Maren Quill")
    wait_until_ready(page)
    page.keyboard.type("The azygos fis")
    expect(ghost(page)).to_contain_text("sure is incidentally")
    expect(page.get_by_text("From your reports")).to_be_visible()

    page.goto(signed_url)
    expect(page.locator("#finished")).to_contain_text("Signed by Test Clinician")
    expect(page.locator("textarea")).to_have_count(0)


def test_an_eeg_goes_from_upload_to_signed(clinic, page, tmp_path):
    upload(clinic, page, write_eeg(tmp_path / "routine.edf", "Generalized Slowing", seconds=60))
    page.get_by_role("link", name="Open the worklist").click()
    shortcut(page, "e")
    expect(page.locator("tbody tr")).to_have_count(1)
    shortcut(page, "j")
    page.keyboard.press("Enter")
    wait_until_ready(page)
    expect(page.locator(".banner")).to_contain_text("Tobias Wrenfield")

    page.keyboard.press("PageDown")
    expect(page.locator("[data-time]")).to_have_text("0:10 / 1:00")
    page.keyboard.press("F4")
    page.keyboard.press("End")
    expect(page.locator("[data-time]")).to_have_text("0:50 / 1:00")
    before = picture(page)
    page.keyboard.press("ArrowDown")
    expect(page.locator("[data-sensitivity]")).to_have_text("10 µV/mm")
    assert picture(page) != before
    with page.expect_response(re.compile("montage=average")) as response:
        page.get_by_label("Montage").select_option("average")
    assert response.value.json()["montage"] == "average"

    page.locator("#findings").focus()
    page.locator(".chip", has_text="Generalized Slowing").click()
    page.keyboard.type("The posterior dom")
    expect(ghost(page)).to_contain_text("inant rhythm")
    page.keyboard.press("Tab")
    sign(page, "Generalized slowing.")
    shortcut(page, "4")
    expect(page.locator("tbody")).to_contain_text("Test Clinician")


def test_a_trace_opens_at_a_sensitivity_that_keeps_its_channels_apart(clinic, page, tmp_path):
    upload(clinic, page, write_eeg(tmp_path / "routine.edf", seconds=20))
    page.get_by_role("link", name="routine.edf").click()
    wait_until_ready(page)
    expect(page.locator("[data-sensitivity]")).to_have_text("7 µV/mm")
    page.set_viewport_size({"width": 1280, "height": 400})
    page.reload()
    expect(page.locator("[data-sensitivity]")).to_have_text(re.compile(r"^\d\d µV/mm"))
    page.keyboard.type("Normal.")
    sign(page, "Normal.")  # Takes it off the worklist, which the other tests share.


def test_the_film_can_be_windowed_zoomed_panned_inverted_measured_and_reset(editor):
    editor.keyboard.press("F4")
    pictures = [picture(editor)]
    for key in ("Shift+ArrowLeft", "+", "ArrowDown", "v"):
        editor.keyboard.press(key)
        pictures.append(picture(editor))
    assert len(set(pictures)) == 5
    editor.keyboard.press("r")
    assert picture(editor) == pictures[0]

    editor.keyboard.press("F4")
    editor.get_by_role("button", name="Ruler").click()
    stage = editor.locator(".stage").bounding_box()
    editor.mouse.move(400, stage["y"] + stage["height"] / 4)
    editor.mouse.down()
    editor.mouse.move(400, stage["y"] + stage["height"] * 3 / 4)
    editor.mouse.up()
    expect(editor.locator("[data-length]")).to_have_text("10.0 mm at detector")  # Half of 40 rows, 0.5 mm apart.
    expect(editor.locator("#findings")).to_be_focused()


def test_ghost_text_is_taken_by_word_or_sentence_undone_and_dismissed(editor):
    findings = editor.locator("#findings")
    editor.keyboard.type("The hea")
    expect(ghost(editor)).to_have_text(re.compile(r"^rt \w+"))
    expect(findings).to_have_value("The hea")
    editor.keyboard.press("Tab")
    expect(findings).to_have_value(re.compile(r"^The heart \w+"))
    editor.keyboard.press("Control+z")
    expect(findings).to_have_value("The hea")

    expect(ghost(editor)).to_have_text(re.compile(r"^rt \w+"))
    editor.keyboard.press("Control+ArrowRight")
    expect(findings).to_have_value("The heart")
    editor.keyboard.press("ArrowLeft")
    expect(ghost(editor)).to_have_count(0)
    editor.keyboard.press("End")
    expect(ghost(editor)).to_be_visible()
    editor.keyboard.press("Escape")
    editor.keyboard.press("Tab")
    expect(editor.locator("#impression")).to_be_focused()
    expect(findings).to_have_value("The heart")


def test_nothing_is_suggested_during_composition(editor):
    editor.keyboard.type("The he")
    expect(ghost(editor)).to_be_visible()
    input_method = editor.context.new_cdp_session(editor)
    input_method.send("Input.imeSetComposition", {"text": "a", "selectionStart": 1, "selectionEnd": 1})
    expect(editor.locator("#findings")).to_have_value("The hea")
    assert ghost(editor).count() == 0
    input_method.send("Input.insertText", {"text": "a"})
    expect(ghost(editor)).to_contain_text("rt")


def test_a_late_answer_is_not_shown_and_a_dropped_socket_comes_back(editor):
    sockets, asked = [], []

    def stand_in(socket):
        sockets.append(socket)
        socket.on_message(asked.append)
        socket.send(f'{{"study": {study}, "status": "ready"}}')

    def answer(number, text, study):
        sockets[-1].send(f'{{"study": {study}, "id": {number}, "suggestion": "{text}", "source": "edited"}}')

    study = int(editor.locator("#editor").get_attribute("data-study"))
    editor.route_web_socket(re.compile("suggestions"), stand_in)
    editor.reload()
    wait_until_ready(editor)
    editor.keyboard.type("No")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    latest = int(re.search(r'"id":(\d+)', asked[-1])[1])
    answer(latest, " effusion", study)
    answer(latest - 1, "odules", study)
    answer(latest, " fracture", study + 1)
    picture(editor)
    expect(ghost(editor)).to_have_text(" effusion")

    sockets[0].close()
    expect(ghost(editor)).to_have_count(0)  # Connecting again starts afresh.
    assert len(sockets) == 2


def test_a_draft_survives_a_dropped_connection_and_a_reload(editor):
    editor.on("dialog", lambda dialog: dialog.accept())
    editor.route("**/draft/", lambda route: route.abort())
    editor.keyboard.type("Typed offline.")
    expect(editor.locator("[data-save-state]")).to_contain_text("Not saved")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("Typed offline.")
    editor.unroute("**/draft/")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    assert "offline" not in editor.evaluate("JSON.stringify(sessionStorage)")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("Typed offline.")


def test_odd_characters_stop_neither_saving_nor_suggestions(editor):
    editor.get_by_label("Anchors", exact=True).fill("left\x85")
    editor.keyboard.press("Enter")
    expect(editor.locator(".chip.chosen")).to_have_count(1)
    editor.locator("#findings").evaluate(r"field => { field.value = 'See\0<b>😀😀\ud83d.\n'; field.focus() }")
    editor.keyboard.type("The hea")
    expect(ghost(editor)).to_have_text(re.compile(r"^rt \w+"))
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("See <b>😀😀\ufffd.\nThe hea")


def test_a_save_whose_answer_was_lost_is_no_conflict(editor):
    editor.route("**/draft/", lambda route: (route.fetch(), route.abort()), times=1)
    editor.keyboard.type("Stored.")
    expect(editor.locator("[data-save-state]")).to_contain_text("Not saved")
    editor.keyboard.type(" And more.")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")


def test_a_draft_survives_being_signed_out(clinic, editor):
    editor.on("dialog", lambda dialog: dialog.accept())
    url = editor.url
    editor.context.clear_cookies()
    editor.keyboard.type("Typed too late.")
    expect(editor.get_by_text("You have been signed out. Your text")).to_be_visible()
    clinic.sign_in(editor, "clinician")
    editor.goto(url)
    expect(editor.locator("#findings")).to_have_value("Typed too late.")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")


def test_a_second_tab_never_overwrites_silently(editor):
    second = editor.context.new_page()
    second.goto(editor.url)
    editor.locator("#findings").fill("From the first tab.")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    second.locator("#findings").fill("From the second tab.")
    expect(second.locator("[data-conflict]")).to_contain_text("From the first tab.")
    second.get_by_role("button", name="Replace it with mine").click()
    expect(second.locator("[data-save-state]")).to_have_text("Saved")

    editor.locator("#findings").fill("From the first tab, again.")
    editor.get_by_role("button", name="Use this version").click()
    expect(editor.locator("#findings")).to_have_value("From the second tab.")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
