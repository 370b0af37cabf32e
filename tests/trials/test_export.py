import csv

from clinic_app.accounts.models import AuditEvent


def exported(pages, trial, **query):
    text = pages.get(f"/trials/{trial.pk}/export/", query).content.decode("utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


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
