import json
import shutil
from contextlib import closing
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import transaction

from clinic_app.jobs.models import Job
from clinic_app.reports.models import Precedent
from clinic_app.reports.suggestions.sentence_batches import withdraw
from clinic_app.reports.suggestions.sentence_index import SentenceIndex, index_folder
from clinic_app.reports.suggestions.side_process import SideProcess
from ml.clara import prototypes
from ml.clara.prototypes import PrototypeIndex
from ml.studies import Modality

SENTENCE = "The azygos fissure is incidentally demonstrated."
TYPED = "The azygos fis"
ARCHIVE = "\n".join(
    [json.dumps({"findings": SENTENCE, "impression": "Normal variant."}), json.dumps({"findings": "Lungs clear."}), "{"]
)


@pytest.fixture
def offered(api, clinician, new_film):
    """`offered(text)` is the suggestion after that text, in another patient's report."""
    url = f"/api/studies/{new_film(PatientID='MRN-2', PatientName='Osei^Kwame').pk}/suggest/"
    return lambda text: api(clinician).post(url, {"findings": text}, format="json").data["suggestion"]


def test_a_sentence_is_offered_once_it_is_signed_and_not_before(film, write, offered):
    write(film, SENTENCE)
    assert "incidentally" not in offered(TYPED)
    write(film, SENTENCE, sign=True)
    assert (TYPED + offered(TYPED)).startswith("The azygos fissure is incidentally")


def test_a_withdrawn_report_leaves_the_index_even_if_it_was_being_indexed(film, write, offered):
    def withdrawing_meanwhile(function, *arguments):
        if PrototypeIndex.add in arguments and Precedent.objects.exclude(findings="").exists():
            withdraw(Precedent.objects.all())
        return function(*arguments)

    assert "incidentally" not in offered(TYPED)
    write(film, SENTENCE, sign=True)
    SentenceIndex(Modality.XRAY, withdrawing_meanwhile).add_signed()
    assert "incidentally" not in offered(TYPED)


def test_each_machine_keeps_its_own_index_in_step(film, write, offered, settings, tmp_path):
    def offers():
        for machine in ("north", "south"):
            settings.DATA_DIR = tmp_path / machine
            yield "incidentally" in offered(TYPED)

    assert list(offers()) == [False, False]
    write(film, SENTENCE, sign=True)
    assert list(offers()) == [True, True]
    withdraw(Precedent.objects.all())
    assert list(offers()) == [False, False]


def test_an_index_forgets_what_a_restored_database_never_had(film, write, offered):
    with transaction.atomic():
        write(film, SENTENCE, sign=True)
        assert "incidentally" in offered(TYPED)
        transaction.set_rollback(True)
    write(film, "The lungs are clear.", sign=True)
    assert "incidentally" not in offered(TYPED)


def test_a_signed_report_does_not_wait_behind_an_archive(film, write, offered):
    offered(TYPED)
    Precedent.objects.create(key="archived", modality="xray", findings="The thymic sail is conspicuously broad.")
    write(film, SENTENCE, sign=True)
    assert "incidentally" in offered(TYPED)
    assert "conspicuously" not in offered("The thymic sail is con")
    SentenceIndex(Modality.XRAY).add_all()
    assert offered("The thymic sail is con").startswith("spicuously")


def test_the_patients_name_and_number_are_never_carried_over(film, write, offered):
    write(film, f"Today maren quill mrn-70412 stood upright. {SENTENCE}", sign=True)
    offers = " ".join(offered(text) for text in ("Today ", "Today ma", "Today maren qu", "Today maren quill mrn-"))
    assert not any(part in offers for part in ("aren", "ren ", "ill", "70412"))


@pytest.mark.parametrize("harm", ["deleted", "overwritten"])
def test_a_lost_index_is_rebuilt_from_the_database(film, write, offered, harm):
    write(film, SENTENCE, sign=True)
    before = offered(TYPED)
    if harm == "deleted":
        shutil.rmtree(index_folder())
    for file in index_folder().glob("xray/*"):
        if file.is_file():
            file.write_bytes(b"not an index")
    assert offered(TYPED) == before != ""


def test_a_rebuild_that_was_cut_short_is_done_again(film, write, offered):
    def interrupted():
        raise KeyboardInterrupt
        yield

    write(film, SENTENCE, sign=True)
    assert "incidentally" in offered(TYPED)
    with closing(PrototypeIndex(index_folder(), Modality.XRAY)) as index, pytest.raises(KeyboardInterrupt):
        index.rebuild(interrupted())
    assert "incidentally" in offered(TYPED)


def test_an_archive_is_offered_and_importing_it_again_adds_nothing(client, api, administrator, work, offered):
    def archive():
        return {"modality": "xray", "files": [SimpleUploadedFile("past.jsonl", ARCHIVE.encode())]}

    client.force_login(administrator)
    client.post("/studies/archive/", archive())
    work()
    assert Job.objects.first().receipt["counts"] == {"found": 3, "added": 2, "already here": 0, "skipped": 1}
    assert offered(TYPED).startswith("sure")

    assert api(administrator).post("/api/archive/", archive()).status_code == 202
    work()
    assert Job.objects.first().receipt["counts"] == {"found": 3, "added": 0, "already here": 2, "skipped": 1}


@pytest.mark.django_db(transaction=True)
def test_the_commands_import_an_archive_and_rebuild_its_index(data_dir, tmp_path):
    (tmp_path / "past.jsonl").write_text(ARCHIVE)
    call_command("import_reports", tmp_path / "past.jsonl", modality="eeg", stdout=StringIO())
    call_command("rebuild_index", stdout=(printed := StringIO()))
    assert printed.getvalue().split() == ["0", "X-ray", "reports", "indexed", "2", "EEG", "reports", "indexed"]

    (tmp_path / "scan.pdf").write_text("%PDF")
    with pytest.raises(CommandError, match=r"No report was found\. scan\.pdf: Not an archive"):
        call_command("import_reports", tmp_path / "scan.pdf", modality="eeg")


def test_an_index_of_an_older_schema_is_rebuilt_for_a_suggestion_or_a_draft(api, clinician, film, monkeypatch):
    monkeypatch.setattr(SideProcess, "_call", lambda self, function, arguments: function(*arguments))
    monkeypatch.setattr(prototypes.index, "starters", lambda modality: ())  # Each rebuild would index them all.
    Precedent.objects.create(key="archived", modality="xray", findings=SENTENCE)
    for route in ("suggest", "propose"):
        with monkeypatch.context() as older:
            older.setattr(prototypes.index, "INDEX_NAME", "prototypes0")
            SentenceIndex(Modality.XRAY).rebuild()
        assert api(clinician).post(f"/api/studies/{film.pk}/{route}/", {"ask": "report"}).status_code == 200
        assert not list(index_folder().glob("xray/*prototypes0*.*"))
