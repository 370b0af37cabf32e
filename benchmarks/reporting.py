"""A clinician at work, for benchmarks that ask whether something else holds them up."""

import time
from collections.abc import Iterator

from clinic_app.accounts.models import User
from clinic_app.reports import actions
from clinic_app.reports.models import Report, Study


def clinician_at_work() -> Iterator[tuple[str, float]]:
    """Saves a draft and signs it, again and again. Yields each step's name and seconds."""
    by = User.objects.create(username="reader", role="clinician")
    while True:
        study = Study.objects.create(modality="xray")
        Report.objects.create(study=study)
        texts = {"findings": "The lungs are clear.", "impression": "No acute disease."}
        started = time.perf_counter()
        report = actions.save_draft(study=study, anchors=[], revision=0, by=by, **texts)
        yield "Autosave", time.perf_counter() - started
        started = time.perf_counter()
        actions.sign(study=study, revision=report.revision, edition=study.edition, despite_warnings=True, by=by)
        yield "Signing", time.perf_counter() - started
