from django.urls import reverse
from django.utils import timezone

from clinic_app.jobs.kinds import Outcome, Receipt, Run, job_kind
from clinic_app.patients.formats import read_records
from clinic_app.patients.formats.outcomes import Caution, RefusedPatient, Tally
from clinic_app.patients.importing import Account, store
from clinic_app.patients.models import Identifier

ALWAYS_SHOWN = ("files read", "new patients", "facts stored")


@job_kind("records")
def import_records(run: Run) -> Receipt:
    origin = run.job.arguments["origin"]

    def is_known(patient_id: str) -> bool:
        return Identifier.objects.filter(issuer=origin, value=patient_id).exists()

    with run.sources() as sources:
        items = read_records(sources, today=timezone.localdate(), progress=run.report, is_known=is_known)
        account = store(items, origin=origin, by=run.job.by)
    return _receipt(account, [str(source.name) for source in sources])


def _receipt(account: Account, file_names: list[str]) -> Receipt:
    tallies = [item for item in account.skipped if isinstance(item, Tally)]
    others = [item for item in account.skipped if not isinstance(item, Tally)]
    names = set(file_names)
    skipped_files = sum(item.name in names and not isinstance(item, Caution) for item in others)
    counts = {
        "files read": len(file_names) - skipped_files,
        "files skipped": skipped_files,
        "new patients": account.new_patients,
        "updated patients": account.updated_patients,
        "unchanged patients": account.unchanged_patients,
        "refused patients": sum(isinstance(item, RefusedPatient) for item in others),
        "facts stored": account.facts.stored,
        "facts unchanged": account.facts.unchanged,
        "facts refused": account.refused_facts,
        "facts retired": account.facts.retired,
        "resources passed over": sum(tally.count for tally in tallies),
    }
    outcomes = [Outcome(item.name, item.why, is_problem=True) for item in others]
    outcomes += [
        Outcome(f"{tally.count:,} × {tally.name}", tally.why, is_problem=tally.is_problem) for tally in tallies
    ]
    outcomes.sort(key=lambda outcome: not outcome.is_problem)
    shown = {label: count for label, count in counts.items() if count or label in ALWAYS_SHOWN}
    return Receipt(shown, outcomes, reverse("patients:list"), "Open the patient list")
