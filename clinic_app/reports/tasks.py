from clinic_app.accounts.models import User
from clinic_app.files.sources import Skipped
from clinic_app.jobs.kinds import Receipt, Run, chore, job_kind
from clinic_app.reports import actions
from clinic_app.reports.actions import ANALYSIS_JOB, ARCHIVE_JOB, STUDIES_JOB
from clinic_app.reports.intake import encoding, receiving
from clinic_app.reports.models import Status, Study
from clinic_app.reports.suggestions import archive
from ml.studies import Modality


@job_kind(STUDIES_JOB)
def import_studies(run: Run) -> Receipt:
    damaged: list[Skipped] = []
    with run.sources(on_damage=damaged.append) as sources:
        return receiving.take_in(sources, damaged, run.job.scratch_folder, by=run.job.by, progress=run.report)


@job_kind(ANALYSIS_JOB)
def analyse_study(run: Run) -> Receipt:
    encoding.encode([run.job.arguments["study"]], {})
    return Receipt()


@job_kind(ARCHIVE_JOB)
def import_reports(run: Run) -> Receipt:
    with run.sources() as sources:
        return archive.take_in(sources, Modality(run.job.arguments["modality"]), by=run.job.by, progress=run.report)


@chore
def add_signed_reports_to_records() -> None:
    """Here and not at signing, since reading a note loads the terminology."""
    for study in Study.objects.listed(Status.SIGNED).filter(is_in_record=False, patient__isnull=False):
        actions.add_to_record(study=study, by=User.objects.operator())
