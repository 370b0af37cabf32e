"""The one door to a patient's chart, for the page and the API."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from django.shortcuts import get_object_or_404
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.chart.summary import Summary, summarise
from clinic_app.chart.timeline import Day, Event, timeline
from clinic_app.patients.cohorts import load_records
from clinic_app.patients.models import Patient
from clinic_app.reports.models import Study
from clinic_app.reports.worklist import studies_of
from ml.records import Days, Fact


@dataclass(frozen=True)
class Chart:
    patient: Patient
    facts: list[Fact]
    reader: User

    @property
    def today(self) -> date:
        return self.patient.as_of or timezone.localdate()

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.facts, self.today)

    @cached_property
    def studies(self) -> list[Study]:
        return studies_of(self.patient, by=self.reader)

    def timeline(self) -> list[Day]:
        studies = (
            (Days.on(study.performed_on), "Study", Event(study.kind, url=study.get_absolute_url()))
            for study in self.studies
            if study.performed_on
        )
        return timeline(self.facts, self.today, studies)


def open_chart(pk: int | str, *, by: User) -> Chart:
    patient = get_object_or_404(Patient.objects.visible_to(by), pk=pk)
    audit.record(audit.Action.READ, f"chart of patient {patient.pk}", by=by, patient_ids=[patient.pk])
    return Chart(patient, load_records([patient.pk])[1], by)
