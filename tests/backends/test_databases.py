"""What must be the same on SQLite and PostgreSQL."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinic_app.jobs.models import Job
from clinic_app.patients.actions import find_or_register
from clinic_app.patients.models import Patient
from clinic_app.trials.actions import add_trial
from clinic_app.trials.models import Trial
from ml.deepenroll.trial import Trial as Protocol
from ml.records import Sex

AWKWARD = st.lists(st.sampled_from(["\0", "\\", "u0000", "\ud83d", "🫁", "ud83d", '"', "é"])).map("".join)


def test_composed_text_is_stored_whatever_its_length_and_characters(coordinator):
    Job.objects.create(kind="list", title="Before\0after", step="x" * 5000, by=coordinator)
    job = Job.objects.get(title="Before\0after")
    assert (job.title[:6], job.title[7:], len(job.step)) == ("Before", "after", 5000)
    assert not Job.objects.filter(title="Beforeafter").exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(AWKWARD)
def test_json_loses_nothing_but_what_is_no_character(coordinator, text):
    def legible(value):
        return value.replace("\0", "\ufffd").replace("\ud83d", "\ufffd")

    job = Job.objects.create(kind="list", title="List", arguments={"text": text}, by=coordinator)
    job.refresh_from_db()
    assert legible(job.arguments["text"]) == legible(text)


def test_a_receipt_keeps_its_order(coordinator):
    receipt = {"counts": {"files read": 2, "new": 1, "already here": 1}}
    Job.objects.create(kind="list", title="List", receipt=receipt, by=coordinator)
    assert json.dumps(Job.objects.get().receipt) == json.dumps(receipt)


@pytest.mark.parametrize("words", ["ÅSTRÖM", "astrom", "mrn-77", "MRN-77"])
def test_a_patient_is_found_in_any_letter_case(coordinator, words):
    find_or_register(issuer="", identifier="Mrn-7731", name="Lars Åström", sex=Sex.MALE, born=None, by=coordinator)
    assert Patient.objects.matching(words).count() == 1


def test_a_trial_is_found_in_any_letter_case(coordinator):
    add_trial(protocol=Protocol("Site-é1", "Dry eyes", "", conditions=("Sjögren syndrome",)), by=coordinator)
    assert Trial.objects.named("SITE-é1").containing("DRY SYNDROME").exists()


@pytest.mark.parametrize(
    ("variable", "url", "fix"),
    [
        ("DATABASE_URL", "mysql://clinic:secret@db/clinic", "must look like postgresql://"),
        ("DATABASE_URL", "postgresql://clinic:secret@db", "must name a database"),
        ("DATABASE_URL", "postgresql://clinic:secret/x@db/clinic", "must look like postgresql://"),
        ("REDIS_URL", "secret@queue:6379", "must look like redis://"),
        ("COHORTSCRIBE_REQUIRE_TOTP", "always", "must be 1 or 0"),
        ("COHORTSCRIBE_IDLE_MINUTES", "15m", "must be a whole number"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix_and_without_its_password(variable, url, fix):
    command = [sys.executable, "-c", "import clinic_app.settings"]
    refusal = subprocess.run(command, env=os.environ | {variable: url}, capture_output=True, text=True).stderr
    assert fix in refusal
    assert "secret" not in refusal
