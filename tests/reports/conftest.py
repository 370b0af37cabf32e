from itertools import count

import pytest

from clinic_app.jobs import running
from clinic_app.reports import actions
from clinic_app.reports.models import Study
from tests.reports.made_up_studies import write_eeg, write_film


@pytest.fixture
def upload(clinician):
    """`upload(*paths)` takes in studies, and returns the finished job."""

    def take_in(*paths):
        job = actions.import_studies(paths=paths, by=clinician, enqueue=False)
        running.run(job.pk)
        job.refresh_from_db()
        return job

    return take_in


@pytest.fixture
def new_film(upload, tmp_path):
    """`new_film(**tags)` is the study of a newly uploaded film."""
    numbers = count()

    def make(**tags):
        upload(write_film(tmp_path / f"film-{next(numbers)}.dcm", **tags))
        return Study.objects.last()

    return make


@pytest.fixture
def film(new_film):
    return new_film()


@pytest.fixture
def eeg(upload, tmp_path):
    upload(write_eeg(tmp_path / "eeg.edf", "Generalized Slowing"))
    return Study.objects.last()


@pytest.fixture
def write(clinician):
    """`write(study, findings)` saves a draft, and with `sign=True` signs it."""

    def save(study, findings="The lungs are clear.", *, impression="No acute disease.", sign=False, by=clinician):
        study.refresh_from_db()
        draft = {"findings": findings, "impression": impression, "anchors": []}
        report = actions.save_draft(study=study, **draft, revision=study.report.revision, by=by)
        seen = {"revision": report.revision, "edition": study.edition, "despite_warnings": True}
        return actions.sign(study=study, **seen, by=by) if sign else report

    return save
