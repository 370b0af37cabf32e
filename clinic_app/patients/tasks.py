from dataclasses import asdict, replace

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from clinic_app.files.sources import Source
from clinic_app.jobs.kinds import NeedsAnswers, Outcome, Receipt, Run, chore, job_kind
from clinic_app.jobs.models import Job
from clinic_app.patients import actions, kept_cells, undoing
from clinic_app.patients.formats.outcomes import Caution, RefusedPatient, Tally, Unused, Used, counted
from clinic_app.patients.formats.sheets.mapping import NeedsMapping
from clinic_app.patients.formats.side_reading import read_ahead
from clinic_app.patients.importing import Account, store
from clinic_app.patients.models import Identifier, SheetLayout

ALWAYS_SHOWN = ("files read", "new patients", "facts stored")
KEPT = "They are not in the new tables, which may only add to them. If they were deleted, import as whole records."

chore(kept_cells.drop_if_outdated)


@job_kind(actions.IMPORT_JOB)
def import_records(run: Run) -> None:
    """Run twice, it would change nothing more, but its receipt would say so and offer no undoing."""
    job, origin = run.job, run.job.arguments["origin"]

    def is_known(patient_id: str) -> bool:
        return Identifier.objects.filter(issuer=origin, value=patient_id).exists()

    today, mappings = timezone.localdate(), SheetLayout.objects.mapping_for
    callbacks = {"progress": run.report, "is_known": is_known, "mappings": mappings}
    with run.sources() as sources, read_ahead(sources, today=today, data_dir=settings.DATA_DIR, **callbacks) as items:
        blank = replace(_blank_receipt(), undo_url=reverse("patients:undo", args=[job.pk]))
        try:
            store(
                items,
                origin=origin,
                by=job.by,
                job=job,
                is_complete=job.arguments["complete"],
                on_publishing=lambda account: run.finish(_receipt(blank, account, sources)),
            )
        except NeedsMapping as need:
            outcomes = [Outcome(sample.name, "Say what its columns hold.", is_problem=True) for sample in need.samples]
            receipt = Receipt({}, outcomes, reverse("patients:columns", args=[job.pk]), "Match the columns")
            raise NeedsAnswers(receipt, [asdict(sample) for sample in need.samples]) from None


@job_kind(actions.UNDO_JOB)
def undo_import(run: Run) -> None:
    job, blank = Job.objects.get(pk=run.job.arguments["job"]), _blank_receipt()
    undoing.undo(job, by=run.job.by, on_publishing=lambda undone: run.finish(_receipt_of_undoing(blank, undone)))
    kept_cells.drop_if_outdated()  # No worker may be running.


def _blank_receipt() -> Receipt:
    """Made early, since a command's first URL loads every view, and the last transaction keeps others waiting."""
    return Receipt({}, (), reverse("patients:list"), "Open the patient list")


def _receipt_of_undoing(blank: Receipt, undone: undoing.Undone) -> Receipt:
    counts = {
        "facts removed": undone.removed_facts,
        "facts restored": undone.restored_facts,
        "patients removed": undone.removed_patients,
        "patients kept, as they have studies or decisions": undone.kept_patients,
    }
    return replace(blank, counts={label: n for label, n in counts.items() if n})


def _receipt(blank: Receipt, account: Account, sources: list[Source]) -> Receipt:
    tallies = [item for item in account.skipped if isinstance(item, Tally)]
    used = [item for item in account.skipped if isinstance(item, Used)]
    others = [item for item in account.skipped if not isinstance(item, Tally | Used)]
    names = {str(source.name) for source in sources}
    skipped_files = sum(item.name in names and not isinstance(item, Caution) for item in others)
    counts = {
        "files read": len(sources) - skipped_files,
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
    outcomes += [Outcome(counted(account.kept_facts, "earlier fact"), KEPT)] if account.kept_facts else []
    outcomes += [Outcome(counted(each.count, each.name), each.why, is_problem=each.is_problem) for each in tallies]
    outcomes += [Outcome(counted(each.count, each.name), each.why) for each in used if each.count]
    outcomes.sort(key=lambda outcome: not outcome.is_problem)
    shown = {label: count for label, count in counts.items() if count or label in ALWAYS_SHOWN}
    return replace(blank, counts=shown, outcomes=outcomes, undo_url=blank.undo_url if account.has_changes else "")
