import json
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from clinic_app.jobs.models import Job
from clinic_app.patients import actions
from clinic_app.patients.cohorts import load_records
from clinic_app.patients.formats import side_reading
from clinic_app.patients.formats.sheets.mapping import SheetMapping
from clinic_app.patients.models import Patient, SheetLayout
from clinic_app.storage import store

HEADER = ["MRN", "Test", "Result", "Date"]
COLUMNS = {"MRN": "patient", "Test": "measurement", "Result": "value", "Date": "date"}
ROWS = [f"A1,Urea,{month},2026-0{month}-15" for month in range(1, 6)]


def sheet(*rows):
    return "\n".join([",".join(HEADER), *rows, ""])


def results():
    return sorted(fact.quantity.low for fact in load_records()[1])


@pytest.fixture
def mapped(coordinator):
    actions.map_columns(header=HEADER, mapping=SheetMapping.from_json({"columns": COLUMNS}), by=coordinator)


@pytest.fixture
def waiting(api, coordinator, work):
    upload = SimpleUploadedFile("labs.csv", sheet(*ROWS).encode())
    job = Job.objects.get(pk=api(coordinator).post("/api/patients/import/", {"files": [upload]}).data["id"])
    work()
    job.refresh_from_db()
    assert (job.state, Patient.objects.count()) == ("waiting", 0)
    return job


def test_a_new_layout_waits_for_its_mapping_and_is_then_remembered(api, coordinator, waiting, work, imported):
    [proposal] = api(coordinator).get(f"/api/record-imports/{waiting.pk}/columns/").json()
    assert proposal["mapping"]["columns"] == COLUMNS
    assert api(coordinator).post("/api/sheet-layouts/", proposal, format="json").status_code == 201
    work()
    assert results() == [1, 2, 3, 4, 5]
    assert imported({"next.csv": "date;RESULT;test;mrn\n2026-06-15;6;Urea;A1\n"}).counts["facts stored"] == 1


def test_the_page_previews_a_mapping_and_refuses_one_that_cannot_work(client, coordinator, waiting):
    client.force_login(coordinator)
    page = client.get(waiting.receipt["url"])
    assert "15 Jan 2026" in page.text
    chosen = {"layout": page.context["key"], "column-0": "patient", "column-1": "measurement"}
    assert "holds the test&#x27;s result" in client.post(waiting.receipt["url"], chosen).text
    assert not SheetLayout.objects.exists()


def test_a_cancelled_import_leaves_no_files_or_samples(api, coordinator, waiting, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        assert api(coordinator).post(f"/api/jobs/{waiting.pk}/cancel/").status_code == 204
    waiting.refresh_from_db()
    assert (waiting.state, waiting.receipt, any(store().walk("uploads"))) == ("failed", {}, False)


@pytest.mark.parametrize("mapping", [{"columns": {"MRN": "boss"}}, {"columns": {"Ward": "patient"}}, {"colour": 1}])
def test_a_wrong_mapping_is_refused(api, coordinator, mapping):
    posted = api(coordinator).post("/api/sheet-layouts/", {"header": HEADER, "mapping": mapping}, format="json")
    assert posted.status_code == 400


@pytest.mark.django_db(transaction=True)
def test_the_command_proposes_a_mapping_and_takes_it_back(folder_of, data_dir, tmp_path):
    folder, printed = folder_of({"labs.csv": sheet(*ROWS)}), StringIO()
    with pytest.raises(CommandError, match="--columns FILE"):
        call_command("import_records", folder, stdout=printed)
    (tmp_path / "columns.json").write_text(json.dumps(json.loads(printed.getvalue())))
    call_command("import_records", folder, columns=tmp_path / "columns.json", stdout=printed, stderr=printed)
    assert len(results()) == 5
    call_command("undo_import", Job.objects.first().pk, stdout=printed, stderr=printed)
    assert results() == []


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param(ROWS[::-1], [1, 2, 3, 4, 5], id="the same"),
        pytest.param(["A1,Urea,9,2026-03-15"], [1, 2, 4, 5, 9], id="one correction"),
        pytest.param(["A1,Urea,6,2026-06-15"], [1, 2, 3, 4, 5, 6], id="only what is new"),
        pytest.param([*ROWS[:2], *ROWS[3:]], [1, 2, 4, 5], id="a row deleted"),
        pytest.param([*ROWS[2:], "A1,Urea,6,2026-06-15"], [1, 2, 3, 4, 5, 6], id="the last four months"),
        pytest.param([ROWS[0], ROWS[4]], [1, 2, 3, 4, 5], id="a few rows picked out"),
    ],
)
def test_a_later_table_corrects_and_deletes_only_what_it_speaks_for(mapped, imported, rows, expected):
    imported({"labs.csv": sheet(*ROWS)})
    imported({"later.csv": sheet(*rows)})
    assert results() == expected


def test_reading_in_another_process_stores_asks_and_refuses_alike(imported, coordinator, monkeypatch, work):
    monkeypatch.setattr(side_reading, "LEAST_BYTES", 0)
    assert imported({"labs.csv": sheet(*ROWS)}).state == "waiting"
    actions.map_columns(header=HEADER, mapping=SheetMapping.from_json({"columns": COLUMNS}), by=coordinator)
    work()
    assert results() == [1, 2, 3, 4, 5]
    assert "day or month first" in imported({"labs.csv": sheet("A1,Urea,3,01/02/2026")}).error


def test_a_table_said_to_be_whole_deletes_whatever_it_lacks(mapped, imported, folder_of, coordinator, work):
    imported({"labs.csv": sheet(*ROWS, "A2,Urea,7,2026-01-15")})
    actions.import_records(by=coordinator, paths=[folder_of({"labs.csv": sheet(ROWS[0])})], complete=True)
    work()
    assert results() == [1, 7]


def test_the_receipt_accounts_for_every_row_and_downloads_as_inert_text(mapped, imported, client, coordinator):
    job = imported({"=labs.csv": sheet(*ROWS, ROWS[0], "A1,Urea,,2026-01-01", "A1,Urea,3,someday"), "=x.doc": "?"})
    assert (job.records, job.counts["facts stored"], job.counts["facts unchanged"]) == ((6, 2), 5, 1)
    client.force_login(coordinator)
    lines = client.get(f"/jobs/{job.pk}/receipt.csv").text.splitlines()
    assert "Records skipped,2," in lines
    assert any(line.startswith("'=x.doc,") for line in lines)


def test_a_row_that_can_no_longer_be_read_is_not_taken_for_deleted(mapped, imported):
    imported({"labs.csv": sheet(*ROWS)})
    imported({"labs.csv": sheet(*ROWS[:2], "A1,Urea,3,2026-03-51", *ROWS[3:])})
    assert results() == [1, 2, 3, 4, 5]


def test_an_export_that_leaves_out_a_whole_test_does_not_delete_it(mapped, imported):
    imported({"labs.csv": sheet(*ROWS, *(row.replace("Urea", "ALT") for row in ROWS[1:4]))})
    assert "facts retired" not in imported({"urea.csv": sheet(*ROWS)}).counts


def test_a_further_column_that_is_left_out_makes_no_duplicates(mapped, imported, coordinator):
    imported({"labs.csv": sheet(*ROWS)})
    actions.map_columns(header=[*HEADER, "Ward"], mapping=SheetMapping.from_json({"columns": COLUMNS}), by=coordinator)
    assert imported({"labs.csv": sheet(*ROWS).replace("Date", "Date,Ward")}).counts["facts unchanged"] == 5


def test_the_results_of_a_panel_may_share_an_id_and_be_corrected_singly(imported, coordinator):
    mapping = SheetMapping.from_json({"columns": COLUMNS | {"Order": "row_id"}})
    actions.map_columns(header=[*HEADER, "Order"], mapping=mapping, by=coordinator)
    header = "MRN,Test,Result,Date,Order\n"
    imported({"labs.csv": header + "A1,Urea,4,2026-01-15,77\nA1,ALT,30,2026-01-15,77\n"})
    imported({"later.csv": header + "A1,Urea,5,2026-01-16,77\n"})
    assert results() == [5, 30]


def test_a_table_that_is_cut_short_gives_its_whole_rows_says_so_and_deletes_nothing(mapped, imported):
    imported({"labs.csv": sheet(*ROWS)})
    job = imported({"labs.csv": sheet(ROWS[0], *ROWS[2:], "A1,Urea,6,2026-06-15") + "A1,Urea,1"})
    assert (results(), job.records) == ([1, 2, 3, 4, 5, 6], (5, 1))
    assert "cut short in row 7" in job.receipt["outcomes"][0]["text"]
    assert {"1 row of labs.csv", "5 rows of labs.csv"} <= {each["name"] for each in job.receipt["outcomes"]}
