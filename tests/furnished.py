"""A clinic with one of everything that has an address, for tests that walk every route."""

from django.core.files.base import ContentFile

from clinic_app.accounts import actions as accounts
from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.jobs import running, uploads
from clinic_app.patients import actions as records
from clinic_app.patients.formats.sheets.mapping import SheetMapping
from clinic_app.patients.models import Patient
from clinic_app.reports import actions as reports
from clinic_app.reports.models import Study
from clinic_app.trials import actions as trials
from clinic_app.trials.exports import long_lists
from clinic_app.trials.matches import Listing, Lists, Selection
from clinic_app.trials.models import Trial
from clinic_app.trials.results import results_of
from ml.deepenroll.trial import Trial as Protocol
from tests.reports.made_up_studies import write_eeg, write_film

ROLES = {"outsider": "coordinator", "colleague": "clinician"}


def add_cast():
    names = ("coordinator", "outsider", "clinician", "colleague", "administrator")
    return {name: User.objects.create(username=name, role=ROLES.get(name, name)) for name in names}


def furnish(cast, work, folder, monkeypatch):
    """Returns the objects' ids by the names in access.toml, and each user's API token."""
    owner = cast["coordinator"]
    tokens = {who: accounts.issue_token(by=user) for who, user in cast.items()}
    accounts.issue_token(name="Tansy token", by=owner)
    ids = add_records(owner, work)
    with monkeypatch.context() as patch:
        patch.setattr(long_lists, "MOST_ROWS_AT_ONCE", -1)
        ids |= add_trials(cast, Patient.objects.get(pk=ids["patient"]), work)
    ids |= add_studies(cast["clinician"], folder)
    uploads.append(upload := uploads.begin([("note.txt", 5)], by=owner), offset=0, chunk=b"Well.")
    others = {"upload": upload, "token": owner.api_tokens.first(), "user": owner, "event": AuditEvent.objects.first()}
    return ids | {name: thing.pk for name, thing in others.items()}, tokens


def add_records(by, work):
    def imported(**files):
        return records.import_records(files=[ContentFile(text, name) for name, text in files.items()], by=by)

    person = '{"resourceType": "Patient", "id": "1", "name": [{"given": ["Elke"], "family": "High"}]}'
    jobs = {
        "import_job": imported(**{"elke.json": person.encode(), "wisteria-file.pdf": b"%PDF-1.4"}),
        "waiting_job": imported(**{"a.csv": b"MRN,Test,Result,Date\nA1,Urea,3,2026-01-15\n"}),
        "spare_job": imported(**{"b.csv": b"MRN,Assay,Result,Date\nA1,Urea,3,2026-01-15\n"}),
    }
    layout = records.map_columns(header=["Ward", "Bed"], mapping=SheetMapping(), by=by)
    work()
    return {name: thing.pk for name, thing in (jobs | {"layout": layout, "patient": Patient.objects.get()}).items()}


def add_trials(cast, patient, work):
    by = cast["coordinator"]
    trial = trials.add_trial(protocol=Protocol("SITE-1", "Zinnia study", "Inclusion: HbA1c above 7%"), by=by)
    own = trials.add_trial(protocol=Protocol("SITE-2", "Other study", "Inclusion: Asthma"), by=cast["outsider"])
    work()
    results = results_of(trial := Trial.objects.with_counts().get(pk=trial.pk))
    about, criterion = {"trial": trial, "patient": patient, "by": by}, results.columns[0].id
    trials.log_outcome(**about, status=None, note="Yarrow note")
    things = {
        "trial": trial,
        "own_trial": own,
        "question": trials.ask_investigator(**about, text="Xyris question", to=cast["clinician"]),
        "comparison": trials.ask_what_if(results=results, values={}, dropped=[criterion], by=by),
        "export_job": long_lists.file_or_job(Lists(results, by), Selection(Listing.ALL), "csv"),
    }
    work()
    return {name: thing.pk for name, thing in things.items()} | {"criterion": criterion, "member": by.username}


def add_studies(by, folder):
    def uploaded(file):
        running.run(reports.import_studies(paths=[file], by=by, enqueue=False).pk)
        return Study.objects.order_by("pk").last()

    signed = uploaded(write_film(folder / "earlier.dcm", StudyDate="20260101"))
    draft, eeg = uploaded(write_film(folder / "later.dcm")), uploaded(write_eeg(folder / "eeg.edf", seconds=12))
    said = "There is a large right pneumothorax."
    reports.save_draft(study=signed, revision=0, findings=said, impression=said, by=by)
    report = reports.sign(study=signed, revision=1, edition=signed.edition, despite_warnings=True, by=by)
    reports.save_draft(study=draft, revision=0, findings="Verbena draft.", by=by)
    things = {
        "signed": signed,
        "draft": draft,
        "eeg": eeg,
        "film": draft.files.get(),
        "prior_film": signed.files.get(),
        "recording": eeg.files.get(),
        "critical": report.critical_results.get(),
        "macro": reports.save_macro(name="mine", text="Ulex macro", by=by),
    }
    return {name: thing.pk for name, thing in things.items()}
