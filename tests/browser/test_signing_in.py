"""A new clinician's first day: own password, authenticator, going idle, and confirming a signature."""

import pytest
from playwright.sync_api import expect

from tests.accounts.browsers import PASSWORD, code_for
from tests.accounts.provider import running_provider
from tests.browser.conftest import clinic_in, expect_accessible
from tests.reports.made_up_studies import write_film

# The provider calls its OAuth library in ways that are deprecated.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
SET_UP = """
from pathlib import Path
from django.core.management import call_command
from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from clinic_app.jobs import running
from clinic_app.reports.actions import import_studies
call_command("migrate", verbosity=0)
operator = User.objects.operator()
actions.add_user(username="sam", name="Sam Varga", role="clinician", provider_subject="s-1", by=operator)
running.run(import_studies(paths=[Path({films!r})], by=operator, enqueue=False).pk)
"""
AGE = """
from datetime import timedelta
from django.db.models import F
from clinic_app.accounts.models import SignIn
SignIn.objects.update({field}=F("{field}") - timedelta(minutes={minutes}))
"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signing-in")
    for day in (1, 2):
        write_film(folder / "films" / f"{day}.dcm", StudyDate=f"2026030{day}")
    with running_provider() as issuer:
        clinic = clinic_in(folder)
        oidc = {"ISSUER": issuer, "CLIENT_ID": "clinic", "CLIENT_SECRET": "a secret", "NAME": "Hospital ID"}
        clinic.environment |= {f"COHORTSCRIBE_OIDC_{name}": value for name, value in oidc.items()}
        clinic.manage("shell", "--no-imports", "--command", SET_UP.format(films=str(folder / "films")))
        with clinic.started("serve", "--no-worker"):
            yield clinic


def come_back_to(page):
    page.wait_for_load_state()
    page.evaluate("dispatchEvent(new Event('focus'))")


def age(clinic, page, field, minutes):
    clinic.manage("shell", "--no-imports", "--command", AGE.format(field=field, minutes=minutes))
    come_back_to(page)


def fill_in(page, **fields):
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)
    page.keyboard.press("Enter")


def test_a_new_clinician_sets_up_their_account_and_confirms_a_signature_in_place(clinic, page):
    page.goto(clinic.url + "/users/")
    fill_in(page, Username="admin", Password=clinic.passwords["admin"])
    fill_in(page, Present_password=clinic.passwords["admin"], New_password=PASSWORD, New_password_again=PASSWORD)
    page.get_by_role("link", name="Users").click()
    page.get_by_label("Role").select_option("clinician")
    fill_in(page, Username="noor", Full_name="Noor Haddad")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_focused()
    given = page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("link", name="Done").click()
    page.get_by_role("link", name="noor").click()
    expect(page.get_by_text("Generated, and not yet changed")).to_be_visible()
    expect_accessible(page)
    page.get_by_role("button", name="Sign out").click()

    fill_in(page, Username="noor", Password=given)
    expect(page.get_by_text("Choose your own password")).to_be_visible()
    fill_in(page, Present_password=given, New_password=PASSWORD, New_password_again=PASSWORD)
    page.get_by_role("link", name="Noor Haddad").click()
    page.get_by_role("link", name="Set up").click()
    key = page.locator(".secret").inner_text()
    fill_in(page, The_code_that_the_app_shows=code_for(key))
    expect(page.get_by_role("heading", name="Your recovery codes")).to_be_visible()
    page.get_by_role("link", name="Done").click()
    page.get_by_role("button", name="Make a token").click()
    page.get_by_role("link", name="Done").click()
    expect(page.get_by_text("10 left")).to_be_visible()
    expect_accessible(page)
    page.get_by_role("button", name="Sign out").click()

    page.goto(clinic.url + "/studies/1/")
    fill_in(page, Username="noor", Password=PASSWORD)
    expect(page.get_by_label("Code")).to_be_focused()
    fill_in(page, Code=code_for(key, periods_ahead=1))
    for section in ("#findings", "#impression"):
        page.locator(section).fill("There is a large right pneumothorax.")
    age(clinic, page, "confirmed_at", 20)
    page.keyboard.press("Control+Enter")
    page.locator("#signing [name=told]").fill("Dr Osei")
    page.keyboard.press("Enter")
    fill_in(page, Password="a guess")
    expect(page.get_by_text("That password is wrong")).to_be_visible()
    expect(page.get_by_label("Password")).to_be_focused()
    expect_accessible(page)
    fill_in(page, Password=PASSWORD)
    expect(page.get_by_text("You signed the report")).to_be_visible()
    page.goto(clinic.url + "/studies/1/")
    expect(page.locator("#finished")).to_contain_text("Dr Osei")


def at_the_provider(page):
    page.get_by_placeholder("sub").fill("s-1")
    page.get_by_role("button", name="Authorize").click()


def in_own_window(page, link):
    with page.expect_popup() as opened:
        page.get_by_role("link", name=link).click()
    return opened.value


def test_a_user_of_the_provider_goes_idle_without_losing_a_word_and_confirms_there(clinic, page):
    page.goto(clinic.url + "/studies/2/")
    page.get_by_role("link", name="Continue with Hospital ID").click()
    at_the_provider(page)
    expect(page.locator("#editor")).to_be_visible()
    age(clinic, page, "active_at", 14)
    expect(page.locator("#idle-warning")).to_be_visible()
    page.keyboard.insert_text("The lungs are clear.")
    expect(page.locator("#idle-warning")).to_be_hidden()

    page.route("**/draft/", lambda route: route.abort())
    page.locator("#impression").fill("No acute disease.")
    expect(page.locator("[data-advice]")).to_contain_text("cannot be reached")
    age(clinic, page, "active_at", 60)
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#banner")).to_be_hidden()
    page.unroute("**/draft/")
    window = in_own_window(page, "Sign in again")
    window.get_by_role("link", name="Continue with Hospital ID").click()
    at_the_provider(window)
    expect(page.locator("[data-save-state]")).to_have_text("Saved")
    expect(page.locator("#impression")).to_have_value("No acute disease.")

    page.get_by_role("button", name="Sign Ctrl+Enter").click()
    page.locator("#signing .primary").click()
    expect(page.get_by_text("You signed the report")).to_be_visible()
    page.goto(clinic.url + "/studies/2/")
    page.keyboard.press("a")
    page.locator("#addendum").fill("An old rib fracture.")
    age(clinic, page, "confirmed_at", 20)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("link", name="Confirm with Hospital ID")).to_be_focused()
    at_the_provider(in_own_window(page, "Confirm with Hospital ID"))
    expect(page.locator(".addendum")).to_contain_text("An old rib fracture.")

    page.context.clear_cookies()
    come_back_to(page)
    expect(page.get_by_label("Username")).to_be_visible()
