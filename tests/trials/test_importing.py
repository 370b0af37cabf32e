import json
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from clinic_app.jobs import running
from clinic_app.jobs.models import Job
from clinic_app.trials import actions
from clinic_app.trials.models import Trial, Version


def study(nct_id="NCT00000001", criteria="Inclusion Criteria:\n\n* Gout"):
    names, limits = {"nctId": nct_id, "briefTitle": "Gout study"}, {"eligibilityCriteria": criteria, "sex": "MALE"}
    return {"protocolSection": {"identificationModule": names, "eligibilityModule": limits if criteria else {}}}


def upload(content, name="studies.json"):
    return SimpleUploadedFile(name, (content if isinstance(content, str) else json.dumps(content)).encode())


@pytest.fixture
def imported(coordinator):
    def run(*files):
        job = actions.import_trials(by=coordinator, files=files, enqueue=False)
        running.run(job.pk)
        job.refresh_from_db()
        return job

    return run


def test_the_receipt_accounts_for_everything_that_was_read(imported):
    imported(upload([study("NCT00000001"), study("NCT00000002")]))
    again = [study("NCT00000001"), study("NCT00000002", "Adults"), study("NCT00000003"), {"not": "a study"}]
    receipt = imported(upload(again)).receipt
    assert receipt["counts"] == {"read": 4, "added": 1, "updated": 1, "unchanged": 1, "skipped": 1}
    assert len(receipt["outcomes"]) == 4
    assert Trial.objects.count() == 3


def test_an_amendment_keeps_the_earlier_text(imported):
    imported(upload(study(criteria="Gout")))
    imported(upload(study("nct00000001", criteria="Gout or pseudogout")))
    trial = Trial.objects.get()
    assert [(v.number, v.eligibility) for v in trial.versions.all()] == [(2, "Gout or pseudogout"), (1, "Gout")]
    assert trial.version.number == 2


def test_a_file_that_repeats_a_trial_can_be_imported_again_without_new_versions(imported):
    copies = [study(criteria="Gout"), study(criteria="Tophi"), study(criteria="")]
    imported(upload(copies))
    assert imported(upload(copies)).receipt["counts"]["unchanged"] == 1
    assert Version.objects.get().eligibility == "Tophi"


def test_a_trial_without_criteria_is_kept_and_says_so(imported, pages):
    (outcome,) = imported(upload(study(criteria=""))).receipt["outcomes"]
    assert outcome["is_problem"]
    assert "no criteria" in outcome["text"]
    assert "This trial has no criteria" in pages.get(outcome["url"]).text
    assert "No criteria" in pages.get("/trials/").text


def test_a_search_page_without_criteria_does_not_erase_stored_ones(imported):
    imported(upload(study()))
    imported(upload({"studies": [study(criteria="")]}))
    assert Version.objects.get().has_criteria


def test_a_text_file_replaces_only_the_criteria(imported):
    imported(upload(study()))
    imported(upload("Tophi", "NCT00000001.txt"))
    version = Trial.objects.get().version
    assert (version.eligibility, version.title, version.sex) == ("Tophi", "Gout study", "male")


@pytest.mark.parametrize("name", ["README.md", "REGISTRY_TERMS_2019.txt", "notes.txt"])
def test_a_stray_text_file_among_trials_is_skipped_but_taken_when_sent_by_itself(imported, name):
    prose = "These studies are public.\nEligibility is for each site to confirm."
    beside = [upload(study()), upload("## Key inclusion criteria\n- Gout", "gout.md"), upload("Tophi", "SITE-7.txt")]
    *_, stray = imported(*beside, upload(prose, name)).receipt["outcomes"]
    assert (stray["name"], stray["is_problem"]) == (name, True)
    assert {trial.identifier for trial in Trial.objects.all()} == {"NCT00000001", "gout", "SITE-7"}
    assert imported(upload(prose, name)).receipt["counts"]["added"] == 1


def test_an_import_warns_when_it_replaces_what_was_typed(imported, add_trial):
    add_trial("NCT00000001")
    (outcome,) = imported(upload(study())).receipt["outcomes"]
    assert outcome["is_problem"]
    assert "kept as version 1" in outcome["text"]


def test_a_damaged_file_stores_nothing_from_the_upload(imported):
    job = imported(upload(study()), upload('{"protocolSection": {', "cut.json"))
    assert "cut.json" in job.error
    assert not Trial.objects.exists()


@pytest.mark.parametrize("file", [upload("a,b", "sites.csv"), upload([]), upload(study("N" * 101))])
def test_an_upload_without_a_usable_trial_fails_and_says_why(imported, file):
    job = imported(file)
    assert job.state == "failed"
    assert file.name in job.error


def test_the_page_and_the_api_start_the_same_job(pages, api, coordinator):
    assert pages.post("/trials/import/", {"files": [upload(study())]}).url == Job.objects.get().get_absolute_url()
    assert api(coordinator).post("/api/trials/import/", {"files": [upload(study("NCT00000002"))]}).status_code == 202
    for job in Job.objects.all():
        running.run(job.pk)
    assert Trial.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_the_command_imports_a_folder_and_prints_the_counts(tmp_path, data_dir):
    (folder := tmp_path / "trials").mkdir()
    (folder / "one.json").write_text(json.dumps(study()))
    (folder / "SITE-7.txt").write_text("Adults with gout")
    call_command("import_trials", folder, stdout=(printed := StringIO()))
    assert "2  added" in printed.getvalue()
    assert {trial.identifier for trial in Trial.objects.all()} == {"NCT00000001", "SITE-7"}


def test_the_sites_table_gives_trials_that_say_they_have_no_criteria(imported):
    table = 'NCT Number,Study Title,Conditions,Sex\nNCT00000005,"Gout, late",Gout|Tophi,MALE\n,Nameless,,\n'
    kept, skipped = imported(upload(table, "ctg-studies.csv")).receipt["outcomes"]
    assert "no criteria" in kept["text"]
    assert (skipped["name"], skipped["is_problem"]) == ("ctg-studies.csv, row 3", True)
    version = Trial.objects.get().version
    assert (version.title, version.conditions, version.sex) == ("Gout, late", ["Gout", "Tophi"], "male")
