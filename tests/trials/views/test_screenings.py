import pytest
from django.utils import timezone

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.trials.models import Screening
from clinic_app.trials.views import screenings
from ml.deepenroll import screening as model
from ml.language.notes import read_note

HBA1C = 1
HTMX = {"HX-Request": "true"}


@pytest.fixture
def open_cell(pages, trial):
    return lambda patient, criterion: pages.get(f"/trials/{trial.pk}/evidence/{patient.pk}/{criterion}/")


def names(response):
    return [row["name"] for row in response.context["drawing"]["rows"]]


def test_the_page_draws_inclusions_and_exclusions_and_keeps_the_checklist_apart(pages, trial):
    response = pages.get(trial.get_absolute_url(), {"list": "all"})
    drawing = response.context["drawing"]
    assert [(column["code"], column["group"]) for column in drawing["columns"]] == [("I1", 0), ("I2", 0), ("E1", 1)]
    assert [row["standings"][HBA1C] for row in drawing["rows"]] == [2, 0, 2, -2]
    assert [group.title for group in response.context["groups"]] == ["Inclusion", "Exclusion", "Ask at the visit"]


def test_the_page_opens_on_the_call_list_and_passes_over_a_mangled_address(pages, trial):
    url = trial.get_absolute_url()
    assert names(pages.get(url)) == ["Elke High", "Pia Untested"]
    assert names(pages.get(url, {"tier": "ineligible"})) == ["Ines Low"]
    assert len(names(pages.get(url, {"tier": "?", "patient": "x", "page": "-", "criterion": 999, "sort": "\0"}))) == 4


def test_no_page_runs_the_network_or_loads_the_whole_cohort(pages, trial, cast, ids, monkeypatch):
    monkeypatch.delattr(model, "screen")
    monkeypatch.delattr("ml.deepenroll.attention.attention_by_visit")
    monkeypatch.delattr("clinic_app.trials.followed_cohort.load_cohort")
    patient = cast["eligible"].pk
    tabs = ("", "plan/", "criteria/", f"criteria/{ids['E1']}/", "what-if/", "log/", "protocol/", "status/")
    for tab in (*tabs, f"review/{patient}/", f"review/{patient}/attention/", f"evidence/{patient}/{ids['I2']}/"):
        assert pages.get(trial.get_absolute_url() + tab).status_code == 200
    assert pages.post(f"/trials/{trial.pk}/evidence/").status_code == 204


def test_every_tab_waits_for_the_first_screening_and_then_copes_with_nothing(pages, add_trial, work):
    url = add_trial(eligibility="").get_absolute_url()
    tabs = ("", "plan/", "criteria/", "what-if/")
    assert all("Screening every patient" in pages.get(url + tab).text for tab in tabs)
    work()
    assert all("0 living patients" in pages.get(url + tab).text for tab in tabs)


def test_a_trial_without_criteria_has_nobody_to_call(pages, cast, add_trial, work, listed):
    trial = add_trial(eligibility="")
    work()
    assert listed(trial, list="call") == []
    assert len(names(pages.get(trial.get_absolute_url()))) == 4


def test_a_link_to_a_patient_opens_their_page_of_the_list(pages, trial, cast, monkeypatch):
    monkeypatch.setattr(screenings, "ROWS_PER_PAGE", 2)
    assert names(pages.get(trial.get_absolute_url(), {"patient": cast["unlikely"].pk})) == ["Una None", "Ines Low"]


def test_anyone_can_be_looked_up_to_ask_why_not(pages, trial, cast):
    response = pages.post(trial.get_absolute_url() + "?tier=eligible", {"find": "ines"})
    assert [(match.rank, str(match.patient)) for match in response.context["matches"]] == [(4, "Ines Low")]
    assert "Against them: <a" in pages.get(f"/trials/{trial.pk}/review/{cast['ineligible'].pk}/").text

    review = f"/trials/{trial.pk}/review/{cast['dead'].pk}/"
    assert review in pages.post(trial.get_absolute_url(), {"find": "dora"}).text
    assert pages.get(f"/trials/for-patient/{cast['dead'].pk}/", {"trial": "SITE-1"}).url == review
    assert "This patient has died" in pages.get(review).text


def test_a_patient_who_dies_leaves_the_list_before_it_is_screened_again(pages, trial, record):
    patient = record("Elke High", hba1c=8.2, dead=True)
    assert "Elke High" not in pages.get(trial.get_absolute_url()).text
    assert pages.get(f"/trials/for-patient/{patient.pk}/").context["best"] == []


def test_the_open_page_is_told_of_newer_results(pages, trial, record, work):
    shown = {"shown": Screening.objects.get().stamp}
    assert "notice" not in pages.get(f"/trials/{trial.pk}/status/", shown).text
    record("Nora New")
    work()
    assert "Newer results are ready" in pages.get(f"/trials/{trial.pk}/status/", shown).text


def test_evidence_cites_the_value_its_date_and_its_source(open_cell, cast, ids):
    response = open_cell(cast["ineligible"], ids["I2"])
    (cited,) = response.context["cell"].assessment.evidence
    for words in ("HbA1c above 7.5%", "Needs: ", "does not meet this", "6.1 %", f"{cited.day:%b %Y}", "Observation/1"):
        assert words in response.text
    assert "out of date" not in response.text


def test_evidence_quotes_a_note_and_says_when_it_has_overtaken_the_heatmap(open_cell, record, ids):
    note = read_note("She had a stroke last week.", patient="Elke High", written=timezone.localdate(), source="Note/3")
    page = open_cell(record("Elke High", hba1c=8.2, facts=note.facts), ids["E1"]).text
    assert all(words in page for words in ("She had a stroke last week.", "out of date here", "<h2>Fails</h2>"))


def test_every_cell_of_a_current_list_agrees_with_its_evidence(pages, trial, open_cell, ids):
    for match in pages.get(trial.get_absolute_url(), {"list": "all"}).context["matches"]:
        assert [open_cell(match.patient, pk).context["cell"].standing for pk in ids.values()] == match.standings


def test_evidence_is_refused_for_a_criterion_that_an_amendment_dropped(open_cell, trial, cast, ids, amend):
    amend(trial, "HbA1c above 7.5%", "Asthma")
    page = open_cell(cast["eligible"], ids["I2"]).text
    assert "no longer has that criterion" in page
    assert "Asthma" not in page


def test_a_refused_form_is_answered_beside_itself_so_that_nothing_typed_is_lost(pages, trial, ids):
    refused = pages.post(f"/trials/{trial.pk}/criteria/{ids['I2']}/correct/", {"0.range.low": "7,5"}, headers=HTMX)
    assert (refused["HX-Retarget"], "written like 7.5" in refused.text) == ("find .refusal", True)


def test_the_what_if_form_moves_limits_and_drops_criteria(pages, trial, ids, work):
    url = pages.post(f"/trials/{trial.pk}/what-if/", {f"{ids['I2']}:0.range.low": "6", f"{ids['E1']}:keep": ""}).url
    assert "Screening everyone" in pages.get(url).text
    work()
    assert all(words in pages.get(url).text for words in ("1 gained, 0 lost", "Ines Low", "− E1"))


def test_a_chart_lists_only_the_trials_that_the_patient_may_fit(pages, trial, cast, add_trial, work, monkeypatch):
    add_trial("WIDE", "Inclusion criteria:\n- Type 2 diabetes")
    add_trial("BLANK", "")
    work()

    def fits(tier):
        best = pages.get(f"/trials/for-patient/{cast[tier].pk}/").context["best"]
        return [(fit.trial.identifier, fit.tier and fit.tier.name) for fit in best]

    assert fits("possible") == [("WIDE", "ELIGIBLE"), ("SITE-1", "POSSIBLE")]
    assert fits("ineligible") == [("WIDE", "ELIGIBLE")]
    pages.post(f"/trials/{trial.pk}/review/{cast['ineligible'].pk}/outcome/", {"status": "enrolled"})
    assert fits("ineligible") == [("SITE-1", None), ("WIDE", "ELIGIBLE")]
    monkeypatch.setattr("clinic_app.trials.views.cases.MOST_TRIALS_OFFERED", 1)
    monkeypatch.setattr("clinic_app.trials.views.cases.FITS_SHOWN", 0)
    card = pages.get(f"/trials/for-patient/{cast['possible'].pk}/").context
    assert ([fit.trial.identifier for fit in card["rest"]], card["unlisted"]) == (["WIDE"], 1)


def test_each_read_is_audited_with_the_patients_shown(pages, trial, cast, coordinator, open_cell, ids):
    pages.get(trial.get_absolute_url(), {"tier": "possible"})
    open_cell(cast["eligible"], ids["I2"])
    pages.get(f"/trials/for-patient/{cast['unlikely'].pk}/")
    pages.get(f"/trials/{trial.pk}/plan/")
    reads = AuditEvent.objects.filter(by=coordinator, action="read").order_by("id")
    tiers = ("possible", "eligible", "unlikely", "ineligible")
    assert [event.patient_ids for event in reads] == [[cast[tier].pk] for tier in tiers]


def test_a_list_says_where_the_patient_who_has_just_left_it_stands(pages, rest, trial, cast):
    asked = {"list": "call", "patient": cast["eligible"].pk}
    assert "off this list" not in pages.get(trial.get_absolute_url(), asked).text
    rest.post(f"/api/trials/{trial.pk}/patients/{cast['eligible'].pk}/outcome/", {"status": "declined"})
    assert "Elke High</a> is now off this list" in pages.get(trial.get_absolute_url(), asked).text
