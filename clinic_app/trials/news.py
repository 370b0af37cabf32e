"""What awaits one user in each of their trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from clinic_app.accounts.models import User
from clinic_app.trials.models import Case, Look, Question, Status, Trial
from clinic_app.trials.results import candidates_in


@dataclass(frozen=True)
class News:
    new: int
    flagged: int
    unanswered: int
    enrolled: int


def news_of(trials: Sequence[Trial], user: User) -> dict[int, News]:
    new_after = {look.trial_id: look.new_after for look in Look.objects.filter(trial__in=trials, user=user)}
    cases = Case.objects.filter(trial__in=trials)
    flagged = Counter(cases.flagged().values_list("trial", flat=True))
    enrolled = Counter(cases.filter(status=Status.ENROLLED).values_list("trial", flat=True))
    unanswered = Counter(Question.objects.unanswered().filter(case__in=cases).values_list("case__trial", flat=True))

    def new(trial: Trial) -> int:
        candidates = candidates_in(trial.screening.candidates if hasattr(trial, "screening") else b"")
        return int((candidates["to_call"] & (candidates["since"] > new_after.get(trial.pk, 0))).sum())

    return {trial.pk: News(new(trial), flagged[trial.pk], unanswered[trial.pk], enrolled[trial.pk]) for trial in trials}
