import re

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from clinic_app import urls
from clinic_app.trials import actions
from clinic_app.trials.models import Trial, Version

ROUTES = [simplify_regex(pattern) for _, pattern, *_ in extract_views_from_urlpatterns(urls.urlpatterns)]


def test_no_route_of_a_trial_opens_for_a_coordinator_of_another_team(client, trial, cast, ids, outsider):
    client.force_login(outsider)
    own = [route for route in ROUTES if re.match(r"(/api)?/trials/<(int:)?pk>", route)]
    assert len(own) > 40
    for route in own:
        url = re.sub(r"<[^>]*patient[^>]*>", str(cast["eligible"].pk), re.sub("<(int:)?pk>", str(trial.pk), route))
        url = re.sub(r"<[^>]+>", str(ids["I1"]), url)
        codes = {getattr(client, method)(url).status_code for method in ("get", "post", "put", "patch", "delete")}
        assert 404 in codes, route
        assert codes <= {403, 404, 405}, route
    for url in ("/trials/", "/api/trials/", f"/trials/for-patient/{cast['eligible'].pk}/"):
        assert "SITE-1" not in client.get(url).text
    assert client.get(f"/api/trials/for-patient/{cast['eligible'].pk}/").json() == []


def test_a_member_adds_and_removes_colleagues(rest, api, add_trial, outsider, clinician):
    url = f"/api/trials/{add_trial().pk}/"
    assert [one["username"] for one in rest.post(url + "team/", {"username": "otto"}).data] == ["cora", "otto"]
    assert api(outsider).get(url).status_code == 200
    assert rest.post(url + "team/", {"username": "clem"}).status_code == 400
    rest.delete(url + "team/otto/")
    assert api(outsider).get(url).status_code == 404


def test_an_administrator_puts_someone_on_every_trial_that_a_search_finds(client, add_trial, administrator, outsider):
    add_trial("GOUT-1"), add_trial("GOUT-2"), add_trial("OTHER")
    client.force_login(administrator)
    while_screening = client.get("/trials/", {"q": "gout"}).text
    assert all(words in while_screening for words in ("3 trials to go", "teams of these 2 trials"))
    client.post("/trials/teams/", {"username": "otto", "q": "gout"})
    assert {trial.identifier for trial in Trial.objects.visible_to(outsider)} == {"GOUT-1", "GOUT-2"}


def test_importing_another_teams_trial_neither_amends_nor_joins_it(add_trial, outsider, work):
    add_trial("SITE-1", eligibility="")
    job = actions.import_trials(by=outsider, files=[SimpleUploadedFile("SITE-1.txt", b"Gout")], enqueue=False)
    work()
    job.refresh_from_db()
    assert "Another team has SITE-1" in job.receipt["outcomes"][0]["text"]
    assert (Version.objects.count(), Trial.objects.visible_to(outsider).count()) == (1, 0)


@pytest.mark.django_db(transaction=True)
def test_the_command_gives_new_trials_to_every_coordinator_unless_told(tmp_path, coordinator, outsider):
    for name, options in (("A-1", {}), ("B-2", {"team": ["otto"]})):
        (path := tmp_path / f"{name}.txt").write_text("Gout")
        call_command("import_trials", path, **options)
    assert [Trial.objects.visible_to(user).count() for user in (coordinator, outsider)] == [1, 2]
    with pytest.raises(CommandError, match="nobody"):
        call_command("import_trials", path, team=["nobody"])


def test_ids_from_another_teams_trial_open_nothing_under_ones_own(
    rest, api, trial, cast, ids, add_trial, outsider, work, monkeypatch
):
    monkeypatch.setattr("clinic_app.trials.exports.long_lists.MOST_ROWS_AT_ONCE", 0)
    (own := add_trial("SITE-2")).team.set([outsider])
    theirs, url, otto = f"/api/trials/{trial.pk}/", f"/api/trials/{own.pk}/", api(outsider)
    what_if = rest.post(theirs + "what-if/", {"drop": [ids["I2"]]}, format="json").data["id"]
    export, patient = rest.get(theirs + "matches/export/").data["id"], f"patients/{cast['eligible'].pk}/"
    rest.put(f"{theirs}{patient}overrides/{ids['I2']}/", {"standing": "fails", "reason": "Wrong sample"})
    work()
    for path in (f"comparisons/{what_if}/patients/", f"criteria/{ids['I2']}/", f"matches/export/{export}/"):
        assert (rest.get(theirs + path).status_code, otto.get(url + path).status_code) == (200, 404)
    assert otto.get(f"/api/jobs/{export}/").status_code == 404
    assert otto.get(url + patient).data["case"] is None
    assert otto.post(f"{url}{patient}questions/", {"text": "Why?", "criterion": ids["I2"]}).status_code == 400
    otto.delete(f"{url}{patient}overrides/{ids['I2']}/")
    assert len(rest.get(theirs + patient).data["case"]["overrides"]) == 1
