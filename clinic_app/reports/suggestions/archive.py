"""Imports an archive of past reports, for completion to learn from."""

from collections.abc import Callable, Sequence
from itertools import islice

from django.db import transaction
from django.urls import reverse

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.backends import locks
from clinic_app.files.sources import Skipped, Source
from clinic_app.jobs.kinds import Outcome, Receipt
from clinic_app.reports.formats import read_archive
from clinic_app.reports.models import Precedent
from clinic_app.reports.suggestions.sentence_index import SentenceIndex
from ml.clara.reports import PastReport
from ml.errors import BadInput
from ml.studies import Modality

REPORTS_PER_TRANSACTION = 500
MAX_OUTCOMES = 5000
SHARE_OF_READING = 0.1


def take_in(
    sources: Sequence[Source], modality: Modality, *, by: User, progress: Callable[[float, str], None]
) -> Receipt:
    """`modality` is that of reports whose file does not say."""
    items, skipped, found, added = read_archive(sources), [], 0, 0
    while batch := list(islice(items, REPORTS_PER_TRANSACTION)):
        skipped += [item for item in batch if isinstance(item, Skipped)]
        reports = [item for item in batch if isinstance(item, PastReport)]
        found, added = found + len(reports), added + _store(reports, modality, by=by)
        progress(SHARE_OF_READING / 2, f"Read {found:,} reports")
    if not found:
        cause = f"{skipped[0].name}: {skipped[0].why}" if skipped else "Send JSON Lines, CSV, text or Open-i XML files."
        raise BadInput(f"No report was found. {cause}")
    for each in Modality:
        SentenceIndex(each).add_all(
            lambda share: progress(SHARE_OF_READING + share * (1 - SHARE_OF_READING), "Indexing sentences")
        )
    counts = {"found": found + len(skipped), "added": added, "already here": found - added, "skipped": len(skipped)}
    outcomes = [Outcome(item.name, item.why, is_problem=True) for item in skipped[:MAX_OUTCOMES]]
    return Receipt(counts, outcomes, reverse("reports:worklist"), "Open the worklist")


@transaction.atomic
def _store(reports: list[PastReport], modality: Modality, *, by: User) -> int:
    locks.until_commit("archives")
    rows = {row.key: row for report in reports for row in [_as_row(report, report.modality or modality)]}
    known = set(Precedent.objects.filter(key__in=rows).values_list("key", flat=True))
    if added := Precedent.objects.bulk_create(row for key, row in rows.items() if key not in known):
        audit.record(audit.Action.IMPORTED, f"{len(added)} past reports", by=by)
    return len(added)


def _as_row(report: PastReport, modality: Modality) -> Precedent:
    return Precedent(
        key=f"{modality} archive {report.id}",
        modality=modality,
        findings=report.findings,
        impression=report.impression,
        anchors=report.anchors,
        author=report.author,
        private=report.private,
    )
