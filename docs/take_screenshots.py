"""Retakes the README's pictures from a running demo: python docs/take_screenshots.py ADDRESS DEMO_DATA_FOLDER"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parent / "images"


def open_as(page: Page, role: str, address: str, passwords: dict[str, str]) -> None:
    page.context.clear_cookies()
    page.goto(address)
    page.get_by_label("Username").fill(role)
    page.get_by_label("Password").fill(passwords[role])
    page.get_by_role("button", name="Sign in").click()


def photograph_matching(page: Page) -> None:
    page.get_by_role("link", name="DEMO-1").click()
    page.wait_for_selector(".plot .textpoint")
    for key in [*["ArrowDown"] * 4, *["ArrowRight"] * 2, "Enter"]:
        page.keyboard.press(key)
    page.wait_for_selector(".verdict")
    page.screenshot(path=IMAGES / "matching.png")


def photograph_reporting(page: Page) -> None:
    page.locator("[data-rows] tbody tr", has_text="X-ray").get_by_role("link").first.click()
    page.locator("#findings").fill("")
    page.locator("#findings").press_sequentially("There are multiple masses in both lungs. There is no pn", delay=80)
    page.wait_for_timeout(3000)
    page.screenshot(path=IMAGES / "reporting.png")


def main(address: str, folder: str) -> None:
    passwords = json.loads(Path(folder, "demo-passwords.json").read_text())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        open_as(page, "coordinator", address, passwords)
        photograph_matching(page)
        page.emulate_media(color_scheme="dark")
        open_as(page, "clinician", address, passwords)
        photograph_reporting(page)


if __name__ == "__main__":
    main(*sys.argv[1:])
