"""Results go out of date when the software or its checkpoints change. The worker looks once, as it starts."""

import hashlib
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import transaction

import ml
from clinic_app.files.checksums import checksum_of
from clinic_app.trials.models import Release, Trial


def screen_again_if_new() -> None:
    _compare_once(settings.DATA_DIR)


def fingerprint() -> str:
    """Of the files that read and judge criteria. It goes by their contents, so all machines of one release agree."""
    code = Path(ml.__file__).parent
    folders = code / "deepenroll", code / "language", code / "weights", settings.MODELS_DIR
    files = (path for folder in folders for path in folder.rglob("[!.]*.*") if path.suffix != ".pyc" and path.is_file())
    return hashlib.sha256("".join(sorted(map(checksum_of, files))).encode()).hexdigest()


@cache
def _compare_once(clinic: Path) -> None:
    current = fingerprint()
    with transaction.atomic():
        Trial.objects.lock_list()
        if not Release.objects.filter(fingerprint=current).exists():
            Trial.objects.exclude(attempted_on="").mark_due()
            Release(pk=1, fingerprint=current).save()
