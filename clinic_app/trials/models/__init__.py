from clinic_app.trials.models.cases import CLOSED, Case, CaseQuerySet, Entry, Override, Question, Status
from clinic_app.trials.models.marks import RegistryTurn, Release
from clinic_app.trials.models.results import Alignment, Candidates, Cells, Comparison, Screening
from clinic_app.trials.models.trials import Criterion, Look, Trial, TrialQuerySet, Version

__all__ = [
    "CLOSED",
    "Alignment",
    "Candidates",
    "Case",
    "CaseQuerySet",
    "Cells",
    "Comparison",
    "Criterion",
    "Entry",
    "Look",
    "Override",
    "Question",
    "RegistryTurn",
    "Release",
    "Screening",
    "Status",
    "Trial",
    "TrialQuerySet",
    "Version",
]
