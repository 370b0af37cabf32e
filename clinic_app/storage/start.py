"""What is checked of the storage, and fetched from it, before a command works on a clinic."""

from typing import Any

from django.conf import settings
from django.core import checks

from clinic_app import storage
from clinic_app.storage import cache, site_models
from clinic_app.storage.folder import FolderStore
from ml.errors import BadInput


def prepare() -> None:
    """Raises `BadInput`, with the fix, if the storage cannot be used."""
    if problem := _problem():
        raise BadInput(problem)
    if storage.is_shared():
        try:
            storage.store().probe()
            site_models.fetch()
        except OSError as error:
            raise BadInput(
                f"Cannot use the storage at {storage.store()}: {error.strerror}. Check COHORTSCRIBE_STORAGE, and that "
                "the folder or bucket exists and may be written."
            ) from error


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    return [checks.Error(problem, id="storage.E001")] if (problem := _problem()) else []


def _problem() -> str:
    try:
        storage.store()
        if not cache.limit_bytes() > 0:
            raise ValueError
    except BadInput as error:
        return str(error)
    except ValueError:
        return "COHORTSCRIBE_CACHE_GIB must be a number above 0, such as 10."
    if not storage.is_in_data_folder() and any(FolderStore(settings.DATA_DIR).walk("studies")):
        return (
            "The data folder holds studies, which would not be found in COHORTSCRIBE_STORAGE. Unset it, run `backup`, "
            "and `restore` with it set and an empty data folder."
        )
    return ""
