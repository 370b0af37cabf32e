from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS
from clinic_app.trials.models import Screening, Trial, Version

PASTED = {
    "identifier": "SITE-9",
    "title": "Gout study",
    "conditions": "Gout; Tophi",
    "eligibility": "Gout\r\nAdult\r\n",
}


def test_pasted_criteria_become_a_trial(pages):
    response = pages.post("/trials/paste/", PASTED)
    trial = Trial.objects.get()
    assert response.url == trial.get_absolute_url()
    assert (trial.version.eligibility, trial.version.conditions) == ("Gout\nAdult", ["Gout", "Tophi"])


def test_pasting_under_a_taken_identifier_is_refused_and_the_text_is_not_lost(pages, add_trial):
    add_trial("site-9")
    page = pages.post("/trials/paste/", PASTED).text
    assert "There is already a trial SITE-9" in page
    assert "Adult" in page
    assert Version.objects.count() == 1


def test_criteria_past_the_limit_are_refused(pages):
    page = pages.post("/trials/paste/", PASTED | {"eligibility": "x" * (MAX_CRITERIA_CHARACTERS + 1)}).text
    assert f"at most {MAX_CRITERIA_CHARACTERS} characters" in page
    assert not Trial.objects.exists()


def test_an_edit_makes_a_version_only_if_something_changed(pages):
    url = pages.post("/trials/paste/", PASTED).url
    pages.post(url + "edit/", PASTED | {"from_version": 1})
    assert Version.objects.count() == 1
    pages.post(url + "edit/", PASTED | {"from_version": 1, "eligibility": "Gout\r\nOver 40"})
    history = pages.get(url + "protocol/").text
    assert "<del>− Adult</del><ins>+ Over 40</ins>" in history


def test_an_edit_does_not_overwrite_a_colleagues(pages):
    url = pages.post("/trials/paste/", PASTED).url
    pages.post(url + "edit/", PASTED | {"from_version": 1, "eligibility": "Theirs"})
    page = pages.post(url + "edit/", PASTED | {"from_version": 1, "eligibility": "Mine"}).text
    assert "saved version 2 while you were editing" in page
    assert Trial.objects.get().version.eligibility == "Theirs"


def test_deleting_a_trial_takes_its_results_and_is_audited(pages, trial):
    pages.post(f"/trials/{trial.pk}/delete/")
    assert not any(model.objects.exists() for model in (Trial, Version, Screening))
    assert AuditEvent.objects.filter(action="deleted", what__contains="SITE-1").exists()


def test_the_list_is_searched_by_every_word(pages, add_trial):
    add_trial("A-1", title="Gout in the young")
    add_trial("A-2", title="Gout in the old")
    found = pages.get("/trials/", {"q": "DIABETES young"}).context["page"]
    assert [trial.identifier for trial in found] == ["A-1"]


def test_the_list_puts_the_most_eligible_first_when_asked(pages, trial, add_trial, work):
    add_trial("WIDE", "Inclusion criteria:\n- Type 2 diabetes")
    work()
    add_trial("NEW")
    listed = pages.get("/trials/", {"order": "eligible"}).context["page"]
    assert [trial.identifier for trial in listed] == ["WIDE", "SITE-1", "NEW"]


def test_the_list_asks_no_more_of_the_database_for_more_trials(pages, add_trial, work, django_assert_max_num_queries):
    for number in range(14):
        add_trial(f"T-{number}", eligibility="")
    work()
    with django_assert_max_num_queries(13) as captured:
        pages.get("/trials/")
    assert not any('"grid"' in query["sql"] for query in captured)


def test_the_protocol_is_shown_without_the_registrys_escapes(pages, add_trial):
    trial = add_trial(eligibility="* Either of:\n  * Platelets \\< 100 \\[repeated\\]")
    assert "* Either of:\n  * Platelets &lt; 100 [repeated]" in pages.get(f"/trials/{trial.pk}/protocol/").text


def test_a_registry_that_is_switched_off_is_not_offered(pages, add_trial, settings):
    urls = "/trials/", "/trials/import/", f"/trials/{add_trial('NCT00000042').pk}/protocol/"
    assert not any("/trials/registry/" in pages.get(url).text for url in urls)
    page = pages.get("/trials/registry/").text
    assert "switched off" in page and 'name="condition"' not in page
    settings.REGISTRY_URL = "https://registry.invalid"
    assert all("/trials/registry/" in pages.get(url).text for url in urls)
