from dataclasses import asdict

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from clinic_app.jobs.kinds import NeedsAnswers, Outcome, Receipt, Run, job_kind
from clinic_app.jobs.models import Job
from clinic_app.patients import actions, undoing
from clinic_app.patients.formats.outcomes import Caution, RefusedPatient, Tally, Unused, Used
from clinic_app.patients.formats.sheets.mapping import NeedsMapping
from clinic_app.patients.formats.side_reading import read_ahead
from clinic_app.patients.importing import Account, store
from clinic_app.patients.models import Identifier, SheetLayout

ALWAYS_SHOWN = ("files read", "new patients", "facts stored")
KEPT = "They are not in the new tables, which may only add to them. If they were deleted, import as whole records."


@job_kind(actions.IMPORT_JOB)
def import_records(run: Run) -> None:
    """Run twice, it would change nothing more, but its receipt would say so and offer no undoing."""
    job, origin = run.job, run.job.arguments["origin"]

    def is_known(patient_id: str) -> bool:
        return Identifier.objects.filter(issuer=origin, value=patient_id).exists()

    with run.sources() as sources:
        today, mappings = timezone.localdate(), SheetLayout.objects.mapping_for
        items = read_ahead(
            sources, today=today, data_dir=settings.DATA_DIR, progress=run.report, is_known=is_known, mappings=mappings
        )
        try:
            store(
                items,
                origin=origin,
                by=job.by,
                job=job,
                is_complete=job.arguments["complete"],
                on_publishing=lambda account: run.finish(_receipt(job, account, [str(each.name) for each in sources])),
            )
        except NeedsMapping as need:
            outcomes = [Outcome(sample.name, "Say what its columns hold.", is_problem=True) for sample in need.samples]
            receipt = Receipt({}, outcomes, reverse("patients:columns", args=[job.pk]), "Match the columns")
            raise NeedsAnswers(receipt, [asdict(sample) for sample in need.samples]) from None


@job_kind(actions.UNDO_JOB)
def undo_import(run: Run) -> None:
    job = Job.objects.get(pk=run.job.arguments["job"])
    undoing.undo(job, by=run.job.by, on_publishing=lambda undone: run.finish(_receipt_of_undoing(undone)))


def _receipt_of_undoing(undone: undoing.Undone) -> Receipt:
    counts = {
        "facts removed": undone.removed_facts,
        "facts restored": undone.restored_facts,
        "patients removed": undone.removed_patients,
        "patients kept, as they have studies or decisions": undone.kept_patients,
    }
    return Receipt(
        {label: n for label, n in counts.items() if n}, (), reverse("patients:list"), "Open the patient list"
    )


def _receipt(job: Job, account: Account, file_names: list[str]) -> Receipt:
    tallies = [item for item in account.skipped if isinstance(item, Tally)]
    used = [item for item in account.skipped if isinstance(item, Used)]
    others = [item for item in account.skipped if not isinstance(item, Tally | Used)]
    names = set(file_names)
    skipped_files = sum(item.name in names and not isinstance(item, Caution) for item in others)
    counts = {
        "files read": len(file_names) - skipped_files,
        "files skipped": skipped_files,
        "records read": sum(item.count for item in used),
        "records skipped": sum(tally.count for tally in tallies),
        "new patients": account.new_patients,
        "updated patients": account.updated_patients,
        "unchanged patients": account.unchanged_patients,
        "refused patients": sum(isinstance(item, RefusedPatient) for item in others),
        "facts stored": account.facts.stored,
        "facts unchanged": account.facts.unchanged,
        "facts refused": account.refused_facts,
        "facts retired": account.facts.retired,
    }
    outcomes = [Outcome(item.name, item.why, is_problem=not isinstance(item, Unused)) for item in others]
    outcomes += [Outcome(f"{account.kept_facts:,} × earlier fact", KEPT)] if account.kept_facts else []
    outcomes += [Outcome(f"{each.count:,} × {each.name}", each.why, is_problem=each.is_problem) for each in tallies]
    outcomes += [Outcome(f"{each.count:,} × {each.name}", each.why) for each in used if each.count]
    outcomes.sort(key=lambda outcome: not outcome.is_problem)
    shown = {label: count for label, count in counts.items() if count or label in ALWAYS_SHOWN}
    undo_url = reverse("patients:undo", args=[job.pk]) if account.has_changes else ""
    return Receipt(shown, outcomes, reverse("patients:list"), "Open the patient list", undo_url)
