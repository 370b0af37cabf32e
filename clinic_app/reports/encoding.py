"""Runs the encoders over stored studies, in the worker. A failure here never makes a study unreadable."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import asdict
from threading import Lock

from clinic_app.reports.models import Study
from ml.errors import BadInput
from ml.studies import Analysis, Modality
from ml.xray.film import Film
from ml.xray.reading import read_film

MAX_VIEWS_ANALYSED = 6

logger = logging.getLogger(__name__)
_one_at_a_time = Lock()  # The worker has two threads, and each model is loaded once.


def encode(study_ids: Collection[int], decoded: Mapping[str, Film]) -> None:
    """Analyse those that have no analysis yet. `decoded` holds films by checksum, where the caller has them."""
    with _one_at_a_time:
        for study in Study.objects.filter(pk__in=study_ids, encoded__isnull=True):
            views = study.files.count()
            encoded, why_not = None, ""
            try:
                encoded = asdict(_analyse(study, decoded))
            except BadInput as error:
                why_not = f"The analysis failed. {error}"
            except Exception as error:
                logger.exception("The analysis of %s failed", study)
                why_not = f"The analysis failed ({type(error).__name__}); the server's log has the details."
            if study.files.count() == views:  # Otherwise the job that has just added a view will do it again.
                Study.objects.filter(pk=study.pk).update(encoded=encoded, analysis_error=why_not)


def _analyse(study: Study, decoded: Mapping[str, Film]) -> Analysis:
    files = study.files.all()[:MAX_VIEWS_ANALYSED]
    if study.modality == Modality.EEG:
        from ml.eeg.analysis import analyse_recording

        return analyse_recording(files[0].path)

    from ml.xray.analysis import analyse_films

    analyses = analyse_films([decoded.get(file.sha256) or read_film(file.path) for file in files])
    # Only a frontal chest view is encoded, and it may not come first.
    return next((analysis for analysis in analyses if analysis.embedding), analyses[0])
