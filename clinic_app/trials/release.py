"""Results go out of date when the software or its checkpoints change. The worker looks once, as it starts."""

import hashlib
from functools import cache
from pathlib import Path

from django.conf import settings

import ml
from clinic_app.trials.models import Trial


def screen_again_if_new() -> None:
    _compare_once(settings.DATA_DIR)


def fingerprint() -> str:
    """Of the files that read and judge criteria, by size and date."""
    code = Path(ml.__file__).parent
    folders = code / "deepenroll", code / "language", code / "weights", settings.MODELS_DIR
    files = sorted(path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    return hashlib.sha256(
        repr([(path, path.stat().st_size, path.stat().st_mtime) for path in files]).encode()
    ).hexdigest()


@cache
def _compare_once(clinic: Path) -> None:
    marker, current = clinic / "screened-by", fingerprint()
    if not marker.exists() or marker.read_text() != current:
        Trial.objects.exclude(attempted_on="").mark_due()
        marker.write_text(current)
