import os
import subprocess
import sys

from clinic_app import data_folder
from clinic_app.demo import clinic
from clinic_app.jobs.models import Job


def test_the_demo_ignores_the_variables_of_a_clinic(tmp_path):
    data_folder.claim(tmp_path, by_command="demo")
    variables = {
        "COHORTSCRIBE_DATA": str(tmp_path),
        "COHORTSCRIBE_URL": "https://clinic.example",
        "COHORTSCRIBE_STORAGE": str(tmp_path / "shared"),
        "DATABASE_URL": "postgresql:///clinic",
    }
    program = "from clinic_app.settings import *; print(IS_PUBLIC, bool(STORAGE), DATABASES['default']['NAME'])"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True)
    assert printed == f"False False {tmp_path / 'clinic.sqlite3'}\n"


def test_a_second_start_has_the_same_passwords_and_invents_nothing_more(db, data_dir, settings):
    settings.IS_DEMO = True
    assert clinic.set_up(patient_count=5) == clinic.set_up(patient_count=5)
    assert Job.objects.count() == 1
    assert clinic.is_filling()


def test_a_page_reloads_once_the_demo_is_filled(client, coordinator, data_dir, settings):
    settings.IS_DEMO = True
    job = Job.objects.create(kind=clinic.FILLING_JOB, title="Filling", by=coordinator)
    client.force_login(coordinator)
    assert "/demo-progress/" in client.get("/patients/").text
    assert client.get("/demo-progress/").status_code == 204
    job.delete()
    assert client.get("/demo-progress/")["HX-Refresh"] == "true"
