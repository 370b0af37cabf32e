"""Runs the encoders over stored studies, in the worker. A failure here never makes a study unreadable."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from threading import Lock

from django.db import transaction

from clinic_app.jobs.running import will_pass
from clinic_app.patients.turns import lock_records
from clinic_app.reports.models import Study, StudyFile
from clinic_app.reports.viewing_copies import recording_of
from clinic_app.storage import cache
from ml.errors import BadInput
from ml.studies import Analysis, Modality
from ml.xray.film import Film
from ml.xray.reading import read_film

MAX_VIEWS_ANALYSED = 6

logger = logging.getLogger(__name__)
_one_at_a_time = Lock()  # The worker has two threads, and each model is loaded once.


def encode(study_ids: Collection[int], decoded: Mapping[str, Film | None]) -> None:
    """Analyse those that have no analysis yet. `decoded` holds films by checksum, where the caller has them."""
    with _one_at_a_time, cache.held():
        waiting = Study.objects.filter(pk__in=study_ids, encoded__isnull=True).prefetch_related("files")
        files = {study: list(study.files.all()) for study in waiting if study.files.all()}
        films = {study: views for study, views in files.items() if study.modality == Modality.XRAY}
        for together in filter(None, [films, *({study: files[study]} for study in files if study not in films)]):
            _store(_outcomes(together, decoded), files)


def _outcomes(
    files: Mapping[Study, Sequence[StudyFile]], decoded: Mapping[str, Film | None]
) -> dict[Study, Analysis | str]:
    """An analysis, or why there is none."""
    try:
        return dict(zip(files, _analyse(files, decoded), strict=True))
    except Exception as error:
        if will_pass(error):
            raise
        if len(files) > 1:  # One at a time, so that only the study at fault goes without.
            return {study: _outcomes({study: files[study]}, decoded)[study] for study in files}
        if isinstance(error, BadInput):
            return dict.fromkeys(files, f"The analysis failed. {error}")
        logger.exception("The analysis of %s failed", *files)
        return dict.fromkeys(files, f"The analysis failed ({type(error).__name__}); the server's log has the details.")


def _analyse(files: Mapping[Study, Sequence[StudyFile]], decoded: Mapping[str, Film | None]) -> list[Analysis]:
    if next(iter(files)).modality == Modality.EEG:
        from ml.eeg.analysis import analyse

        return [analyse(recording_of(first)) for first, *_ in files.values()]

    from ml.xray.analysis import analyse_films

    studies = [views[:MAX_VIEWS_ANALYSED] for views in files.values()]
    films = (decoded.get(file.sha256) or read_film(file.path, shrunk=True) for views in studies for file in views)
    analyses = iter(analyse_films(films))
    by_study = [[replace(next(analyses), view=view) for view in range(len(views))] for views in studies]
    # Only a frontal chest view is encoded, and it may not come first.
    return [next((analysis for analysis in views if analysis.embedding), views[0]) for views in by_study]


def _store(outcomes: Mapping[Study, Analysis | str], files: Mapping[Study, Sequence[StudyFile]]) -> None:
    rows = {
        study: (None, outcome) if isinstance(outcome, str) else (outcome.to_json(), "")
        for study, outcome in outcomes.items()
    }
    with transaction.atomic():
        lock_records()
        now = list(StudyFile.objects.filter(study__in=rows).values_list("study", flat=True))
        for study, (encoded, why_not) in rows.items():
            if now.count(study.pk) == len(files[study]):  # Otherwise the job that added a view will do it again.
                Study.objects.filter(pk=study.pk).update(encoded=encoded, analysis_error=why_not)
