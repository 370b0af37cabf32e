"""Furnishes the clinic that is swept, and times the worker's jobs in it. Import it once Django is set up."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from benchmarks.harness import Cost, Figure, Size, cost_of
from benchmarks.inputs import clinic, files
from benchmarks.inputs.cache import cached
from benchmarks.inputs.records import fhir_export
from benchmarks.inputs.sentences import cached_index, report_to_type
from benchmarks.inputs.trials import TRIAL
from clinic_app.accounts import actions as accounts
from clinic_app.accounts.models import User
from clinic_app.demo import patients as demo
from clinic_app.jobs import running, uploads
from clinic_app.jobs.kinds import chores
from clinic_app.jobs.models import Job, State
from clinic_app.patients import actions as records
from clinic_app.patients.formats.sheets.mapping import SheetMapping, layout_key
from clinic_app.patients.models import Fact, Patient
from clinic_app.reports import actions as reports
from clinic_app.reports.models import Study
from clinic_app.trials import actions as trials
from clinic_app.trials import alignments, editor, flags, screening
from clinic_app.trials.exports import long_lists
from clinic_app.trials.followed_cohort import FollowedCohort
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.matches import Listing, Lists, Selection
from clinic_app.trials.models import Candidates, Case, Entry, Override, Question, Screening, Status, Trial
from clinic_app.trials.results import results_of
from clinic_app.trials.summaries import summarise
from ml.deepenroll.standings import Standing

Ids = dict[str, object]
PASSWORD = "a phrase for timing"
ROLES = {
    "coordinator": "coordinator",
    "outsider": "coordinator",
    "clinician": "clinician",
    "administrator": "administrator",
}


def work() -> None:
    """What the worker would do, until nothing is left."""
    while [chore() for chore in chores()] and (job := Job.objects.filter(state=State.QUEUED).last()):
        running.run(job.pk)
    assert not (errors := list(Job.objects.filter(state=State.FAILED).values_list("error", flat=True))), errors


def furnish(scratch: Path) -> Ids:
    """The objects that tests/access.toml names, but for those of a trial and an EEG."""
    cast = {name: User.objects.create(username=name, role=role) for name, role in ROLES.items()}
    by, reader = cast["coordinator"], cast["clinician"]
    by.set_password(PASSWORD)
    by.save()
    accounts.issue_token(by=by)
    demo.fill(by=by, today=timezone.localdate(), count=clinic.SEEDS)
    for name in ("waiting", "spare"):
        (scratch / f"{name}.csv").write_text(f"MRN,{name},Result,Date\nA1,Urea,3,2026-01-15\n")
    things = {
        "import_job": records.import_records(paths=[cached(fhir_export, 10)], by=by),
        "waiting_job": records.import_records(paths=[scratch / "waiting.csv"], by=by),
        "spare_job": records.import_records(paths=[scratch / "spare.csv"], by=by),
        "layout": records.map_columns(header=["Ward", "Bed"], mapping=SheetMapping(), by=by),
        "macro": reports.save_macro(name="mine", text="The lungs are clear.", by=reader),
        "token": by.api_tokens.get(),
        "user": cast["outsider"],
        "patient": Patient.objects.filter(dead=False).earliest("pk"),
    }
    reports.import_studies(paths=sorted(cached(files.films, 5).iterdir())[:2], by=reader)
    work()
    (films := Study.objects.filter(modality="xray")).update(patient=things["patient"], stated_identity={})
    signed, draft = films
    said = f"{report_to_type(1).findings} There is a large right pneumothorax."
    for study in (signed, draft):
        reports.save_draft(study=study, revision=0, findings=said, impression="Right pneumothorax.", by=reader)
    report = reports.sign(study=signed, revision=1, edition=signed.edition, despite_warnings=True, by=reader)
    work()
    things |= {"signed": signed, "draft": draft, "film": draft.files.get(), "prior_film": signed.files.get()}
    things["critical"] = report.critical_results.first()
    others = {"member": by.username, "event": 1, "password": PASSWORD, "edition": draft.edition, "findings": said}
    measured = Fact.objects.filter(patient=things["patient"], low__isnull=False)
    others |= {"measurement": measured[0].concept.name, "layout_key": layout_key(["MRN", "waiting", "Result", "Date"])}
    return {name: thing.pk for name, thing in things.items()} | others


def grow_and_screen(size: Size, ids: Ids) -> Iterator[Figure]:
    """Adds to `ids`."""
    shape, by = size.of(clinic.SMALL, clinic.LARGE), User.objects.get(username="coordinator")
    eeg = Study.objects.filter(modality="eeg").last()
    Trial.objects.all().delete()
    work()
    clinic.grow(shape, ids)
    clinic.install_index(cached_index(shape.sentences))
    given = f"{shape.patients:,} patients"

    def job(name: str, cost: Cost, given: str = given) -> Figure:
        return Figure(name, "job", size, given, cost)

    loading = cost_of(partial(screening._everyone.parts, Inputs.now()))
    yield job("Load every record, once", loading, f"{Fact.objects.count():,} facts")
    restarting = cost_of(partial(FollowedCohort().parts, Inputs.now()))
    yield job("Load them after a restart", restarting, f"{Fact.objects.count():,} facts")
    trials.add_trial(protocol=replace(TRIAL, id="FIRST"), by=by)
    yield job("Screen a first trial, loading models and embedding records", cost_of(work))
    trial = trials.add_trial(protocol=replace(TRIAL, id="TIMED"), by=by)
    yield job("Screen another, with next steps, and store it", cost_of(work))

    trial, patient = Trial.objects.with_counts().get(pk=trial.pk), Patient.objects.get(pk=ids["patient"])
    question = _fill_log(trial, patient, shape.cases, by)
    records.file_note(
        patient=patient, source=f"Note/{size}", text="HbA1c is 8.4%.", written=timezone.localdate(), by=by
    )
    yield job("Bring both up to date after one note", cost_of(work))

    results = results_of(trial := Trial.objects.with_counts().get(pk=trial.pk))
    criterion = next(column.id for column in results.columns if "HbA1c" in column.text)
    comparison = trials.ask_what_if(results=results, values={}, dropped=[criterion], by=by)
    yield job("Answer a what-if", cost_of(work))
    alignments.alignment_for(results, patient)
    yield job("Work out one patient's attention", cost_of(work), shape.name)
    long_lists.MOST_ROWS_AT_ONCE = 0
    export = long_lists.file_or_job(Lists(results, by), Selection(Listing.ALL), "csv")
    yield job("Export everyone's standings", cost_of(work))
    _add_trials_like(trial, shape.trials - 2, by)
    things = {"trial": trial, "question": question, "comparison": comparison, "export_job": export, "eeg": eeg}
    ids["upload"] = uploads.begin([("film.dcm", 2**30)], by=by).pk  # Anew, since a sweep deletes its files.
    ids["limit"] = next(one.name for one in editor.limits_of(results.column(criterion))[0].controls if one.value == "7")
    ids |= {name: thing.pk for name, thing in things.items()} | {
        "criterion": criterion,
        "recording": eeg.files.get().pk,
    }


@transaction.atomic
def _fill_log(trial: Trial, patient: Patient, count: int, by: User) -> Question:
    """The first of the list have a status. One in ten has an override, and a question to the investigator."""
    results, reader = results_of(trial), User.objects.get(username="clinician")
    column = next(column for column in results.columns if "HbA1c" in column.text)
    listed = islice((int(pk) for pk in results.grid.rows["patient"] if pk != patient.pk), count)
    cases = [Case(trial=trial, patient_id=pk, status=status) for pk, status in zip(listed, cycle(Status))]
    Case.objects.bulk_create(cases)
    Entry.objects.bulk_create(Entry(case=case, kind=Entry.Kind.STATUS, subject=case.status, by=by) for case in cases)
    about = [{"case": case, "criterion_id": column.id, "by": by} for case in cases[::10]]
    Override.objects.bulk_create(Override(**one, standing=Standing.PASSES, reason="Seen", evidence=[]) for one in about)
    Question.objects.bulk_create(Question(**one, text="Is this recent enough?", to=reader) for one in about * 2)
    flags.refresh(results_of(trial))
    summarise(results_of(trial))
    return trials.ask_investigator(trial=trial, patient=patient, text="Fit?", criterion_id=column.id, to=reader, by=by)


@transaction.atomic
def _add_trials_like(trial: Trial, count: int, by: User) -> None:
    """With its counts and candidates, which are all that pages about many trials read."""
    summary = Screening.objects.get(trial=trial)
    for number in range(count):
        summary.trial = trials.add_trial(protocol=replace(TRIAL, id=f"NCT{90_000_000 + number}"), by=by)
        summary.save(force_insert=True)
        clinic.copy_rows(Candidates, f"screening_id = {trial.pk}", 1, screening_id=summary.pk)
    Trial.objects.update(attempted_on=str(Inputs.now()))
