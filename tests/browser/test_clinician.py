"""The clinician's job, from upload to a signed report, and the editor's promises on the way."""

import json
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.data import get_testdata_file

from tests.browser.conftest import expect_accessible
from tests.reports.made_up_studies import write_eeg, write_film

pytestmark = pytest.mark.slow

FILMS = 23  # Two to sign, and at least one for each other test.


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


@pytest.fixture(scope="module")
def room(clinic, browser, tmp_path_factory):
    """A signed-in clinician's cookies, and the addresses of what they uploaded: once, since both are slow."""
    folder = tmp_path_factory.mktemp("drive")
    chest = dcmread(get_testdata_file("RG1_UNCR.dcm", download=False))
    chest.update({"PatientID": "MRN-31", "PatientName": "Fenwick^Ada"})
    chest.save_as(folder / "0.dcm")
    files = [folder / "0.dcm", *(write_film(folder / f"{number}.dcm") for number in range(1, FILMS))]
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(120_000)  # The upload loads the encoders.
        clinic.sign_in(page := context.new_page(), "clinician")
        page.goto(clinic.url + "/studies/upload/")
        clinic.upload(page, *files, write_eeg(folder / "routine.edf", seconds=60))
        links = page.get_by_role("link", name=re.compile(r"\.(dcm|edf)$"))
        urls = dict(links.evaluate_all("links => links.map(link => [link.textContent, link.href])"))
        unread = [urls[file.name] for file in files[2:]]
        return SimpleNamespace(cookies=context.cookies(), eeg=urls["routine.edf"], unread=unread)


@pytest.fixture
def page(page, room):
    page.context.add_cookies(room.cookies)
    return page


@pytest.fixture
def editor(room, page):
    """The reading page of an unread film, with the caret in its findings."""
    page.goto(room.unread.pop())
    wait_until_ready(page)
    return page


@pytest.fixture
def stand_in(room, page):
    """The same with a stand-in for the socket: those opened, and `answer(*texts)`, to reply to the latest question."""
    sockets, asked, url = [], [], room.unread.pop()
    study = int(url.split("/")[-2])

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
    page.goto(url)
    wait_until_ready(page)
    return page, sockets, answer


def test_a_clinician_reads_signs_and_moves_on_without_the_mouse(clinic, page):
    page.goto(clinic.url + "/studies/")
    expect_accessible(page)
    page.keyboard.press("n")
    wait_until_ready(page)
    keys, signed_url = page.keyboard, page.url
    expect(page.locator(".banner")).to_contain_text("Ada Fenwick")
    expect(page.locator(".chip.chosen")).to_have_count(0)

    keys.press("Alt+a")
    keys.type("enlarged hea\n")
    expect(page.locator(".chip.chosen")).to_have_text("Cardiomegaly")
    keys.press("Escape")
    keys.insert_text("The heart is enlarged. The azygos fissure is incidentally demonstrated.")
    review(page, "Alt+i")
    expect_accessible(page)
    expect(page.locator("#impression")).to_have_value("")
    keys.press("Enter")
    expect(page.locator("#impression")).to_have_value(re.compile("cardiomegaly|enlarged", re.IGNORECASE))
    sign(page)

    expect(page.locator(".banner")).to_contain_text("Maren Quill")
    wait_until_ready(page)
    keys.insert_text("The azygos fissure is ")
    keys.type("incident")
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
    keys.press("e")
    expect(page.get_by_role("link", name="PDF")).to_be_focused()


def test_an_eeg_is_not_signed_until_f2_has_been_round_its_blanks(room, page):
    page.goto(room.eeg)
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
    editor.locator("#findings").fill("😀 Clear lungs." + "\n" * 20 + "Left pneumothorax.")
    keys.press("Control+Enter")
    expect(editor.locator("#signing")).to_contain_text("different sides")
    expect_accessible(editor)
    keys.press("PageDown")
    assert editor.locator("#signing .preview").evaluate("preview => preview.scrollTop")
    keys.press("Enter")
    keys.press("Escape")
    assert selected(editor) == "Left pneumothorax."
    keys.insert_text("Right pneumothorax.")
    keys.press("Control+Enter")
    expect(editor.get_by_label("Who was told")).to_be_focused()
    keys.type("Dr Imani\n")
    expect(editor.get_by_text("You signed the report")).to_be_visible()
    editor.goto(url)
    expect(editor.locator(".critical")).to_contain_text("Dr Imani. By telephone")

    keys.type("aIt is a skin fold.")  # With no pause after the key that opens the addendum.
    editor.get_by_label("Right pneumothorax.").check()
    editor.reload()
    expect(editor.locator("#addendum")).to_have_value("It is a skin fold.")
    expect(editor.get_by_label("Right pneumothorax.")).to_be_checked()
    expect_accessible(editor)


def test_an_outline_is_finished_on_request_and_never_signed_unnoticed(editor):
    keys = editor.keyboard
    editor.locator("#impression").fill("Normal.")
    editor.locator("#findings").fill("The heart... No focal...")
    expect(editor.get_by_role("button", name="Finish 2 sentences")).to_be_visible()
    keys.press("Control+Enter")
    expect(editor.locator("#signing")).to_contain_text("trails off")
    keys.press("Escape")
    review(editor, "Alt+r")
    expect(editor.locator("#proposal [data-preview] div", has_text="heart").locator(".muted").first).to_have_text(
        "The heart"
    )
    keys.press("Enter")
    expect(editor.locator("#findings")).to_have_value(re.compile(r"^The heart [^.]+\. No focal [^.]+\.$"))
    expect(editor.get_by_role("button", name="Draft from anchors")).to_be_visible()


def test_an_impressions_blanks_are_offered_as_they_were_filled_in_the_findings(editor):
    keys, impression = editor.keyboard, editor.locator("#impression")
    impression.fill("[All]. [Small | Large] [left | right] effusion (new). [number] cm mass. [Left | Right] edema.")
    editor.locator("#findings").fill("There is a large right effusion (new). A 2.5 cm rib. 1.5 cm mass. No edema.")
    keys.press("F2")
    expect(editor.locator(".choices").get_by_role("option")).to_have_count(0)
    keys.press("F2")
    expect(editor.locator(".choices").get_by_role("option").first).to_contain_text("As in the findings")
    for key in ("Tab", "F2", "Tab", "F2"):
        keys.press(key)
    expect(editor.locator(".choices").get_by_role("option")).to_have_text(["Left", "Right"])
    expect(impression).to_have_value("[All]. Large right effusion (new). 1.5 cm mass. [Left | Right] edema.")


def test_a_macro_is_called_by_name_and_opens_at_its_first_blank(clinic, room, page):
    page.goto(clinic.url + "/studies/macros/")
    page.get_by_label("Name").fill("line")
    page.get_by_label("Text").fill("A line ends in the [place]. [left | right] arm.")
    page.get_by_role("button", name="Save the macro").click()
    expect(page.get_by_text("Saved. Type .line")).to_be_visible()
    expect_accessible(page)
    with page.expect_response("**/api/macros/"):
        page.goto(room.unread.pop())
    wait_until_ready(page)
    page.keyboard.type("Clear. .li")
    page.keyboard.press("Tab")
    page.keyboard.type("cava")
    page.keyboard.press("F2")
    page.keyboard.press("Tab")
    expect(page.locator("#findings")).to_have_value("Clear. A line ends in the cava. Left arm.")


def test_an_alternative_is_chosen_taken_by_word_or_whole_and_undone(stand_in):
    editor, _, answer = stand_in
    findings, keys = editor.locator("#findings"), editor.keyboard
    keys.type("The hea")
    answer("rt is normal.", "rt is enlarged.", "rt size is normal.")
    expect(editor.get_by_role("option").filter(has_text="heart")).to_have_text(
        ["heart is normal.Your report", "heart is enlarged.A colleague's", "heart size is normal.Template"]
    )
    expect(findings).to_have_value("The hea")
    expect_accessible(editor)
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
    keys.type("No")
    keys.press("Tab")
    expect(editor.get_by_text("Nothing to accept").first).to_be_visible()
    expect(editor.locator("#impression")).to_be_focused()


def test_tabbing_through_the_report_accepts_nothing_and_no_control_loses_the_focus(editor):
    keys = editor.keyboard
    keys.press("Alt+a")
    keys.type("cardiomegaly\n")
    expect(editor.locator(".chip.chosen")).to_have_count(1)
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(editor.locator("#anchor-words")).to_be_focused()

    editor.locator("#findings").fill("The hea")
    expect(ghost(editor)).to_be_visible()
    editor.locator("#comparison").fill("None.")
    for section in ("findings", "impression", "advice"):
        keys.press("Tab")
        expect(editor.locator(f"#{section}")).to_be_focused()
        assert ghost(editor).count() == 0
    expect(editor.locator("#findings")).to_have_value("The hea")
    keys.press("F1")
    expect(editor.locator("#keyboard-help")).to_be_visible()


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
    expect_accessible(second)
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


def test_a_late_answer_is_not_shown_and_a_dropped_socket_comes_back(stand_in):
    editor, sockets, answer = stand_in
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
    editor.keyboard.insert_text("Typed offline.")
    expect(editor.locator("[data-save-state]")).to_contain_text("Not saved")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("Typed offline.")
    editor.unroute("**/draft/")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    assert "offline" not in editor.evaluate("JSON.stringify(sessionStorage)")
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("Typed offline.")


def test_a_full_disk_is_explained_and_the_draft_is_saved_once_there_is_room(editor):
    editor.set_viewport_size({"width": 1366, "height": 768})
    editor.route("**/draft/", lambda route: route.fulfill(status=507))
    editor.keyboard.insert_text("A [size] nodule.")
    expect(editor.locator("[data-advice]")).to_contain_text("disk is full")
    expect(editor.locator("[data-sign]")).to_be_in_viewport(ratio=1)
    editor.unroute("**/draft/")
    expect(editor.locator("[data-save-state]")).to_have_text("Saved")
    expect(editor.locator("[data-advice]")).to_be_hidden()
    editor.reload()
    expect(editor.locator("#findings")).to_have_value("A [size] nodule.")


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
    editor.keyboard.insert_text("Typed too late.")
    expect(editor.locator("#banner")).to_be_hidden()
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
    second.keyboard.press("Control+Enter")
    for key in ("Tab", "Tab", "Enter"):  # Past "Use this version", to "Replace it with mine".
        second.keyboard.press(key)
    expect(second.locator("#findings")).to_be_focused()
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

    second.locator("#findings").focus()
    sign(second, "Normal.")
    editor.evaluate("dispatchEvent(new Event('focus'))")
    expect(editor.locator("#finished")).to_contain_text("Signed by")


def test_what_is_typed_while_the_page_is_still_loading_is_kept_and_saved(room, page):
    held = []
    page.route("**/reports/editor.js", lambda route: held.append(route))
    with page.expect_request("**/reports/editor.js"):
        page.goto(room.unread.pop(), wait_until="commit")
    page.locator("#findings").press_sequentially("The lungs")
    held[0].continue_()
    wait_until_ready(page)
    page.keyboard.type(" are clear.")
    expect(page.locator("[data-save-state]")).to_have_text("Saved")
    expect(page.locator("#findings")).to_have_value("The lungs are clear.")
