from clinic_app.trials.models.cases import Case, Entry, Override, Question, Status
from clinic_app.trials.models.results import Alignment, Cells, Comparison, Screening
from clinic_app.trials.models.trials import Criterion, Look, Trial, TrialQuerySet, Version

__all__ = [
    "Alignment",
    "Case",
    "Cells",
    "Comparison",
    "Criterion",
    "Entry",
    "Look",
    "Override",
    "Question",
    "Screening",
    "Status",
    "Trial",
    "TrialQuerySet",
    "Version",
]
