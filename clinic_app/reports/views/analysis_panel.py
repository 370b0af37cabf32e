"""What the reading page shows of a study's analysis."""

from dataclasses import dataclass
from typing import Any

from clinic_app.jobs.models import Job
from clinic_app.reports.actions import ANALYSIS_JOB, STUDIES_JOB
from clinic_app.reports.models import Study
from ml.eeg.labels import measurement_lines
from ml.studies import Modality


@dataclass(frozen=True)
class Score:
    anchor: str
    value: float
    is_probability: bool

    @property
    def text(self) -> str:
        if not self.is_probability:
            return f"{self.value:.2f}"
        # Rounding must not make the model sound certain.
        return "<1%" if self.value < 0.01 else ">99%" if self.value > 0.99 else f"{self.value:.0%}"


def is_worker_analysing() -> bool:
    return Job.objects.unfinished().filter(kind__in=[STUDIES_JOB, ANALYSIS_JOB]).exists()


def analysis_context(study: Study) -> dict[str, Any]:
    if not (analysis := study.analysis):
        return {"is_analysing": study.awaits_analysis and is_worker_analysing()}
    is_probability = analysis.modality is Modality.XRAY
    scores = [Score(name, value, is_probability) for name, value in analysis.anchors.items() if value is not None]
    scores.sort(key=lambda score: -score.value)
    return {
        "analysis": analysis,
        "assessed": scores,
        "proposed": [score for score in scores if score.anchor in analysis.suggested],
        "not_assessed": [name for name, value in analysis.anchors.items() if value is None],
        "measurements": measurement_lines(analysis),
    }
