from datetime import date

from clinic_app.demo import patients, studies
from clinic_app.patients.models import Patient
from clinic_app.reports.models import Study

TODAY = date(2026, 6, 1)


def test_demo_studies_wait_under_the_demos_own_patients(administrator, work):
    patients.fill(by=administrator, today=TODAY, count=30)
    studies.fill(by=administrator, today=TODAY)
    work()
    waiting = Study.objects.listed("waiting")
    assert [study.modality for study in waiting] == ["xray"] * 2 + ["eeg"] * 5
    assert [study.patient is None for study in waiting] == [False] * 6 + [True]
    assert Patient.objects.count() == 30
    assert all(study.analysis.embedding for study in waiting)
