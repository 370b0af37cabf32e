from datetime import date

from clinic_app.demo import patients, studies
from clinic_app.patients.models import Patient
from clinic_app.reports.models import Study

TODAY = date(2026, 6, 1)


def test_a_demo_with_no_patients_still_has_a_study(administrator, work):
    studies.fill(by=administrator, today=TODAY)
    work()
    assert Study.objects.get().patient is None


def test_demo_studies_wait_under_the_demos_own_patients(administrator, work):
    patients.fill(by=administrator, today=TODAY, count=30)
    studies.fill(by=administrator, today=TODAY)
    work()
    waiting = Study.objects.listed("waiting")
    assert [study.modality for study in waiting] == ["xray"] + ["eeg"] * 5
    assert [study.patient is None for study in waiting] == [False] * 5 + [True]
    assert len({study.patient for study in waiting}) == 6
    assert Patient.objects.count() == 30
    assert all(study.analysis.embedding for study in waiting)
