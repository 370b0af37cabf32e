"""The product as someone who installed it meets it."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ml.eeg.simulation import simulate_recording
from ml.study_files import Header
from tests.browser.conftest import expect_accessible

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_the_demo_from_outside_the_checkout(unstarted_clinic, page, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    monkeypatch.chdir(tmp_path / "installed")
    unstarted_clinic.command = [sys.executable, "-m", "clinic_app"]

    with unstarted_clinic.started("demo", "--patients", "150") as demo:
        assert set(demo.passwords) == {"coordinator", "clinician", "administrator"}
        demo.sign_in(page, "coordinator")
        expect(page.get_by_text("Demo · invented patients")).to_be_visible()
        page.get_by_role("link", name="DEMO-1").click()
        expect(page.locator(".plot .textpoint").first).to_be_visible()

        demo.sign_in(page, "clinician")
        expect(page.locator("[data-rows] tbody tr").first).to_be_visible()
    assert not (tmp_path / "clinic").exists()


def test_an_empty_clinic_gets_an_administrator_on_its_first_start_only(unstarted_clinic, page):
    with unstarted_clinic.started("serve") as clinic:
        clinic.sign_in(page, "admin")
        expect(page.get_by_text("Choose your own password")).to_be_visible()
    clinic.passwords.clear()
    with clinic.started("serve"):
        assert not clinic.passwords


def test_the_api_examples_in_the_docs_run(clinic, page, tmp_path):
    preamble, *examples = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    simulate_recording(tmp_path / "night.edf", seed=1, seconds=20, header=Header(patient_id="P1001"))
    printed = ""
    for role, example in zip(("coordinator", "clinician"), examples, strict=True):
        clinic.sign_in(page, role)
        page.goto(clinic.url + "/account/")
        page.get_by_role("button", name="Make a token").click()
        token, password = page.locator(".secret").inner_text(), clinic.passwords[role]
        environment = os.environ | {"TOKEN": token, "CLINIC": clinic.url, "PASSWORD": password}
        command = ["sh", "-ec", preamble + example]
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, timeout=180, capture_output=True)
        assert done.returncode == 0, done.stdout[-500:]
        printed += done.stdout
    assert '"standing":"passes"' in printed
    assert '"suggestion":"inant' in printed
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")

    page.goto(clinic.url + "/api/")
    expect(page.locator(".opblock-tag[data-tag=trials] button")).to_be_visible()
    expect_accessible(page)
    page.locator(".opblock-tag[data-tag=trials] button").click()
    expect(page.get_by_text("/api/trials/import/")).to_be_visible()
