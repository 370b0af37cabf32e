import gzip
import os
import tarfile
import time
from dataclasses import replace
from email.utils import formatdate

import orjson
import pytest
from django.core.management import CommandError, call_command

from clinic_app.accounts.models import User
from clinic_app.jobs import running
from clinic_app.jobs.models import Job
from clinic_app.trials import actions as trials
from clinic_app.trials.models import Trial
from clinic_app.trials.registry import actions, client, pacing
from clinic_app.trials.registry.studies import Search, nct_numbers
from ml.errors import BadInput
from tests.trials.registry.stand_in import CRITERIA, number, serving, study

GOUT = Search("gout", status="any")
WEB_PAGE = "<!DOCTYPE html><html><body>Checking your browser</body></html>"
AMENDED = CRITERIA + "\n* Kidney stones"


class Clock:
    """Sleeping only moves it on."""

    def __init__(self):
        self.now, self.waits = float(int(time.time())), []

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.waits.append(seconds)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    return clock


@pytest.fixture
def registry(settings, monkeypatch, clock, data_dir):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "PAGE_SIZE", 4)
    with serving() as stand_in:
        settings.REGISTRY_URL = stand_in.url
        stand_in.put(*map(study, range(10)))
        yield stand_in


def done(job):
    running.run(job.pk)
    job.refresh_from_db()
    return job


@pytest.fixture
def fetch(coordinator, registry):
    return lambda wanted=GOUT: done(actions.import_trials(wanted, by=coordinator, enqueue=False))


@pytest.fixture
def refresh(coordinator, registry):
    return lambda: done(actions.refresh_trials(by=coordinator, enqueue=False))


def to_check(job):
    return {outcome["name"]: outcome["text"] for outcome in job.receipt["outcomes"] if outcome["is_problem"]}


def test_no_test_can_reach_the_real_registry(settings, coordinator):
    assert settings.REGISTRY_URL == os.environ["COHORTSCRIBE_REGISTRY"] == ""
    with pytest.raises(client.Unavailable, match="switched off"):
        actions.find(GOUT, by=coordinator)


def test_an_import_follows_every_page_at_a_polite_pace(fetch, registry, clock, coordinator):
    registry.script = [(200, {"studies": [], "nextPageToken": "1-0", "totalCount": 10}, {})]
    counts = fetch(Search("gout & tophi", location="Köln", status="recruiting")).receipt["counts"]
    assert counts == {"trials": 10, "added": 10, "updated": 0, "unchanged": 0, "skipped": 0, "with a new status": 0}
    assert clock.waits == [0, 1.25, 1.25, 1.25]
    asked = {(q["query.cond"], q["query.locn"], q["filter.overallStatus"]) for _, q in registry.calls}
    assert asked == {("gout & tophi", "Köln", "RECRUITING")}
    assert {trial.current.eligibility for trial in Trial.objects.visible_to(coordinator)} == {CRITERIA}
    assert fetch().receipt["counts"]["unchanged"] == 10


def test_it_backs_off_and_obeys_retry_after(fetch, registry, clock):
    as_a_date = {"Retry-After": formatdate(time.time() + 120, usegmt=True)}
    registry.script = [(503, WEB_PAGE, {}), (0, "", {}), (429, "", {"Retry-After": "30"}), (429, "", as_a_date)]
    registry.script.append((500, "", {"Retry-After": "soon"}))
    assert fetch([number(1)]).receipt["counts"]["added"] == 1
    assert clock.waits == [0, 2, 4, 30, pytest.approx(120, abs=60), 32]


def test_a_long_retry_after_holds_back_everyone_until_it_has_passed(fetch, registry, clock, coordinator):
    registry.script = [(429, "", {"Retry-After": "900"})]
    assert "try again in 15 minutes" in fetch().error
    with pytest.raises(client.Unavailable, match="15 minutes"):
        actions.find(GOUT, by=coordinator)
    assert len(registry.calls) == 1
    clock.sleep(900)
    assert actions.find(GOUT, by=coordinator).page.total == 10


def test_an_expired_token_starts_the_search_again_but_not_for_ever(fetch, registry):
    registry.script = [None, None, registry.update_data]
    assert fetch().receipt["counts"]["added"] == 10
    registry.script = [registry.update_data] * 9
    assert "kept losing its place" in fetch().error


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((403, WEB_PAGE, {}), "refused this server (error 403)"),
        ((200, WEB_PAGE, {}), "a web page in place of data"),
        ((400, WEB_PAGE, {}), "a web page in place of data"),
        ((404, WEB_PAGE, {}), "a web page in place of data"),
        ((200, {"message": "maintenance"}, {}), "not its API's"),
        ((200, '{"studies": [', {}), "not its API's"),
        ((200, {"studies": None}, {}), "not a list of studies"),
        ((302, "", {"Location": "/portal"}), "not its API's"),
        ((502, "", {}), "out of order (error 502)"),
        ((0, "", {}), "cannot be reached"),
    ],
)
def test_a_registry_that_fails_is_named_and_changes_nothing(
    fetch, refresh, registry, client, api, clock, coordinator, answer, said
):
    fetch([number(n) for n in range(6)])
    registry.put(study(0, criteria=AMENDED))
    before = list(Trial.objects.values())
    for job in (fetch, refresh):
        registry.script = [None, *[answer] * 6]
        assert said in (error := job().error)
        assert "Import trials" in error
    assert list(Trial.objects.values()) == before

    registry.script = [answer] * 4
    client.force_login(coordinator)
    clock.sleep(600)
    page = client.get("/trials/registry/?condition=gout").text
    assert "could not be searched" in page
    assert "0 trials" not in page
    clock.sleep(600)
    reply = api(coordinator).get("/api/trials/registry/?condition=gout")
    assert (reply.status_code, said in reply.json()["detail"]) == (503, True)


def test_numbers_that_are_unknown_malformed_or_aliases_each_get_their_outcome(fetch, registry):
    registry.aliases, registry.malformed = {number(50): number(3)}, {number(66)}
    registry.put(study(4, minimumAge="grown up"), study(5, criteria=""))
    job = fetch([number(n) for n in (1, 66, 2, 50, 77, 4, 5)])
    assert sorted(Trial.objects.values_list("identifier", flat=True)) == [number(n) for n in (1, 2, 3, 5)]
    problems = to_check(job)
    assert set(problems) == {number(n) for n in (66, 77, 4, 5)}
    assert ("no study with this number" in problems[number(77)], "age limit" in problems[number(4)]) == (True, True)
    assert (job.receipt["counts"]["added"], job.receipt["counts"]["skipped"]) == (4, 3)


def test_a_trial_that_becomes_an_alias_is_not_doubled(fetch, refresh, registry):
    fetch([number(1)])
    registry.studies, registry.aliases = {}, {number(1): number(20)}
    registry.put(study(20, criteria=AMENDED, aliases=[number(1)]))
    assert f"The registry lists it as {number(20)}" in to_check(refresh())[number(1)]
    fetch()
    assert (Trial.objects.get().identifier, Trial.objects.get().current.eligibility) == (number(1), AMENDED)


def test_a_refresh_makes_new_versions_and_reports_changes_of_status(fetch, refresh, registry):
    fetch()
    registry.put(study(1, criteria=AMENDED), study(2, status="ACTIVE_NOT_RECRUITING"))
    del registry.studies[number(3)]
    job = refresh()
    assert to_check(job) == {
        number(1): "Amended, as version 2. Recruiting.",
        number(2): "Its text is unchanged. Its status went from Recruiting to Active, not recruiting.",
        number(3): "ClinicalTrials.gov has no study with this number. Any copy here was kept.",
    }
    assert list(job.receipt["counts"].values()) == [10, 0, 1, 8, 1, 1]
    assert [version.eligibility for version in Trial.objects.get(identifier=number(1)).versions.all()] == [
        AMENDED,
        CRITERIA,
    ]
    assert (Trial.objects.count(), list(to_check(refresh()))) == (10, [number(3)])


def test_a_refresh_never_replaces_what_was_typed_here(fetch, refresh, registry, coordinator):
    fetch([number(1)])
    trial = Trial.objects.get()
    typed = replace(trial.current.protocol(), eligibility="Inclusion: gout, by our amendment")
    trials.edit_trial(trial=trial, protocol=typed, from_version=1, by=coordinator)
    assert to_check(refresh()) == {}
    registry.put(study(1, criteria=AMENDED))
    assert "what was typed here is kept" in to_check(refresh())[number(1)]
    assert Trial.objects.get().current.protocol() == typed
    assert "It replaces what was typed here" in to_check(fetch([number(1)]))[number(1)]


def test_another_teams_trial_is_neither_shown_nor_changed(fetch, registry, api):
    fetch([number(1)])
    outsider = User.objects.create(username="otto", role="coordinator")
    registry.put(study(1, status="TERMINATED", criteria=AMENDED))
    assert {trial for _, trial in actions.find(GOUT, by=outsider).rows} == {None}
    assert api(outsider).post("/api/trials/registry/refresh/", {"numbers": [number(1)]}).status_code == 400
    assert "Another team" in to_check(done(actions.import_trials([number(1)], by=outsider)))[number(1)]
    assert (Trial.objects.get().registry_status, Trial.objects.get().current.number) == ("Recruiting", 1)


def test_a_search_that_finds_too_much_or_nothing_says_so_at_once(fetch, registry):
    registry.script = [(200, {"studies": [study(1)], "nextPageToken": "1-1", "totalCount": 88_000}, {})]
    assert ("88,000 trials" in fetch().error, len(registry.calls)) == (True, 1)
    registry.studies = {}
    assert "lists no trial for that search" in fetch().error


def test_numbers_are_read_as_people_paste_them():
    pasted = "nct90000001, NCT 90000002;\r\nhttps://example.org/study/NCT90000003?term=NCT90000009\tNCT90000001"
    assert nct_numbers(pasted) == [number(1), number(2), number(3)]
    for wrong in ("NCT9000000", "NCT900000011", "../version"):
        with pytest.raises(BadInput, match="not an NCT number"):
            nct_numbers(wrong)


def test_the_page_searches_pages_imports_and_refreshes(client, registry, coordinator):
    registry.put(*map(study, range(30)), study(0, title="<script>Gout</script>"))
    client.force_login(coordinator)
    address = "/trials/registry/?condition=gout"
    page = client.get(address).text
    assert all(text in page for text in ("30 trials", "&lt;script&gt;Gout", "token=1-25"))
    assert number(29) in client.get(address + "&token=1-25").text
    registry.update_data()
    assert "first page again" in client.get(address + "&token=1-25").text
    assert "Choose at least one trial" in client.post(address, follow=True).text
    client.post(address, {"numbers": [number(1), number(2)]})
    assert done(Job.objects.first()).receipt["counts"]["added"] == 2
    assert client.get(address).text.count(">Imported<") == 2
    client.post(address, {"everything": ""})
    assert done(Job.objects.first()).receipt["counts"]["added"] == 28

    trial = Trial.objects.get(identifier=number(1))
    registry.put(study(1, status="SUSPENDED"))
    client.post("/trials/registry/refresh/", {"numbers": trial.identifier})
    assert done(Job.objects.first()).receipt["counts"]["trials"] == 1
    assert all("Suspended" in client.get(each).text for each in ("/trials/", f"/trials/{trial.pk}/protocol/"))


def test_the_api_searches_imports_and_refreshes(api, registry, coordinator):
    def counts(route, **body):
        reply = api(coordinator).post(f"/api/trials/registry/{route}/", body, format="json")
        return done(Job.objects.get(pk=reply.json()["id"])).receipt["counts"]

    assert counts("import", numbers=[number(0)])["added"] == 1
    found = api(coordinator).get("/api/trials/registry/?condition=gout").json()
    assert (found["total"], found["next_token"], found["results"][0]["phases"]) == (10, "", "Phase 2")
    assert [each["trial"] for each in found["results"][:2]] == [Trial.objects.get().pk, None]
    assert counts("import", search={"condition": "gout"})["added"] == 9
    assert counts("refresh")["unchanged"] == 10
    assert api(coordinator).get("/api/trials/registry/").status_code == 400


def test_the_command_searches_imports_and_refreshes(registry, coordinator, capsys, monkeypatch):
    monkeypatch.setattr("clinic_app.accounts.commands.call_command", lambda *arguments, **options: None)
    call_command("registry", "search", "--condition", "gout")
    assert "Gout study 9" in capsys.readouterr().out
    call_command("registry", "import", number(1), number(2))
    assert Trial.objects.visible_to(coordinator).count() == 2
    registry.put(study(2, status="COMPLETED"))
    call_command("registry", "refresh")
    assert "from Recruiting to Completed" in capsys.readouterr().out
    registry.script = [(403, "", {})]
    with pytest.raises(CommandError, match="refused this server"):
        call_command("registry", "import", "--condition", "gout")


def test_real_pages_are_followed_by_their_own_tokens(fetch, registry, public_data):
    names = ("page1", "page2", "single_last_page")
    pages = [gzip.decompress((public_data / f"trials/exports/api_v2_{name}.json.gz").read_bytes()) for name in names]
    registry.script = [(200, page.decode(), {}) for page in pages]
    job, read = fetch(), [orjson.loads(page) for page in pages]
    assert [query.get("pageToken") for _, query in registry.calls] == [None, *(p["nextPageToken"] for p in read[:2])]
    listed = {each["protocolSection"]["identificationModule"]["nctId"] for page in read for each in page["studies"]}
    assert set(to_check(job)) == listed == set(Trial.objects.values_list("identifier", flat=True))
    assert all("no criteria" in text for text in to_check(job).values())


def test_real_studies_import_with_their_criteria_and_status(fetch, registry, public_data):
    with tarfile.open(public_data / "trials/exports/api_v2_studies.tar.gz") as archive:
        registry.studies = {}
        registry.put(*(orjson.loads(archive.extractfile(member).read()) for member in archive.getmembers()[::20]))
    assert fetch().receipt["counts"]["added"] == len(registry.studies)
    assert all(trial.current.eligibility and trial.registry_status for trial in Trial.objects.all())
