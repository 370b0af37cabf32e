"""A real clinic (server, worker, database) in another process, and Chromium to use it with."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings
from playwright.sync_api import Error, Page, expect, sync_playwright

from clinic_app.backends import full_disk
from tests.trials.registry import stand_in

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
PATIENCE_MS = 120_000  # A job's first run loads its model.
# Chromium would otherwise start renderers for its own toolbar in each window, at half a second a page.
UNSEEN_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
)
# Chromium says nothing of a violation that a script catches.
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`Content Security Policy: ${event.effectiveDirective} at ${event.sourceFile}:${event.lineNumber}`))"""
# Only contrast depends on the theme, so the other rules run once.
FIND_BARRIERS = """async () => {
    const root = document.documentElement, theme = root.dataset.theme, barriers = [];
    const switchTo = (name) => (root.dataset.theme = name, document.dispatchEvent(new Event("themechange")));
    for (const [name, runOnly] of [["light", undefined], ["dark", ["color-contrast", "link-in-text-block"]]]) {
        switchTo(name);
        for (const { id, nodes } of (await axe.run({ runOnly, resultTypes: ["violations"] })).violations) {
            const grave = nodes.filter((node) => ["serious", "critical"].includes(node.impact));
            barriers.push(...grave.map((node) => `${name} ${id} at ${node.target}: ${node.failureSummary}`));
        }
    }
    switchTo(theme);
    return barriers;
}"""
ROLES = ("coordinator", "clinician", "administrator")
ADD_USERS = f"""
from django.core.management import call_command
from clinic_app.accounts.models import User
for role in {ROLES}:
    call_command("add_user", role, role, name=f"Test {{role.title()}}")
User.objects.update(must_change_password=False)
"""


@dataclass
class Clinic:
    environment: dict
    command: list = field(default_factory=MANAGE.copy)
    url: str = ""
    passwords: dict = field(default_factory=dict)

    def manage(self, *arguments):
        done = subprocess.run([*self.command, *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sign_in(self, page, role):
        page.goto("about:blank")  # A page that polls would notice the lost cookie, and go to sign in by itself.
        page.context.clear_cookies()
        page.goto(self.url + "/sign-in/")
        page.get_by_label("Username").fill(role)
        page.get_by_label("Password").fill(self.passwords[role])
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()

    def upload(self, page, *files):
        """Send files from the upload page that is open, and wait for the job's receipt."""
        page.locator("input[name=files]").set_input_files(files)
        page.locator("form[data-upload] button.primary").click()
        expect(page.locator("#job")).to_have_attribute("data-state", re.compile("done|failed|waiting"))

    @contextmanager
    def started(self, *command):
        arguments = [*self.command, *command, "--port", "0"]
        # In a session of its own, its niced worker is not starved by the tests that run beside it.
        with subprocess.Popen(
            arguments, env=self.environment, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as server:
            try:
                for line in server.stdout:
                    if address := re.search(r"http://[\d.:]+", line):
                        self.url = address.group()
                    elif line.startswith("  "):
                        self.passwords.update([line.split()])
                    elif line.startswith("Stop it"):
                        break
                assert self.url, "The server did not start."
                yield self
            finally:
                server.terminate()


def clinic_in(folder):
    folders = {"COHORTSCRIBE_DATA": str(folder / "clinic"), "COHORTSCRIBE_DEMO_DATA": str(folder / "demo")}
    return Clinic(os.environ | folders | (settings.SERVICES.new_clinic() if settings.SERVICES else {}))


def with_users(clinic):
    passwords = clinic.manage("shell", "--no-imports", "--command", ADD_USERS).split()
    clinic.passwords.update(zip(ROLES, passwords, strict=True))
    return clinic


@pytest.fixture(scope="session")
def _original_clinic(tmp_path_factory):
    return with_users(clinic_in(tmp_path_factory.mktemp("original")))


@pytest.fixture(scope="module")
def registry():
    with stand_in.serving() as registry:
        yield registry


@pytest.fixture(scope="module")
def clinic(tmp_path_factory, request, registry):
    """An empty clinic with one user of each role, named after it."""
    clinic = clinic_in(tmp_path_factory.mktemp("browser"))
    clinic.environment |= {"COHORTSCRIBE_REGISTRY": registry.url, "no_proxy": "127.0.0.1"}
    if settings.SERVICES:
        with_users(clinic)
    else:  # Migrating, and hashing three passwords, takes seconds.
        original = request.getfixturevalue("_original_clinic")
        shutil.copytree(*(one.environment["COHORTSCRIBE_DATA"] for one in (original, clinic)))
        clinic.passwords.update(original.passwords)
    with clinic.started("serve"):
        yield clinic


@pytest.fixture
def unstarted_clinic(tmp_path):
    return clinic_in(tmp_path)


@pytest.fixture(autouse=True)
def _goto_outlasts_a_reload(monkeypatch):
    """A trial's page reloads itself when new results come, which aborts a navigation begun at that moment."""
    goto = Page.goto

    def goto_again_if_aborted(page, url, **options):
        try:
            return goto(page, url, **options)
        except Error as error:
            if not re.search("ERR_ABORTED|interrupted by another navigation", str(error)):
                raise
            page.wait_for_load_state()
            return goto(page, url, **options)

    monkeypatch.setattr(Page, "goto", goto_again_if_aborted)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would stop later tests from using the database."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH; install it or set CHROMIUM.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[f"--disable-features={UNSEEN_FEATURES}"])


def expect_accessible(page):
    """axe-core finds nothing serious or critical in the page as it now stands, in either theme."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    barriers = page.evaluate(FIND_BARRIERS)
    assert not barriers, "\n".join(barriers)


def is_foreign(url):
    return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")


def is_fault(status):
    return status >= 500 and status != full_disk.STATUS


def with_keys_that_wait(page):
    """A test can see a page, and press a key, before the scripts that listen for keys have run."""
    press = page.keyboard.press

    def press_once_loaded(key):
        page.wait_for_load_state()
        press(key)

    page.keyboard.press = press_once_loaded
    return page


@pytest.fixture
def page(browser):
    """Any page of its context fails the test by a script error, policy violation, foreign request or server fault."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda request: is_foreign(request.url) and faults.append(request.url))
        context.on("response", lambda response: is_fault(response.status) and faults.append(response.url))
        yield with_keys_that_wait(context.new_page())
    assert not faults
