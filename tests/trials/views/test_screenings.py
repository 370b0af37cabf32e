from dataclasses import replace

import pytest
from django.utils import timezone

from clinic_app.accounts.models import AuditEvent
from clinic_app.trials import actions
from clinic_app.trials.models import Screening
from clinic_app.trials.views import screenings
from ml.deepenroll import screening as model
from ml.deepenroll.standings import Standing
from ml.language.notes import read_note

HBA1C = 1


@pytest.fixture
def open_cell(pages, trial):
    def get(patient, index, shown, **more):
        return pages.get(f"/trials/{trial.pk}/evidence/{patient.pk}/{index}/", {"version": 1, "shown": shown, **more})

    return get


def names(response):
    return [row["name"] for row in response.context["drawing"]["rows"]]


def test_the_page_draws_inclusions_and_exclusions_and_keeps_the_checklist_apart(pages, trial):
    response = pages.get(trial.get_absolute_url())
    drawing = response.context["drawing"]
    assert [(column["code"], column["group"]) for column in drawing["columns"]] == [("I1", 0), ("I2", 0), ("E1", 1)]
    assert [row["standings"][HBA1C] for row in drawing["rows"]] == [2, 0, 2, -2]
    assert [group.title for group in response.context["groups"]] == ["Inclusion", "Exclusion", "Ask at the visit"]


def test_the_list_and_clause_evidence_need_no_network(pages, trial, cast, open_cell, monkeypatch):
    monkeypatch.delattr(model, "screen")
    monkeypatch.delattr(model, "explain")
    assert pages.get(trial.get_absolute_url()).status_code == 200
    assert "data-awaits-network" in open_cell(cast["eligible"], HBA1C, Standing.PASSES).text


def test_tiers_filter_the_list(pages, trial):
    assert names(pages.get(trial.get_absolute_url(), {"tier": "ineligible"})) == ["Ines Low"]
    assert len(names(pages.get(trial.get_absolute_url(), {"tier": "?", "patient": "x", "page": "-"}))) == 4


def test_a_link_to_a_patient_opens_their_page_of_the_list(pages, trial, cast, monkeypatch):
    monkeypatch.setattr(screenings, "ROWS_PER_PAGE", 2)
    assert names(pages.get(trial.get_absolute_url(), {"patient": cast["unlikely"].pk})) == ["Una None", "Ines Low"]


def test_anyone_can_be_looked_up_to_ask_why_not(pages, trial):
    response = pages.post(trial.get_absolute_url() + "?tier=eligible", {"find": "ines"})
    assert [(match.rank, str(match.patient)) for match in response.context["matches"]] == [(4, "Ines Low")]


def test_a_patient_who_dies_leaves_the_list_before_it_is_screened_again(pages, trial, record):
    patient = record("Elke High", hba1c=8.2, dead=True)
    assert "Elke High" not in pages.get(trial.get_absolute_url()).text
    assert "SITE-1" not in pages.get(f"/trials/for-patient/{patient.pk}/").text


def test_the_open_page_is_told_of_newer_results(pages, trial, record, work):
    shown = {"shown": Screening.objects.get().stamp}
    assert "notice" not in pages.get(f"/trials/{trial.pk}/status/", shown).text
    record("Nora New")
    work()
    assert "Newer results are ready" in pages.get(f"/trials/{trial.pk}/status/", shown).text


def test_the_page_can_have_the_models_loaded_before_a_cell_is_opened(pages, trial, coordinator):
    assert pages.post(f"/trials/{trial.pk}/evidence/").status_code == 204
    assert not AuditEvent.objects.filter(by=coordinator, action="read").exists()


def test_evidence_cites_the_value_its_date_and_its_source(open_cell, cast):
    response = open_cell(cast["ineligible"], HBA1C, Standing.FAILS)
    (cited,) = response.context["cell"].assessment.evidence
    for words in ("HbA1c above 7.5%", "Needs: ", "does not meet this", "6.1 %", f"{cited.day:%b %Y}", "Observation/1"):
        assert words in response.text
    assert "out of date" not in response.text


def test_evidence_from_a_note_quotes_its_sentence(open_cell, record):
    note = read_note("She had a stroke last week.", patient="Elke High", written=timezone.localdate(), source="Note/3")
    patient = record("Elke High", hba1c=8.2, facts=note.facts)
    assert "She had a stroke last week." in open_cell(patient, 3, Standing.FAILS).text


def test_every_cell_of_a_current_list_agrees_with_its_evidence(pages, trial, open_cell):
    for match in pages.get(trial.get_absolute_url()).context["matches"]:
        for index, standing in enumerate(match.standings):
            quick = open_cell(match.patient, index, standing).context["cell"]
            full = open_cell(match.patient, index, standing, attention=1).context["cell"]
            assert quick.assessment.standing == full.assessment.standing == standing
            assert full.attention == pytest.approx(match.attention[index], abs=0.02)


@pytest.mark.parametrize("attention", ["", "1"])
def test_evidence_says_when_the_record_has_overtaken_the_heatmap(open_cell, record, attention):
    patient = record("Elke High", hba1c=6.4)
    page = open_cell(patient, HBA1C, Standing.PASSES, attention=attention).text
    assert "out of date here: it shows “Passes”" in page
    assert "<h2>Fails</h2>" in page


def test_evidence_is_refused_for_a_column_that_has_become_another_criterion(open_cell, trial, cast, coordinator, work):
    protocol = replace(trial.version.protocol(), eligibility="Inclusion criteria:\n- Gout\n- Asthma")
    actions.edit_trial(trial=trial, protocol=protocol, from_version=1, by=coordinator)
    assert "HbA1c above 7.5%" in open_cell(cast["eligible"], HBA1C, Standing.PASSES).text
    work()
    page = open_cell(cast["eligible"], HBA1C, Standing.PASSES).text
    assert "The criteria have changed" in page
    assert "Asthma" not in page


def test_evidence_is_refused_when_an_update_reads_the_criterion_differently(open_cell, cast):
    stored = Screening.objects.get()
    stored.criteria[HBA1C]["reading"] = "as an earlier release had it"
    stored.save()
    assert "reads these criteria differently" in open_cell(cast["eligible"], HBA1C, Standing.PASSES).text


def test_a_chart_lists_only_the_trials_that_the_patient_may_fit(pages, trial, cast, add_trial, work):
    add_trial("WIDE", "Inclusion criteria:\n- Type 2 diabetes")
    add_trial("BLANK", "")
    work()

    def fits(tier):
        best = pages.get(f"/trials/for-patient/{cast[tier].pk}/").context["best"]
        return [(fit.trial.identifier, fit.tier.name) for fit in best]

    assert fits("possible") == [("WIDE", "ELIGIBLE"), ("SITE-1", "POSSIBLE")]
    assert fits("ineligible") == [("WIDE", "ELIGIBLE")]
    assert "SITE-1" not in dict(fits("unlikely"))


def test_each_read_is_audited_with_the_patients_shown(pages, trial, cast, coordinator, open_cell):
    pages.get(trial.get_absolute_url(), {"tier": "possible"})
    open_cell(cast["eligible"], HBA1C, Standing.PASSES)
    pages.get(f"/trials/for-patient/{cast['unlikely'].pk}/")
    reads = AuditEvent.objects.filter(by=coordinator, action="read").order_by("id")
    assert [event.patient_ids for event in reads] == [[cast[t].pk] for t in ("possible", "eligible", "unlikely")]
