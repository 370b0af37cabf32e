"""The clinician's job, from upload to a signed report, and the editor's promises on the way."""

import json
import re

import pytest
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.data import get_testdata_file

from tests.reports.made_up_studies import write_eeg, write_film

pytestmark = pytest.mark.slow


def wait_until_ready(page):
    expect(page.locator(".stage").first).to_have_attribute("data-state", "ready")
    expect(page.locator("#editor")).to_have_attribute("data-suggestions", "ready")


def ghost(page):
    return page.locator(".has-ghost .ghost")


def two_frames(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def selected(page):
    return page.locator(":focus").evaluate("field => field.value.slice(field.selectionStart, field.selectionEnd)")


def review(page, key):
    """Ask for a template or a draft, and wait until it can be accepted."""
    page.keyboard.press(key)
    expect(page.locator("#proposal .primary")).to_be_enabled()


def sign(page, impression=""):
    if impression:
        page.locator("#impression").fill(impression)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#signing .primary")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("You signed the report")).to_be_visible()


def stand_in_for_the_socket(page):
    """Returns the sockets that the page opens, and `answer(*texts)`, which replies to its latest question."""
    sockets, asked = [], []
    study = int(page.locator("#editor").get_attribute("data-study"))

    def connect(socket):
        sockets.append(socket)
        socket.on_message(lambda message: asked.append(json.loads(message)))
        socket.send(json.dumps({"study": study, "status": "ready"}))

    def answer(*texts, older_by=0, study=study):
        expect(page.locator("[data-save-state]")).to_have_text("Saved")
        sources = ("own", "colleague", "starter")
        alternatives = [{"text": text, "source": source} for text, source in zip(texts, sources, strict=False)]
        sockets[-1].send(json.dumps({"study": study, "id": asked[-1]["id"] - older_by, "alternatives": alternatives}))

    page.route_web_socket(re.compile("suggestions"), connect)
    page.reload()
    wait_until_ready(page)
    return sockets, answer


@pytest.fixture(scope="module")
def session(clinic, browser):
    """The cookies of a signed-in clinician. Checking a password is slow on purpose, so it is done once."""
    with browser.new_context() as context:
        clinic.sign_in(context.new_page(), "clinician")
        return context.cookies()


@pytest.fixture
def upload(clinic, page, session):
    def send(*files):
        page.context.add_cookies(session)
        page.goto(clinic.url + "/studies/upload/")
        clinic.upload(page, *files)

    return send


@pytest.fixture
def editor(upload, page, tmp_path):
    """The reading page of a new film, with the caret in its findings."""
    upload(write_film(tmp_path / "film.dcm"))
    page.get_by_role("link", name="film.dcm").click()
    wait_until_ready(page)
    return page


def test_a_clinician_reads_signs_and_moves_on_without_the_mouse(upload, page, tmp_path):
    chest = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False))
    chest.update({"PatientID": "MRN-31", "PatientName": "Fenwick^Ada"})
    chest.save_as(tmp_path / "1.dcm")
    upload(tmp_path / "1.dcm", write_film(tmp_path / "2.dcm"))
    page.get_by_role("link", name="1.dcm").press("Enter")
    wait_until_ready(page)
    keys, signed_url = page.keyboard, page.url
    expect(page.locator(".banner")).to_contain_text("Ada Fenwick")
    expect(page.locator(".chip.chosen")).to_have_count(0)

    keys.press("Alt+a")
    keys.type("enlarged hea\n")
    expect(page.locator(".chip.chosen")).to_have_text("Cardiomegaly")
    keys.press("Escape")
    keys.type("The heart is enlarged. The azygos fissure is incidentally demonstrated.")
    review(page, "Alt+i")
    expect(page.locator("#impression")).to_have_value("")
    keys.press("Enter")
    expect(page.locator("#impression")).to_have_value(re.compile("cardiomegaly|enlarged", re.IGNORECASE))
    sign(page)

    expect(page.locator(".banner")).to_contain_text("Maren Quill")
    wait_until_ready(page)
    keys.type("The azygos fissure is incident")
    expect(ghost(page)).to_contain_text("ally")
    expect(page.locator(".has-ghost [data-source]")).to_have_text("Your report")
    keys.press("Control+a")
    keys.press("Delete")
    review(page, "Alt+t")
    keys.press("Enter")
    sign(page)

    page.goto(signed_url)
    expect(page.locator("#finished")).to_contain_text("Signed by Test Clinician")
    expect(page.locator("#editor")).to_have_count(0)


def test_an_eeg_is_not_signed_until_f2_has_been_round_its_blanks(upload, page, tmp_path):
    upload(write_eeg(tmp_path / "routine.edf", seconds=60))
    page.get_by_role("link", name="routine.edf").click()
    wait_until_ready(page)
    keys = page.keyboard
    review(page, "Alt+r")
    keys.press("Escape")
    expect(page.locator("#findings")).to_have_value("")
    review(page, "Alt+t")
    keys.press("ArrowRight")
    keys.press("Enter")
    expect(page.locator("#impression")).to_have_value(re.compile("drowsiness"))
    keys.press("Control+Enter")
    expect(page.locator("#signing")).to_contain_text("still to be filled")
    keys.press("Enter")
    while "|" not in selected(page):  # Whatever could not be measured.
        keys.type("9")
        keys.press("F2")
    for key in ("Tab", "F2", "ArrowDown", "Tab"):
        keys.press(key)
    expect(page.locator("#findings")).to_have_value(
        re.compile("lation was not performed. Photic stimulation was performed.$")
    )
    sign(page)


def test_a_warning_leads_to_its_sentence_and_a_critical_finding_asks_who_was_told(editor):
    keys, url = editor.keyboard, editor.url
    editor.locator("#impression").fill("Right pneumothorax.")
    editor.locator("#findings").fill("😀 Clear lungs. Left pneumothorax.")
    keys.press("Control+Enter")
    expect(editor.locator("#signing")).to_contain_text("different sides")
    keys.press("Enter")
    keys.press("Escape")
    assert selected(editor) == "Left pneumothorax."
    keys.type("Right pneumothorax.")
    keys.press("Control+Enter")
    expect(editor.get_by_label("Who was told")).to_be_focused()
    keys.type("Dr Imani\n")
    expect(editor.get_by_text("You signed the report")).to_be_visible()
    editor.goto(url)
    expect(editor.locator(".critical")).to_contain_text("Dr Imani. By telephone")


def test_a_macro_is_called_by_name_and_opens_at_its_first_blank(clinic, editor):
    url = editor.url
    editor.goto(clinic.url + "/studies/macros/")
    editor.get_by_label("Name").fill("line")
    editor.get_by_label("Text").fill("A line ends in the [place].")
    editor.get_by_role("button", name="Save the macro").click()
    expect(editor.get_by_text("Saved. Type .line")).to_be_visible()
    with editor.expect_response("**/api/macros/"):
        editor.goto(url)
    wait_until_ready(editor)
    editor.keyboard.type("Clear. .li")
    editor.keyboard.press("Tab")
    editor.keyboard.type("cava")
    expect(editor.locator("#findings")).to_have_value("Clear. A line ends in the cava.")


def test_an_alternative_is_chosen_taken_by_word_or_whole_and_undone(editor):
    _, answer = stand_in_for_the_socket(editor)
    findings, keys = editor.locator("#findings"), editor.keyboard
    keys.type("The hea")
    answer("rt is normal.", "rt is enlarged.", "rt size is normal.")
    expect(editor.get_by_role("option").filter(has_text="heart")).to_have_text(
        ["heart is normal.Your report", "heart is enlarged.A colleague's", "heart size is normal.Template"]
    )
    expect(findings).to_have_value("The hea")
    keys.press("Alt+ArrowDown")
    keys.press("Tab")
    expect(findings).to_have_value("The heart is enlarged.")
    keys.press("Control+z")
    expect(findings).to_have_value("The hea")

    answer("rt is normal.")
    expect(ghost(editor)).to_be_visible()
    keys.press("Control+ArrowRight")
    expect(findings).to_have_value("The heart")
    expect(ghost(editor)).to_have_text(" is normal.")
    keys.press("Escape")
    keys.press("Tab")
    expect(editor.locator("#impression")).to_be_focused()
    keys.press("Tab")  # With nothing to accept, it does nothing.
    expect(editor.locator("#impression")).to_be_focused()


def test_dictated_text_is_saved_even_if_it_comes_with_no_event(editor):
    editor.keyboard.insert_text("Spoken at once.")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    with editor.expect_response("**/draft/"):
        editor.locator("#history").evaluate("field => field.value = 'Set by a driver.'")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("Spoken at once.")
    expect(editor.locator("#history")).to_have_value("Set by a driver.")


def test_a_study_moved_in_another_tab_leaves_the_screen_and_its_history_stays_behind(editor):
    editor.route("**/draft/", lambda route: route.abort())
    editor.locator("#history").fill("Maren has asthma.")
    editor.locator("#findings").fill("Clear lungs.")
    second = editor.context.new_page()
    second.goto(editor.url + "assign/")
    second.get_by_text("The patient is not on file").click()
    for label, value in {"Record number": "MRN-88", "Name": "Ben Okoro", "Date of birth": "1970-01-02"}.items():
        second.get_by_label(label, exact=True).fill(value)
    second.get_by_role("button", name="Register and assign").click()

    expect(editor.get_by_text("This study has changed")).to_be_visible()
    expect(editor.get_by_role("link", name="Maren Quill")).to_be_hidden()
    editor.unroute("**/draft/")
    editor.keyboard.press("Enter")
    expect(editor.locator(".banner")).to_contain_text("Ben Okoro")
    expect(editor.locator("#findings")).to_have_value("Clear lungs.")
    expect(editor.locator("#history")).to_have_value("")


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
    sockets, answer = stand_in_for_the_socket(editor)
    editor.keyboard.type("No")
    answer(" effusion")
    answer("odules", older_by=1)
    answer(" fracture", study=0)
    two_frames(editor)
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
    expect(ghost(editor)).to_contain_text("rt")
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
    for tab in (editor, second):
        tab.route("**/edition/", lambda route: route.abort())  # Or a tab with nothing typed would catch up by itself.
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


def test_a_tab_with_nothing_typed_catches_up_when_it_is_looked_at(editor):
    second = editor.context.new_page()
    second.goto(editor.url)
    second.locator("#findings").fill("From the second tab.")
    expect(second.locator("[data-save-state]")).to_have_text("Saved")
    editor.evaluate("dispatchEvent(new Event('focus'))")
    expect(editor.locator("#findings")).to_have_value("From the second tab.")
