"""What awaits one user in each of their trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import OuterRef, Subquery

from clinic_app.accounts.models import User
from clinic_app.trials.models import Case, Entry, Look, Question, Status, Trial
from clinic_app.trials.summaries import count_new


@dataclass(frozen=True)
class News:
    new: int
    flagged: int
    unanswered: int
    answered: int
    enrolled: int


def news_of(trials: Sequence[Trial], user: User) -> dict[int, News]:
    """Load the trials `with_counts`."""
    new_after = {look.trial_id: look.new_after for look in Look.objects.filter(trial__in=trials, user=user)}
    cases, latest = Case.objects.filter(trial__in=trials), Entry.objects.filter(case=OuterRef("case")).values("pk")[:1]
    answers = Entry.objects.filter(case__in=cases, kind=Entry.Kind.ANSWER, pk=Subquery(latest)).exclude(by=user)
    counts = [
        Counter(cases.flagged().values_list("trial", flat=True)),
        Counter(Question.objects.unanswered().filter(case__in=cases).values_list("case__trial", flat=True)),
        Counter(answers.values_list("case__trial", flat=True)),
        Counter(cases.filter(status=Status.ENROLLED).values_list("trial", flat=True)),
    ]
    screenings = [trial.screening for trial in trials if hasattr(trial, "screening")]
    new = Counter({one.pk: count_new(one, new_after.get(one.pk, 0)) for one in screenings})
    return {trial.pk: News(new[trial.pk], *(count[trial.pk] for count in counts)) for trial in trials}
