import csv
from datetime import datetime
from io import BytesIO, StringIO

import pytest
from openpyxl import load_workbook

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.storage import store
from clinic_app.trials import actions
from clinic_app.trials.exports import long_lists
from clinic_app.trials.models import Override, Status
from clinic_app.trials.results import results_of
from ml.deepenroll.standings import Standing
from tests.storage.places import new_place, s3_address, s3_settings  # noqa: F401


def exported(pages, trial, route="export", **query):
    text = pages.get(f"/trials/{trial.pk}/{route}/", query).content.decode("utf-8-sig")
    return list(csv.DictReader(StringIO(text)))


def test_an_export_has_the_chosen_tier_with_its_standings_and_is_audited(pages, trial, cast):
    (row,) = exported(pages, trial, tier="ineligible")
    assert (row["Rank"], row["Name"], row["I2 HbA1c above 7.5%"]) == ("4", "Ines Low", "Fails")
    assert AuditEvent.objects.first().patient_ids == [cast["ineligible"].pk]


def test_an_export_says_when_it_is_out_of_date(pages, trial, record):
    record("Nora New")
    assert exported(pages, trial)[0]["Screened"].endswith("out of date")


def test_a_name_is_never_exported_as_a_formula(pages, add_trial, record, work):
    record("=1+1")
    trial = add_trial()
    work()
    assert exported(pages, trial)[0]["Name"] == "'=1+1"


def test_a_number_too_large_for_the_database_is_no_trial(pages):
    assert pages.get(f"/trials/{10**30}/export/").status_code == 404


def test_the_log_gives_the_outcome_and_what_stood_against_the_patient_then(pages, rest, trial, cast, coordinator):
    patient, note = cast["ineligible"], '=HYPERLINK("x"), said "no"\x07\nthen left'
    actions.log_outcome(trial=trial, patient=patient, status=Status.CONTACTED, by=coordinator)
    actions.log_outcome(trial=trial, patient=patient, status=Status.SCREEN_FAILURE, note=note, by=coordinator)
    (row,) = exported(pages, trial, "log/export")
    assert (row["Status"], row["Status by"], row["Status note"]) == ("Screen failure", "Cora Diaz", f"'{note}")
    assert (row["Tier then"], row["Obstacles then"]) == ("Ineligible", "I2 HbA1c above 7.5%")
    assert "Contacted" in row["History"]

    workbook = load_workbook(BytesIO(rest.get(f"/api/trials/{trial.pk}/log/export/", {"type": "xlsx"}).content))
    *_, written = workbook["History"][3]
    assert (written.value, written.data_type) == (note.replace("\x07", "_x0007_"), "s")  # As Excel escapes it.
    assert AuditEvent.objects.first().patient_ids == [patient.pk]


@pytest.mark.parametrize("place", ["data folder", "bucket"])
def test_a_long_list_is_written_by_the_worker_for_whoever_asked_and_kept_for_a_day(
    rest, api, pages, trial, administrator, work, monkeypatch, settings, request, place
):
    settings.STORAGE = request.getfixturevalue("new_place")(place)
    url = f"/api/trials/{trial.pk}/matches/export/"
    monkeypatch.setattr(long_lists, "MOST_ROWS_AT_ONCE", 1)
    job = rest.get(url, {"type": "xlsx", "list": "call", "sort": "-name"}).data["id"]
    assert rest.get(f"{url}{job}/").status_code == 404
    work()
    sheet = load_workbook(BytesIO(rest.get(f"{url}{job}/").content)).active
    assert [cell.value for cell in sheet["E"]] == ["Name", "Pia Untested", "Elke High"]
    assert pages.get(rest.get(f"/api/jobs/{job}/").data["receipt"]["url"]).status_code == 200
    assert api(administrator).get(f"{url}{job}/").status_code == 404

    monkeypatch.setattr(long_lists, "KEPT_SECONDS", -1)
    assert rest.get(f"{url}{job}/").status_code == 404
    long_lists.remove_old_files()
    assert not any(store().walk(long_lists.FOLDER))


def test_a_workbook_holds_what_the_csv_does(pages, trial, cast, coordinator):
    actions.log_outcome(trial=trial, patient=cast["eligible"], status=None, note="Left a message", by=coordinator)
    actions.log_outcome(trial=trial, patient=cast["ineligible"], status=Status.DECLINED, by=coordinator)
    for route in ("export", "log/export"):
        content = pages.get(f"/trials/{trial.pk}/{route}/?type=xlsx").content
        header, *rows = load_workbook(BytesIO(content)).active.values
        assert [dict(zip(header, map(as_text, row), strict=True)) for row in rows] == exported(pages, trial, route)


def as_text(cell):
    if isinstance(cell, float):
        return f"{cell:g}"
    return str(cell.date()) if isinstance(cell, datetime) else cell or ""


def test_an_export_marks_overrides_and_gives_their_flags(pages, trial, cast, coordinator):
    patient, column = cast["ineligible"], results_of(trial).columns[1]
    cell = {"trial": trial, "patient": patient, "criterion_id": column.id}
    actions.override_cell(**cell, standing=Standing.PASSES, reason="Repeated", by=coordinator)
    assert exported(pages, trial, patient=patient.pk)[0][str(column)] == "Passes (override)"
    Override.objects.update(flag="It has changed.")
    assert exported(pages, trial, patient=patient.pk)[0][str(column)] == "Passes (override, flagged)"
    (row,) = exported(pages, trial, "log/export")
    assert (row["Status"], row["Status date"], row["Flags"]) == ("To review", "", "It has changed.")
