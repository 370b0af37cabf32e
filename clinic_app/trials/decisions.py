"""The site's own decisions, as plain values for training the network."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from clinic_app.trials.models import Trial
from clinic_app.trials.results import results_of
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial as Protocol


@dataclass(frozen=True)
class Decided:
    """`overrides` are by index into `criteria`, less those whose evidence has changed. `day` is the last decision's."""

    trial: Protocol
    criteria: tuple[Criterion, ...]
    patient_id: int
    day: date
    status: str
    overrides: dict[int, Standing]


def decided() -> Iterator[Decided]:
    for trial in Trial.objects.filter(screening__isnull=False, cases__isnull=False).distinct().order_by("pk"):
        results = results_of(trial)
        protocol, criteria = results.protocol(), tuple(column.criterion for column in results.columns)
        indexes = results.indexes
        for case in trial.cases.prefetch_related("overrides"):
            holding = (one for one in case.overrides.all() if one.criterion_id in indexes and not one.flag)
            overrides = {indexes[one.criterion_id]: Standing(one.standing) for one in holding}
            day = timezone.localdate(case.updated_at)
            yield Decided(protocol, criteria, case.patient_id, day, case.status, overrides)
