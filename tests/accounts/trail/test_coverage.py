"""Uses every route as someone who may, and watches its SQL and its answer, so that none can forget the audit trail."""

import asyncio
import re
from contextlib import contextmanager
from itertools import chain

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from rest_framework.test import APIClient

from clinic_app import command_list, urls
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.accounts.trail.verification import verify
from clinic_app.asgi import application
from clinic_app.jobs.models import Job
from clinic_app.patients import actions as records
from clinic_app.patients.formats.sheets.mapping import SheetMapping
from clinic_app.patients.models import Patient
from clinic_app.reports.models import CriticalResult, Report, Study
from clinic_app.reports.routing import socket_routes
from clinic_app.reports.suggestions.consumers import EditorSocket
from clinic_app.reports.suggestions.side_process import SideProcess
from clinic_app.trials import actions as trials
from clinic_app.trials import alignments
from clinic_app.trials.exports import long_lists
from clinic_app.trials.matches import Lists, Selection
from clinic_app.trials.models import Status
from clinic_app.trials.results import results_of
from ml.deepenroll.standings import Standing
from tests.patients import fhir_samples as fhir
from tests.reports.conftest import eeg, new_film, upload, write  # noqa: F401
from tests.reports.made_up_studies import write_film
from tests.trials.conftest import add_trial, record  # noqa: F401

# ruff: noqa: F811

PATIENT_TABLES = re.compile(
    r'"?(patients_(patient|identifier|fact)|reports_(study|studyfile|report|addendum|criticalresult)'
    r"|trials_(case|entry|override|question|cells|alignment))\b"
)
# What may read those tables with no event. Even so, no patient may appear in its answer.
NAMES_NOBODY = {
    "counts of patients": [
        "trials:list",
        "trials:criteria",
        "trials:criterion",
        "trials:what-if",
        "trials:correct",
        "trials:delete",
        "trials:seen",
        "trials:prepare-evidence",
        "patients:undo",
        "api:trial-list",
        "api:trial-detail",
        "api:trial-correct",
        "api:trial-funnel",
        "api:trial-criteria",
        "api:trial-criterion",
        "api:trial-next-questions",
        "api:trial-what-if",
        "api:trial-seen",
        "api:record-import-undo",
    ],
    "the modality's vocabulary": ["api:study-anchors"],
    "version numbers": ["reports:edition"],
}
# Their own tests cover these: they hold no patient data, or need the registry.
ELSEWHERE = re.compile(r"accounts:(?!audit)|api:(user|token|account|upload|registry|macro|schema)|trials:(reg|refresh)")
FORM = {
    "words": "e", "find": "e", "typed": "pneu", "note": "Phoned.", "text": "Is this so?", "answer": "Yes.",
    "standing": "passes", "reason": "Checked.", "told": "Dr Ward", "means": "telephone", "ask": "impression",
    "findings": "The lungs are clear.", "despite_warnings": True, "modality": "xray", "title": "Another study",
    "eligibility": "Adults", "identifier": "SITE-2", "username": "cora", "start": 0, "name": "Hemoglobin A1c",
}  # fmt: skip


@pytest.fixture
def cases(record, add_trial, new_film, eeg, write, work, coordinator, clinician, administrator, monkeypatch):
    """By route, or the start of one: the ids to put in it, and what to send beside `FORM`."""
    monkeypatch.setattr(SideProcess, "_call", lambda self, function, arguments: function(*arguments))
    monkeypatch.setattr(long_lists, "MOST_ROWS_AT_ONCE", 0)
    elke, _ = record("Elke High", hba1c=8.2), record("Ines Low", hba1c=6.1)
    trial, draft, signed = add_trial(), new_film(), new_film(StudyDate="20250101")
    write(draft), write(signed, "There is a large pneumothorax.", impression="Pneumothorax.", sign=True)
    imported = records.import_records(by=coordinator, files=[_file(fhir.bundle(fhir.patient("MRN-31")))])
    waiting = records.import_records(by=coordinator, files=[_file("who,what\nNora Quist,gout\n", "own.csv")])
    layout = records.map_columns(header=["a"], mapping=SheetMapping(), by=coordinator)
    work()
    results, about = results_of(trial), {"trial": trial, "patient": elke, "by": coordinator}
    criterion = results.columns[1].id
    trials.log_outcome(**about, status=Status.CONTACTED)
    trials.override_cell(**about, criterion_id=criterion, standing=Standing.PASSES, reason="Seen on paper.")
    question = trials.ask_investigator(**about, text="Fit?", criterion_id=criterion)
    comparison = trials.ask_what_if(results=results, values={}, dropped=[criterion], by=coordinator)
    export = long_lists.file_or_job(Lists(results, administrator), Selection(), "csv")
    alignments.alignment_for(results, elke)
    work()
    monkeypatch.setattr(long_lists, "MOST_ROWS_AT_ONCE", 10)
    result, file = CriticalResult.objects.get().pk, draft.files.get().pk
    ids = {"patient": elke.pk, "criterion": criterion, "comparison": comparison.pk, "job": export.pk, "index": 1}
    ids |= {"question": question.pk, "file": file, "prior": signed.pk, "result": result, "username": "cora"}
    form = {"revision": 1, "edition": draft.edition, "patient": elke.pk, "told_at": timezone.now().isoformat()}
    return [
        ("", ids | {"pk": 1, "name": "text", "modality": "xray"}, form),
        ("jobs:|api:job-|patients:undo|api:record-import", {"pk": imported.pk}, {}),
        (".*(cancel|columns)$", {"pk": waiting.pk}, {}),
        ("patients:forget|api:sheet-layout", {"pk": layout.pk}, {}),
        ("api:sheet-layout", {}, {"header": ["b"], "mapping": {"columns": {}}}),
        ("trials:|api:trial-", {"pk": trial.pk}, {}),
        ("api:trial-what-if", {}, {"drop": [criterion]}),
        ("chart:|api:chart|api:patient|trials:for-patient", {"pk": elke.pk}, {}),
        ("api:question", {"pk": question.pk}, {}),
        ("reports:|api:study", {"pk": draft.pk}, {}),
        ("reports:(told|export)|api:report-export|.*(addend|retract)", {"pk": signed.pk}, {}),
        ("reports:prior", {"file": signed.files.get().pk}, {}),
        ("reports:(trace|recording)", {"pk": eeg.pk, "file": eeg.files.get().pk}, {}),
        ("api:critical-result", {"pk": result}, {}),
    ]


def _file(text, name="records.json"):
    return SimpleUploadedFile(name, text.encode())


def attempts(cases):
    """Each route's name, address, method and data."""
    for view, pattern, namespaces, short_name in extract_views_from_urlpatterns(urls.urlpatterns):
        if ELSEWHERE.match(name := ":".join([*(namespaces or []), short_name])) or getattr(view, "is_public", False):
            continue
        ids, data = {}, dict(FORM)
        for start, more_ids, more_data in cases:
            if re.match(start, name):
                ids, data = ids | more_ids, data | more_data
        wanted = re.findall(r"<(?:\w+:)?(\w+)>", pattern)
        url = reverse(name, kwargs={each: ids[each.removesuffix("_pk")] for each in wanted})
        for method in sorted(getattr(view, "actions", {"get", "post"})):
            if method != "head":
                yield name, url, method, data


@contextmanager
def watched():
    """Gives the events and the SQL of what is done within, and then undoes it."""
    last, events, statements = AuditEvent.objects.first().pk, [], []
    with transaction.atomic():
        with CaptureQueriesContext(connection) as queries:
            yield events, statements
        statements += [query["sql"] for query in queries if PATIENT_TABLES.search(query["sql"])]
        events += AuditEvent.objects.filter(pk__gt=last)
        transaction.set_rollback(True)


def send(client, url, method, data):
    if method == "get":
        return client.get(url, {"start": 0} if "trace" in url else {})
    if re.search(r"/(import|upload|archive)/$|^/api/studies/$", url):
        return client.post(url, {"files": [_file("{}")], "modality": "xray"}, format="multipart")
    return getattr(client, method)(url, data, format="json" if url.startswith("/api/") else "multipart")


def gaps_in(name, response, events, statements):
    body = "" if response.streaming else response.content.decode(errors="ignore")
    named = {pk for event in events if not event.is_refusal for pk in event.patient_ids}
    # A job's own events name the patients that it stored or exported.
    is_of_a_job = any(re.match("(receipt|file) of job", event.what) for event in events)
    for patient in Patient.objects.all():
        marks = [patient.name, patient.number, *["lungs are clear"] * ("Quill" in patient.name and "api:study" in name)]
        if patient.pk not in named and any(mark in body for mark in marks) and not is_of_a_job:
            yield f"shows {patient.name} and does not say so"
    is_write = any(re.match(rf"(INSERT INTO|UPDATE|DELETE FROM) {PATIENT_TABLES.pattern}", sql) for sql in statements)
    actions = {event.action for event in events}
    if is_write and not actions - {"read"} and "attention" not in name:
        yield "changes patient data and does not say so"
    if statements and response.status_code < 300 and not events and name not in chain(*NAMES_NOBODY.values()):
        yield "reads patient data and does not say so"
    is_download = "attachment" in response.get("Content-Disposition", "")
    if is_download and "exported" not in actions:
        yield "gives a file, and does not record an export"
    if marked := [p.name for p in Patient.objects.all() if p.name in str(_whats(events))]:
        yield f"puts {marked} in the trail"


def _whats(events):
    return [event.what for event in events]


def test_every_route_records_whose_data_it_reads_changes_or_exports(cases, administrator, clinician):
    clients = {user: APIClient() for user in (administrator, clinician)}
    for user, client in clients.items():
        client.force_login(user)
    gaps, tried, worked = [], set(), set()
    for name, url, method, data in attempts(cases):
        for user, client in clients.items():
            with watched() as (events, statements):
                response = send(client, url, method, data)
            if response.status_code != 403:
                gaps += [f"{method} {name} {gap}" for gap in gaps_in(name, response, events, statements)]
                assert {event.username for event in events} <= {user.username}
                break
        tried.add(route := f"{method} {name}" if re.match("api:(?!page)", name) else name)
        if response.status_code < 400:
            worked.add(route)
    unproven = (
        tried - worked - {"post api:trial-correct", "put api:critical-findings-detail"}
    )  # They change no patient.
    gaps += [f"{route} never succeeded; give it what it needs in `cases`" for route in sorted(unproven)]
    assert not gaps, "\n".join(gaps)
    verify()


def test_a_refusal_that_quotes_the_report_is_a_reading(api, new_film, write, clinician):
    write(study := new_film(), "There is a [size] nodule.")
    for method, path, data in [
        ("put", "draft", {"revision": 0}),
        ("post", "sign", {"revision": 1, "edition": study.edition}),
    ]:
        with watched() as (events, _):
            refused = getattr(api(clinician), method)(f"/api/studies/{study.pk}/{path}/", data)
        assert "[size]" in refused.text
        assert [(event.action, event.patient_ids) for event in events] == [("read", [study.patient_id])]


TOUCH_NO_STORED_PATIENT = {
    "match",
    "complete",
    "analyse",
    "evaluate",
    "fetch_models",
    "load_vocabulary",
    "verify_audit",
}
CHECKED_BY_THEIR_OWN_TESTS = {
    "demo",
    "serve",
    "worker",
    "registry",
    "backup",
    "restore",
    "train",
    "reset_user",
    "axes_reset",
}


def test_every_command_that_touches_the_clinic_is_recorded(transactional_db, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("clinic_app.accounts.commands.call_command", lambda *arguments, **options: None)
    (tmp_path / "nora.json").write_text(fhir.bundle(fhir.patient()))
    (tmp_path / "past.jsonl").write_text('{"id": "1", "findings": "The lungs are clear."}')
    (tmp_path / "SITE-9.txt").write_text("Inclusion criteria:\n- Gout")
    commands = {
        "import_records": (lambda: [tmp_path / "nora.json"], "imported", 1),
        "undo_import": (lambda: [Job.objects.get().pk], "changed", 1),
        "import_studies": (lambda: [write_film(tmp_path / "film.dcm")], "imported", 1),
        "import_reports": (lambda: [tmp_path / "past.jsonl", "--modality", "xray"], "imported", 0),
        "import_trials": (lambda: [tmp_path / "SITE-9.txt"], "created", 0),
        "rebuild_index": (list, "read", 0),
        "add_user": (lambda: ["nadia", "clinician"], "created", 0),
    }
    assert commands.keys() | TOUCH_NO_STORED_PATIENT | CHECKED_BY_THEIR_OWN_TESTS == command_list.NAMES
    for name, (arguments, action, patients) in commands.items():
        since = AuditEvent.objects.filter(pk__gt=getattr(AuditEvent.objects.first(), "pk", 0))
        call_command(name, *map(str, arguments()))
        recorded = since.exclude(what__startswith="job").values_list("action", "patient_count", "username")
        assert (action, patients, "(system)") in recorded, name
    verify()


@pytest.mark.parametrize("route", socket_routes, ids=str)
def test_every_socket_records_its_opening_and_its_refusal(
    route, transactional_db, client, clinician, record, monkeypatch
):
    monkeypatch.setattr(EditorSocket, "_or_hang_up", lambda self, loop: asyncio.sleep(0))  # No model is needed.
    study = Report.objects.create(study=Study.objects.create(modality="xray", patient=record("Elke High"))).study
    client.force_login(clinician)

    async def knock(pk, origin):
        cookie = "; ".join(f"{name}={each.value}" for name, each in client.cookies.items())
        headers = [(b"host", b"testserver"), (b"origin", origin), (b"cookie", cookie.encode())]
        socket = WebsocketCommunicator(application, re.sub(r"<.+?>", str(pk), f"/{route.pattern}"), headers)
        socket.scope["client"] = ("192.0.2.7", 5000)
        await socket.connect(60)
        await socket.disconnect()

    for pk, origin, action, patients in [
        (study.pk, b"http://testserver", "read", [study.patient_id]),
        (study.pk + 1, b"http://testserver", "denied", []),
        (study.pk, b"http://elsewhere.invalid", "denied", []),
    ]:
        since = AuditEvent.objects.filter(pk__gt=AuditEvent.objects.first().pk)
        async_to_sync(knock)(pk, origin)
        assert list(since.values_list("action", "patient_ids", "address")) == [(action, patients, "192.0.2.7")]
